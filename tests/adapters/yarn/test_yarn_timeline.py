"""The Timeline server's list of applications."""

import json

import pytest

from corehours.adapters.registry import recognised
from corehours.model.enums import Result
from corehours.model.records import Run, SetAside
from support.inputs import made_up
from support.reading import records_of
from support.yarn import as_xml

LIST = made_up("yarn/timeline-server-apps.json")
[APP] = json.loads(LIST.read_text())["app"]
T = 1_700_000_001_000


def read(text):
    return records_of(recognised(text), text)


def app(number=1, **changes):
    """A change to None removes the field."""
    fields = APP | {"appId": f"application_1700000000000_{number:04}"} | changes
    return {name: value for name, value in fields.items() if value is not None}


def one(**changes):
    [record] = read(json.dumps({"app": [app(**changes)]}))
    return record


in_each_syntax = pytest.mark.parametrize(
    "write",
    [
        lambda apps: json.dumps({"app": apps}),
        lambda apps: json.dumps({"app": apps}, indent=2, sort_keys=True),
        lambda apps: as_xml({"apps": {"app": apps}}),
    ],
    ids=["json", "sorted", "xml"],
)


def test_the_list_loads(embedded):
    assert embedded.imported(LIST)["new"] == 1
    assert (embedded.by_key(groupBy="queue"), embedded.total("memoryGibHours")) == ({"root.ops": 1}, 1)


@in_each_syntax
def test_its_fields(write):
    first, second = read(write([app(1), app(2)]))
    assert (first.key, second.key) == ("application_1700000000000_0001", "application_1700000000000_0002")
    assert (first.user_name, first.name, first.application, first.result) == ("ann", "load", "SPARK", Result.COMPLETED)
    assert (first.submitted_at, first.ended_at, first.wait_ms, first.restarted_at) == (T, T + 3_600_000, None, None)
    assert (first.core_ms, first.memory_mib_ms, first.gpu_ms) == (3_600_000, 3_686_400_000, None)


@in_each_syntax
def test_a_list_may_be_empty(write):
    assert read(write([])) == []


def test_one_application_comes_with_nothing_around_it():
    fields = {"appId": APP["appId"], "currentAppAttemptId": "appattempt_1700000000000_0001_000001"} | APP
    assert read(json.dumps(fields)) == [one()]


@in_each_syntax
@pytest.mark.parametrize("damaged", [1, 2, 3])
def test_a_damaged_application_costs_only_itself(write, damaged):
    text = write([app(number, name="@" if number == damaged else "load") for number in (1, 2, 3)])
    *runs, aside = read(text.replace("@", '"<'))
    assert ([type(run) for run in runs], aside.key) == ([Run, Run], app(damaged)["appId"])
    assert "cut off" not in aside.cause


@in_each_syntax
def test_a_list_that_is_cut_says_so(write):
    text = write([app(1), app(2)])
    run, aside = read(text[: text.rindex("SPARK")])
    assert (run.key, "cut off" in aside.cause) == (APP["appId"], True)


@pytest.mark.parametrize(("started", "submitted_at"), [(T + 2, T + 2), (0, T), (None, T)])
def test_the_submission_is_the_resource_managers_where_it_is_given(started, submitted_at):
    assert one(startedTime=started).submitted_at == submitted_at


def test_an_application_with_usage_ran_though_no_launch_is_given():
    assert one(appState="KILLED", launchTime=0).wall_ms == 3_600_000
    unused = "0 MB-seconds, 0 vcore-seconds"
    assert one(appState="KILLED", launchTime=0, aggregateResourceAllocation=unused).started_at is None


def test_a_running_application_has_no_usage_yet():
    run = one(appState="RUNNING", finishedTime=0, runningContainers=0, aggregateResourceAllocation=None)
    assert (run.result, run.seen_at, run.core_ms, run.live) == (Result.RUNNING, T + 3_600_000, None, None)


def test_further_resources_may_follow():
    run = one(aggregateResourceAllocation="1024 MB-seconds, 2 vcore-seconds, 5 fpga-seconds, 3 yarn.io/gpu-seconds")
    assert (run.core_ms, run.gpu_ms) == (2000, 3000)


@pytest.mark.parametrize("usage", ["3686400 MB-seconds", "1 MB-seconds, 3x vcore-seconds", "3600", 3600, [1]])
def test_usage_that_cannot_be_read_sets_the_application_aside(usage):
    aside = one(aggregateResourceAllocation=usage)
    assert (type(aside), aside.key) == (SetAside, APP["appId"])
