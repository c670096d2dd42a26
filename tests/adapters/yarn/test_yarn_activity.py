"""What is live of an application, and what hints add to it."""

import io
import json
from zoneinfo import ZoneInfo

import msgspec
import pytest

from corehours.adapters.format import Hints
from corehours.adapters.yarn.replies import read
from corehours.model.records import Live
from corehours.model.settings.declared import ClusterSettings
from support.reading import one_by_one

T = 1_700_000_000_000
RUNNING = {"id": "application_1_0001", "state": "RUNNING", "startedTime": T, "elapsedTime": 9000, "allocatedMB": 512}


def runs(text, hints=None, **options):
    return one_by_one(read(io.StringIO(text), Hints(ZoneInfo("UTC"), T, **hints or {}), **options))


def run(hints=None, nothing_deselected=False, **fields):
    return runs(json.dumps({"app": RUNNING | fields}), hints, nothing_deselected=nothing_deselected)[0]


def request(place, containers, memory_mib):
    return {"resourceName": place, "numContainers": containers, "capability": {"memory": memory_mib, "vCores": 1}}


def pending_sum(memory_mib):
    return {"resourceInfo": {"resourceUsagesByPartition": [{"partitionName": "", "pending": {"memory": memory_mib}}]}}


def lives(found):
    assert all((one.live is None) == (one.ended_at is not None) for one in found)
    return [msgspec.json.decode(one.live, type=Live) for one in found if one.live]


def test_what_is_held():
    [live] = lives([run(allocatedVCores=3, runningContainers=2)])
    assert live == Live(allocated_memory_mib=512, allocated_cores=3, running_containers=2)


def test_nothing_is_live_of_an_application_that_has_ended():
    assert run(state="KILLED", finishedTime=T + 9000).live is None


def test_a_request_counts_once_though_it_is_repeated_for_hosts_and_racks():
    requests = [request("node01", 2, 1024), request("/rack", 2, 1024), request("*", 2, 1024), request("*", 1, 4096)]
    [live] = lives([run(resourceRequests=requests)])
    assert (live.pending_containers, live.pending_memory_mib) == (3, 6144)


def test_xml_repeats_the_element_for_each_request():
    fields = "".join(f"<{name}>{value}</{name}>" for name, value in RUNNING.items())
    asked = (
        "<resourceName>*</resourceName><numContainers>2</numContainers><capability><memory>256</memory></capability>"
    )
    [live] = lives(runs(f"<app>{fields}{f'<resourceRequests>{asked}</resourceRequests>' * 2}</app>"))
    assert (live.pending_containers, live.pending_memory_mib) == (4, 1024)


@pytest.mark.parametrize(
    ("fields", "nothing_deselected", "pending"),
    [
        ({"clusterUsagePercentage": 5}, False, None),
        ({"clusterUsagePercentage": 5}, True, 0),
        ({}, True, None),
        (pending_sum(0), False, 0),
        (pending_sum(1024), False, None),
    ],
    ids=["perhaps deselected", "not deselected", "too old to list them", "none by the sums", "some by the sums"],
)
def test_missing_requests_are_zero_only_where_that_is_known(fields, nothing_deselected, pending):
    assert lives([run(nothing_deselected=nothing_deselected, **fields)])[0].pending_containers == pending


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"progress": 12.5, "clusterUsagePercentage": 50}, {"progress": 0.125, "cluster_share": 0.5}),
        ({"queueUsagePercentage": 250.0}, {"queue_share": 2.5}),
        ({"queueUsagePercentage": float("inf"), "progress": "NaN", "allocatedVCores": -1}, {}),
        ({"runningContainers": [1], "resourceRequests": [{"resourceName": "*", "numContainers": "many"}]}, {}),
        ({"trackingUrl": "https://rm.example.org/proxy/"}, {"tracking_url": "https://rm.example.org/proxy/"}),
        ({"trackingUrl": "javascript:go('http://a')"}, {}),
        ({"trackingUrl": "N/A"}, {}),
    ],
)
def test_live_fields(fields, expected):
    assert lives([run(**fields)]) == [Live(allocated_memory_mib=512, **expected)]


@pytest.mark.parametrize(
    ("setting", "tags", "account"),
    [
        ("Project:", "project:zeta,nightly,project:alpha", "alpha"),
        ("project:", "PROJECT:beta", "beta"),
        ("project:", "project:,myproject:a", None),
        (None, "project:alpha", None),
    ],
)
def test_the_account_comes_from_a_tag(setting, tags, account):
    assert run({"settings": ClusterSettings(account_tag=setting)}, applicationTags=tags).account == account


@pytest.mark.parametrize(
    ("queue", "resolved"),
    [("etl", "root.a.etl"), ("a.test", "root.a.test"), *((name, name) for name in ("test", "tl", "gone", "root.etl"))],
)
def test_a_short_queue_name_resolves_only_to_its_one_leaf(queue, resolved):
    assert run({"queues": ("root.a.etl", "root.a.test", "root.b.test")}, queue=queue).queue == resolved
