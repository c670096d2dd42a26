"""sacct --json, from documents written for these tests."""

import json

import pytest

from corehours.adapters import registry
from corehours.model.enums import Result
from corehours.model.records import Run, SetAside
from support.reading import records_of

JSON = registry.named("slurm-json")
SUBMIT = 1_709_629_200


def wrapped(number):
    return {"set": number is not None, "infinite": False, "number": number or 0}


def entry(job_id=812, state="COMPLETED", time=(), **more):
    tres = [("cpu", "", 4), ("mem", "", 2048), ("energy", "", -2), ("gres", "gpu", 2), ("gres", "gpu:a100", 2)]
    times = {"submission": SUBMIT, "eligible": SUBMIT, "start": SUBMIT + 60, "end": SUBMIT + 160, "elapsed": 100}
    return {
        "account": "physics",
        "allocation_nodes": 1,
        "association": {"account": "physics", "user": "user01"},
        "job_id": job_id,
        "nodes": "n01",
        "state": {"current": state},
        "time": times | dict(time),
        "tres": {"allocated": [{"type": kind, "name": name, "count": count} for kind, name, count in tres]},
    } | more


def document(*jobs, plugin="openapi/slurmdbd", errors=()):
    return json.dumps({"meta": {"plugin": {"type": plugin}}, "jobs": jobs, "errors": errors}, indent=2)


def one(job, **options):
    text = document(job, **options)
    assert registry.recognised(text) is JSON
    [run] = records_of(JSON, text)
    return run


@pytest.mark.parametrize("number", [lambda number: number, wrapped])
def test_bare_and_wrapped_numbers_read_alike(number):
    array = {"job_id": 800, "task_id": number(0)}
    run = one(entry(time={"limit": number(90)}, array=array, exit_code={"return_code": number(3)}))
    assert (run.job_id, run.key, run.time_limit_ms, run.exit_code) == ("800_0", f"{SUBMIT}:812", 5_400_000, 3)
    assert (run.user_name, run.core_ms, run.gpu_ms, run.memory_mib_ms) == ("user01", 400_000, 200_000, 204_800_000)
    assert one(entry(het={"job_id": 811, "job_offset": number(1)})).job_id == "811+1"
    assert one(entry(time={"limit": number(None)})).time_limit_ms is None


def test_a_flag_among_the_states_decides():
    assert one(entry(state=["PENDING", "REQUEUED"])).result is Result.REQUEUED


@pytest.mark.parametrize("tasks", ["1-4,9%2", "0x21E"])
def test_folded_tasks_count_as_that_many_jobs(tasks):
    never = {"start": 2**32 - 2, "elapsed": 0}
    run = one(entry(state="CANCELLED", time=never, nodes="None assigned", array={"job_id": 812, "task": tasks}))
    assert (run.jobs, run.started_at, run.core_ms) == (5, None, 0)


def test_steps_give_cpu_time_and_the_peak_of_memory():
    peak = {"requested": {"max": [{"type": "mem", "count": 3 << 20}]}}
    step = {"time": {"total": {"seconds": 7, "microseconds": 500_000}}, "tres": peak}
    run = one(entry(steps=[step, step]))
    assert (run.cpu_us, run.peak_memory_kib) == (15_000_000, 3072)


def test_a_running_job_of_21_08_starts_with_its_first_step():
    job = entry(state="RUNNING", time={"start": SUBMIT, "end": 0}, steps=[{"time": {"start": SUBMIT + 50}}])
    assert one(job, plugin="openapi/dbv0.0.37").seen_at == (SUBMIT + 150) * 1000


def test_documents_may_be_large_joined_and_behind_a_banner():
    name = '"jobs": [ {"account": \ud800' * 40
    text = "Welcome\n" + document(*(entry(number, name=name) for number in range(1, 2001))) + document() * 2
    assert (len(text) > 3 << 20, registry.recognised(text[: 1 << 16])) == (True, JSON)
    runs = records_of(JSON, text + document(entry(2001)))
    assert [run.job_id for run in runs] == [str(number) for number in range(1, 2002)]
    assert runs[0].name.encode().startswith(b'"jobs": [ {"account": ?')


@pytest.mark.parametrize(
    "damage", ['"job_id": 2 2', '"job_id": "two"', '"job": 2', '"job_id": ' + "[" * 100_000], ids=len
)
def test_a_damaged_job_costs_no_other(damage):
    text = document(entry(1), entry(2), entry(3)).replace('"job_id": 2', damage)
    first, last, bad = records_of(JSON, text)
    assert (first.job_id, last.job_id) == ("1", "3")
    assert text.split("\n")[bad.line - 2 : bad.line] == ["    },", "    {"]


def test_a_document_cut_anywhere_in_its_list_says_so():
    text = document(entry(1), entry(2))
    for length in range(1, text.rindex("],") + 1, 7):
        records = records_of(JSON, text[:length])
        assert isinstance(records[-1], SetAside)
        assert all(record.core_ms == 400_000 for record in records if isinstance(record, Run))


def test_an_error_in_the_reply_is_not_taken_for_an_idle_cluster():
    [record] = records_of(JSON, document(errors=[{"error": "Unable to connect to database"}]))
    assert "Unable to connect to database" in record.cause
