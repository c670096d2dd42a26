"""A doubt stands until what it is about has been put right, and not just something like it."""

import pytest

from corehours.model.time import clock
from support.known_site import WRITERS
from support.november import NOVEMBER, RATES, accept, bill, blocking, case, load, only
from support.records import HOUR, acct, job, ms
from support.resource_manager import ResourceManager, app, poll_at, watch
from support.site import answer, refusal

DAY = 24 * HOUR
COLUMNS = "JobID|Submit|Start|End|State|NCPUS|Account|Timelimit\n"


def sacct(*rows):
    return (COLUMNS + "".join(f"{row}|10|optics|365-00:00:00\n" for row in rows)).encode()


def forget(site, since, through):
    answer(
        site.http.delete("/v1/clusters/alpha", params={"since": f"2026-11-{since}", "through": f"2026-11-{through}"})
    )


def test_the_same_jobs_in_local_time_are_refused_though_both_are_read_as_utc(alpha):
    load(alpha, timezone="UTC")
    local = case("daily.sacct").replace(b"T08:", b"T09:").replace(b"T18:", b"T19:")
    assert "1 hours apart" in refusal(alpha.upload(local, "alpha"))[2]
    assert bill(alpha) == ("60.00", True)


@pytest.mark.parametrize(
    "runs",
    [
        ("7|@01:00:00|@01:00:00|@02:00:00|PREEMPTED", "7|@02:00:00|@02:00:00|@03:00:00|PREEMPTED"),
        ("7|@01:00:30|@04:00:00|@04:00:30|COMPLETED", "7|@04:00:30|@07:00:00|@07:00:30|COMPLETED"),
    ],
    ids=["requeued", "recurring"],
)
def test_a_job_that_runs_again_for_as_long_is_no_copy(alpha, runs):
    assert [alpha.imported(sacct(run.replace("@", "2026-11-05T")), "alpha")["new"] for run in runs] == [1, 1]
    assert blocking(alpha, period="2026-11-05") == []


def test_days_that_two_forgets_took_must_all_come_back(alpha):
    load(alpha)
    forget(alpha, "05", "06")
    forget(alpha, "01", "10")
    alpha.imported(only(b"2026-11-0[1-8]T08"), "alpha")
    assert bill(alpha) == ("56.00", False)
    load(alpha)
    assert bill(alpha) == ("60.00", True)


def test_other_jobs_do_not_stand_in_for_forgotten_ones(alpha):
    load(alpha)
    forget(alpha, "01", "02")
    alpha.imported(only(b"2026-11-01T08"), "alpha")
    alpha.imported(sacct("7|2026-11-02T17:00:00|2026-11-02T17:00:00|2026-11-02T18:00:00|COMPLETED"), "alpha")
    assert bill(alpha) == ("58.20", False)


def test_what_an_undone_load_brought_is_not_missed(alpha):
    load(alpha)
    stray = alpha.imported(sacct("7|2026-11-02T01:00:00|2026-11-02T01:00:00|2026-11-02T02:00:00|COMPLETED"), "alpha")
    forget(alpha, "02", "02")
    answer(alpha.http.delete(f"/v1/loads/{stray['load']}"))
    assert bill(alpha) == ("58.00", False)
    load(alpha)
    assert bill(alpha) == ("60.00", True)


def test_a_new_gap_blocks_within_the_reach_of_one_that_was_accepted(alpha):
    def day(number):
        starts = [ms("2026-11-01T08:00") + number * DAY + minute * 60_000 for minute in range(60)]
        return [job(start, start + HOUR, account="optics") for start in starts]

    long = job("2026-10-15T00:00", "2026-10-20T03:00", account="optics")
    alpha.imported(
        acct(long, *(run for number in range(-20, 33) if number not in (3, 7) for run in day(number))), "alpha"
    )
    fourth = alpha.imported(acct(*day(3)), "alpha")["load"]
    answer(accept(alpha, code="GAP", **NOVEMBER))
    assert bill(alpha) == ("34.80", True)
    answer(alpha.http.delete(f"/v1/loads/{fourth}"))
    assert bill(alpha) == ("33.60", False)


def test_a_summary_log_mends_a_loss_only_once_it_has_brought_all_that_was_lost(site, monkeypatch):
    def summary(number):
        said = app(number)
        return (
            f"2023-11-15 12:00:00,000 INFO resourcemanager.RMAppManager$ApplicationSummary: appId={said['id']},name=x,"
            f"user=user01,queue=etl,state=FINISHED,trackingUrl=x,appMasterHost=n,startTime={said['startedTime']},"
            f"finishTime={said['finishedTime']},finalStatus=SUCCEEDED,memorySeconds=1,vcoreSeconds=1,"
            "applicationType=SPARK\n"
        ).encode()

    def holds(manager, number):
        manager.apps = [app(number)]
        counts = {"appsSubmitted": number, "appsCompleted": number, "appsFailed": 0, "appsKilled": 0}
        manager.documents["metrics"]["clusterMetrics"] |= counts | {"appsRunning": 0, "appsPending": 0}

    with ResourceManager() as manager:
        watch(site, manager.url)
        holds(manager, 1)
        poll_at(site, manager.epoch + 2 * HOUR - 1000, monkeypatch)
        holds(manager, 5)
        poll_at(site, manager.epoch + 6 * HOUR, monkeypatch)
    lost = []
    for numbers in ((5,), (3, 4), (2,)):
        site.imported(b"".join(map(summary, numbers)))
        lost.append("POSSIBLY_LOST" in site.codes())
    assert lost == [True, True, False]


def test_memory_that_has_a_rate_and_is_not_recorded_blocks(alpha):
    alpha.imported(case("daily.sacct").replace(b"|10G|cpu=10,mem=10G,", b"||cpu=10,"), "alpha")
    general = {"memory_gib_hour": "0.01"} | RATES[0]
    alpha.restart(rates=[general])
    assert (bill(alpha), {row["code"] for row in blocking(alpha)}) == (("60.00", False), {"AMOUNT_UNKNOWN"})
    alpha.restart(rates=[general, {"cluster": "alpha", "memory_gib_hour": "0"}])
    assert bill(alpha) == ("60.00", True)


def test_a_rate_for_a_cluster_s_former_name_blocks(alpha):
    load(alpha)
    alpha.restart(rates=[*RATES, {"cluster": "alpha", "core_hour": "0.05"}])
    assert bill(alpha) == ("150.00", True)
    answer(alpha.http.post("/v1/clusters/alpha/renamings?to=aurora"))
    assert bill(alpha) == ("60.00", False)
    alpha.restart(rates=[*RATES, {"cluster": "aurora", "core_hour": "0.05"}])
    assert bill(alpha) == ("150.00", True)


def test_a_finished_job_with_no_end_can_be_accepted(alpha):
    load(alpha)
    unended = only(b"2026-11-20T08").replace(b"2026-11-20T18:00:00", b"Unknown").replace(b"T08:", b"T01:")
    alpha.imported(unended.replace(b"|30-00:00:00|", b"|365-00:00:00|"), "alpha")
    assert bill(alpha) == ("60.00", False)
    answer(accept(alpha, code="NEVER_ENDED", **NOVEMBER))
    assert bill(alpha) == ("60.00", True)


@pytest.mark.parametrize(("scheduler", "kept"), [("pbs", 1), ("pbs", 10), ("pbs", 19), ("lsf", -3), ("lsf", -1)])
def test_a_cut_file_that_was_joined_to_the_next_blocks(embedded, scheduler, kept):
    runs = [job(f"2024-03-05T{hour:02}:00", f"2024-03-05T{hour:02}:30", account="optics") for hour in range(6)]
    lines = WRITERS[scheduler].write(runs).splitlines(keepends=True)
    embedded.imported(lines[0] + lines[1][:kept] + b"".join(lines[4:]))
    assert any(row["blocks"] for row in embedded.get("findings", period="2024-03-05")["rows"])
    embedded.imported(b"".join(lines))
    assert embedded.codes(period="2024-03-05") == []


@pytest.mark.parametrize("end", ["2026", "179386920", "2016-11-05T18:00:00", "2046-11-05T18:00:00"])
@pytest.mark.parametrize("submit", ["2026-11-05T08:00:00", "Unknown"])
def test_a_record_whose_end_cannot_be_true_blocks_the_time_in_which_it_ran(alpha, submit, end):
    days = [
        f"{day}|2026-11-0{day}T08:00:00|2026-11-0{day}T08:00:00|2026-11-0{day}T18:00:00|COMPLETED" for day in (4, 6)
    ]
    receipt = alpha.imported(sacct(days[0], f"5|{submit}|2026-11-05T08:00:00|{end}|COMPLETED", days[1]), "alpha")
    assert receipt["setAside"] == 1
    assert {row["code"] for row in blocking(alpha, period="2026-11-05")} & {"RECORD_SET_ASIDE", "END_BEFORE_START"}


@pytest.mark.parametrize(("now", "gaps"), [("2024-03-06T00:50", 0), ("2024-03-06T01:10", 1)])
def test_the_last_hour_is_no_gap_while_its_records_may_be_on_their_way(embedded, monkeypatch, now, gaps):
    monkeypatch.setattr(clock, "now", lambda: ms(now))
    embedded.load(job("2024-03-05T10:00", "2024-03-05T11:00"))
    found = embedded.get("findings", since="2024-03-05", through="2024-03-06")["rows"]
    assert [row["code"] for row in found] == ["GAP"] * gaps
