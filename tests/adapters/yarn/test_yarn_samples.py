"""Real replies and logs, against totals that were computed apart from this code."""

from collections import Counter

import msgspec
import pytest

from corehours.adapters.registry import named
from corehours.adapters.yarn import replies
from corehours.model.errors import Code, Problem
from corehours.model.findings import FindingCode
from corehours.model.records import Live, LoadFinding, Run, SetAside
from support.reading import one_by_one, records_of
from support.samples import sample
from support.yarn import HINTS

APPS, SUMMARY = named("yarn-apps"), named("yarn-summary")
HISTORY = "yarn/3.4.1-capacity/history"
WAITING, RUNNING, SUCCEEDED = "ACCEPTED/UNDEFINED", "RUNNING/UNDEFINED", "FINISHED/SUCCEEDED"
FAILED, GAVE_UP, KILLED = "FAILED/FAILED", "FINISHED/FAILED", "KILLED/KILLED"


def users(alice, bob, dave):
    return {"alice": alice, "bob": bob, "carol": 1296, "dave": dave, "erin": 0}


# States, MiB-seconds, vcore-seconds, GPU-seconds, (launched, their waits in ms), MiB-seconds by user.
TOTALS = {
    "2.4-knox/apps.json": ({FAILED: 1, SUCCEEDED: 1, RUNNING: 1}, None, None, None, (0, 0), None),
    "2.x-eagle/apps-running.json": ({RUNNING: 2}, 45992602, 28211, None, (0, 0), {"xxx": 41051800, "yyy": 4940802}),
    "3.4.1-capacity/0-no-nodes/apps.json": ({}, None, None, None, (0, 0), None),
    "3.4.1-capacity/1-full/app-waiting.json": ({WAITING: 1}, 0, 0, None, (0, 0), None),
    "3.4.1-capacity/1-full/apps-deselects.json": (
        *({WAITING: 3, RUNNING: 2}, 536745, 512, None, (2, 2618)),
        {"alice": 510763, "bob": 25982, "dave": 0, "erin": 0},
    ),
    "3.4.1-capacity/1-full/apps.json": (
        {WAITING: 3, FAILED: 3, SUCCEEDED: 1, RUNNING: 2},
        *(596698, 525, None, (5, 5950), users(568112, 27290, 0)),
    ),
    "3.4.1-capacity/1-full/apps.xml": (
        {WAITING: 3, FAILED: 3, SUCCEEDED: 1, RUNNING: 2},
        *(642948, 570, None, (5, 5950), users(614362, 27290, 0)),
    ),
    "3.4.1-capacity/2-after-failover/apps.json": (
        {WAITING: 2, FAILED: 3, GAVE_UP: 1, SUCCEEDED: 2, KILLED: 1},
        *(975854, 871, None, (6, 39368), users(890761, 83797, 0)),
    ),
    "3.4.1-capacity/3-label-only/apps.json": (
        {FAILED: 4, GAVE_UP: 1, SUCCEEDED: 2, KILLED: 1, RUNNING: 1},
        *(1324962, 964, None, (7, 176469), users(890761, 300975, 131930)),
    ),
    "3.4.1-capacity/4-fragmented/apps.json": (
        {WAITING: 3, FAILED: 4, GAVE_UP: 1, SUCCEEDED: 2, KILLED: 2},
        *(1645448, 1073, None, (9, 177813), users(950823, 345109, 348220)),
    ),
    "3.4.1-capacity/history/rm-apps-at-end.json": (
        {FAILED: 4, GAVE_UP: 1, SUCCEEDED: 2, KILLED: 5},
        *(1650061, 1075, None, (9, 177813), users(952963, 347582, 348220)),
    ),
    "3.4.1-fair/apps.json": (
        *({WAITING: 3, SUCCEEDED: 1, RUNNING: 1}, 111521, 106, 20, (4, 5342)),
        {"alice": 72397, "bob": 20598, "first.last": 18526},
    ),
    "3.4.1-capacity/history/timeline-apps.json": (
        {"FAILED/UNDEFINED": 4, GAVE_UP: 1, SUCCEEDED: 2, "KILLED/UNDEFINED": 5},
        *(1650061, 1075, None, (9, 177813), users(952963, 347582, 348220)),
    ),
    "written/apps-2.7-requests.json": ({RUNNING: 1}, 204800, 150, None, (0, 0), None),
    "written/apps-bare-INF.json": ({RUNNING: 1}, 20480, 20, None, (0, 0), None),
    "written/apps-null-2.x.json": ({}, None, None, None, (0, 0), None),
}
HIDDEN = "3.4.1-fair/apps-no-view-acl.json"
ERRORS = {
    "3.4.1-capacity/standby/apps-307.http": "standby",
    "3.4.1-capacity/standby/isActive-405.http": "standby",
    "3.4.1-capacity/standby/no-active-307.http": "no ResourceManager was active",
    "3.4.1-fair/bad-state-400.http": "Invalid application-state",
    "3.4.1-fair/unknown-app-404.http": "not found",
    "3.4.1-fifo/no-user-401.http": "authentication",
    "written/standby-2.6-200.http": "standby",
}


def seconds(runs, field):
    known = [getattr(run, field) for run in runs if getattr(run, field) is not None]
    return sum(known) / 1000 if known else None


@pytest.mark.parametrize("name", TOTALS)
def test_totals(name):
    states, memory, vcores, gpus, launches, by_user = TOTALS[name]
    runs = records_of(APPS, sample(f"yarn/{name}"))
    assert all(isinstance(run, Run) for run in runs)
    assert Counter(run.native_state for run in runs) == states
    assert [seconds(runs, field) for field in ("memory_mib_ms", "core_ms", "gpu_ms")] == [memory, vcores, gpus]
    waits = [run.wait_ms for run in runs if run.wait_ms is not None]
    assert (len(waits), sum(waits)) == launches
    for user, expected in (by_user or {}).items():
        assert seconds([run for run in runs if run.user_name == user], "memory_mib_ms") == expected


def test_outcomes_at_the_end():
    runs = records_of(APPS, sample("yarn/3.4.1-capacity/history/rm-apps-at-end.json"))
    assert Counter(run.result for run in runs) == {"COMPLETED": 2, "FAILED": 5, "CANCELLED": 5}
    assert sum(run.started_at is None for run in runs) == 3


def test_json_and_xml_agree_on_applications_that_have_ended():
    from_json, from_xml = (
        {run for run in records_of(APPS, sample(f"yarn/3.4.1-capacity/1-full/apps.{suffix}")) if run.ended_at}
        for suffix in ("json", "xml")
    )
    assert len(from_json) == 4
    assert from_json == from_xml


def test_a_reply_without_view_rights_gives_no_usage():
    *records, noticed = records_of(APPS, sample(f"yarn/{HIDDEN}"))
    assert (type(noticed), noticed.code) == (LoadFinding, FindingCode.NO_VIEW_RIGHTS)
    assert [type(record) for record in records] == [SetAside] * 5
    assert all("yarn.admin.acl" in record.cause and record.key and record.at is None for record in records)


@pytest.mark.parametrize(("name", "cause"), ERRORS.items())
def test_error_replies_name_their_cause_with_or_without_headers(name, cause):
    reply = sample(f"yarn/{name}").read_text()
    for text in (reply, reply.partition("\n\n")[2]):
        assert APPS.recognises(text)
        with pytest.raises(Problem, match=cause) as raised:
            records_of(APPS, text)
        assert raised.value.code is Code.BAD_INPUT
        assert "hadoop.auth" not in raised.value.message


def test_no_other_sample_of_any_scheduler_is_recognised():
    root, recognised = sample("."), set()
    for path in filter(lambda path: path.is_file(), root.rglob("*")):
        with path.open("rb") as file:
            if APPS.recognises(file.read(65536).decode(errors="replace")):
                recognised.add(path.relative_to(root).as_posix())
    assert recognised == {f"yarn/{name}" for name in (*TOTALS, HIDDEN, *ERRORS)}


@pytest.mark.parametrize(
    ("name", "states", "memory", "vcores"),
    [
        (f"{HISTORY}/rm1-appsummary.log", {"FAILED": 3, "COMPLETED": 1, "CANCELLED": 1}, 106203, 58),
        (f"{HISTORY}/rm2-appsummary.log", {"FAILED": 5, "COMPLETED": 2, "CANCELLED": 5}, 1650061, 1075),
        ("yarn/written/appsummary-2.x.log", {"COMPLETED": 2}, 95000, 54),
    ],
)
def test_totals_of_summary_logs(name, states, memory, vcores):
    runs = records_of(SUMMARY, sample(name))
    assert Counter(run.result for run in runs) == states
    assert sum(run.memory_mib_ms or 0 for run in runs) == memory * 1000
    assert sum(run.core_ms or 0 for run in runs) == vcores * 1000


def test_the_log_and_the_rest_reply_give_the_same_runs():
    logged = records_of(SUMMARY, sample(f"{HISTORY}/rm2-appsummary.log"))
    replied = records_of(APPS, sample(f"{HISTORY}/rm-apps-at-end.json"))
    assert set(logged) == {run._replace(restarted_at=None) for run in replied}


def test_a_recovered_application_has_the_start_of_the_manager_that_answers():
    runs = records_of(APPS, sample("yarn/3.4.1-capacity/2-after-failover/apps.json"))
    assert {(run.key.split("_")[1], run.restarted_at) for run in runs} == {("1798218664747", 1798218773416)}


def test_the_timeline_server_and_the_resource_manager_give_the_same_runs():
    timeline, manager = (
        {run._replace(restarted_at=None, native_state=None) for run in records_of(APPS, sample(f"{HISTORY}/{name}"))}
        for name in ("timeline-apps.json", "rm-apps-at-end.json")
    )
    assert timeline == manager


@pytest.mark.parametrize("order", [("rm1", "rm2"), ("rm2", "rm1")])
def test_two_logs_give_each_application_once_in_either_order(site, order):
    for manager in order:
        site.imported(sample(f"{HISTORY}/{manager}-appsummary.log"))
    span = {"since": "2026-12-01", "until": "2027-01-01"}
    assert site.total("jobsEnded", **span) == 12
    assert site.total("memoryGibHours", **span) * 1024 * 3600 == pytest.approx(1_651_147, abs=0.5)


def lives(name, **options):
    with sample(f"yarn/{name}").open() as file:
        runs = one_by_one(replies.read(file, HINTS, **options))
    assert all((run.live is None) == (run.ended_at is not None) for run in runs)
    return [msgspec.json.decode(run.live, type=Live) for run in runs if run.live]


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
    found = lives(name)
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
    found = lives(name, **options)
    assert [one.pending_containers for one in found] == expected
