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
from support.samples import sample

T = 1_700_000_000_000
RUNNING = {"id": "application_1_0001", "state": "RUNNING", "startedTime": T, "elapsedTime": 9000, "allocatedMB": 512}


def runs(text, hints=None, **options):
    return list(read(io.StringIO(text), Hints(ZoneInfo("UTC"), T, **hints or {}), **options))


def run(hints=None, **fields):
    return runs(json.dumps({"app": RUNNING | fields}), hints)[0]


def lives(found):
    assert all((one.live is None) == (one.ended_at is not None) for one in found)
    return [msgspec.json.decode(one.live, type=Live) for one in found if one.live]


@pytest.mark.parametrize(
    ("name", "held", "asked"),
    [
        ("2.4-knox/apps.json", (4608, 2, 2), (0, 0)),
        ("2.x-eagle/apps-running.json", (30720, 8, 8), (0, 0)),
        ("3.4.1-capacity/1-full/app-waiting.json", (0, 0, 0), (1, 6144)),
        ("3.4.1-capacity/1-full/apps.json", (16384, 16, 16), (4, 10240)),
        ("3.4.1-capacity/1-full/apps.xml", (16384, 16, 16), (4, 10240)),
        ("3.4.1-capacity/2-after-failover/apps.json", (6144, 1, 1), (1, 1024)),
        ("3.4.1-capacity/3-label-only/apps.json", (7168, 3, 3), (0, 0)),
        ("3.4.1-capacity/4-fragmented/apps.json", (10240, 2, 2), (1, 4096)),
        ("3.4.1-fair/apps.json", (4096, 4, 4), (5, 5120)),
        ("written/apps-2.7-requests.json", (4096, 3, 3), (10, 10240)),
        ("written/apps-bare-INF.json", (2048, 2, 2), (0, 0)),
    ],
)
def test_what_is_held_and_asked_for(name, held, asked):
    found = lives(runs(sample(f"yarn/{name}").read_text()))
    assert tuple(sum(getattr(one, field) or 0 for one in found) for field in Live.__struct_fields__[:5]) == held + asked


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("3.4.1-capacity/1-full/apps-deselects.json", {}, [None] * 5),
        ("3.4.1-capacity/3-label-only/apps.json", {}, [0]),
        ("3.4.1-fair/apps.json", {}, [4, None, 1, None]),
        ("3.4.1-fair/apps.json", {"nothing_deselected": True}, [4, 0, 1, 0]),
        ("2.4-knox/apps.json", {"nothing_deselected": True}, [None]),
    ],
)
def test_missing_requests_are_zero_only_where_that_is_known(name, options, expected):
    found = lives(runs(sample(f"yarn/{name}").read_text(), **options))
    assert [one.pending_containers for one in found] == expected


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
