import pytest

from corehours.model.enums import Result
from corehours.model.records import Figure, Unfinished
from corehours.model.schedulers import Origin, Scheduler
from support.records import HOUR, acct, job, ms, slot
from support.samples import sample


def table(site, *columns, **question):
    return [
        (*row["keys"], *(row[column] for column in columns)) for row in site.get("daily-statistics", **question)["rows"]
    ]


def rtm(day, core_hours, jobs, view="", **names):
    times = ms(day), ms(day) + 24 * HOUR
    return Figure(Origin.RTM_DAILY, view, repr(names), *times, 0, core_ms=core_hours * HOUR, ended=jobs, **names)


def test_a_real_log_by_result(site):
    site.imported(sample("lsf/acct/lsf10.108-multicluster.acct"))
    assert table(site, "totalJobs", "totalSlots", "slotSeconds", groupBy="result") == [
        ("DONE", 41, 161, 25_577),
        ("EXIT", 41, 41, 42),
    ]
    [row] = site.graphql("{ dailyStatistics { rows { start end userSeconds systemSeconds slotSecondsMean } } }")[
        "dailyStatistics"
    ]["rows"]
    assert list(row.values()) == ["2022-02-03T00:00:00Z", "2022-02-04T00:00:00Z", 16.854053, 5.176393, 25_619 / 82]
    assert site.ask("daily-statistics", groupBy="result", format="csv").text.splitlines()[1].split(",")[2:6] == [
        "DONE",
        "41",
        "161.0",
        "25577.0",
    ]


def test_a_job_on_two_hosts_is_split_as_rtm_splits_it(site):
    two_hosts = job(on={"east1": 5, "east2": 3}, account="optics", cpu_us=9_000_000_000, system_us=400_000_000)
    site.imported(acct(two_hosts, job(cores=2), job(None, result=Result.CANCELLED)), "log")
    export = (
        "clustername,user,queue,projectName,exec_host,result,"
        "total_jobs,total_slots,wall_time,system_time,user_time,interval_start,interval_end\n"
        "east,user01,normal,optics,east1,ENDED,1,5,18000,200,4300,2024-03-05,2024-03-06\n"
        "east,user01,normal,optics,east2,ENDED,0,3,10800,200,4300,2024-03-05,2024-03-06\n"
    )
    site.imported(export.encode(), "rtm")
    columns = "totalJobs", "totalSlots", "slotSeconds", "systemSeconds", "userSeconds"
    for cluster in ("log", "rtm"):
        assert table(site, *columns, cluster=cluster, account="optics", groupBy="host") == [
            ("east1", 1, 5, 18_000, 200, 4300),
            ("east2", 0, 3, 10_800, 200, 4300),
        ]
    assert table(site, "totalJobs", "slotSeconds", cluster="log", summarize=True) == [(3, 36_000)]


def test_a_job_counts_once_and_whole_on_the_local_day_of_its_end(site):
    ends = ("2024-03-30T23:00", "2024-03-31T21:59:59", "2024-03-31T22:00")
    site.load(*(job(ms(end) - 30 * HOUR, end, origin=Origin.PBS_LOG) for end in ends))
    rows = table(site, "start", "totalJobs", "slotSeconds", timezone="Europe/Brussels")
    assert rows == [("2024-03-31T00:00:00+01:00", 2, 60 * 3600), ("2024-04-01T00:00:00+02:00", 1, 30 * 3600)]


def test_pages_and_clusters_without_job_records(site):
    site.load(*(job(user_name=f"user{cores}", cores=cores) for cores in (1, 2, 3)))
    site.load(slot(), cluster="moab")
    first = site.get("daily-statistics", groupBy="user", first=2)
    assert [row["user"] for row in first["rows"]] == ["user3", "user2"]
    assert table(site, groupBy="user", after=first["next"]) == [("user1",)]
    assert site.codes("daily-statistics") == ["NO_JOB_RECORDS"]


def test_rtm_fills_days_on_which_no_logged_run_ended_and_displaces_none(site):
    site.load(rtm("2024-03-04", 100, 7), rtm("2024-03-05", 500, 1), scheduler=Scheduler.LSF)
    site.load(job("2024-03-04T22:00", "2024-03-05T03:00"))
    assert (site.by_day(), site.codes()) == ({"2024-03-04": 102, "2024-03-05": 3}, [])
    assert table(site, "totalJobs", "slotSeconds") == [(7, 100 * 3600), (1, 5 * 3600)]
    assert site.total(origin="rtmDaily") == 600
    assert site.by_day(timezone="Europe/Brussels")["2024-03-04"] == 101
    assert "SLOT_CUT" in site.codes(until="2024-03-04T06:00")
    site.load(rtm("2024-03-05", 900, 2), scheduler=Scheduler.LSF)
    assert site.codes() == ["ORIGINS_DISAGREE"]


def test_exports_at_different_groupings_do_not_add_up(site):
    day = "2024-03-04"
    site.load(
        rtm(day, 10, 3),
        rtm(day, 4, 1, "USER", user_name="a"),
        rtm(day, 4, 1, "QUEUE,USER", user_name="a", queue="q"),
        rtm(day, 6, 2, "QUEUE,USER", user_name="b", queue="q"),
        rtm(day, 10, 3, "RESULT", result=Result.FAILED),
        scheduler=Scheduler.LSF,
    )
    assert (site.total(), site.by_key(groupBy="user"), site.total(user="b")) == (10, {"b": 6, "a": 4}, 6)
    assert (table(site, "totalJobs", groupBy="result"), table(site, "totalJobs", groupBy="host")) == (
        [("EXIT", 3)],
        [(None, 3)],
    )
    assert site.codes("daily-statistics", account="physics") == ["UNKNOWN_VALUE", "FILTER_NOT_APPLIED"]


def test_an_rtm_day_of_another_zone_gives_way_only_to_a_run_that_ended_within_it(site):
    site.load(job("2024-04-02T22:00", "2024-04-02T23:00"), job("2024-04-05T22:00", "2024-04-05T23:00"))
    # Two hours ahead of UTC. The first is 3 April and holds the first run; the second, 4 April, holds none.
    site.load(rtm("2024-04-02T22:00", 1, 1), rtm("2024-04-03T22:00", 10, 1), scheduler=Scheduler.LSF)
    assert (site.total(), site.total("jobsEnded"), site.total(origin="rtm_daily")) == (12, 3, 11)


def test_rounding_between_two_exports_makes_no_row(site):
    by_user = [rtm("2024-03-05", 1, 1, "USER", user_name=name, cpu_us=333_333) for name in "ab"]
    site.load(*by_user, rtm("2024-03-05", 2, 2, cpu_us=666_667), scheduler=Scheduler.LSF)
    assert table(site, "totalJobs", groupBy="user") == [("a", 1), ("b", 1)]


def listed(at, *runs):
    return Unfinished(Origin.LSF_ACCT, ms(at), runs)


@pytest.mark.parametrize("order", [1, -1])
def test_the_next_list_of_unfinished_jobs_replaces_the_last_and_a_logged_run_hides_its_entry(site, order):
    def running(number, seen):
        return job("2024-03-05T10:00", seen=seen, job_id=number, cores=number)

    records = [
        listed("2024-03-05T11:00", running(1, "2024-03-05T11:00"), running(1000, "2024-03-05T11:00")),
        listed("2024-03-05T12:00", running(1, "2024-03-05T12:00"), running(10, "2024-03-05T12:00")),
        job("2024-03-05T10:00:36", "2024-03-05T13:00:36", 10, job_id=10),
        # An earlier job of the same id hides nothing.
        job("2024-01-05T10:00", "2024-01-05T11:00", 100, job_id=1),
    ]
    for record in records[::order]:
        site.load(record)
    assert site.by_key(groupBy="result") == {"COMPLETED": 130, "RUNNING": 2}
    site.load(listed("2024-03-05T14:00"))
    assert site.total() == 130
