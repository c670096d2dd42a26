"""bqueues, bhosts and lsid."""

import json

import pytest

from corehours.adapters import registry
from corehours.model.records import SetAside, Skipped
from corehours.model.samples import Gauges, QueueState, Size
from support.reading import records_of
from support.samples import sample

BQUEUES, BHOSTS = registry.named("lsf-bqueues"), registry.named("lsf-bhosts")
AT = 1_800_000_000_000
QUEUES = """\
QUEUE_NAME      PRIO STATUS          MAX JL/U JL/P JL/H NJOBS  PEND   RUN  SUSP
a_name_that_pushes_the_columns_along  20  Closed:Inact_Win 64 - - -  31    20     8     3
brief            70  Open:Active       -    -    -    -     6     1     5     0
"""
OWN = {
    "lsf-bqueues": {"bqueues-w-lsf10.txt", "bqueues-o-lsf10.txt", "bqueues-w.txt", "bqueues.json"},
    "lsf-bhosts": {"bhosts-o-lsf10.txt", "bhosts-w.txt", "bhosts.json"},
    "lsf-bjobs": {"bjobs.json", "bjobs-empty.json", "bjobs-finished.json", "bjobs-one-job.json"},
    "lsf-lsid": {"lsid.txt", "lsid-lsf10.txt"},
}


@pytest.mark.parametrize("name", OWN)
def test_a_format_recognises_its_own_samples_and_no_others(name):
    heads = {
        path: path.read_bytes()[: 1 << 16].decode(errors="replace")
        for path in sample("").rglob("*.*")
        if path.is_file()
    }
    kind = registry.named(name)
    assert {path.name for path, head in heads.items() if kind.recognises(head)} == OWN[name]
    assert all(registry.recognised(head) is kind for path, head in heads.items() if path.name in OWN[name])


@pytest.mark.parametrize(
    ("name", "queues", "running", "pending", "reserved", "jobs"),
    [
        ("commands/bqueues-w-lsf10.txt", 7, 2456, 5084, 99, 1025),
        ("commands/bqueues-o-lsf10.txt", 8, 0, 0, None, None),
        ("volclava/bqueues-w.txt", 3, 9, 5, None, None),
    ],
)
def test_the_queues_add_up_to_the_cluster(name, queues, running, pending, reserved, jobs):
    [gauges] = records_of(BQUEUES, sample(f"lsf/{name}"))
    whole = QueueState(allocated_cores=running, pending_cores=pending, reserved_cores=reserved, waiting_jobs=jobs)
    whole = whole._replace(blocked_cores=0)
    assert (gauges.source, gauges.at, gauges.queues[0], len(gauges.queues)) == ("bqueues", AT, whole, queues + 1)


@pytest.mark.parametrize(
    ("name", "slots", "used", "down"),
    [("commands/bhosts-o-lsf10.txt", 4, 0, 0), ("volclava/bhosts-w.txt", 16, 9, 96 - 16)],
)
def test_the_size_is_that_of_the_hosts_that_are_up(name, slots, used, down):
    whole = QueueState(total_cores=slots, allocated_cores=used, reserved_cores=0, blocked_cores=0)
    size = Size(AT, slots, down_cores=down)
    assert records_of(BHOSTS, sample(f"lsf/{name}")) == [Gauges("bhosts", AT, (whole,)), size]


def as_json(command, count_name, columns, *rows):
    records = [dict(zip(columns.split(), row.split(), strict=True)) for row in rows]
    return json.dumps({"COMMAND": command, count_name: len(records), "RECORDS": records}, indent=2)


def test_queues_and_hosts_are_read_from_json():
    queues = as_json("bqueues", "QUEUES", "QUEUE_NAME PEND RUN", "brief 6 11", "bulk 40 3")
    hosts = as_json("bhosts", "HOSTS", "HOST_NAME STATUS MAX RUN RSV", "n1 ok 24 14 1", "n2 unavail 24 0 0")
    assert (registry.recognised(queues), registry.recognised(hosts)) == (BQUEUES, BHOSTS)
    assert records_of(BQUEUES, queues)[0].queues == (
        QueueState(allocated_cores=14, pending_cores=46),
        QueueState("brief", allocated_cores=11, pending_cores=6),
        QueueState("bulk", allocated_cores=3, pending_cores=40),
    )
    whole = QueueState(total_cores=24, allocated_cores=14, reserved_cores=1, blocked_cores=0)
    assert records_of(BHOSTS, hosts) == [Gauges("bhosts", AT, (whole,)), Size(AT, 24, down_cores=24)]


@pytest.mark.parametrize(
    ("host", "slots", "down"),
    [
        ("n2 closed_Excl 8 1", 18, 0),
        ("n2 closed_Busy 8 0", 18, 0),
        ("n2 closed_Adm 8 3", 13, 5),
        ("n2 unreach 8 3", 10, 8),
        ("n2 unavail - 0", 10, None),
        ("lost_and_found closed - 2", 10, 0),
        ("n2 closed 8 8", 18, 0),
        ("n2 closed 8 2", None, None),
        ("n2 ok - 2", None, None),
    ],
)
def test_what_a_host_adds_depends_on_its_status(host, slots, down):
    gauges, *size = records_of(BHOSTS, f"HOST_NAME STATUS MAX RUN\nn1 ok 10 0\n{host}\n")
    assert (gauges.queues[0].total_cores, size) == (slots, [Size(AT, slots, down_cores=down)] if slots else [])


def test_a_cluster_that_is_wholly_down_has_a_size_of_0():
    _, size = records_of(BHOSTS, "HOST_NAME STATUS MAX RUN\nn1 unavail 10 0\nn2 closed_Adm 8 0\n")
    assert size == Size(AT, 0, down_cores=18)


def test_long_names_a_banner_prompts_and_crlf_change_nothing():
    saved = f"Welcome to login1\n[user01@login1 ~]$ bqueues -w\n{QUEUES}\n[user01@login1 ~]$ ".replace("\n", "\r\n")
    assert BQUEUES.recognises(saved)
    assert records_of(BQUEUES, saved)[0].queues == (
        QueueState(allocated_cores=13, pending_cores=21, blocked_cores=3),
        QueueState("a_name_that_pushes_the_columns_along", allocated_cores=8, pending_cores=20, blocked_cores=3),
        QueueState("brief", allocated_cores=5, pending_cores=1, blocked_cores=0),
    )


def test_columns_are_found_by_their_names():
    [gauges] = records_of(BQUEUES, "RUN,DESCRIPTION,QUEUE_NAME\n4,for brief jobs,brief\n")
    assert gauges.queues[1] == QueueState("brief", allocated_cores=4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (QUEUES.replace("  31 ", "\n31 "), "wrapped or cut off"),
        (QUEUES[:-9], "wrapped or cut off"),
        (QUEUES * 2, "more than one output"),
        (QUEUES + QUEUES.split("\n")[2], "listed twice"),
        (QUEUES.replace("     5 ", " 5e99 "), 'RUN cannot be "5e99"'),
        (QUEUES.split("\n")[0], "no rows"),
        (QUEUES + "x" * 100_000, "KiB long"),
        ("QUEUE_NAME RUN\na 999999999\nb 999999999\nc 999999999\n", "impossible number"),
    ],
    ids=range(8),
)
def test_a_damaged_table_gives_its_cause_and_no_sample(text, cause):
    [record] = records_of(BQUEUES, text)
    assert isinstance(record, SetAside)
    assert cause in record.cause


def test_lsid_is_skipped():
    text = "IBM Spectrum LSF Standard 10.1.0.9, Jan 06 2020\n\nMy cluster name is east\nMy master name is east1\n"
    assert records_of(registry.recognised(text), text) == [Skipped("lsid")]


def test_a_real_lsid_is_skipped():
    assert records_of(registry.named("lsf-lsid"), sample("lsf/commands/lsid-lsf10.txt")) == [Skipped("lsid")]
