"""The saved output of sinfo and squeue."""

import pytest

from corehours.adapters import registry
from corehours.model.errors import Problem
from corehours.model.records import SetAside
from support.reading import records_of
from support.samples import sample

SQUEUE = """JOBID|PARTITION|STATE|CPUS|REASON
1|main|RUNNING|8|None
2|main|SUSPENDED|2|None
3_[1-3%1]|main|PENDING|2|Resources
4|main,brief|PENDING|5|Priority
5|main|PENDING|64|JobHeldUser
6|main|PENDING|64|Dependency
7|main|PENDING|64|BeginTime
"""


def read(text):
    return records_of(registry.recognised(text), text)


def backlog(text):
    [gauges] = read(text)
    return {q.queue: (q.running_jobs, q.allocated_cores, q.waiting_jobs, q.pending_cores) for q in gauges.queues}


@pytest.mark.parametrize(
    "text", [SQUEUE, SQUEUE.partition("\n")[2], SQUEUE.replace("|", "   "), "CLUSTER: a\n" + SQUEUE]
)
def test_only_jobs_that_could_start_are_waiting(text):
    assert backlog(text) == {None: (1, 8, 4, 11), "main": (1, 8, 4, 11), "brief": (0, 0, 1, 5)}


def test_plain_squeue_gives_jobs_and_no_cores():
    text = """JOBID PARTITION NAME USER ST TIME NODES NODELIST(REASON)
        1 main solve user01 R 0:10 1 n01
        2 main solve user01 PD 0:00 1 (Nodes required for job are DOWN)"""
    assert backlog(text)[None] == (1, None, 1, None)


def test_a_header_alone_is_an_empty_queue():
    assert backlog(SQUEUE.partition("\n")[0]) == {None: (0, 0, 0, 0)}


@pytest.mark.parametrize("tail", ["8|main|PEND", "8|main|PENDING|many|Priority", SQUEUE])
def test_a_damaged_list_gives_no_sample(tail):
    assert [(type(record), record.line) for record in read(SQUEUE + tail)] == [(SetAside, 9)]


@pytest.mark.parametrize(
    "text",
    [
        "NODELIST|PARTITION|CPUS(A/I/O/T)\nn1|main|3/5/0/8\nn1|brief|3/5/0/8\nn2|main|2/0/0/2\nn3|main|0/0/6/6\nn4|main|0/0/8/8\n",
        "n1|main|3/5/0/8\nn1|brief|3/5/0/8\nn2|main|2/0/0/2\nn3|main|0/0/14/14\n",
        "PARTITION CPUS(A/I/O/T) NODELIST\nmain* 5/5/14/24 n[1-3]\nbrief 3/5/0/8 n1\n",
        "CPUS(A/I/O/T)\n5/5/14/24\n",
        "5/5/14/24\n",
    ],
)
def test_the_size_is_what_is_up_with_each_node_once(text):
    gauges, size, *_ = read(text)
    assert (gauges.queues[0].allocated_cores, gauges.queues[0].total_cores) == (5, 10)
    assert (size.queue, size.cores, size.down_cores, size.gpus) == (None, 10, 14, None)


def sizes(text):
    return {size.queue: (size.cores, size.down_cores, size.gpus) for size in read(text)[1:]}


def test_each_partition_of_a_real_cluster_has_its_own_size():
    # Nodes of 32 CPUs: 10 in cpu, of which 3 are also in high and 2 in debug; and 10 with 4 GPUs each.
    assert sizes(sample("slurm/sinfo-24.11-nodes.txt").read_text()) == {
        None: (640, 0, 40),
        "cpu": (320, 0, 0),
        "high": (96, 0, 0),
        "debug": (64, 0, 0),
        "gpu": (320, 0, 40),
    }


@pytest.mark.parametrize("header", ["", "NODELIST|PARTITION|CPUS(A/I/O/T)|STATE|GRES\n"])
def test_a_down_node_is_down_in_each_of_its_partitions_and_once_in_the_cluster(header):
    text = "n1|main|0/0/8/8|down*|gpu:2\nn1|brief|0/0/8/8|down*|gpu:2\nn2|main|1/3/0/4|mixed|gpu:1\n"
    assert sizes(header + text) == {None: (4, 8, 1), "main": (4, 8, 1), "brief": (0, 8, 0)}


# From sreport's manual: Down is "Down or fully Drained", and PlannedDown is maintenance, FUTURE or POWERED_DOWN.
@pytest.mark.parametrize(
    ("cpus", "states", "expected"),
    [
        ("0/0/8/8", "down* drained drain down~ idle+drain inval reboot^ down+completing", (0, 8, 0)),
        ("0/8/0/8", "idle~ idle+cloud+powered_down future futr maint idle+maintenance+reserved fail", (0, 8, 0)),
        ("0/8/0/8", "idle idle* idle# idle% reserved planned completing", (8, 0, 2)),
        ("2/0/6/8", "draining drng mixed+drain", (8, 0, 2)),
        ("0/0/8/8", "draining idle+completing+drain", (8, 0, 2)),
        ("2/6/0/8", "mixed$", (2, 6, 2)),
    ],
)
def test_a_node_is_down_when_sreport_has_it_down_or_planned_down(cpus, states, expected):
    for state in states.split():
        assert sizes(f"NODELIST CPUS(A/I/O/T) STATE GRES\nn1 {cpus} {state} gpu:2\n") == {None: expected}, state


def test_a_draining_node_is_up_and_offers_nothing_also_where_no_state_is_printed():
    gauges, size, _ = read("n1|main|2/0/6/8\n")
    assert (gauges.queues[0].total_cores, size.cores, size.down_cores) == (2, 8, 0)


@pytest.mark.parametrize(
    ("line", "gpus"),
    [
        ("n1 0/8/0/8 gpu:a100:2(S:0,2),gpu:1g.5gb:7(S:1),shard:a100:32,mps:200", 9),
        ("n1 0/8/0/8 gpu:2080:4,gpumem:no_consume:11G", 4),
        ("n1 0/8/0/8 (null)", 0),
        ("n[1-3] 0/24/0/24 gpu:4", 12),
        ("n[1-3] 0/0/24/24 gpu:4", 0),
        # Which of them are up is not said.
        ("n[1-3] 0/16/8/24 gpu:4", None),
        # Cut by the column's width.
        ("n1 0/8/0/8 gpu:model_a:2,gpu:mo", None),
        ("n1 0/8/0/8 gpu:a100:2(S:0-1),gp", None),
        ("n1 0/8/0/8 gpu:tesla_v100:4(S:0", None),
    ],
)
def test_gres_gives_the_gpus_of_each_node(line, gpus):
    assert sizes(f"NODELIST CPUS(A/I/O/T) GRES\n{line}\n")[None][2] == gpus


@pytest.mark.parametrize(
    "text",
    [
        "PARTITION CPUS(A/I/O/T)\nmain 5/5/14/24\nbrief 3/5/0/8\n",
        "NODELIST CPUS(A/I/O/T)\nn[1-2] 0/16/0/16\nn[2-3] 0/16/0/16\n",
    ],
)
def test_partitions_that_may_share_nodes_are_not_added_up(text):
    with pytest.raises(Problem, match="--Node"):
        read(text)
