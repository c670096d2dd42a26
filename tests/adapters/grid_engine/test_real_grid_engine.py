"""Debian's Grid Engine, from end to end. It takes root, a minute and these packages, so it runs only when asked:

apt-get install gridengine-master gridengine-exec gridengine-client iproute2
WITH_REAL_GRID_ENGINE=1 scripts/test tests/adapters/grid_engine/test_real_grid_engine.py -n0 -s
"""

import os
import re
import subprocess
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters import registry
from corehours.adapters.format import Hints
from corehours.adapters.source import Poll
from corehours.model.samples import Size
from corehours.model.schedulers import Scheduler
from corehours.model.settings.declared import ClusterSettings
from support.site import answer
from support.stand_ins import eventually

pytestmark = pytest.mark.skipif(
    not os.environ.get("WITH_REAL_GRID_ENGINE"), reason="set WITH_REAL_GRID_ENGINE=1 to run Grid Engine"
)

PROGRAMS, SHARED = Path("/usr/lib/gridengine"), Path("/usr/share/gridengine")
# No daemon runs on node2, so it is down.
HOSTS = "127.0.0.1 node1 localhost\n127.0.0.3 node2\n"
AS_USER = ("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups")


def edited(text, **values):
    """A configuration, in which each line is a name and its value."""
    text = text.replace("\\\n", "")
    for name, value in values.items():
        text, found = re.subn(rf"(?m)^{name}\s.*", f"{name} {value}", text)
        assert found, name
    return text


class Cluster:
    """Its daemons listen on every address, so they get a network of their own, which has only loopback."""

    def __init__(self, home, stack):
        self.home, self._stack = home, stack
        self.accounting = home / "default/common/accounting"
        for folder in ("default/common", "database", "qmaster/job_scripts", "execd"):
            (home / folder).mkdir(parents=True)
        for folder in ("bin", "lib", "util", "utilbin"):
            (home / folder).symlink_to(f"/var/lib/gridengine/{folder}")
        (home / "hosts").write_text(HOSTS)
        self.prefix = []
        network = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && hostname node1"
        script = f"{network} && mount --bind hosts /etc/hosts && touch ready && exec sleep 3600"
        holder = self.start("unshare", "--net", "--uts", "--mount", "sh", "-c", script)
        eventually((home / "ready").exists)
        self.prefix = ["nsenter", f"--target={holder.pid}", "--net", "--uts", "--mount"]
        self.prefix += ["env", f"SGE_ROOT={home}", "SGE_CELL=default"]

    def start(self, *words):
        with (self.home / "daemons.log").open("ab") as log:
            words = [*self.prefix, *words]
            process = subprocess.Popen(words, cwd=self.home, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self._stack.callback(self.stop, process)
        return process

    @staticmethod
    def stop(process):
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

    def attempt(self, *words):
        return subprocess.run([*self.prefix, *words], capture_output=True, text=True, timeout=120)

    def run(self, *words):
        done = self.attempt(*words)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def configure(self, option, text):
        (path := self.home / "edited").write_text(text)
        self.run("qconf", option, path)

    def boot(self):
        home = self.home
        folders = {"spooling_params": home / "database", "qmaster_spool_dir": home / "qmaster"}
        bootstrap = edited((SHARED / "default-bootstrap").read_text(), admin_user="none", **folders)
        (home / "default/common/bootstrap").write_text(bootstrap)
        (home / "default/common/act_qmaster").write_text("node1\n")
        configuration = edited(
            (SHARED / "default-configuration").read_text(),
            execd_spool_dir=home / "execd",
            mailer="/bin/true",
            load_report_time="00:00:02",
            reporting_params="accounting=true reporting=false flush_time=00:00:01 accounting_flush_time=00:00:00",
        )
        (home / "global").write_text(configuration)
        self.run(PROGRAMS / "spoolinit", "berkeleydb", "libspoolb", home / "database", "init")
        resources = SHARED / "util/resources"
        defaults = {"configuration": home / "global", "complexes": resources / "centry", "managers": "root"}
        for kind, value in (defaults | {"usersets": resources / "usersets"}).items():
            self.run(PROGRAMS / "spooldefaults", kind, value)
        # SGE_ND keeps a daemon in the foreground.
        self.start("env", "SGE_ND=1", PROGRAMS / "sge_qmaster")
        eventually(lambda: not self.attempt("qconf", "-as", "node1").returncode)
        self.add_queues()
        self.start("env", "SGE_ND=1", PROGRAMS / "sge_execd")
        eventually(lambda: "lx-" in self.run("qhost"))
        self._stack.callback(self.drain)

    def add_queues(self):
        self.configure("-Msconf", edited(self.run("qconf", "-ssconf"), schedule_interval="0:0:1"))
        self.configure("-Mc", self.run("qconf", "-sc") + "gpu gpu INT <= YES YES 0 0\n")
        for project in ("physics", "biology"):
            self.configure("-Aprj", f"name {project}\noticket 0\nfshare 0\nacl NONE\nxacl NONE\n")
        # With an editor that changes nothing but the file's time, qconf adds its template.
        (editor := self.home / "editor").write_text('#!/bin/sh\necho >> "$1"\n')
        editor.chmod(0o755)
        for name, summary in {"tight": "FALSE", "summed": "TRUE"}.items():
            self.run("env", f"EDITOR={editor}", "qconf", "-ap", name)
            tight = {"slots": 99, "control_slaves": "TRUE", "job_is_first_task": "FALSE"}
            self.configure("-Mp", edited(self.run("qconf", "-sp", name), accounting_summary=summary, **tight))
        for name, hosts, slots in (("main.q", "node1 node2", 16), ("brief.q", "node1", 2)):
            queue = {"qname": name, "hostlist": hosts, "slots": slots, "pe_list": "tight summed", "rerun": "TRUE"}
            self.configure("-Aq", edited(self.run("qconf", "-sq"), load_thresholds="NONE", shell="/bin/sh", **queue))
        self.run("qconf", "-mattr", "exechost", "complex_values", "gpu=4", "node1")

    def drain(self):
        self.attempt("qdel", "-u", "*")
        eventually(lambda: not self.run("qstat", "-u", "*"))

    def submit(self, name, command, *options):
        (script := self.home / f"{name}.sh").write_text(f"{command}\n")
        usual = ["-terse", "-N", name, "-wd", "/tmp", "-o", "/dev/null", "-j", "y", "-q", "main.q"]
        return self.run(*AS_USER, "qsub", *usual, *options, script).strip().partition(".")[0]

    def state(self, job):
        rows = [line.split() for line in self.run("qstat", "-u", "*").splitlines()]
        return next((row[4] for row in rows if row[0] == job), None)


@contextmanager
def running_cluster():
    if os.geteuid():
        pytest.skip("sge_execd and a network namespace take root")
    with tempfile.TemporaryDirectory(prefix="grid-engine-") as home, ExitStack() as stack:
        Path(home).chmod(0o755)
        cluster = Cluster(Path(home), stack)
        cluster.boot()
        yield cluster


def put_jobs_through(cluster, while_busy):
    tasks = "qrsh -inherit node1 true & qrsh -inherit node1 true; wait; sleep 15"
    cluster.submit("tight", tasks, "-pe", "tight", "2", "-P", "physics", "-l", "gpu=1,h_vmem=1G,h_rt=0:10:00")
    cluster.submit("summed", tasks, "-pe", "summed", "3", "-P", "biology", "-A", "grant")
    cluster.submit("array", "sleep 15", "-t", "1-3:2", "-P", "biology")
    cluster.submit("rerun", "[ $RESTARTED = 0 ] && { sleep 2; exit 99; }; sleep 15", "-P", "physics")
    cluster.submit("overrun", "sleep 60", "-l", "h_rt=3", "-P", "physics")
    unstartable = cluster.submit("unstartable", "true", "-wd", "/nonexistent")
    held = cluster.submit("held", "true", "-h", "-t", "1-5")
    killed = cluster.submit("killed", "sleep 60", "-P", "biology")
    eventually(lambda: cluster.state(killed) == "r" and "overrun" in cluster.attempt("qacct", "-j").stdout)
    while_busy()
    cluster.run("qdel", held, killed, unstartable)
    eventually(lambda: not cluster.run("qstat", "-u", "*"))
    time.sleep(2)


def accounted(cluster):
    """Core-seconds by project, from qacct's jobs; and CPU-seconds, from its own sums."""
    cores = Counter()
    for text in re.split(r"(?m)^qname ", cluster.run("qacct", "-j"))[1:]:
        job = dict(re.findall(r"(?m)^(\w+) +(.*?) *$", text))
        # It does not say which records are tasks. A job's own is its longest.
        attempt = job["project"], job["jobnumber"], job["taskid"], job["failed"]
        cores[attempt] = max(cores[attempt], int(job["slots"]) * int(job["ru_wallclock"].rstrip("s")))
    by_project = Counter()
    for (project, *_), seconds in cores.items():
        by_project[project] += seconds
    rows = [line.split() for line in cluster.run("qacct", "-P").splitlines()[2:]]
    return dict(+by_project), {row[0]: float(row[4]) for row in rows if row[0] != "NONE"}


def sizes_of(cluster):
    settings = ClusterSettings(scheduler=Scheduler.GRID_ENGINE, command_prefix=cluster.prefix, gpus_per_task=True)
    [source] = registry.sources(settings)
    hints = Hints(ZoneInfo("UTC"), int(time.time() * 1000), settings=settings)
    items = source.poll(Poll(settings, hints, None, threading.Event()))
    return [(size.queue, size.cores, size.down_cores, size.gpus) for size in items if isinstance(size, Size)]


def test_our_totals_are_those_of_qacct(embedded):
    def collect():
        rows = answer(embedded.http.post("/v1/collections"))["rows"]
        assert [(row["error"], row["setAside"]) for row in rows] == [(None, 0)] * 2
        return embedded.get("jobs")["rows"]

    def seconds(measure):
        hours = embedded.by_key(measure, groupBy="account")
        return {account: round(amount * 3600, 3) for account, amount in hours.items() if account}

    def while_busy():
        # node1 has 16 slots in one queue and 2 in another, and two of its four GPUs are taken. node2 is down.
        assert sizes_of(cluster) == [(None, 16, 16, 4), ("brief.q", 2, None, None), ("main.q", 16, None, None)]
        for jobs in (collect(), collect()):
            running = {job["name"]: job for job in jobs if job["result"] == "RUNNING"}
            assert {"tight", "summed", "array", "killed"} <= running.keys()
            assert [running["tight"][key] for key in ("account", "cores", "gpus")] == ["physics", 2, 2]
            assert {job["name"] for job in jobs if job["result"] == "WAITING"} - {"rerun"} == {"held"}

    with running_cluster() as cluster:
        settings = {"command_prefix": cluster.prefix, "logs": [str(cluster.accounting)], "gpus_per_task": True}
        embedded.restart(clusters={"trial": settings | {"scheduler": "GRID_ENGINE", "timezone": "Asia/Tokyo"}})
        put_jobs_through(cluster, while_busy)
        jobs = collect()
        cores, cpu = accounted(cluster)

    print(f"\nqacct: {cores} core-seconds, {cpu} CPU-seconds\nours: {seconds('coreHours')}, {seconds('cpuHours')}")
    assert (seconds("coreHours"), seconds("cpuHours")) == (cores, cpu)
    assert Counter((job["name"], job["result"]) for job in jobs) == {
        **{(name, "COMPLETED"): 1 for name in ("tight", "summed", "rerun")},
        ("array", "COMPLETED"): 2,
        ("rerun", "REQUEUED"): 1,
        ("overrun", "TIMEOUT"): 1,
        ("unstartable", "FAILED"): 1,
        ("killed", "CANCELLED"): 1,
    }
    assert embedded.get("findings")["rows"] == []
    assert {queue["name"] for queue in embedded.get("queues")["rows"]} == {"main.q", "brief.q"}
    [row] = embedded.get("clusters")["rows"]
    assert (row["cores"], embedded.total("jobsEnded")) == (16, 8)
