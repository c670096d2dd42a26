"""What a job held, and for how long. sacct's columns and its JSON must say the same."""

import io
import json
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters import registry
from corehours.adapters.format import Hints
from corehours.model.settings.declared import ClusterSettings
from support.inputs import made_up
from support.reading import one_by_one
from support.records import HOUR

START = 1_709_251_200


def read(name, text, **settings):
    hints = Hints(ZoneInfo("UTC"), 1_800_000_000_000, settings=ClusterSettings(**settings))
    [run] = one_by_one(registry.named(name).read(io.StringIO(text), hints))
    return run


def columns(settings=(), **cells):
    cells = {"JobID": 7, "NCPUS": 4} | cells
    return read("slurm-sacct", f"{'|'.join(cells)}\n{'|'.join(map(str, cells.values()))}\n", **dict(settings))


def from_columns(tres="cpu=4", hours=(1, 0, 1), state="COMPLETED", submit=START, **settings):
    """The hours are those that it ran, those that it was suspended, and those from its start to its end."""
    ran, suspended, span = hours
    times = {"Submit": submit, "Start": START, "End": "Unknown" if span is None else START + span * 3600}
    return columns(
        settings, **times, Elapsed=f"{ran}:00:00", Suspended=f"{suspended}:00:00", State=state, AllocTRES=tres
    )


def from_json(tres="cpu=4", hours=(1, 0, 1), state="COMPLETED", submit=START, **settings):
    ran, suspended, span = hours
    times = {"submission": submit, "start": START, "end": 0 if span is None else START + span * 3600}
    allocated = [
        {"type": name.partition("/")[0], "name": name.partition("/")[2], "count": int(count)}
        for name, count in (entry.split("=") for entry in tres.split(","))
    ]
    job = {
        "job_id": 7,
        "state": {"current": state},
        "time": times | {"elapsed": ran * 3600, "suspended": suspended * 3600},
        "tres": {"allocated": allocated},
    }
    return read("slurm-json", json.dumps({"jobs": [job]}), **settings)


@pytest.fixture(params=[from_columns, from_json])
def run_of(request):
    return request.param


@pytest.mark.parametrize(
    ("tres", "billing"),
    [("billing=78,cpu=4", 78), ("billing=0,cpu=4", 0), ("cpu=4", None), ("billing=3000000000,cpu=4", None)],
)
def test_billing_is_kept_and_never_costs_a_job_its_hours(run_of, tres, billing):
    run = run_of(tres)
    assert (run.billing, run.core_ms) == (billing, 4 * HOUR)


@pytest.mark.parametrize(
    ("entries", "model"),
    [
        ("gres/gpu=2", None),
        ("gres/gpu:a100=2,gres/gpu=2,gres/gpumem=80", "a100"),
        ("gres/gpu:v100=1,gres/gpu:1g.5gb=2,gres/gpu:a100=0", "1g.5gb+v100"),
        ("gres/shard:l40s=2,gres/shard=2", "l40s"),
        ("gres/tmpfs:fast=2", None),
    ],
)
def test_the_model_is_the_type_of_the_gpus_that_were_held(run_of, entries, model):
    assert run_of(f"cpu=4,{entries}").gpu_model == model


@pytest.mark.parametrize(
    ("entries", "shards_per_gpu", "gpus", "gpu_minutes"),
    [
        ("gres/shard=4", None, None, None),
        ("gres/shard:a100=4", None, None, None),
        ("gres/shard=4", 8, None, 30),
        ("gres/shard=1", 3, None, 20),
        ("gres/shard:a100=4,gres/shard=4", 8, None, 30),
        ("gres/shard:a100=10,gres/shard:a40=6", 8, 2, 120),
        ("gres/mps=50", None, None, None),
        ("gres/mps:a100=50", 8, None, None),
        ("gres/gpu=2,gres/shard=16,gres/mps=200", None, 2, 120),
        ("gres/gpu=2,gres/shard=16", 8, 2, 120),
        ("gres/shard=0", None, 0, 0),
        ("node=1", 8, 0, 0),
    ],
)
def test_parts_of_a_gpu_count_only_where_their_size_is_known(run_of, entries, shards_per_gpu, gpus, gpu_minutes):
    run = run_of(f"cpu=4,{entries}", shards_per_gpu=shards_per_gpu)
    assert (run.gpus, run.gpu_ms) == (gpus, gpu_minutes and gpu_minutes * 60_000)
    assert run.uncounted_gpus is (gpu_minutes is None)


@pytest.mark.parametrize(
    ("gres", "held"),
    [("gpu:k80:2,gpu:1", (3, "k80", False)), ("mps:50", (None, None, True)), ("", (0, None, False))],
)
def test_the_column_before_20_11_gives_the_same(gres, held):
    run = columns(Start=START, End=START + 60, AllocGRES=gres)
    assert (run.gpus, run.gpu_model, run.uncounted_gpus) == held


@pytest.mark.parametrize(
    ("hours", "suspended"),
    [
        ((1, 0, 1), 0),
        ((1, 9, 10), 9),
        # A runaway job that was fixed keeps its Suspended, which may even be a time since 1970.
        ((0, 9, 0), 0),
        ((0, 474_792, 0), 0),
        ((1, 9, 3), 2),
    ],
)
def test_run_time_and_time_suspended_fit_between_start_and_end(run_of, hours, suspended):
    run = run_of(hours=hours)
    assert (run.wall_ms, run.core_ms, run.suspended_ms) == (hours[0] * HOUR, 4 * hours[0] * HOUR, suspended * HOUR)


def test_a_resized_run_is_suspended_for_no_longer_than_it_lasts(run_of):
    run = run_of(hours=(2, 8, 10), submit=START + 7 * 3600)
    assert (run.ended_at - run.started_at, run.wall_ms + run.suspended_ms) == (3 * HOUR, 3 * HOUR)


def test_a_suspended_job_is_seen_when_sacct_answered(run_of):
    run = run_of(hours=(1, 9, None), state="SUSPENDED")
    assert (run.core_ms, run.suspended_ms, run.seen_at) == (4 * HOUR, 9 * HOUR, START * 1000 + 10 * HOUR)


@pytest.mark.parametrize(
    ("cells", "suspended_ms"),
    [
        ({"Start": START, "End": START + 36_000, "ElapsedRaw": 3600}, 9 * HOUR),
        ({"Start": START, "End": START + 3600, "ElapsedRaw": 3601}, 0),
        ({"Start": START, "End": START + 36_000}, None),
        ({"Start": START, "ElapsedRaw": 3600}, None),
        ({"End": START, "ElapsedRaw": 3600}, None),
        ({"Start": START, "End": "Unknown", "ElapsedRaw": 3600}, None),
        ({"Start": "None", "End": START, "ElapsedRaw": 0}, None),
    ],
)
def test_without_its_column_time_suspended_takes_start_end_and_elapsed(cells, suspended_ms):
    assert columns(**cells, State="COMPLETED").suspended_ms == suspended_ms


def test_a_running_job_whose_suspension_swallows_its_elapsed_is_not_seen_in_the_future(run_of):
    run = run_of(hours=(0, 474_792, None), state="RUNNING")
    assert (run.core_ms, run.suspended_ms, run.seen_at) == (0, None, START * 1000)


def test_days_of_suspension_do_not_put_a_job_past_its_limit(embedded):
    line = f"7|{START}|Unknown|01:00:00|3-00:00:00|02:00:00|SUSPENDED|4"
    embedded.imported(f"JobID|Start|End|Elapsed|Suspended|Timelimit|State|NCPUS\n{line}\n".encode())
    assert embedded.total() == 4


def test_shards_warn_until_the_setting_gives_their_size(embedded):
    embedded.imported(made_up("slurm/gpu-shards.sacct"))
    report = embedded.get("usage", measures="gpuHours")
    assert report["total"]["gpuHours"] is None
    assert any("shards_per_gpu" in warning["message"] for warning in report["warnings"])

    embedded.restart(clusters={"c1": {"shards_per_gpu": 16}})
    embedded.imported(made_up("slurm/gpu-shards.sacct"))
    assert embedded.total("gpuHours") == 0.25
    assert "PARTIAL_MEASURE" not in embedded.codes(measures="gpuHours")


def test_jobs_shows_billing_model_and_time_suspended(embedded):
    line = f"7|{START}|{START + 36_000}|01:00:00|COMPLETED|billing=12,cpu=4,gres/gpu:h100=1,node=1"
    embedded.imported(f"JobID|Start|End|Elapsed|State|AllocTRES\n{line}\n".encode())
    [job] = embedded.get("jobs")["rows"]
    assert [job[name] for name in ("billing", "gpuModel", "suspendedSeconds", "coreHours")] == [12, "h100", 32_400, 4]
