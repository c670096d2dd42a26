"""sacct's parsable output, from lines written for these tests."""

import io
import random
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters import registry
from corehours.adapters.format import Hints
from corehours.adapters.slurm.hosts import expand
from corehours.adapters.slurm.layout import XDMOD
from corehours.demo.writers.slurm import sacct_lines
from corehours.model.enums import Result
from corehours.model.errors import Problem
from corehours.model.records import LoadFinding, Run, SetAside, Skipped
from corehours.model.schedulers import Origin
from support.marks import few_then_thorough
from support.reading import one_by_one
from support.records import HOUR, job, ms

SACCT = registry.named("slurm-sacct")
JOB = {
    "JobID": "812",
    "JobIDRaw": "812",
    "User": "user01",
    "Account": "physics",
    "Submit": "2024-03-05T09:00:00",
    "Start": "2024-03-05T10:00:00",
    "End": "2024-03-05T12:00:00",
    "Elapsed": "02:00:00",
    "State": "COMPLETED",
    "NCPUS": "4",
    "AllocTRES": "cpu=4,mem=8G,node=1",
    "NodeList": "n01",
    "JobName": "solve",
}
NOT_STARTED = {
    "Start": "Unknown",
    "End": "Unknown",
    "Elapsed": "00:00:00",
    "AllocTRES": "",
    "NodeList": "None assigned",
}
# As under SLURM_TIME_FORMAT=relative.
OTHER_TIMES = {"Submit": "5 Mar 09:00", "Start": "Ystday 10:00", "End": "12:00:00"}


def text_of(*changes, columns=None, header=True, delimiter="|", closing=""):
    columns = columns or [*{name: None for change in changes for name in change if name not in JOB}, *JOB]
    rows = [[(JOB | change).get(name, "") for name in columns] for change in changes]
    return "".join(delimiter.join(row) + closing + "\n" for row in [columns] * header + rows)


def read(text, zone="UTC", **hints):
    return one_by_one(SACCT.read(io.StringIO(text, newline="\n"), Hints(ZoneInfo(zone), ms("2026-01-01"), **hints)))


def runs(text, **hints):
    records = read(text, **hints)
    assert not [record for record in records if isinstance(record, SetAside)]
    return [record for record in records if isinstance(record, Run)]


def one(zone="UTC", **changes):
    [run] = runs(text_of(changes), zone=zone)
    return run


def without(*names):
    return [name for name in JOB if name not in names]


def test_each_column_lands_in_its_field():
    more = {"Partition": "gpu", "QOS": "high", "Group": "staff", "ExitCode": "3:0", "TimelimitRaw": "400"}
    more |= {"ReqCPUS": "3", "ReqMem": "2G", "TotalCPU": "22:53.824", "SystemCPU": "00:01.500"}
    run = one(**more, State="FAILED", NCPUS="5", AllocTRES="cpu=5,gres/gpu=3,mem=8G,node=2", NodeList="n[09-10]")
    assert run == Run(
        *(Origin.SLURM_SACCT, "1709629200:812", 0, "812", Result.FAILED),
        *(ms("2024-03-05T09:00"), ms("2024-03-05T10:00"), ms("2024-03-05T12:00")),
        wait_ms=HOUR,
        time_limit_ms=400 * 60_000,
        name="solve",
        user_name="user01",
        group_name="staff",
        account="physics",
        queue="gpu",
        qos="high",
        native_state="FAILED",
        exit_code=3,
        cores=5,
        nodes=2,
        gpus=3,
        hosts=("n09", "n10"),
        slots_through=(3, 5),
        requested_cores=3,
        requested_memory_kib=2 << 20,
        wall_ms=2 * HOUR,
        core_ms=10 * HOUR,
        node_ms=4 * HOUR,
        gpu_ms=6 * HOUR,
        memory_mib_ms=8192 * 2 * HOUR,
        cpu_us=1_373_824_000,
        system_us=1_500_000,
        suspended_ms=0,
    )


@pytest.mark.parametrize(
    ("text", "hints"),
    [
        (text_of({}, closing="|"), {}),
        (text_of({}, delimiter="\t"), {}),
        (text_of({}, delimiter="^|^"), {}),
        (text_of({}, delimiter=",", columns=without("AllocTRES", "NodeList")), {}),
        (text_of({"State": "EVICTED"}, columns=XDMOD, header=False), {}),
        (text_of({}).replace("\n", "\r\n"), {}),
        (text_of({}).replace("JobID|JobIDRaw|User", "JOBID|jobidraw|USER"), {}),
        ("Welcome to the cluster\n$ sacct -P\n\n" + text_of({}) + "\n", {}),
        (text_of({}, columns=[*reversed(JOB)]), {}),
        (text_of({}, columns=XDMOD, header=False), {}),
        (text_of({}, columns=XDMOD, header=False, closing="|"), {}),
        (text_of({}, header=False), {"columns": tuple(f" {name.lower()}%20" for name in JOB)}),
        (text_of({}), {"columns": XDMOD}),
        (text_of({"Submit": "1709629200", "Start": "1709632800", "End": "1709640000"}), {"zone": "Asia/Tokyo"}),
        *((text_of({}, columns=without(name)), {}) for name in ("Start", "End", "Elapsed", "NCPUS", "JobID")),
    ],
)
def test_every_way_to_save_a_job_gives_the_same_run(text, hints):
    assert registry.recognised(text) is SACCT
    [run] = runs(text, **hints)
    assert (run.key, run.user_name, run.name, run.core_ms) == ("1709629200:812", "user01", "solve", 8 * HOUR)
    assert (run.started_at, run.ended_at) == (ms("2024-03-05T10:00"), ms("2024-03-05T12:00"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (text_of({}, header=False), "--columns"),
        # As many columns as today's layout, which is what XDMoD asked for in 2020.
        (text_of({}, header=False, columns=[*XDMOD[:4], *XDMOD[5:21], "ReqGRES", *XDMOD[21:]]), "not Open XDMoD's"),
        (text_of({}, columns=["JobID", "State", "Elapsed"]), "two of Start, End and Elapsed"),
        ("JobID           JobName      State \n------------ ---------- ---------- \n", "--parsable2"),
        ('"JobID","Start","End"\n', "quoted"),
        (text_of({}, delimiter=","), "also occur in alloctres, nodelist"),
        (text_of({}).replace("\n", "\r"), "carriage return"),
        (text_of(OTHER_TIMES, columns=XDMOD, header=False), "Times must be like"),
    ],
)
def test_output_that_cannot_be_trusted_is_refused_with_the_remedy(text, cause):
    assert registry.recognised(text) is SACCT
    with pytest.raises(Problem, match=cause):
        read(text)


@pytest.mark.parametrize("first", ["JobID", "State", "Account"])
def test_a_record_that_was_commented_out_is_not_charged(first):
    assert read(text_of({first: f"#{JOB[first]}"}, columns=[first, *without(first)])) == [Skipped("commented-out line")]


def test_a_name_may_start_like_a_comment():
    assert [run.name for run in runs(text_of({"JobName": "#1"}, columns=[*reversed(JOB)]))] == ["#1"]


def test_joined_files_may_change_their_columns():
    text = text_of({}) + text_of({"JobIDRaw": "813", "NCPUS": "1"}, columns=[*reversed(JOB)]) + text_of({"NCPUS": "2"})
    assert [run.cores for run in runs(text)] == [4, 1, 2]


def test_steps_give_the_peak_of_memory_and_no_usage():
    steps = [
        {"JobID": f"812_7.{step}", "JobIDRaw": f"819.{step}", "MaxRSS": peak}
        for step, peak in (("batch", "900K"), ("0", "1.50M"), ("extern", ""))
    ]
    records = read(text_of({"JobID": "812_7", "JobIDRaw": "819"}, *steps, {}))
    assert records.count(Skipped("step")) == 3
    found = [(run.job_id, run.key, run.peak_memory_kib) for run in records if isinstance(run, Run)]
    assert found == [("812_7", "1709629200:819", 1536), ("812", "1709629200:812", None)]


def test_cpu_time_is_unknown_if_it_is_zero_or_a_step_is_still_to_report():
    assert one(TotalCPU="00:00:00").cpu_us is None
    assert one(UserCPU="1-00:00:00", SystemCPU="00:02.500").cpu_us == 86_402_500_000
    [run] = runs(text_of({"TotalCPU": "01:00:00"}, {"JobID": "812.0", "JobIDRaw": "812.0", "State": "RUNNING"}))
    assert run.cpu_us is None


@pytest.mark.parametrize(("tasks", "jobs"), [("8-99", 92), ("1,5-9%4", 6), ("1-49:2", 25), ("3", 1)])
def test_folded_array_tasks_count_as_that_many_jobs(tasks, jobs):
    run = one(**NOT_STARTED | {"End": JOB["End"], "Start": "None"}, JobID=f"812_[{tasks}]", State="CANCELLED by 0")
    assert (run.jobs, run.result, run.core_ms, run.key) == (jobs, Result.CANCELLED, 0, "1709629200:812")


def test_a_list_of_tasks_that_was_cut_is_a_finding():
    notice, run = read(text_of(NOT_STARTED | {"JobID": "812_[1,3,5-7,1...]", "State": "PENDING"}))
    assert (type(notice), run.jobs) == (LoadFinding, 5)


def test_the_parts_of_a_heterogeneous_job_and_the_runs_of_a_requeued_one_stay_apart():
    again = {"Submit": JOB["End"], "Start": "2024-03-05T13:00:00", "End": "2024-03-05T15:00:00"}
    parts = [{"JobID": f"900+{part}", "JobIDRaw": f"90{part}"} for part in range(2)]
    found = runs(text_of({"State": "REQUEUED"}, again, *parts))
    assert len({run.key for run in found}) == 4
    assert [run.result for run in found] == [Result.REQUEUED, *[Result.COMPLETED] * 3]


def test_the_time_before_a_resize_is_not_counted_again():
    before = {"State": "RESIZING", "End": "2024-03-05T11:30:00", "Elapsed": "01:30:00"}
    found = runs(text_of(before, {"Submit": before["End"], "NCPUS": "2"}))
    assert [run.core_ms / HOUR for run in found] == [4 * 1.5, 2 * 0.5]


def test_time_suspended_is_not_charged():
    assert one(Elapsed="00:30:00", Suspended="01:30:00").core_ms == 2 * HOUR
    [run] = runs(text_of({"Suspended": "01:30:00"}, columns=["Suspended", *without("Elapsed")]))
    assert run.core_ms == 2 * HOUR


def test_a_job_that_never_started_differs_from_one_that_ran_for_no_time():
    instant = {"Start": JOB["End"], "Elapsed": "00:00:00", "State": "CANCELLED"}
    assert (one(**instant).wait_ms, one(**instant, NodeList="None assigned").started_at) == (3 * HOUR, None)


def test_unfinished_jobs_are_seen_by_the_files_own_clock():
    waiting = NOT_STARTED | {"State": "PENDING", "JobIDRaw": "813"}
    found = runs(text_of(waiting, {"State": "RUNNING", "End": "Unknown", "Elapsed": "1-01:00:00"}))
    assert {(run.result, run.seen_at, run.core_ms) for run in found} == {
        (Result.RUNNING, ms("2024-03-06T11:00"), 100 * HOUR),
        (Result.WAITING, ms("2024-03-06T11:00"), 0),
    }


def test_an_unknown_state_is_kept_and_a_revoked_copy_is_not():
    assert one(State="EVICTED").result is Result.UNKNOWN
    assert read(text_of({"State": "REVOKED"})) == [Skipped("revoked federation job")]


@pytest.mark.parametrize(
    ("entries", "gpus"),
    [
        ("gres/gpu:a100=4,gres/gpu=4", 4),
        ("gres/gpu:a100=1,gres/gpu:1g.5gb=2", 3),
        ("gres/gpu=2,gres/gpumem=80G,gres/gpuutil=97", 2),
        ("gres/tmpfs=8", 0),
    ],
)
def test_gpus_count_once(entries, gpus):
    assert one(AllocTRES=f"cpu=4,{entries},node=1").gpu_ms == gpus * 2 * HOUR


def test_older_columns_give_gpus_and_cores():
    assert one(AllocTRES="", AllocGRES="gpu:k80:2,mic:1").gpus == 2
    assert (one(AllocTRES="").gpus, one(AllocTRES="", NCPUS="2K").cores) == (None, 2048)
    assert one(AllocTRES="", NCPUS="", CPUTimeRAW="21600").cores == 3


@pytest.mark.parametrize(
    ("asked", "mib"), [("3000Mc", 12_000), ("62.50Gn", 128_000), ("2147486648Mn", 12_000), ("4G", 4096), ("0n", None)]
)
def test_requested_memory_is_for_the_whole_job(asked, mib):
    assert one(ReqMem=asked, AllocTRES="cpu=4,node=2").requested_memory_kib == (mib and mib * 1024)


# In Brussels, 02:00 to 03:00 came twice on 27 October 2024: at 00:00 and at 01:00 UTC.
@pytest.mark.parametrize(
    ("local", "elapsed", "utc"),
    [
        (("01:00", "02:30", "04:00"), "02:30:00", ("26T23:00", "27T00:30", "27T03:00")),
        (("01:00", "02:30", "04:00"), "01:30:00", ("26T23:00", "27T01:30", "27T03:00")),
        (("02:40", "02:50", "02:10"), "00:20:00", ("27T00:40", "27T00:50", "27T01:10")),
        (("02:50", "02:10", "02:20"), "00:10:00", ("27T00:50", "27T01:10", "27T01:20")),
        (("02:29", "02:30", "04:00"), "01:30:00", ("27T01:29", "27T01:30", "27T03:00")),
    ],
)
def test_the_run_time_tells_which_of_a_repeated_hour_is_meant(local, elapsed, utc):
    times = {name: f"2024-10-27T{time}:00" for name, time in zip(("Submit", "Start", "End"), local, strict=True)}
    run = one("Europe/Brussels", **times, Elapsed=elapsed)
    assert [run.submitted_at, run.started_at, run.ended_at] == [ms(f"2024-10-{time}") for time in utc]


def test_a_running_job_that_cannot_be_named_for_certain_waits_for_its_end():
    running = {"Submit": "2024-10-27T02:29:00", "Start": "2024-10-27T02:30:00", "End": "Unknown", "State": "RUNNING"}
    [record] = read(text_of(running), "Europe/Brussels")
    assert "came twice" in record.cause


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"Start": "2024-13-05T10:00:00"}, "is not a time"),
        ({"Elapsed": "INVALID"}, "is not a duration"),
        ({"NCPUS": "-4"}, "is not a count"),
        ({"NCPUS": "", "AllocTRES": ""}, "count of CPUs is empty"),
        ({"NCPUS": "9" * 15}, "impossibly large"),
        ({"AllocTRES": "cpu"}, "not a list of resources"),
        ({"JobID": "8l2"}, "is not a job id"),
        ({"State": "RUNNING"}, "--truncate"),
        ({"End": "2024-03-05T08:00:00"}, "before it starts"),
        ({"JobName": "x" * (5 << 20)}, "MiB long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_set_aside_with_its_line_and_costs_no_other(change, cause):
    before, bad, after = read(text_of({}, change, {}))
    assert (before.core_ms, bad.line, after.core_ms) == (8 * HOUR, 3, 8 * HOUR)
    assert cause in bad.cause


@pytest.mark.parametrize("columns", [[*JOB], [*reversed(JOB)], ["JobID", "JobName", *without("JobID", "JobName")]])
@pytest.mark.parametrize("change", [OTHER_TIMES, {"JobID": "813.0", "JobIDRaw": "813.0"}])
def test_a_rewritten_record_never_passes_for_a_banner_a_name_or_a_step(change, columns):
    records = read(text_of(change, change, {}, change, change, columns=columns))
    assert sorted(record.line for record in records if isinstance(record, SetAside)) == [2, 3, 5, 6]
    assert [(record.name, record.core_ms) for record in records if isinstance(record, Run)] == [("solve", 8 * HOUR)]


@pytest.mark.parametrize("last", few_then_thorough(1, ["NCPUS", "JobName", "User", "AllocTRES", "End"]))
def test_a_file_cut_anywhere_gives_the_right_figures_or_says_so(last):
    text = text_of({"NCPUS": "16"}, {"NCPUS": "16"}, columns=[*without(last), last])
    # Before its last two columns, each order has the same line. One is cut there.
    first_cut = text.rindex("\n", 0, -1) + 2 if last == "JobName" else text.rindex("|", 0, text.rindex("|"))
    for length in range(first_cut, len(text)):
        first, *second, cut = read(text[:length])
        assert cut.is_cut and all(run._replace(name="solve") == first for run in second), text[:length]


def test_of_several_clusters_only_the_named_one_loads():
    text = text_of({"Cluster": "north", "NCPUS": "1"}, {"Cluster": "south"})
    assert [run.cores for run in runs(text, cluster="South")] == [4]
    with pytest.raises(Problem, match="north, south"):
        read(text, cluster="c1")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("gpu-2,c1-[5,9-10]", ("gpu-2", "c1-5", "c1-9", "c1-10")),
        ("r[1-2]n[099-100].ib", ("r1n099.ib", "r1n100.ib", "r2n099.ib", "r2n100.ib")),
        *((text, None) for text in ("n[1-999999999]", "n[1-999]x[1-999]", "n[3-1]", "n[1", "(unknown)", "")),
    ],
)
def test_host_ranges_expand_in_order_and_within_bounds(text, names):
    assert expand(text) == names


PIECES = ["|", "||", "\n", "\r\n", '"', "'", "\\", " ", "é", "作业", "\0", "\x1f", "\u2028", "#", "a", "812", "0:0"]
PIECES += ["COMPLETED", "Unknown", "JobID", "None assigned", "cpu=999", ",", ".batch"]


@pytest.mark.parametrize("seed", range(40))
def test_no_name_changes_a_figure(seed):
    chance = random.Random(seed)

    def hostile():
        return "".join(chance.choices(PIECES, k=chance.randrange(9)))

    texts = ["JobName", *chance.sample(["WorkDir", "Comment", "SubmitLine"], chance.randrange(4))]
    columns = without("JobName")
    for name in texts:
        columns.insert(chance.choice([2, 7, 12]), name)
    jobs = [
        {"JobID": str(number), "JobIDRaw": str(number), "NCPUS": str(chance.randint(1, 999))}
        | {name: hostile() for name in texts}
        for number in range(1, 200)
    ]
    records = read(text_of(*jobs, columns=columns, closing=chance.choice(["", "|"])))
    found = {(run.job_id, run.user_name, run.account, run.core_ms) for run in records if isinstance(run, Run)}
    right = {(each["JobID"], "user01", "physics", int(each["NCPUS"]) * 2 * HOUR) for each in jobs}
    # Between two free texts, a user and an account can have two readings. Such a job must be set aside by name.
    doubted = {
        each.cause.split()[1][:-1] for each in records if isinstance(each, SetAside) and "two ways" in each.cause
    }
    assert found == {each for each in right if each[0] not in doubted}
    assert len(texts) > 1 or not doubted


@pytest.mark.parametrize("columns", [[*JOB], ["JobID", "JobName", *without("JobID", "JobName")]])
def test_a_name_keeps_its_bars_and_line_breaks(columns):
    assert [run.name for run in runs(text_of({"JobName": "a|b\nc|d"}, {}, columns=columns))] == ["a|b\nc|d", "solve"]


@pytest.mark.parametrize("xdmod", [False, True])
def test_synthetic_output_reads_back(xdmod):
    written = [
        job(on={"n1": 2, "n2": 2}, job_id="7_3", gpus=2, result=Result.TIMEOUT, time_limit_ms=HOUR, name="a|b"),
        job(job_id="8+1", submit="2024-03-01", result=Result.REQUEUED, wall_ms=HOUR // 2, core_ms=HOUR // 2),
        job(None, job_id="9_[1-5]", jobs=5, result=Result.CANCELLED),
        job(job_id="10", seen="2024-03-07", cores=3),
        job(None, job_id="11", seen="2024-03-07"),
    ]
    same = "job_id result submitted_at started_at ended_at seen_at user_name name hosts core_ms jobs time_limit_ms"
    found = runs("".join(sacct_lines(written, zone=ZoneInfo("Asia/Kolkata"), xdmod=xdmod)), zone="Asia/Kolkata")
    for name in same.split():
        assert [getattr(run, name) for run in found] == [getattr(run, name) for run in written], name
    assert found[0].gpu_ms == 2 * HOUR
