"""Real Slurm output through the service. The figures for phillips are those that Open XDMoD publishes."""

from collections import Counter
from datetime import datetime

import pytest

from corehours.adapters import registry
from corehours.adapters.slurm.hosts import expand
from corehours.model.records import Run
from support.reading import records_of
from support.samples import COSTSIM, SONAR, sample
from support.site import refusal

UNFINISHED = ["RUNNING", "WAITING"]


def slurm(name):
    return sample(f"slurm/{name}")


def seconds(site, measure="coreHours", **parameters):
    return round(site.total(measure, **parameters) * 3600)


def ran(site, **parameters):
    """XDMoD leaves out the jobs that never started."""
    ended, never = (site.by_key(count, **parameters) for count in ("jobsEnded", "jobsNeverStarted"))
    return {key: ended[key] - never[key] for key in ended}


def test_phillips_gives_open_xdmods_results_to_the_last_digit(site):
    site.restart(clusters={"c1": {"capacity": [{"cores": 4000}]}})
    # In the wrong order, and one of them twice.
    receipts = [site.imported(slurm(f"xdmod-phillips-{part}.sacct")) for part in (2, 1, 2)]
    assert [(r["new"], r["unchanged"], r["setAside"]) for r in receipts] == [(2142, 0, 0), (2143, 0, 0), (0, 2142, 0)]

    published = {
        "coreHours": ("11767.9883", 42_364_758),
        "gpuHours": ("506.9128", 1_824_886),
        "nodeHours": ("1344.8686", 4_841_527),
        "wallHours": ("438.8203", 1_579_753),
        "waitHours": ("18829.9292", 67_787_745),
    }
    assert {name: (f"{site.total(name):.4f}", seconds(site, name)) for name in published} == published
    span = {"since": "2016-12-22", "through": "2017-01-01"}
    assert f"{site.total('utilization', **span) * 100:.4f}" == "1.1144"
    # The files hold the jobs that ended on the last three days, so the days before are incomplete.
    assert (site.codes(**span), site.codes(since="2016-12-30", through="2017-01-01")) == (["LOG_MAY_BE_MISSING"], [])

    daily = site.by_day(**span).values()
    assert [f"{hours:.4f}" for hours in daily] == [
        *("200.9567", "288.0000", "288.0000", "288.0000", "288.0000", "531.1822"),
        *("1824.0000", "1824.0000", "1920.5911", "2541.9711", "1773.2872"),
    ]
    assert [round(hours * 3600) for hours in daily] == [
        *(723_444, *[1_036_800] * 4, 1_912_256, 6_566_400, 6_566_400, 6_914_128, 9_151_096, 6_383_834)
    ]
    ended, never = (site.by_day(count, **span) for count in ("jobsEnded", "jobsNeverStarted"))
    assert [ended[day] - never[day] for day in ended] == [0] * 8 + [1052, 2506, 488]

    queues, users = site.by_key(groupBy="queue"), site.by_key(groupBy="user")
    assert (f"{queues['crumpet']:.4f}", f"{queues['focaccia']:.4f}") == ("8411.0733", "3079.9728")
    assert {name: (jobs, round(queues[name] * 3600)) for name, jobs in ran(site, groupBy="queue").items()} == {
        "crumpet": (34, 30_279_864),
        "focaccia": (13, 11_087_902),
        "black": (3999, 996_992),
    }
    assert {name: (jobs, round(users[name] * 3600)) for name, jobs in ran(site, groupBy="user").items()} == {
        "user01": (30, 11_519_318),
        "user02": (1, 27_649_664),
        "user03": (3999, 996_992),
        "user04": (16, 2_198_784),
    }
    assert ran(site, groupBy="result") == {"COMPLETED": 2324, "FAILED": 1717, "CANCELLED": 4, "TIMEOUT": 1}
    assert site.total("jobsNeverStarted", result="CANCELLED") == 239
    assert round(sum(site.by_key(groupBy="host").values()) * 3600) == 42_364_758


@pytest.mark.parametrize(
    ("name", "columns", "steps", "jobs", "finished", "no_end", "never_started", "core_seconds"),
    [
        ("xdmod-phillips-1.sacct", "", 0, 2143, 2143, 0, 0, 39_247_416),
        ("xdmod-phillips-2.sacct", "", 0, 2142, 1903, 0, 239, 3_117_342),
        ("sonar-steps-gpus-2025.sacct", SONAR, 179, 122, 55, 32, 35, 2_578_906),
        ("costsim-array-2022.sacct", COSTSIM, 8, 8, 8, 0, 0, 2408),
        # Its job with no end is not listed. See test_a_finished_job_with_no_end_counts_nothing_and_warns.
        ("slurm2sql-header-2019.sacct", "", 3, 2, 1, 0, 0, 25_610),
        ("sacct-21.08-requeued.json", "", 0, 1, 1, 0, 0, 345_204),
        ("sacct-23.02-runaway.json", "", 0, 1, 0, 1, 0, 0),
        ("slurmrestd-25.11-job.json", "", 0, 1, 1, 0, 0, 120),
    ],
    ids=lambda value: value if "." in str(value) else "",
)
def test_every_job_of_each_file_loads(
    embedded, name, columns, steps, jobs, finished, no_end, never_started, core_seconds
):
    receipt = embedded.imported(slurm(name), strict=True, **({"columns": columns} if columns else {}))
    assert (receipt["new"], receipt["skipped"].get("step", 0), receipt["warnings"]) == (jobs, steps, [])
    rows = embedded.get("jobs", first=10_000)["rows"]
    kinds = Counter("never" if not row["startedAt"] else "ended" if row["endedAt"] else "no end" for row in rows)
    assert (kinds["ended"], kinds["no end"], kinds["never"]) == (finished, no_end, never_started)
    assert round(sum(row["coreHours"] for row in rows if row["endedAt"]) * 3600) == core_seconds


def test_running_jobs_count_up_to_the_capture_and_typed_gpus_once(embedded):
    embedded.imported(slurm("sonar-steps-gpus-2025.sacct"), columns=SONAR, timezone="Europe/Oslo")
    assert seconds(embedded) == 215_003_524
    assert [seconds(embedded, name, result="RUNNING") for name in ("coreHours", "gpuHours")] == [212_424_618, 3_249_670]
    assert [seconds(embedded, name, not_result=UNFINISHED) for name in ("gpuHours", "waitHours")] == [110_363, 113_336]
    rows = embedded.get("jobs")["rows"]
    states = {"COMPLETED": 49, "RUNNING": 32, "PENDING": 31, "CANCELLED": 5, "TIMEOUT": 3, "FAILED": 2}
    assert Counter(row["nativeState"] for row in rows) == states
    assert embedded.total("jobsNeverStarted") == 4
    assert {
        datetime.fromisoformat(row["startedAt"]).timestamp() + row["runSeconds"]
        for row in rows
        if row["result"] == "RUNNING"
    } == {datetime.fromisoformat("2025-09-26T09:19:11+02:00").timestamp()}
    assert "STILL_RUNNING" in embedded.codes()


def test_each_task_of_an_array_is_a_job(embedded):
    assert "--columns" in refusal(embedded.upload(slurm("costsim-array-2022.sacct")))[2]
    embedded.imported(slurm("costsim-array-2022.sacct"), columns=COSTSIM)
    rows = {row["jobId"]: row for row in embedded.get("jobs", result="OUT_OF_MEMORY")["rows"]}
    assert sorted(rows) == [f"846_{task}" for task in range(8)]
    assert (seconds(embedded, "waitHours"), embedded.total("gpuHours")) == (664, None)
    assert (rows["846_0"]["cpuHours"] * 3600, rows["846_0"]["peakMemoryMib"]) == pytest.approx(
        (267.386, 6953016 / 1024)
    )


def test_a_finished_job_with_no_end_counts_nothing_and_warns(embedded):
    embedded.imported(slurm("slurm2sql-header-2019.sacct"))
    assert seconds(embedded) == 25_610
    assert "STILL_RUNNING" in embedded.codes()
    records = records_of(registry.named("slurm-sacct"), slurm("slurm2sql-header-2019.sacct").read_text())
    runs = [(run.native_state, run.ended_at is None) for run in records if isinstance(run, Run)]
    assert runs == [("CANCELLED", False), ("CANCELLED", True)]


def test_the_start_that_21_08_gives_is_put_right(embedded):
    embedded.imported(slurm("sacct-21.08-requeued.json"))
    [row] = embedded.get("jobs")["rows"]
    assert (row["result"], row["runSeconds"], row["waitSeconds"]) == ("REQUEUED", 86_301, 94_363 - 86_301)
    assert (seconds(embedded), seconds(embedded, "gpuHours"), embedded.total("jobsEnded")) == (345_204, 86_301, 0)


def test_a_runaway_job_is_a_finding_and_counts_nothing(embedded):
    embedded.imported(slurm("sacct-23.02-runaway.json"))
    assert not embedded.total()
    assert [row["code"] for row in embedded.get("findings")["rows"]] == ["NEVER_ENDED"]


def test_sinfo_counts_a_node_once_and_squeue_gives_the_backlog(embedded):
    for name in ("sinfo-24.11-nodes.txt", "squeue-24.11.txt"):
        embedded.imported(slurm(name), at="2026-03-05T10:00")
    assert embedded.get("clusters")["rows"][0]["cores"] == 640
    rows = embedded.get("queues")["rows"]
    names = ("runningJobs", "allocatedCores", "waitingJobs", "pendingCores")
    assert [sum(row[name] for row in rows) for name in names] == [11, 32, 4, 21]
    total = embedded.get("saturation", cluster="c1", threshold=0.05)["total"]
    assert (total["utilization"], total["waitingCoresWhenFullMean"]) == pytest.approx((32 / 640, 21))


def test_node_states_without_cpus_are_refused_and_their_ranges_expand(embedded):
    path = slurm("sinfo-states-2025.txt")
    assert "does not count CPUs" in refusal(embedded.upload(path))[2]
    nodes = {line.split("|")[1]: len(expand(line.split("|")[0])) for line in path.read_text().split()}
    assert nodes == {"mixed": 21, "idle": 12, "allocated": 5, "idle+drain": 2, "mixed+drain": 1, "mixed+reserved": 1}


def test_no_other_schedulers_file_is_taken_for_slurms():
    others = [path for path in sample("").rglob("*") if path.is_file() and "slurm" not in path.parent.name]
    ours = [kind for name, kind in registry.formats().items() if name.startswith("slurm")]
    heads = {path.name: path.read_bytes()[: 1 << 16].decode(errors="replace") for path in others}
    assert len(heads) > 20
    assert [name for name, head in heads.items() if any(kind.recognises(head) for kind in ours)] == []
