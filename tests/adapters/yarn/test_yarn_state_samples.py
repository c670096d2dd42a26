"""Real replies about queues, against figures that were computed apart from this code."""

import json

import pytest

from corehours.adapters import yarn
from corehours.adapters.registry import named, recognised
from corehours.adapters.yarn import state
from corehours.adapters.yarn.documents import document
from corehours.model.records import Skipped
from corehours.model.samples import Gauges
from support.reading import records_of
from support.samples import sample
from support.yarn import row, size

T, _ = 1_800_000_000_000, None
NONE, FULL, AFTER, LABEL, FRAGMENTED, STANDBY = (
    f"3.4.1-capacity/{name}"
    for name in ("0-no-nodes", "1-full", "2-after-failover", "3-label-only", "4-fragmented", "standby")
)
MEMORY = "allocated_memory_mib reserved_memory_mib pending_memory_mib total_memory_mib"


def saved(name):
    path = sample(f"yarn/{name}")
    return records_of(recognised(path.read_text()[:65536]), path)


def parsed(name):
    path = sample(f"yarn/{name}")
    return document(path.read_text()) if path.exists() else None


def polled(folder, **instead):
    replies = {kind: parsed(f"{folder}/{kind}.json") for kind in ("info", "metrics", "scheduler", "nodes")}
    jmx = [parsed(f"{folder}/jmx-{kind}.json") for kind in ("queues", "partitions")]
    return state.sample("yarn", T, **replies | {"jmx": jmx} | instead)


# Memory; allocated and total cores, running and waiting applications, pending containers; the size.
BY_METRICS = {
    "2.4-knox/cluster-metrics.json": ((0, 0, _, 8192), (_, _, 0, 0, 0), (_, 8192)),
    f"{NONE}/metrics.json": ((0, 0, 0, _), (0, _, 0, 0, 0), (0, 0)),
    f"{FULL}/metrics.json": ((16384, 0, 9216, 16384), (16, 8, 2, 3, 3), (8, 16384)),
    f"{FULL}/metrics.xml": ((16384, 0, 9216, 16384), (16, 8, 2, 3, 3), (8, 16384)),
    f"{AFTER}/metrics.json": ((6144, 0, 0, 16384), (1, 8, 1, 1, 0), (8, 16384)),
    f"{LABEL}/metrics.json": ((0, 0, 0, 16384), (0, 8, 1, 0, 0), (12, 24576)),
    f"{FRAGMENTED}/metrics.json": ((10240, 4096, 4096, 16384), (2, 8, 2, 1, 1), (12, 24576)),
    "3.4.1-fair/metrics.json": ((4096, 0, 5120, 8192), (4, 4, 3, 1, 5), (4, 8192)),
}
# The default partition's memory; how many queues; what each leaf is allocated there.
IDLE = dict.fromkeys(("root.default", "root.dev.adhoc", "root.dev.ml", "root.prod.etl", "root.prod.adhoc"), 0)
BY_SCHEDULER = {
    "2.4-knox/scheduler.json": ((0, _, _, _), 2, {"root.default": 0}),
    "2.9-pai/scheduler.json": ((33792, 0, 0, _), 2, {"root.default": 33792}),
    f"{FULL}/scheduler.json": ((16384, 0, 9216, 16384), 8, IDLE | {"root.prod.etl": 15360, "root.prod.adhoc": 1024}),
    f"{LABEL}/scheduler.json": ((0, 0, 0, 16384), 8, IDLE),
    f"{FRAGMENTED}/scheduler.json": (
        (10240, 4096, 4096, 16384),
        8,
        IDLE | {"root.default": 5120, "root.prod.etl": 5120},
    ),
    "3.4.1-fair/scheduler.json": (
        *((4096, 0, 5120, 8192), 6),
        {"root.prod.etl": 2048, "root.dev": 1024, "root.users.first_dot_last": 1024},
    ),
    "3.4.1-fifo/scheduler.json": ((2048, _, _, 8192), 1, {"default": 2048}),
    "3.4.1-hadoop-tests/scheduler-absolute-mode.json": (
        (0, 0, 0, 32768),
        4,
        {"root.default": 0, "root.managed.queue1": 0},
    ),
    "written/scheduler-fair-2.7.json": ((6144, _, _, 16384), 4, {"root.default": 2048, "root.users.alice": 4096}),
    "written/scheduler-fifo-NaN.json": ((0, _, _, _), 1, {"default": 0}),
}
# By partition: memory, then containers allocated, released and live.
BY_JMX = {
    "2.1-ambari/jmx-all.json": {_: (0, 0, 0, 8192, 6, 6, 0)},
    f"{FULL}/jmx-queues.json": {_: (16384, 0, 9216, 16384, 26, 10, 16)},
    f"{FULL}/jmx-partitions.json": {_: (16384, 0, 9216, 16384, 26, 10, 16), "gpu": (0, 0, 1024, _, 0, 0, 0)},
    f"{AFTER}/jmx-queues.json": {_: (6144, 0, 0, 16384, 18, 17, 1)},
    f"{LABEL}/jmx-queues.json": {_: (0, 0, 0, 16384, 19, 19, 0)},
    f"{LABEL}/jmx-partitions.json": {_: (0, 0, 0, 16384, 19, 19, 0), "gpu": (7168, 0, 0, 8192, 3, 0, 3)},
    "3.4.1-fair/jmx-queues.json": {_: (4096, 0, 5120, 8192, 7, 3, 4)},
    "3.4.1-fifo/jmx-queues.json": {_: (2048, 0, 0, 8192, 1, 0, 1)},
}
# Memory, cores and containers in use over all partitions; the size.
BY_NODES = {
    "2.9-pai/nodes.json": ([33792, 9, 2], (24, 184320)),
    f"{FULL}/nodes.json": ([16384, 16, 16], (8, 16384)),
    f"{LABEL}/nodes.json": ([7168, 3, 3], (12, 24576)),
    f"{FRAGMENTED}/nodes.json": ([10240, 2, 2], (12, 24576)),
}
WITHOUT_FIGURES = {
    "2.9-pai/nodes-empty.json": "yarn-nodes",
    f"{STANDBY}/jmx-queues.json": "yarn-jmx",
    **dict.fromkeys(("2.4-knox/cluster-info.json", *(f"{at}/info.json" for at in (FULL, AFTER, STANDBY))), "yarn-info"),
}


@pytest.mark.parametrize("name", BY_METRICS)
def test_metrics(name):
    records = saved(name)
    rest = "allocated_cores total_cores running_jobs waiting_jobs pending_containers"
    assert records[0][:2] == ("yarn-metrics", T)
    assert (row(records, MEMORY), row(records, rest), size(records)) == BY_METRICS[name]


@pytest.mark.parametrize("name", BY_SCHEDULER)
def test_scheduler(name):
    records = saved(name)
    queues = [one for one in records[0].queues if one.queue and not one.partition]
    leaves = {one.queue: one.allocated_memory_mib for one in queues if one.leaf}
    assert (row(records, MEMORY), len(queues), leaves) == BY_SCHEDULER[name]
    assert all(one.parent == (one.queue.rpartition(".")[0] or None) for one in queues)
    assert all(one.total_memory_mib is None and one.total_cores is None for one in queues)


@pytest.mark.parametrize("name", BY_JMX)
def test_jmx(name):
    records = saved(name)
    fields = f"{MEMORY} containers_allocated containers_released allocated_containers"
    partitions = {one.partition for one in records[0].queues}
    assert {partition: row(records, fields, None, partition) for partition in partitions} == BY_JMX[name]


@pytest.mark.parametrize("name", BY_NODES)
def test_nodes(name):
    records = saved(name)
    used = [(one.allocated_memory_mib, one.allocated_cores, one.allocated_containers) for one in records[0].queues]
    assert (list(map(sum, zip(*used, strict=True))), size(records)) == BY_NODES[name]


@pytest.mark.parametrize("name", WITHOUT_FIGURES)
def test_a_reply_without_figures_is_skipped(name):
    assert list(map(type, saved(name))) == [Skipped]


def test_each_format_recognises_its_own_samples_and_no_others():
    root, found = sample("."), []
    for path in filter(lambda path: path.is_file(), root.rglob("*")):
        with path.open("rb") as file:
            head = file.read(65536).decode(errors="replace")
        found += [(path.relative_to(root).as_posix(), kind.name) for kind in yarn.FORMATS[1:] if kind.recognises(head)]
    logs = [*(f"3.4.1-capacity/history/rm{number}-appsummary.log" for number in (1, 2)), "written/appsummary-2.x.log"]
    kinds = {"metrics": BY_METRICS, "scheduler": BY_SCHEDULER, "jmx": BY_JMX, "nodes": BY_NODES, "summary": logs}
    expected = {name: f"yarn-{kind}" for kind, names in kinds.items() for name in names} | WITHOUT_FIGURES
    assert sorted(found) == sorted((f"yarn/{name}", kind) for name, kind in expected.items())


@pytest.mark.parametrize(
    ("folder", "default", "gpu", "whole"),
    [
        (NONE, (0, 0, 0, _, 0, _, 0, 0, _), _, (0, 0)),
        (FULL, (16384, 0, 9216, 16384, 16, 8, 3, 3, _), (0, 0, 1024, _), (8, 16384)),
        (LABEL, (0, 0, 0, 16384, 0, 8, 0, 0, _), (7168, 0, 0, 8192), (12, 24576)),
        (FRAGMENTED, (10240, 4096, 4096, 16384, 2, 8, 1, 1, _), (0, 0, 0, 8192), (12, 24576)),
        ("3.4.1-fair", (4096, 0, 5120, 8192, 4, 4, 1, 5, True), _, (4, 8192)),
    ],
)
@pytest.mark.parametrize("left_out", [{}, {"nodes": None}, {"jmx": ()}, {"nodes": None, "jmx": ()}])
def test_the_five_cases_of_fullness(folder, default, gpu, whole, left_out):
    records = polled(folder, **left_out)
    assert (
        row(records, f"{MEMORY} allocated_cores total_cores waiting_jobs pending_containers enforces_cores") == default
    )
    assert gpu is None or row(records, MEMORY, None, "gpu") == gpu
    assert size(records) == whole


def test_a_merged_sample_has_its_epoch_and_each_queue_once():
    records = polled(FULL)
    assert (type(records[0]), records[0].epoch) == (Gauges, 1798218664747)
    assert row(records, "containers_allocated containers_released leaf", "root") == (26, 10, False)
    assert sum(one.waiting_jobs or 0 for one in records[0].queues if one.queue and one.leaf) == 3


def test_capacitys_pending_applications_are_not_taken_for_waiting_ones():
    assert {one.waiting_jobs for one in saved(f"{FULL}/scheduler.json")[0].queues} == {None}


def test_a_standbys_zeros_never_enter_a_sample():
    zeros = parsed(f"{STANDBY}/jmx-queues.json")
    assert polled(STANDBY) == polled(FULL, info=parsed(f"{STANDBY}/info.json")) == []
    assert polled(FULL, jmx=[zeros]) == polled(FULL, jmx=())
    assert state.sample("yarn", T, jmx=[zeros, document("{ }"), document('{"beans":[]}')]) == []


def test_only_the_active_managers_polls_give_counters():
    polls = map(json.loads, sample("yarn/3.4.1-capacity/jmx-root-polls.jsonl").read_text().splitlines())
    samples = [found for poll in polls if (found := state.sample("yarn", T, jmx=[poll["response"]]))]
    counters = [row(found, "containers_allocated containers_released allocated_containers") for found in samples]
    assert (len(counters), counters[9], counters[10]) == (26, (26, 10, 16), (16, 0, 16))
    # The last two containers are released just before the last poll.
    assert counters[-2:] == [(21, 19, 2), (21, 21, 0)]


def test_an_unfiltered_dump_gives_each_kind_of_bean_its_own_source():
    beans = [bean for kind in ("queues", "partitions") for bean in parsed(f"{LABEL}/jmx-{kind}.json")["beans"]]
    records = records_of(named("yarn-jmx"), json.dumps({"beans": [{"name": "java.lang:type=Runtime"}, *beans]}))
    assert [record.source for record in records] == ["yarn-jmx", "yarn-jmx-partitions"]


def test_saved_replies_can_be_imported(embedded):
    for name in ("metrics.xml", "scheduler.json", "jmx-queues.json", "jmx-partitions.json", "nodes.json"):
        assert embedded.imported(sample(f"yarn/{FULL}/{name}"))["new"] > 0
    for name in WITHOUT_FIGURES:
        assert embedded.imported(sample(f"yarn/{name}"))["new"] == 0


@pytest.mark.parametrize(("folder", "gpus"), [("3.4.1-fair", 2), (FULL, None)])
def test_gpus_are_known_where_yarn_has_them_as_a_resource(folder, gpus):
    found = polled(folder)[-1]
    assert (found.gpus, found.down_cores) == (gpus, None)
