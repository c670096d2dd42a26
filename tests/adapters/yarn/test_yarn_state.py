"""Replies about queues. support/yarn.py describes the clusters that give them."""

import io
import json
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters.format import Hints
from corehours.adapters.registry import formats, named, recognised
from corehours.adapters.yarn import state
from corehours.adapters.yarn.documents import document
from corehours.model.errors import Code, Problem
from corehours.model.limits import RECORD_BYTES
from corehours.model.records import Skipped
from corehours.model.samples import Gauges
from support.reading import records_of
from support.yarn import CLUSTERS, STANDBY_BEANS, row, size

T, _ = 1_800_000_000_000, None
MEMORY = "allocated_memory_mib reserved_memory_mib pending_memory_mib total_memory_mib"
METRICS = '{"clusterMetrics":{"allocatedMB":1024,"totalMB":4096}}'


def saved(reply):
    text = reply if isinstance(reply, str) else json.dumps(reply)
    return records_of(recognised(text), text)


def polled(cluster, **instead):
    replies = CLUSTERS[cluster]
    given = {kind: replies[kind] for kind in ("metrics", "scheduler", "nodes")}
    given["jmx"] = [replies["QueueMetrics"], replies["PartitionQueueMetrics"]]
    return state.sample("yarn", T, **given | instead)


def leaves(records):
    queues = records[0].queues
    return {one.queue: one.allocated_memory_mib for one in queues if one.queue and one.leaf and not one.partition}


@pytest.mark.parametrize(
    ("cluster", "memory", "rest", "whole"),
    [
        ("no nodes", (0, 0, 0, _), (0, _, 0, 0, 0), (0, 0)),
        ("full", (8192, 0, 3072, 8192), (8, 4, 2, 1, 3), (4, 8192)),
        ("label only", (0, 0, 0, 8192), (0, 4, 1, 0, 0), (6, 12288)),
        ("fragmented", (4096, 2048, 2048, 8192), (2, 4, 1, 0, 1), (4, 8192)),
        ("fair", (2048, 0, 1024, 8192), (4, 4, 1, 1, 1), (4, 8192)),
    ],
)
def test_metrics(cluster, memory, rest, whole):
    records = saved(CLUSTERS[cluster]["metrics"])
    others = "allocated_cores total_cores running_jobs waiting_jobs pending_containers"
    assert records[0][:2] == ("yarn-metrics", T)
    assert (row(records, MEMORY), row(records, others), size(records)) == (memory, rest, whole)


def test_metrics_in_xml():
    whole = "<totalClusterResourcesAcrossPartition><memory>6144</memory><vCores>3</vCores>"
    fields = f"<allocatedMB>1024</allocatedMB><totalMB>4096</totalMB>{whole}</totalClusterResourcesAcrossPartition>"
    records = saved(f'<?xml version="1.0"?><clusterMetrics>{fields}</clusterMetrics>')
    assert (row(records, MEMORY), size(records)) == ((1024, _, _, 4096), (3, 6144))


@pytest.mark.parametrize(
    ("cluster", "memory", "allocated"),
    [
        ("full", (8192, 0, 3072, 8192), {"root.team.etl": 6144, "root.default": 2048}),
        ("label only", (0, 0, 0, 8192), {"root.team.etl": 0, "root.default": 0}),
        ("fragmented", (4096, 2048, 2048, 8192), {"root.team.etl": 4096, "root.default": 0}),
        ("fair", (2048, 0, 1024, 8192), {"root.team.etl": 2048, "root.default": 0}),
    ],
)
def test_scheduler(cluster, memory, allocated):
    records = saved(CLUSTERS[cluster]["scheduler"])
    assert (row(records, MEMORY), leaves(records)) == (memory, allocated)
    parents = {one.queue: one.parent for one in records[0].queues if one.queue}
    assert parents == {"root": None, "root.team": "root", "root.team.etl": "root.team", "root.default": "root"}


def test_the_fifo_scheduler_has_one_queue():
    info = {"type": "fifoScheduler", "usedCapacity": "NaN", "usedNodeCapacity": 1024, "totalNodeCapacity": 4096}
    records = saved({"scheduler": {"schedulerInfo": info}})
    assert (row(records, MEMORY), leaves(records)) == ((1024, _, _, 4096), {"default": 1024})


def test_an_old_fair_scheduler_lists_children_without_a_wrapper():
    child = {"queueName": "root.a", "usedResources": {"memory": 512, "vCores": 1}}
    root = {"queueName": "root", "childQueues": [child]}
    assert leaves(saved({"scheduler": {"schedulerInfo": {"type": "fairScheduler", "rootQueue": root}}})) == {
        "root.a": 512
    }


@pytest.mark.parametrize(
    ("cluster", "kind", "expected"),
    [
        ("full", "QueueMetrics", {_: (8192, 0, 3072, 8192, 18, 10, 8)}),
        ("label only", "QueueMetrics", {_: (0, 0, 0, 8192, 0, 0, 0)}),
        ("label only", "PartitionQueueMetrics", {_: (0, 0, 0, 8192, 0, 0, 0), "gpu": (3072, 0, 0, 4096, 1, 0, 1)}),
        ("fair", "QueueMetrics", {_: (2048, 0, 1024, 8192, 4, 0, 4)}),
    ],
)
def test_jmx(cluster, kind, expected):
    records = saved(CLUSTERS[cluster][kind])
    fields = f"{MEMORY} containers_allocated containers_released allocated_containers"
    partitions = {one.partition for one in records[0].queues}
    assert {partition: row(records, fields, None, partition) for partition in partitions} == expected


def test_a_users_bean_is_not_taken_for_its_queues():
    beans = CLUSTERS["full"]["QueueMetrics"]["beans"]
    of_users = [bean | {"name": f"{bean['name']},user=user01", "AllocatedMB": 1} for bean in beans]
    assert saved({"beans": beans + of_users}) == saved({"beans": beans})


def test_an_unfiltered_dump_gives_each_kind_of_bean_its_own_source():
    replies = CLUSTERS["label only"]
    beans = [*replies["QueueMetrics"]["beans"], *replies["PartitionQueueMetrics"]["beans"]]
    records = saved({"beans": [{"name": "java.lang:type=Runtime"}, *beans]})
    assert [record.source for record in records] == ["yarn-jmx", "yarn-jmx-partitions"]


@pytest.mark.parametrize(
    ("cluster", "partition", "used", "whole"),
    [("full", None, (8192, 8, 8), (4, 8192)), ("label only", "gpu", (3072, 1, 1), (6, 12288))],
)
def test_nodes_give_the_true_size(cluster, partition, used, whole):
    records = saved(CLUSTERS[cluster]["nodes"])
    found = row(records, "allocated_memory_mib allocated_cores allocated_containers", None, partition)
    assert (found, size(records)) == (used, whole)


def test_a_lost_node_adds_nothing():
    [node] = CLUSTERS["full"]["nodes"]["nodes"]["node"]
    assert size(saved({"nodes": {"node": [node, node | {"state": "LOST"}]}})) == (4, 8192)


def test_a_cluster_whose_nodes_are_all_lost_has_a_size_of_0():
    [node] = CLUSTERS["full"]["nodes"]["nodes"]["node"]
    assert size(saved({"nodes": {"node": [node | {"state": "LOST"}, node | {"state": "UNHEALTHY"}]}})) == (0, 0)


def with_gpus(count):
    return {"resourceInformations": {"resourceInformation": [{"name": "yarn.io/gpu", "value": count}]}}


def test_gpus_are_those_of_the_nodes_that_are_up():
    [node] = CLUSTERS["full"]["nodes"]["nodes"]["node"]
    states = [("RUNNING", 2), ("DECOMMISSIONING", 1), ("LOST", 4)]
    nodes = [node | {"state": state, "totalResource": with_gpus(count)} for state, count in states]
    assert saved({"nodes": {"node": nodes}})[-1].gpus == 3
    assert saved({"nodes": {"node": [node]}})[-1].gpus is None


def test_capacity_states_the_gpus_of_all_partitions():
    whole = {"totalClusterResourcesAcrossPartition": {"memory": 8192, "vCores": 4} | with_gpus(6)}
    assert saved({"clusterMetrics": CLUSTERS["full"]["metrics"]["clusterMetrics"] | whole})[-1].gpus == 6


@pytest.mark.parametrize("reply", [{"nodes": None}, STANDBY_BEANS, {"clusterInfo": {"id": 1, "haState": "ACTIVE"}}])
def test_a_reply_without_figures_is_skipped(reply):
    assert list(map(type, saved(reply))) == [Skipped]


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("metrics", "yarn-metrics"),
        ("scheduler", "yarn-scheduler"),
        ("nodes", "yarn-nodes"),
        ("QueueMetrics", "yarn-jmx"),
    ],
)
def test_each_reply_is_recognised_by_one_format(kind, name):
    text = json.dumps(CLUSTERS["full"][kind])
    assert [each.name for each in formats().values() if each.recognises(text)] == [name]


@pytest.mark.parametrize(
    ("cluster", "default", "gpu", "whole"),
    [
        ("no nodes", (0, 0, 0, _, 0, _, 0, 0, _), _, (0, 0)),
        ("full", (8192, 0, 3072, 8192, 8, 4, 1, 3, _), _, (4, 8192)),
        ("label only", (0, 0, 0, 8192, 0, 4, 0, 0, _), (3072, 0, 0, 4096), (6, 12288)),
        ("fragmented", (4096, 2048, 2048, 8192, 2, 4, 0, 1, _), _, (4, 8192)),
        ("fair", (2048, 0, 1024, 8192, 4, 4, 1, 1, True), _, (4, 8192)),
    ],
)
@pytest.mark.parametrize("left_out", [{}, {"nodes": None}, {"jmx": ()}, {"nodes": None, "jmx": ()}])
def test_the_five_cases_of_fullness(cluster, default, gpu, whole, left_out):
    records = polled(cluster, **left_out)
    others = "allocated_cores total_cores waiting_jobs pending_containers enforces_cores"
    assert row(records, f"{MEMORY} {others}") == default
    assert gpu is None or row(records, MEMORY, None, "gpu") == gpu
    assert size(records) == whole


def test_a_merged_sample_has_its_epoch_and_each_queue_once():
    records = polled("full", info={"clusterInfo": {"id": 1234, "haState": "ACTIVE"}})
    assert (type(records[0]), records[0].epoch) == (Gauges, 1234)
    assert row(records, "containers_allocated containers_released leaf", "root") == (18, 10, False)
    assert sum(one.waiting_jobs for one in records[0].queues if one.queue and one.leaf) == 1


def test_capacitys_pending_applications_are_not_taken_for_waiting_ones():
    assert {one.waiting_jobs for one in saved(CLUSTERS["full"]["scheduler"])[0].queues} == {None}


def test_a_standbys_zeros_never_enter_a_sample():
    assert polled("full", info={"clusterInfo": {"id": 1234, "haState": "STANDBY"}}) == []
    assert polled("full", jmx=[STANDBY_BEANS]) == polled("full", jmx=())
    assert state.sample("yarn", T, jmx=[STANDBY_BEANS, document("{ }"), document('{"beans":[]}')]) == []


def test_saved_replies_can_be_imported(embedded):
    for reply in CLUSTERS["label only"].values():
        assert embedded.imported(json.dumps(reply).encode())["new"] > 0
    assert embedded.imported(json.dumps(STANDBY_BEANS).encode())["new"] == 0


@pytest.mark.parametrize(("reserved", "allocated"), [(0, 3072), (1024, None), (None, 3072)])
def test_what_an_old_capacity_scheduler_calls_used_may_hold_reservations(reserved, allocated):
    queue = {"queueName": "a", "resourcesUsed": {"memory": 3072, "vCores": 2}}
    scheduler = {"scheduler": {"schedulerInfo": {"type": "capacityScheduler", "queues": {"queue": queue}}}}
    records = state.sample("yarn", T, scheduler=scheduler, metrics={"clusterMetrics": {"reservedMB": reserved}})
    assert row(records, "allocated_memory_mib", "root.a") == (allocated,)


def test_an_over_committed_sum_of_vcores_is_no_size():
    metrics = {"totalMB": 4096, "allocatedVirtualCores": 16, "availableVirtualCores": 0, "totalVirtualCores": 16}
    records = state.sample("yarn", T, metrics={"clusterMetrics": metrics})
    assert (row(records, "total_cores"), size(records)) == ((None,), (None, 4096))


@pytest.mark.parametrize("value", ["-5", "INF", '"NaN"', "1e999", "9" * 30, "true", "[1]", "2147483647"])
def test_an_impossible_gauge_is_unknown(value):
    records = state.sample("yarn", T, metrics=document(METRICS.replace("1024", value)))
    assert row(records, MEMORY) == (None, None, None, 4096)


def test_a_document_may_have_infinities_and_repeated_keys():
    assert document('{"a":-INF,"b":NaN,"c":"INF","d":1,"d":2}') == {"a": _, "b": _, "c": "INF", "d": [1, 2]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("This is standby RM. Try the other.", "standby"),
        ("Down for maintenance", "Down for maintenance"),
        ("<!DOCTYPE html><html>Sign in</html>", "HTML"),
        ("<html><title>Error 401 Who</title></html>", "authentication"),
        ('{"RemoteException":{"message":"no such queue"}}', "no such queue"),
        ('{"a":oops}', "not valid JSON"),
        ('{"a":' + "[" * 100_000, "nested too deeply"),
        (METRICS * 2, "goes on"),
        *((METRICS[:cut], "cut off") for cut in (1, 5, 18, 36, len(METRICS) - 1)),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_no_reply_is_refused_with_its_cause(text, cause):
    with pytest.raises(Problem, match=cause) as raised:
        document(text)
    assert raised.value.code is Code.BAD_INPUT


def test_headers_and_prompts_around_a_saved_reply_change_nothing():
    text = f"$ curl -i rm\r\nHTTP/1.1 200 OK\r\n\r\n{METRICS}user01@edge:~$ "
    assert records_of(recognised(text), text) == records_of(recognised(METRICS), METRICS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [(METRICS * 2, "several"), ('{"nodes":null}', "not that of"), ("<clusterMetrics><totalMB>4", "cut off")],
)
def test_a_saved_file_must_hold_one_whole_reply_of_its_kind(text, cause):
    with pytest.raises(Problem, match=cause):
        records_of(named("yarn-metrics"), text)


def test_an_oversized_reply_is_refused_before_it_is_read_to_its_end():
    source = io.StringIO(METRICS[:-2] + " " * (3 * RECORD_BYTES.value))
    with pytest.raises(Problem, match="over the limit"):
        next(named("yarn-metrics").read(source, Hints(ZoneInfo("UTC"), T)))
    assert source.tell() < 2 * RECORD_BYTES.value
