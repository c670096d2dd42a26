// What stands in place of a view before there is any data.

import { toView } from "../address.js";
import { el, link } from "../dom.js";
import { viewer } from "../viewer.js";

const COLUMNS = "JobID,JobIDRaw,Cluster,Partition,QOS,Account,Group,User,Submit,Start,Elapsed,State,ExitCode,"
  + "NCPUS,ReqCPUS,ReqMem,AllocTRES,Timelimit,TotalCPU,SystemCPU,MaxRSS,NTasks,TRESUsageInTot,NodeList,End";
const SLURM = `TZ=UTC sacct --allusers --duplicates --parsable2 --noconvert --starttime now-30days \\
  --format=${COLUMNS} |
  corehours import --cluster hpc1 --create --timezone UTC -`;

const step = (text, command) => [el("p", {}, text), el("pre", { class: "command" }, command)];

export const empty = () => el("section", { class: "entrance" }, el("h2", {}, "No data yet"),
  el("p", {}, "Run one of these on the machine that runs this service. This page goes on by itself when data arrives. ",
    viewer.isAdmin && ["Or ", link(toView("loads"), "upload a file"), "."]),
  step("For Slurm, its last 30 days:", SLURM),
  step("For LSF. The logs of Moab, Torque/PBS, Grid Engine and YARN load the same way:",
    "corehours import --cluster hpc1 --create /opt/lsf/work/hpc1/logdir/lsb.acct*"),
  step("To have your schedulers polled, write the settings, name your clusters in them, and start the service again:",
    "corehours init"),
  step("To look around first, serve a made-up site:", "corehours serve --demo --port 8643"));
