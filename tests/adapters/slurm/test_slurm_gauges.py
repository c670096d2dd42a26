"""The saved output of sinfo and squeue."""

import pytest

from corehours.adapters import registry
from corehours.model.errors import Problem
from corehours.model.records import SetAside
from support.reading import records_of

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
        "NODELIST|PARTITION|CPUS(A/I/O/T)\nn1|main|3/5/0/8\nn1|brief|3/5/0/8\nn2|main|2/0/6/8\nn3|main|0/0/8/8\n",
        "n1|main|3/5/0/8\nn1|brief|3/5/0/8\nn2|main|2/0/14/16\n",
        "PARTITION CPUS(A/I/O/T) NODELIST\nmain* 5/5/14/24 n[1-3]\nbrief 3/5/0/8 n1\n",
        "CPUS(A/I/O/T)\n5/5/14/24\n",
        "5/5/14/24\n",
    ],
)
def test_the_size_is_what_is_up_with_each_node_once(text):
    gauges, size = read(text)
    assert (gauges.queues[0].allocated_cores, gauges.queues[0].total_cores, size.cores) == (5, 10, 10)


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
