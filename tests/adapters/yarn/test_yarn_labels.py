"""Clusters in which every node has a label, so that the default partition has none."""

import json
from itertools import combinations

import pytest

from corehours.adapters.yarn import state
from support.inputs import made_up
from support.resource_manager import ResourceManager, fullness, watch
from support.yarn import CLUSTERS, row, size

T, _ = 1_800_000_000_000, None
CASE = made_up("yarn/every-node-labelled.json")
REPLIES = CLUSTERS["all labelled"]
GIVEN = {kind: REPLIES[kind] for kind in ("metrics", "scheduler", "nodes")}
GIVEN["jmx"] = [REPLIES["QueueMetrics"], REPLIES["PartitionQueueMetrics"]]
MEMORY = "allocated_memory_mib reserved_memory_mib pending_memory_mib total_memory_mib"


def sampled(*kinds, **instead):
    return state.sample("yarn", T, **{kind: GIVEN[kind] for kind in kinds} | instead)


def imported_fullness(site, *replies):
    for reply in replies:
        site.imported(json.dumps(reply).encode(), at="2024-03-05T10:00:00Z")
    total = site.get("saturation", cluster="c1")["total"]
    return total["utilization"], bool(total["hoursFull"]), bool(total["hoursWaiting"])


def test_an_imported_cluster_is_full_with_work_waiting(embedded):
    assert imported_fullness(embedded, json.loads(CASE.read_text())) == (1, True, True)
    assert embedded.get("clusters")["rows"][0]["cores"] == 8


def test_no_other_saved_reply_makes_it_look_idle(embedded):
    assert imported_fullness(embedded, *REPLIES.values()) == (1, True, True)


def test_a_polled_cluster_is_full_with_work_waiting(embedded, monkeypatch):
    metrics = {
        "appsPending": 0,
        "allocatedMB": 0,
        "pendingMB": 8192,
        "totalMB": 0,
        "activeNodes": 1,
        "shutdownNodes": 0,
    }
    node = {"state": "RUNNING", "nodeLabels": ["CORE"], "usedMemoryMB": 24576, "availMemoryMB": 0}
    with ResourceManager() as rm:
        rm.documents = {
            "scheduler": CASE.read_text(),
            "metrics": {"clusterMetrics": metrics},
            "nodes": {"nodes": {"node": [node]}},
        }
        assert fullness(watch(embedded, rm.url), None, monkeypatch) == (1, True, True)


@pytest.mark.parametrize(
    "others", [kinds for count in range(4) for kinds in combinations(("metrics", "nodes", "jmx"), count)], ids=str
)
def test_the_partitions_are_added_up_once(others):
    records = sampled("scheduler", *others)
    assert row(records, f"{MEMORY} allocated_cores total_cores") == (10240, 2048, 3072, 12288, 4, 10)
    assert (row(records, MEMORY, None, "gpu"), size(records)) == ((4096, 0, 0, 4096), (10, 12288))


@pytest.mark.parametrize(
    ("kinds", "memory", "whole"),
    [
        (["metrics"], (10240, 2048, 1024, 12288), (10, 12288)),
        (["metrics", "jmx"], (10240, 2048, 3072, 12288), (10, 12288)),
        (["nodes"], (10240, _, _, 12288), (10, 12288)),
        (["jmx"], (_, _, 3072, _), _),
    ],
)
def test_without_the_scheduler_each_reply_gives_what_it_knows(kinds, memory, whole):
    records = sampled(*kinds)
    assert (row(records, MEMORY), size(records)) == (memory, whole)


@pytest.mark.parametrize(("nodes", "amounts"), [(2, (_, _)), (0, (0, 0))])
def test_metrics_of_the_default_partition_alone_say_nothing_of_labelled_nodes(nodes, amounts):
    metrics = {"allocatedMB": 0, "pendingMB": 0, "totalMB": 0, "activeNodes": nodes, "shutdownNodes": 0}
    assert row(sampled(metrics={"clusterMetrics": metrics}), "allocated_memory_mib pending_memory_mib") == amounts


def test_applications_count_once_and_container_counters_stay_with_their_partitions():
    records = sampled(*GIVEN)
    assert row(records, "running_jobs allocated_containers pending_containers containers_released") == (2, 4, 2, _)
    assert row(records, "containers_released", None, "gpu") == (5,)
