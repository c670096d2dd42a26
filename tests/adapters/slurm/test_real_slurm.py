"""Debian's Slurm, from end to end. It takes root, a few minutes and these packages, so it runs only when asked:

apt-get install slurmctld slurmd slurmdbd slurm-client munge mariadb-server iproute2
WITH_REAL_SLURM=1 scripts/test tests/adapters/slurm/test_real_slurm.py -n0 -s
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from corehours.adapters.registry import recognised
from corehours.model.records import Run
from support.command import new_token, serving
from support.reading import records_of
from support.servers import find_program
from support.site import answer, client

pytestmark = pytest.mark.skipif(not os.environ.get("WITH_REAL_SLURM"), reason="set WITH_REAL_SLURM=1 to run Slurm")

SLURM_CONF = """
ClusterName=trial
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket={home}/munge.socket
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool-%n
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd-%n.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
JobAcctGatherType=jobacct_gather/linux
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
SchedulerParameters=bf_interval=1,sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=localhost
AccountingStoragePass={home}/munge.socket
AccountingStorageTRES=gres/gpu,gres/gpu:a100
GresTypes=gpu
NodeName=n[01-02] NodeHostname=localhost Port=[7001-7002] CPUs=8 RealMemory=4000 Gres=gpu:a100:2
PartitionName=main Nodes=ALL Default=YES
PartitionName=brief Nodes=n01
"""
SLURMDBD_CONF = """
DbdHost=localhost
SlurmUser=root
AuthInfo=socket={home}/munge.socket
PidFile={home}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
"""
GRES_CONF = "Name=gpu Type=a100 File={home}/gpu[0-1]\n"


def until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"{what} did not happen in {seconds} s"
        time.sleep(0.25)


class Cluster:
    """Its daemons listen on every address, so they get a network of their own, which has only loopback."""

    def __init__(self, home, stack, zone):
        self.home, self._stack = home, stack
        for name, text in {"slurm": SLURM_CONF, "slurmdbd": SLURMDBD_CONF, "gres": GRES_CONF}.items():
            (home / f"{name}.conf").write_text(text.format(home=home))
        (home / "slurmdbd.conf").chmod(0o600)
        for number in range(2):
            (home / f"gpu{number}").symlink_to("/dev/null")
        self.prefix = []
        # Slurm resolves no name unless an interface has an address besides 127.0.0.1.
        network = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && hostname localhost"
        holder = self.start("unshare", "--net", "--uts", "sh", "-c", f"{network} && touch ready && exec sleep 3600")
        until((home / "ready").exists, "making a network namespace", 10)
        self.prefix = ["nsenter", f"--target={holder.pid}", "--net", "--uts", "env", f"SLURM_CONF={home}/slurm.conf"]
        self.prefix += [f"TZ={zone}"] if zone else []

    def start(self, program, *arguments):
        with (self.home / f"{program}.log").open("ab") as log:
            words = [*self.prefix, find_program(program), *arguments]
            process = subprocess.Popen(words, cwd=self.home, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._stack.callback(self.stop, process)
        return process

    @staticmethod
    def stop(process):
        process.send_signal(signal.SIGTERM)
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

    def attempt(self, *words):
        return subprocess.run([*self.prefix, *words], cwd=self.home, capture_output=True, text=True, timeout=120)

    def run(self, *words):
        done = self.attempt(*words)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def boot(self):
        home = self.home
        self.run(find_program("mungekey"), "--create", f"--keyfile={home}/munge.key")
        files = [f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed")]
        self.start("munged", "--foreground", "--force", f"--socket={home}/munge.socket", *files)
        database = ["--no-defaults", "--user=root", f"--datadir={home}/database", "--innodb-log-file-size=16M"]
        self.run(find_program("mariadb-install-db"), *database, "--auth-root-authentication-method=normal")
        self.start("mariadbd", *database, f"--socket={home}/database.socket", "--bind-address=127.0.0.1")
        until((home / "database.socket").exists, "MariaDB's start")
        self.start("slurmdbd", "-D")
        until(lambda: not self.attempt("sacctmgr", "-i", "add", "cluster", "trial").returncode, "slurmdbd's start")
        self.run("sacctmgr", "-i", "add", "account", "physics,biology")
        self.run("sacctmgr", "-i", "add", "user", "root", "account=physics,biology")
        self.start("slurmctld", "-D")
        for node in ("n01", "n02"):
            self.start("slurmd", "-D", "-N", node)
        until(lambda: self.attempt("sinfo", "-h", "-pmain", "-o%T %D").stdout == "idle 2\n", "the nodes' start")
        self._stack.callback(self.drain)

    def drain(self):
        self.attempt("scancel", "--user=root")
        until(lambda: not self.attempt("squeue", "-h").stdout, "the end of the jobs")

    def submit(self, account, seconds, *options):
        words = ["sbatch", "--parsable", f"--account={account}", "--output=/dev/null", "--time=5", *options]
        return self.run(*words, f"--wrap=srun sleep {seconds}").strip()

    def wait_for(self, job, state):
        until(lambda: set(self.run("squeue", "-h", "-tall", f"-j{job}", "-o%T").split()) == {state}, f"{job} {state}")


@contextmanager
def running_cluster(zone=None):
    if os.geteuid():
        pytest.skip("slurmd and a network namespace take root")
    # A socket's path must be short, which pytest's folders are not.
    with tempfile.TemporaryDirectory(prefix="slurm-") as home, ExitStack() as stack:
        cluster = Cluster(Path(home), stack, zone)
        cluster.boot()
        yield cluster


def put_jobs_through(cluster, while_busy):
    """Returns the job that shrank."""
    cluster.submit("physics", 3, "--ntasks=2", "--gres=gpu:a100:1", "--job-name=a|b\nc|d")
    requeued = cluster.submit("physics", 15, "--nodes=2", "--ntasks=3")
    suspended = cluster.submit("biology", 15, "--ntasks=2")
    cluster.submit("biology", 2, "--array=0-2")
    cluster.submit("physics", 2, "--ntasks=1", ":", "--account=physics", "--ntasks=2")
    held = cluster.submit("biology", 1, "--hold", "--array=1-9:2")
    for job in (requeued, suspended):
        cluster.wait_for(job, "RUNNING")
    time.sleep(3)
    cluster.run("scontrol", "requeue", requeued)
    cluster.run("scontrol", "suspend", suspended)
    time.sleep(4)
    while_busy()
    cluster.run("scontrol", "resume", suspended)
    cluster.run("scancel", held)
    cluster.wait_for(requeued, "PENDING")
    cluster.run("scontrol", "update", f"JobId={requeued}", "StartTime=now")
    shrink = "sleep 4; scontrol update JobId=$SLURM_JOB_ID NumNodes=1; sleep 3"
    shrunk = cluster.run("sbatch", "--parsable", "--account=root", "-N2", "-o/dev/null", f"--wrap={shrink}").strip()
    until(lambda: not cluster.run("squeue", "-h"), "the end of the jobs")
    unfinished = ("sacct", "-anD", "--starttime=now-1hour", "--format=End")
    until(lambda: "Unknown" not in cluster.run(*unfinished), "the last record's arrival")
    return shrunk


def reported(cluster, resource):
    """Seconds by account. sreport reads only hours that were rolled up, so the one under way is rolled up early."""
    first, last = (cluster.run("date", f"--date={off} hour", "+%FT%H:00:00").strip() for off in ("-1", "+1"))
    cluster.run("sacctmgr", "-i", "rollup", first, last)
    options = ["-nP", "-tseconds", f"--tres={resource}", f"start={first}", f"end={last}"]
    table = cluster.run("sreport", "cluster", "AccountUtilizationByUser", "format=Account,Login,Used", *options)
    return {account: int(used) for account, login, used in (line.split("|") for line in table.split()) if login}


def test_our_totals_are_those_of_sreport(embedded):
    def collect():
        rows = answer(embedded.http.post("/v1/collections"))["rows"]
        assert [(row["error"], row["setAside"]) for row in rows] == [(None, 0)] * 2

    def seconds(measure, cluster="trial"):
        hours = embedded.by_key(measure, groupBy="account", cluster=cluster)
        return {account: round(amount * 3600) for account, amount in hours.items()}

    def while_busy():
        collect()
        assert embedded.get("jobs", result="RUNNING")["rows"]

    # sreport leaves out the hour under way until half of it is over.
    with running_cluster(zone_with_a_full_hour_at(int(time.time()) + 1200)) as cluster:
        embedded.restart(clusters={"trial": {"scheduler": "SLURM", "command_prefix": cluster.prefix}})
        shrunk = put_jobs_through(cluster, while_busy)
        collect()
        cores, gpus = reported(cluster, "cpu"), reported(cluster, "gres/gpu")
        parts = cluster.run("sacct", "-nDXP", f"--jobs={shrunk}", "--format=ElapsedRaw,Start").split()
        today = [
            "sacct",
            "--allusers",
            "--duplicates",
            f"--starttime={time.strftime('%F', time.gmtime(time.time() - 86_400))}",
        ]
        for name, options in {"json": ["--json"], "all": ["--parsable", "--format=ALL"]}.items():
            saved = cluster.run("env", "TZ=UTC", *today, *options).encode()
            assert embedded.imported(saved, name, allowCopies=True)["setAside"] == 0

    print(f"\nsreport: {cores} core-seconds, {gpus} GPU-seconds\nours: {seconds('coreHours')}, {seconds('gpuHours')}")
    # Where Slurm gives both records of a resized job one start, sreport counts the CPU that it kept twice.
    (before, first_start), (_, second_start) = (part.split("|") for part in parts)
    cores["root"] -= int(before) if first_start == second_start else 0
    assert set(cores) == {"physics", "biology", "root"}
    assert seconds("coreHours") == seconds("coreHours", "json") == seconds("coreHours", "all") == cores
    assert seconds("gpuHours")["physics"] == gpus["physics"] > 0
    # 4 plain jobs, 3 array tasks, 2 parts of a heterogeneous job, and 5 tasks that were cancelled while held.
    assert [embedded.total(count, cluster="trial") for count in ("jobsEnded", "jobsNeverStarted")] == [14, 5]
    jobs = embedded.get("jobs", cluster="trial")["rows"]
    assert "a|b\nc|d" in {job["name"] for job in jobs}
    assert not {"RUNNING", "WAITING"} & {job["result"] for job in jobs}
    assert embedded.get("findings", cluster="trial")["rows"] == []
    assert {queue["name"] for queue in embedded.get("queues")["rows"]} == {"main", "brief"}
    assert {row["name"]: row["cores"] for row in embedded.get("clusters")["rows"]}["trial"] == 16


def zone_with_a_full_hour_at(moment):
    """sreport knows only whole hours of local time, and POSIX lets a zone lie any number of seconds behind UTC."""
    minutes, seconds = divmod(moment % 3600, 60)
    return f"ODD+0:{minutes:02}:{seconds:02}"


def lose_nodes_in_turn(cluster):
    """Four outages of 8 cores for 15 seconds. Returns for how many seconds sinfo did not show the last."""

    def wait_for_jobs():
        until(lambda: not cluster.run("squeue", "-h"), "the end of the jobs")

    def set_state(state):
        cluster.run("scontrol", "update", "NodeName=n02", f"State={state}", "Reason=trial")

    # sreport counts the cores that a waiting job asks for, and we count those that are free. Here both are 8.
    for seconds in (20, 5):
        cluster.submit("physics", seconds, "--nodelist=n01", "--ntasks=8")
    wait_for_jobs()
    cluster.wait_for(cluster.submit("biology", 15, "--nodelist=n02", "--ntasks=2"), "RUNNING")
    for state in ("DRAIN", "DOWN", "FAIL"):
        set_state(state)
        wait_for_jobs()
        time.sleep(15)
        set_state("RESUME")
        time.sleep(3)
    maintenance = ["ReservationName=repair", "Nodes=n01", "Flags=MAINT", "Users=root", "StartTime=now", "Duration=10"]
    cluster.run("scontrol", "create", "reservation", *maintenance)
    # slurmctld marks the node at its next round, up to 5 seconds later. sreport counts from the reservation's start.
    reserved_at = time.monotonic()
    until(lambda: "maint" in cluster.run("sinfo", "-h", "-o%T"), "the maintenance")
    unseen_seconds = time.monotonic() - reserved_at
    time.sleep(15)
    cluster.run("scontrol", "delete", "ReservationName=repair")
    return unseen_seconds


def utilization(cluster, end):
    """Core-seconds in the hour up to `end`."""
    first, last = (cluster.run("date", f"--date=@{at}", "+%FT%T").strip() for at in (end - 3600, end))
    cluster.run("sacctmgr", "-i", "rollup", first, last)
    table = cluster.run("sreport", "cluster", "utilization", "-nP", "-tseconds", f"start={first}", f"end={last}")
    names = ("allocated", "down", "planned down", "idle", "planned", "reported")
    return dict(zip(names, map(int, table.strip().split("|")[1:]), strict=True))


def test_availability_is_the_utilization_of_sreport(tmp_path):
    end = int(time.time()) + 200
    places = {"config": tmp_path / "corehours.toml", "data": tmp_path / "data"}
    with running_cluster(zone_with_a_full_hour_at(end)) as cluster:
        yesterday = time.strftime("%F", time.gmtime(time.time() - 86_400))
        settings = f'scheduler = "slurm"\npoll = "1s"\nbackfill_since = {yesterday}'
        places["config"].write_text(f"[clusters.trial]\n{settings}\ncommand_prefix = {json.dumps(cluster.prefix)}\n")
        token = new_token("reader", **places)
        with serving(**places) as server, client(server.url, token) as http:
            until(lambda: answer(http.get("/v1/queues"))["rows"], "the first poll")
            since = int(time.time()) + 1
            time.sleep(2)
            unseen = round(8 * lose_nodes_in_turn(cluster))
            assert time.time() < end, "the machine was too slow to finish within Slurm's hour"
            time.sleep(end + 5 - time.time())
            report = answer(http.get("/v1/availability", params={"cluster": "trial", "since": since, "until": end}))
        theirs = utilization(cluster, end)

    parts = ("allocated", "down", "idle", "idleWhileWaiting")
    ours = {part: round(report["total"][f"{part}CoreHours"] * 3600) for part in parts}
    # sreport starts when slurmctld did. From then until the first poll, all 16 cores were idle.
    before_polls = theirs["reported"] - 16 * (end - since)
    print(f"\nsreport: {theirs}, {before_polls} before the polls, {unseen} not in sinfo\nours: {ours}")
    assert report["warnings"] == []
    assert report["total"]["hoursObserved"] * 3600 == pytest.approx(end - since, abs=0.5)
    assert sum(ours.values()) == pytest.approx(16 * (end - since), abs=2)
    assert ours["allocated"] == theirs["allocated"]
    assert min(theirs["down"], theirs["planned down"], theirs["planned"]) > 100
    # A poll sees each change up to a second or two late. A state that was counted wrongly would be 90 or more.
    assert ours["down"] == pytest.approx(theirs["down"] + theirs["planned down"] - unseen, abs=40)
    assert ours["idleWhileWaiting"] == pytest.approx(theirs["planned"], abs=40)
    assert ours["idle"] == pytest.approx(theirs["idle"] - before_polls + unseen, abs=40)


def test_the_memory_of_a_job_is_that_of_all_its_tasks():
    # One task holds 100 MiB and the other 300, beside what Python needs.
    task = "import os, time; held = b'x' * (100 + 200 * int(os.environ['SLURM_PROCID']) << 20); time.sleep(5)"
    with running_cluster() as cluster:
        options = ["--account=physics", "--nodes=2", "--ntasks=2", "--mem=500", "--acctg-freq=task=1"]
        cluster.run("srun", *options, sys.executable, "-Sc", task)
        until(lambda: cluster.run("sacct", "-nP", "--format=State").split() == ["COMPLETED"] * 2, "the step's record")
        sacct = ["env", "TZ=UTC", "sacct", "--starttime=now-1hour"]
        columns = "--format=JobID,Submit,Start,End,State,AllocTRES,MaxRSS,NTasks,TRESUsageInTot"
        outputs = [cluster.run(*sacct, *more) for more in (["-P", "--noconvert", columns], ["-P", columns], ["--json"])]
    print(*outputs[:2])
    for text in outputs:
        [run] = (record for record in records_of(recognised(text), text) if isinstance(record, Run))
        print(run.peak_memory_kib, run.used_memory_kib)
        assert (300 < run.peak_memory_kib / 1024 < 320, 400 < run.used_memory_kib / 1024 < 440) == (True, True)
