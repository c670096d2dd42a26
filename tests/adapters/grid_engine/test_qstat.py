"""Polls stand-ins for qstat, qhost and qconf, whose output has the shape of release 8.1.9."""

import io
import threading
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters import registry
from corehours.adapters.format import Hints
from corehours.adapters.grid_engine import qstat
from corehours.adapters.source import Poll, Shortfall
from corehours.model.errors import Problem
from corehours.model.samples import Size
from corehours.model.schedulers import Scheduler
from corehours.model.settings.declared import ClusterSettings
from support.grid_engine import record
from support.inputs import made_up
from support.site import answer
from support.stand_ins import Commands


def job(number, state, at, slots=1, more=""):
    is_running = "q" not in state
    tag, queue = ("JAT_start_time", "all.q@n1") if is_running else ("JB_submission_time", "")
    return (
        f'<job_list state="{"running" if is_running else "pending"}"><JB_job_number>{number}</JB_job_number>'
        f"<JB_name>relax</JB_name><JB_owner>ann</JB_owner><JB_project></JB_project><state>{state}</state>"
        f"<{tag}>{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%S}</{tag}><queue_name>{queue}</queue_name>"
        f"<slots>{slots}</slots>{more}</job_list>"
    )


def host(name, processors, *queues, **left):
    """Each queue is its name, slots, used slots and state."""
    parts = [f"<hostvalue name='num_proc'>{processors}</hostvalue>"]
    parts += [f"<resourcevalue name='{key}' dominance='hc'>{free}.000000</resourcevalue>" for key, free in left.items()]
    for queue, *values in queues:
        named = zip(("slots", "slots_used", "state_string"), values, strict=True)
        cells = "".join(f"<queuevalue name='{key}'>{value}</queuevalue>" for key, value in named)
        parts.append(f"<queue name='{queue}'>{cells}</queue>")
    return f"<host name='{name}'>{''.join(parts)}</host>"


class Cluster(Commands):
    def __init__(self, folder):
        super().__init__(folder)
        self.script("qstat", 'case "$2" in -j) exec details;; *) exec listing;; esac')
        self.has(host("n1", 8, ("all.q", 8, 0, "")))
        self.lists()

    def has(self, *hosts):
        self.prints("qhost", f"<?xml version='1.0'?>\n<qhost>{host('global', '-')}{''.join(hosts)}</qhost>")

    def lists(self, *jobs, submitted=None):
        self.prints("listing", f"<?xml version='1.0'?>\n<job_info><queue_info>{''.join(jobs)}</queue_info></job_info>")
        details = "".join(
            f"<JB_job_number>{number}</JB_job_number>\n<JB_submission_time>{at}</JB_submission_time>\n"
            "<JB_group>lab</JB_group>\n<JB_account>grant</JB_account>\n<VA_value>\x1b[0m</VA_value>\n"
            for number, at in (submitted or {}).items()
        )
        self.prints("details", details or "<unknown_jobs >\n</unknown_jobs>")

    def polled(self, **settings):
        settings = ClusterSettings(scheduler=Scheduler.GRID_ENGINE, command_prefix=tuple(self.prefix), **settings)
        [source] = registry.sources(settings)
        hints = Hints(ZoneInfo("UTC"), int(time.time() * 1000), settings=settings)
        return list(source.poll(Poll(settings, hints, None, threading.Event())))


@pytest.fixture
def cluster(tmp_path):
    return Cluster(tmp_path / "bin")


def test_a_running_job_becomes_its_record(embedded, cluster, tmp_path):
    def collect():
        assert {row["error"] for row in answer(embedded.http.post("/v1/collections"))["rows"]} == {None}
        return sorted((job["jobId"], job["result"], job["account"]) for job in embedded.get("jobs")["rows"])

    start = int(time.time()) - 3600
    submit = start - 600
    (log := tmp_path / "accounting").write_text("")
    settings = {"scheduler": "GRID_ENGINE", "logs": [str(log)], "command_prefix": cluster.prefix}
    embedded.restart(clusters={"c1": settings | {"timezone": "Asia/Tokyo"}})
    listed = job(7, "r", start, 4, "<tasks>2</tasks>"), job(7, "qw", submit, 4, "<tasks>3-7:2</tasks>")
    # Job 8 ends before its details are asked for.
    cluster.lists(*listed, job(8, "r", start), job(9, "Eqw", submit), submitted={7: submit})
    assert collect() == [("7[2]", "RUNNING", "grant"), ("7[3-7:2]", "WAITING", None)]
    assert embedded.total() == pytest.approx(4, abs=0.1)

    # The host's start is a second after the master's. The job stays in the list for a moment after its record.
    times = {"submission_time": submit, "start_time": start + 1, "end_time": start + 3511}
    log.write_text(record(task_number=2, slots=4, project="NONE", account="grant", **times))
    cluster.lists(listed[0], submitted={7: submit})
    assert collect() == [("7[2]", "COMPLETED", "grant")]
    cluster.lists()
    assert collect() == [("7[2]", "COMPLETED", "grant")]
    assert (embedded.total(), embedded.total("jobsEnded"), embedded.get("findings")["rows"]) == (3.9, 1, [])


def test_the_captured_list_is_counted():
    jobs = qstat.listed(io.StringIO(made_up("grid_engine/qstat-running.xml").read_text()))
    whole, queue = qstat.states(jobs, ["all.q"])
    # Six plain jobs wait, one of them for two slots, and three tasks. Job 19 is held.
    assert (whole.running_jobs, whole.allocated_cores, whole.waiting_jobs, whole.pending_cores) == (5, 8, 9, 10)
    assert (queue.queue, queue.allocated_cores) == ("all.q", 8)


def test_a_suspended_job_keeps_its_slots():
    [whole] = qstat.states(qstat.listed(io.StringIO(f"<job_info>{job(7, 'RS', 10**9, 4)}</job_info>")), [])
    assert (whole.running_jobs, whole.allocated_cores, whole.blocked_cores) == (0, 0, 4)


def test_a_host_counts_once_however_many_queues_it_has(cluster):
    cluster.has(
        host("shared", 16, ("all.q", 16, 0, "a"), ("short.q", 16, 0, "")),
        host("divided", 8, ("all.q", 6, 0, ""), ("short.q", 2, 0, "")),
        host("limited", 64, ("all.q", 32, 3, ""), ("short.q", 32, 0, ""), slots=7),
        host("draining", 8, ("all.q", 8, 3, "d")),
        host("dead", "-", ("all.q", 100, 0, "au")),
        host("login", 4),
    )
    sizes = [(size.queue, size.cores, size.down_cores, size.gpus) for size in cluster.polled() if type(size) is Size]
    assert sizes == [(None, 16 + 8 + 10 + 3, 105, None), ("all.q", 35, None, None), ("short.q", 28, None, None)]


def test_gpus_come_from_the_configuration_which_must_agree_with_the_setting(cluster):
    cluster.has(host("up", 8, ("all.q", 8, 8, ""), gpu=1), host("down", 8, ("all.q", 8, 0, "u"), gpu=4))
    cluster.prints("qconf", "complex_values  h_vmem=64G, \\\n   gpu=4(a b c d)\ngpu gpu INT <= YES YES 0 0")
    assert next(size.gpus for size in cluster.polled(gpus_per_task=True) if type(size) is Size) == 4
    with pytest.raises(Shortfall, match="gpus_per_task = true"):
        cluster.polled()


@pytest.mark.parametrize("output", ["", "<job_info><queue_info>", "<comunication_error/>", job(7, "r", 10**9, "x")])
def test_a_damaged_list_is_a_failed_poll_and_not_an_empty_cluster(cluster, output):
    cluster.prints("listing", output)
    with pytest.raises(Problem, match="cannot be read"):
        cluster.polled()
