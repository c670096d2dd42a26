import pytest

from corehours.adapters.yarn.application import row_of
from corehours.model.enums import Result
from corehours.model.records import Run, SetAside
from corehours.model.schedulers import Origin
from support.yarn import mapped

T = 1_700_000_000_000
ID = "application_1690000000000_0042"
ENDED = {
    "id": ID,
    "user": "user01",
    "name": "nightly",
    "queue": "root.batch",
    "applicationType": "SPARK",
    "state": "FINISHED",
    "finalStatus": "SUCCEEDED",
    "vcoreSeconds": 300,
    "memorySeconds": 5_000_000_000,
    "startedTime": T,
    "launchTime": T + 4000,
    "finishedTime": T + 64_000,
    "elapsedTime": 64_000,
}
UNUSED = {"vcoreSeconds": 0, "memorySeconds": 0}


def run(**changes):
    """A change to None removes the field."""
    [record] = mapped([row_of({name: value for name, value in (ENDED | changes).items() if value is not None}, 7)])
    return record


def test_an_ended_application():
    assert run(resourceSecondsMap={"yarn.io/gpu": "120"}) == Run(
        *(Origin.YARN_APPS, ID, 0, ID, Result.COMPLETED),
        submitted_at=T,
        started_at=T + 4000,
        ended_at=T + 64_000,
        wait_ms=4000,
        name="nightly",
        user_name="user01",
        queue="root.batch",
        application="SPARK",
        native_state="FINISHED/SUCCEEDED",
        wall_ms=60_000,
        core_ms=300_000,
        gpu_ms=120_000,
        memory_mib_ms=5_000_000_000_000,
    )


@pytest.mark.parametrize(
    ("state", "final_status", "result"),
    [
        ("FINISHED", "FAILED", "FAILED"),
        ("FINISHED", "KILLED", "CANCELLED"),
        ("FINISHED", "UNDEFINED", "UNKNOWN"),
        ("FINISHED", "ENDED", "UNKNOWN"),
        ("FINISHED", None, "UNKNOWN"),
        ("FAILED", "SUCCEEDED", "FAILED"),
        ("KILLED", "UNDEFINED", "CANCELLED"),
        ("RUNNING", "SUCCEEDED", "RUNNING"),
    ],
)
def test_the_state_decides_before_the_final_status(state, final_status, result):
    assert run(state=state, finalStatus=final_status).result == result


def test_a_live_application_is_seen_by_its_own_clock():
    live = run(state="RUNNING", finishedTime=0, elapsedTime=10_000)
    assert (live.ended_at, live.seen_at, live.wall_ms) == (None, T + 10_000, 6000)


@pytest.mark.parametrize(
    ("state", "launch", "usage", "expected"),
    [
        ("ACCEPTED", T + 4000, UNUSED, ("RUNNING", T + 4000, 4000, 60_000)),
        ("ACCEPTED", 0, UNUSED, ("WAITING", None, None, 0)),
        ("ACCEPTED", 0, {}, ("WAITING", None, None, 0)),
        ("KILLED", 0, {}, ("CANCELLED", None, None, 0)),
        ("FAILED", 0, UNUSED, ("FAILED", None, None, 0)),
        ("RUNNING", 0, UNUSED, ("RUNNING", T, None, 64_000)),
        ("FINISHED", 0, {}, ("COMPLETED", T, None, 64_000)),
        ("NEW", None, UNUSED, ("WAITING", None, None, 0)),
        ("NEW_SAVING", None, UNUSED, ("WAITING", None, None, 0)),
        ("SUBMITTED", None, {"vcoreSeconds": None, "memorySeconds": -1}, ("WAITING", None, None, 0)),
        ("ACCEPTED", None, {"vcoreSeconds": 0}, ("RUNNING", T, None, 64_000)),
        ("FAILED", None, UNUSED, ("FAILED", T, None, 64_000)),
    ],
)
def test_the_start_follows_launch_time(state, launch, usage, expected):
    found = run(state=state, launchTime=launch, **usage)
    assert (found.result, found.started_at, found.wait_ms, found.wall_ms) == expected


def test_usage_is_kept_though_it_never_started():
    assert run(state="KILLED", launchTime=0).core_ms == 300_000


@pytest.mark.parametrize(("seconds", "ms"), [(None, None), (-1, None), (0, 0), ("12", 12_000), ("12.0", 12_000)])
def test_unknown_usage_is_not_zero(seconds, ms):
    found = run(vcoreSeconds=seconds, memorySeconds=seconds, resourceSecondsMap={"yarn.io/gpu": seconds})
    assert (found.core_ms, found.memory_mib_ms, found.gpu_ms) == (ms, ms, ms)


def test_names_are_made_fit_to_store():
    found = run(user=40123, name="a\ud800b\x00", queue="")
    assert (found.user_name, found.name, found.queue) == ("40123", "a\ufffdb\ufffd", None)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"vcoreSeconds": "many"}, '"many" for vcoreSeconds'),
        ({"vcoreSeconds": True}, "vcoreSeconds"),
        ({"vcoreSeconds": "1.5"}, "vcoreSeconds"),
        ({"vcoreSeconds": "1_000"}, "vcoreSeconds"),
        ({"vcoreSeconds": float("nan")}, "vcoreSeconds"),
        ({"vcoreSeconds": -2}, "negative"),
        ({"memorySeconds": 2**63 - 1}, "impossibly large"),
        ({"memorySeconds": 10**50}, "impossibly large"),
        ({"vcoreSeconds": [1]}, "a list or an object for vcoreSeconds"),
        ({"user": ["user01"]}, "a list or an object for user"),
        ({"state": "PAUSED\ud800"}, r'"PAUSED\ud800" for state'),
        ({"state": None}, "has no state"),
        ({"startedTime": None}, "has no startedTime"),
        ({"startedTime": 0}, "yarn.admin.acl"),
        ({"state": "RUNNING", "elapsedTime": None}, "has no elapsedTime"),
        ({"launchTime": T + 99_000}, "ends 35 s before it starts"),
    ],
)
def test_a_bad_field_sets_the_application_aside(changes, cause):
    found = run(**changes)
    assert isinstance(found, SetAside)
    assert (found.line, found.key, found.at) == (7, ID, T + 64_000)
    assert cause in found.cause


def test_an_ended_application_needs_its_end():
    lost = run(finishedTime=0, elapsedTime=64_000)
    assert lost == SetAside(7, f"{ID} is FINISHED and has no finishedTime", ID, since=T, around=(T, T + 64_000))


@pytest.mark.parametrize("value", [None, "", 42, "job_1_1", f"{ID}\ud800"])
def test_a_damaged_id_never_becomes_a_key(value):
    found = run(id=value)
    assert (type(found), found.key) == (SetAside, None)


def test_a_bad_field_that_is_not_needed_costs_nothing():
    assert run(elapsedTime=[1], applicationTags=[1]) == run()
