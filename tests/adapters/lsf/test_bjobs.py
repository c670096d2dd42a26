import io
import json
from collections import Counter
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters import registry
from corehours.adapters.format import Hints
from corehours.model.enums import Result
from corehours.model.errors import Problem
from corehours.model.records import SetAside, Skipped, Unfinished
from corehours.model.samples import Gauges
from corehours.model.schedulers import Origin
from support.reading import one_by_one, records_of
from support.records import HOUR, acct, job, ms
from support.samples import sample

BJOBS = registry.named("lsf-bjobs")
NOON = "2024-03-05T12:00"
RUNNING = {
    "JOBID": "812",
    "STAT": "RUN",
    "SUBMIT_TIME": "Mar  5 09:30",
    "START_TIME": "Mar  5 10:00",
    "EXEC_HOST": "4*n1:n2:n2",
}


def document(*changes, indent=2):
    records = [RUNNING | change for change in changes]
    return json.dumps({"COMMAND": "bjobs", "JOBS": len(records), "RECORDS": records}, indent=indent)


def read(text, at=NOON, zone="UTC", known=True):
    records = one_by_one(BJOBS.read(io.StringIO(text), Hints(ZoneInfo(zone), ms(at), at_known=known)))
    return [record for record in records if not isinstance(record, Gauges)]


def run_of(at=NOON, zone="UTC", **change):
    [listed] = read(document(change), at, zone)
    [run] = listed.runs
    return run


def test_volclavas_list_has_its_unfinished_jobs_with_unknown_cores():
    *skipped, listed, _ = records_of(BJOBS, sample("lsf/volclava/bjobs.json"), at=ms("2026-12-25T17:25"))
    assert Counter(record.kind for record in skipped) == {"DONE job": 7, "EXIT job": 3}
    assert Counter(run.native_state for run in listed.runs) == {"RUN": 5, "PEND": 1, "PSUSP": 1}
    running = [run for run in listed.runs if run.result is Result.RUNNING]
    assert {(run.wall_ms, run.cores, run.core_ms, run.cpu_us, run.name) for run in running} == {(5000, *[None] * 4)}


@pytest.mark.parametrize(
    ("name", "skipped"),
    [
        ("commands/bjobs-finished.json", {"DONE job": 3, "EXIT job": 3}),
        ("commands/bjobs-one-job.json", {"DONE job": 1}),
        ("volclava/bjobs-empty.json", {}),
    ],
)
def test_real_lists_of_finished_jobs_give_no_run(name, skipped):
    *others, listed, _ = records_of(BJOBS, sample(f"lsf/{name}"))
    assert (Counter(record.kind for record in others), listed.runs) == (skipped, ())


def test_finished_jobs_are_left_to_the_log():
    *others, listed = read(document({"JOBID": "1", "STAT": "DONE"}, {"JOBID": "2", "STAT": "EXIT"}, {}))
    assert Counter(record.kind for record in others) == {"DONE job": 1, "EXIT job": 1}
    assert [run.job_id for run in listed.runs] == ["812"]


def test_a_running_job_counts_its_own_run_time():
    run = run_of(JOBINDEX="4", SLOTS="6", RUN_TIME="3600 second(s)", MIN_REQ_PROC="5", RUNTIMELIMIT="120.0")
    assert (run.job_id, run.key, run.attempt) == ("812[4]", "1709631000:812[4]", ms("2024-03-05T10:00"))
    assert (run.hosts, run.slots_through, run.requested_cores) == (("n1", "n2"), (4, 6), 5)
    assert (run.seen_at, run.core_ms, run.wait_ms) == (ms("2024-03-05T11:00"), 6 * HOUR, None)
    assert run.time_limit_ms == 2 * HOUR


def test_without_a_run_time_it_counts_to_the_capture_and_never_to_the_import():
    assert run_of().wall_ms == 2 * HOUR
    waiting = {"JOBID": "813", "STAT": "PEND", "SUBMIT_TIME": "Mar  5 11:00", "START_TIME": "Mar  5 18:00"}
    text = document({"FINISH_TIME": "Mar  6 10:00 L"}, waiting)
    [listed] = read(text, "2024-06-01", known=False)
    assert [(run.started_at, run.wall_ms) for run in listed.runs] == [(ms("2024-03-05T10:00"), HOUR), (None, 0)]
    assert read(text, "2024-09-01", known=False) == [listed]


@pytest.mark.parametrize(
    ("change", "cores", "hosts"),
    [
        ({"EXEC_HOST": "n1"}, 1, ("n1",)),
        ({"EXEC_HOST": "n1", "SLOTS": "8"}, 8, None),
        ({"EXEC_HOST": "", "FIRST_HOST": "n1"}, None, None),
        ({"EXEC_HOST": "4*n1", "START_TIME": "03/05-10:00:07"}, None, None),
    ],
)
def test_cores_are_known_from_slots_or_a_whole_host_list(change, cores, hosts):
    assert (run_of(**change).cores, run_of(**change).hosts) == (cores, hosts)


def test_the_name_gives_the_index_only_where_there_is_no_such_field():
    assert (run_of(JOB_NAME="fit[7]").job_id, run_of(JOB_NAME="fit[7]", JOBINDEX="0").job_id) == ("812[7]", "812")


@pytest.mark.parametrize(
    ("start", "run_time", "at", "meant"),
    [
        ("Dec 31 23:50", "", "2025-01-01T00:10", "2024-12-31T22:50"),
        ("Jan  1 00:01", "", "2024-12-31T22:59:50", "2024-12-31T23:01"),
        ("Feb 29 12:00", "", "2025-01-10", "2024-02-29T11:00"),
        ("Mar 31 01:30", "", "2024-03-31T02:00", "2024-03-31T00:30"),
        ("Oct 27 02:30", "", "2024-10-27T01:10", "2024-10-27T00:30"),
        ("Oct 27 02:30", "01:30:00", "2024-10-27T02:00", "2024-10-27T00:30"),
        ("Oct 27 02:30", "00:30:00", "2024-10-27T02:00", "2024-10-27T01:30"),
        ("Mar  5 10:00", "31622400 second(s)", "2024-03-05T09:00", "2023-03-05T09:00"),
        ("Mar  5 10:00:09 2022", "", NOON, "2022-03-05T09:00:09"),
    ],
)
def test_times_are_placed_across_new_year_and_clock_changes(start, run_time, at, meant):
    run = run_of(at, "Europe/Berlin", SUBMIT_TIME=start, START_TIME=start, RUN_TIME=run_time)
    assert run.started_at == ms(meant)
    assert run.wall_ms <= max(ms(at) - ms(meant), 0)


def test_a_wrong_zone_does_not_make_a_job_a_year_old():
    [record] = read(document({}), zone="America/Chicago")
    assert "check the time zone" in record.cause


def test_no_jobs_and_an_unknown_id_are_an_empty_list():
    empty = Unfinished(Origin.LSF_ACCT, ms(NOON), ())
    said = "$ bjobs -u all\r\nNo unfinished job found\r\n"
    assert BJOBS.recognises(said)
    assert read(said) == read(document()) == [empty]
    assert read(document({"ERROR": "Job <812> is not found"})) == [Skipped("job not found"), empty]


def test_a_list_cut_off_anywhere_replaces_nothing():
    text = document({}, {"JOBID": "813"})
    for end in range(len(text)):
        assert [type(record) for record in read(text[:end])] == [SetAside]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (document({}).replace('"JOBS": 1', '"JOBS": 2'), "announces 2 records and holds 1"),
        (document({}, {}), "listed twice"),
        (document({}) + "\n" + document({}), "more than one output"),
        (document({"STAT": "R?N"}), "STAT cannot be"),
        (document({"START_TIME": ""}), "no START_TIME"),
        (document({"ERROR": "Internal error"}), "Internal error"),
        (document({"SLOTS": "9" * 30}), "SLOTS cannot be"),
        (document({"JOB_NAME": "x" * (9 << 20)}), "over 4 MiB"),
        ('{"COMMAND":"bjobs","JOBS":1,"RECORDS":[' + "[" * 100_000, "damaged"),
    ],
    ids=range(9),
)
def test_a_damaged_list_gives_its_cause_and_replaces_nothing(text, cause):
    [record] = read(text)
    assert cause in record.cause


@pytest.mark.parametrize("indent", [None, 2])
def test_a_long_list_is_read_under_a_banner(indent):
    text = document(*({"JOBID": str(n), "USER": 'a"]}\ud800'} for n in range(1, 2001)), indent=indent)
    [listed] = read(f"Welcome\n$ bjobs -json\n{text}\n$ ".replace("\n", "\r\n"))
    assert (len(listed.runs), {run.user_name for run in listed.runs}) == (2000, {'a"]}?'})


def test_a_table_is_refused_with_the_command_to_use():
    table = "JOBID USER STAT QUEUE\n812 user01 RUN brief\n"
    assert BJOBS.recognises(table)
    with pytest.raises(Problem, match="-json"):
        read(table)


def test_a_running_forwarded_job_counts_once_when_its_destination_is_skipped(site):
    site.restart(clusters={"near": {"scheduler": "LSF", "commands": False, "skip_forwarded_to": ["far"]}})
    near = document({"EXEC_HOST": "4*n1@far:2*n2@far"}, {"JOBID": "813", "EXEC_HOST": "n9"})
    site.imported(near.encode(), cluster="near", at=NOON)
    site.imported(document({"JOBID": "77"}).encode(), cluster="far", at=NOON, create=True)
    assert site.by_key(groupBy="cluster") == {"far": 6 * 2, "near": 1 * 2}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("run_seconds", "core_seconds"), [(7200, 6 * (10 + 7200)), (8, 6 * 10)])
def test_a_run_requeued_at_once_hides_its_own_entry_and_not_the_reruns(site, order, run_seconds, core_seconds):
    first = job("2024-03-05T10:00:05", "2024-03-05T10:00:15", 6, submit="2024-03-05T09:30:20", job_id=812)
    files = [acct(first._replace(result=Result.REQUEUED)), document({"RUN_TIME": f"{run_seconds} second(s)"}).encode()]
    for file in files[::order]:
        site.imported(file, at=NOON)
    assert site.total() * 3600 == pytest.approx(core_seconds)
