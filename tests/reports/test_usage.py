"""The counting rules, one by one, against figures worked out by hand."""

from datetime import date

import pytest

from corehours.model.enums import Result
from corehours.model.schedulers import Origin
from support.inputs import made_up
from support.records import HOUR, acct, job, ms, slot
from support.site import refusal

COUNTS = "jobsSubmitted,jobsStarted,jobsEnded,jobsNeverStarted"


def counts(site, **question):
    total = site.get("usage", measures=COUNTS, **question)["total"]
    return [total[name] for name in COUNTS.split(",")]


def test_a_job_that_spans_midnight_is_split_between_the_days(site):
    site.load(job("2024-03-05T23:00", "2024-03-06T02:00", cores=6))
    assert site.by_day() == {"2024-03-05": 6, "2024-03-06": 12}
    assert site.by_day("jobsEnded") == {"2024-03-05": 0, "2024-03-06": 1}
    assert site.total(since="2024-03-05T23:30", until="2024-03-06T00:30") == 6


def test_days_follow_the_clock_change(site):
    site.load(job("2024-03-29T00:00", "2024-04-03T00:00"))
    days = site.by_day(since="2024-03-30", through="2024-04-01", timezone="Europe/Brussels")
    assert days == {"2024-03-30": 24, "2024-03-31": 23, "2024-04-01": 24}


def test_a_requeued_run_is_a_start_but_no_submit_or_end(site):
    first = job("2024-03-05T10:00", "2024-03-05T11:00", submit="2024-03-05T09:00", job_id=7, result=Result.REQUEUED)
    site.load(first, job("2024-03-05T12:00", "2024-03-05T14:00", submit="2024-03-05T09:00", job_id=7))
    assert (site.total(), counts(site)) == (3, [1, 2, 1, 0])


def test_an_array_range_counts_as_its_elements(site):
    site.load(job(None, jobs=323, result=Result.CANCELLED))
    assert (site.total(), counts(site)) == (0, [323, 0, 323, 323])


def test_running_work_counts_up_to_its_sighting_and_says_so(site):
    site.load(job("2024-03-05T10:00", seen="2024-03-05T12:00", cores=4, job_id=1))
    assert (site.total(), site.codes()) == (8, ["STILL_RUNNING"])
    site.load(job("2024-03-05T10:00", "2024-03-05T13:00", cores=4, job_id=1))
    assert (site.total(), site.codes()) == (12, [])


def test_a_run_a_day_past_its_limit_counts_nothing(site):
    site.load(job(), job("2024-03-01T10:00", seen="2024-03-05T12:00", cores=4, time_limit_ms=HOUR))
    assert site.by_day() == {"2024-03-05": 1}


def test_a_log_displaces_the_profile_on_days_when_a_run_ended(site):
    site.load(job("2024-03-04T22:00", "2024-03-05T02:00", cores=10, origin=Origin.PBS_LOG))
    site.load(slot("2024-03-04T23:00", 7), slot("2024-03-05T01:00", 20.9), slot("2024-03-06T01:00", 5))
    report = site.get("usage")
    assert site.by_day() == {"2024-03-04": 7, "2024-03-05": 20, "2024-03-06": 5}
    assert report["origins"] == ["PBS_LOG", "MOAB_PROFILE"]
    [disagreement] = [warning for warning in report["warnings"] if warning["code"] == "ORIGINS_DISAGREE"]
    assert "2024-03-04, where PBS_LOG" in disagreement["message"]
    assert site.total(origin="pbsLog") == 40
    assert site.get("clusters")["rows"][0]["scheduler"] == "MOAB"

    site.load(slot("2024-03-05T02:00", 0.2))
    assert "ORIGINS_DISAGREE" in site.codes(period="2024-03-05")
    site.restart(clusters={"c1": {"origins": ["MOAB_PROFILE"]}})
    assert site.by_day()["2024-03-05"] == pytest.approx(21.1)


def test_credential_types_are_views_of_one_slot(site):
    site.load(slot(core_hours=10), slot(view="USER", name="user01", core_hours=6), slot(view="USER", name="user02"))
    assert site.total() == 10
    assert site.by_key(groupBy="user") == {"user01": 6, None: 3, "user02": 1}
    assert site.by_key(groupBy="queue") == {None: 10}
    assert site.by_key(groupBy="group,user") == {("group01", None): 10}
    assert site.total(user="user01") == 6
    assert site.total(not_user="user01") == 4
    assert site.total("activeUsers") == 2


def test_slots_of_two_lengths_do_not_add_up(site):
    site.load(slot(core_hours=10), *(slot(f"2024-03-05T{at}", 5, hours=0.5) for at in ("10:00", "10:30", "11:00")))
    assert site.total() == site.by_key(groupBy="group")["group01"] == 15


def test_a_filter_that_a_source_cannot_apply_leaves_it_out(site):
    site.load(slot(core_hours=10), cluster="moab")
    site.load(job(origin=Origin.YARN_APPS, account=None), cluster="yarn")
    site.load(job(cores=2), cluster="lsf")
    report = site.get("usage", account="physics")
    assert report["total"]["coreHours"] == 2
    assert [(w["code"], w["cluster"]) for w in report["warnings"]] == [
        ("FILTER_NOT_APPLIED", "moab"),
        ("FILTER_NOT_APPLIED", "yarn"),
    ]
    assert site.total(cluster="moab", account="physics") is None
    assert (site.total(not_account="physics"), site.codes(not_account="physics")) == (11, ["FILTER_NOT_APPLIED"])


def test_forwarded_jobs_count_where_logged_unless_skipped(site):
    site.load(job(cores=4, forwarded_to="far"), job(), cluster="near")
    assert site.codes() == []
    site.load(job(cores=4), cluster="far")
    assert (site.total(), site.codes()) == (9, ["FORWARDED_TWICE"])
    site.restart(clusters={"near": {"skip_forwarded_to": ["far"]}})
    assert (site.total(), site.codes(), site.get("jobs", count=True)["count"]) == (5, [], 2)


def test_hosts_share_the_time_and_the_first_gets_the_count(site):
    site.load(job(on={"node02": 1, "node01": 3}))
    assert site.by_key(groupBy="host") == {"node01": 3, "node02": 1}
    assert site.by_key("jobsEnded", groupBy="host") == {"node01": 0, "node02": 1}


def test_a_yarn_queue_includes_those_below_it(site):
    queues = ("root.prod", "root.prod.etl", "root.production")
    site.load(*(job(queue=queue, origin=Origin.YARN_APPS) for queue in queues), cluster="yarn")
    site.load(job(queue="root.prod.etl"), cluster="lsf")
    assert (site.total(queue="root.prod"), site.total(not_queue="root.prod")) == (2, 2)
    assert (site.total(queue="root"), site.codes(queue="root")) == (3, [])


def test_an_empty_list_matches_nothing(site):
    site.load(job())
    report = site.graphql("{ usage(where: {user: []}, groupBy: [USER]) { rows { user } total { coreHours } } }")
    assert report["usage"] == {"rows": [], "total": {"coreHours": 0}}


def test_an_unknown_cluster_is_an_error_and_another_value_a_warning(site):
    site.load(job(), cluster="redrock")
    status, code, message = refusal(site.ask("usage", cluster="redrok"))
    assert (status, code) == (400, "UNKNOWN_CLUSTER")
    assert 'Did you mean "redrock"?' in message
    assert site.codes(user=["user01", "usr02"], host="node01") == ["UNKNOWN_VALUE"]
    assert site.total(user="x' OR '1'='1") == 0


def test_a_measure_that_few_carry_is_summed_over_those_with_a_warning(site):
    site.load(job(cores=2, cpu_us=HOUR * 1000, queue="a"), job(cores=100, queue="b"))
    assert (site.total("gpuHours"), site.codes(measures="gpuHours")) == (None, [])
    assert site.by_key("cpuHours", groupBy="queue") == {"a": 1, "b": None}
    assert (site.total("cpuEfficiency"), site.codes(measures="cpuHours")) == (0.5, ["PARTIAL_MEASURE"])


def test_an_idle_day_is_zero_and_an_unknown_one_null(site):
    site.load(job(), job("2024-03-07T10:00", "2024-03-07T11:00"), job("2024-03-20T10:00", "2024-03-20T11:00"))
    assert list(site.by_day(since="2024-03-04", through="2024-03-08").values()) == [None, 1, 0, 1, None]
    assert site.codes(since="2024-03-05", through="2024-03-07") == []
    [gap] = site.get("usage")["warnings"]
    assert gap["message"] == "Nothing is known about c1 for 2024-03-08 through 2024-03-19."


def test_days_before_a_log_begins_warn_that_they_hold_only_its_long_runs(site):
    site.load(job("2024-03-03T10:00", "2024-03-05T11:00"))
    assert site.codes(period="2024-03-04") == ["LOG_MAY_BE_MISSING"]
    assert site.codes(period="2024-03-05") == []


def test_fill_gives_each_group_every_bucket(site):
    site.load(job(), cluster="c1")
    site.load(job(), job("2024-03-07T10:00", "2024-03-07T11:00"), cluster="c2")
    rows = site.get("usage", interval="day", groupBy="cluster", fill=True)["rows"]
    assert [(row["cluster"], row["coreHours"]) for row in rows] == [
        *(("c1", 1), ("c2", 1)),
        *(("c2", 0), ("c1", None)),
        *(("c2", 1), ("c1", None)),
    ]


def test_utilization_is_over_the_covered_time_of_clusters_of_known_size(site):
    site.restart(clusters={"c1": {"capacity": [{"cores": 10}, {"since": date(2024, 3, 6), "cores": 20}]}})
    site.load(job("2024-03-05T12:00", "2024-03-06T12:00", 3), job(user_name="user02", cores=72))
    site.load(job(cores=1000), cluster="unsized")
    assert site.total("capacityCoreHours", period="2024-03", user="user01") == 720
    assert site.total("utilization") == (72 + 72) / 720
    assert site.by_key("utilization", groupBy="cluster") == {"c1": 0.2, "unsized": None}
    assert site.codes(measures="utilization") == ["UNKNOWN_CAPACITY"]


def test_top_keeps_the_largest_of_the_whole_span_and_folds_the_rest(site):
    site.load(
        *(job(user_name=user, cores=cores) for user, cores in (("a", 1), ("b", 5), ("c", 4), (None, 2))),
        job("2024-03-06T10:00", "2024-03-06T11:00", 10, user_name="a"),
    )
    report = site.get("usage", groupBy="user", interval="day", top=2, measures="coreHours,activeUsers")
    rows = [(row["user"], row["other"], row["coreHours"], row["activeUsers"]) for row in report["rows"]]
    assert rows == [("b", False, 5, 1), ("a", False, 1, 1), (None, True, 6, 1), ("a", False, 10, 1)]
    assert (report["total"]["coreHours"], report["total"]["activeUsers"]) == (22, 3)
    assert list(site.by_key(groupBy="user", ascending=True)) == [None, "c", "b", "a"]
    assert next(iter(site.by_key(groupBy="user", orderBy="jobsEnded"))) == "a"


def test_pages_join_up_to_the_whole(site):
    site.load(*(job(user_name=f"user{number:02}", cores=number % 3 + 1) for number in range(10)))
    whole, rows, after = site.get("usage", groupBy="user"), [], {}
    for _ in range(4):
        page = site.get("usage", groupBy="user", first=3, **after)
        rows, cursor, after = rows + page["rows"], after.get("after"), {"after": page["next"]}
        assert page["total"] == whole["total"]
    assert (rows, page["next"]) == (whole["rows"], None)
    assert refusal(site.ask("usage", groupBy="queue", after=cursor))[1] == "INVALID_ARGUMENT"


def test_an_empty_store_says_so(site):
    report = site.get("usage", interval="day")
    assert (report["rows"], report["total"]["coreHours"], site.codes()) == ([], None, ["NO_DATA"])


def test_only_an_explicit_setting_changes_the_reporting_zone(site):
    site.load(job("2024-03-05T22:00", "2024-03-06T00:00"))
    site.restart(timezone="Europe/Brussels")
    site.restart(timezone=None)
    assert site.by_day() == {"2024-03-05": 1, "2024-03-06": 1}
    assert site.get("usage")["total"]["start"] == "2024-03-05T00:00:00+01:00"


def test_too_many_buckets_are_refused(embedded):
    assert (
        refusal(embedded.ask("usage", interval="hour", since=0, until=ms("2024-01-01") // 1000))[1] == "LIMIT_EXCEEDED"
    )


def test_the_other_row_has_the_capacity_of_its_own_clusters(site):
    site.restart(clusters={"big": {"capacity": [{"cores": 100}]}, "small": {"capacity": [{"cores": 1}]}})
    site.load(job(cores=60), cluster="big")
    site.load(job(cores=6), cluster="small")
    assert site.by_key("utilization", groupBy="cluster", top=1) == {"big": 0.025, None: 0.25}


def test_a_view_that_gave_way_to_longer_slots_cannot_be_filtered(site):
    site.load(slot(), *(slot(at, view="USER", name="a", hours=0.5) for at in ("2024-03-05T10:00", "2024-03-05T10:30")))
    assert (site.total(user="a"), site.codes(user="a")) == (None, ["FILTER_NOT_APPLIED"])


def test_a_run_last_seen_just_before_the_span_may_have_run_in_it(site):
    site.load(job("2024-03-01T10:00", "2024-03-01T11:00"), job("2024-03-20T10:00", "2024-03-20T11:00"))
    assert site.codes(period="2024-03-01") == []
    site.load(job("2024-02-28T10:00", seen="2024-02-28T23:00"))
    assert (site.codes(period="2024-03-01"), site.codes(period="2024-03-20")) == (["STILL_RUNNING"], [])


def test_a_day_without_ends_in_a_busy_log_is_doubted(site):
    site.load(*(job(f"2024-03-0{day}T10:00", f"2024-03-0{day}T11:00") for day in (4, 6) for _ in range(100)))
    assert site.codes(since="2024-03-04", through="2024-03-06") == ["NOT_COVERED"]
    assert site.by_day()["2024-03-05"] is None


def test_one_call_answers_for_three_schedulers_and_importing_again_changes_nothing(site):
    files = {"moab": made_up("moab/profile-user.xml"), "lsf": acct(job(cores=2)), "yarn": made_up("yarn/apps.json")}
    core_seconds = {("moab", "ines"): 16_200, ("moab", "omar"): 3300, ("lsf", "user01"): 7200, ("yarn", "vera"): 1800}
    for counted in ("new", "unchanged"):
        assert [site.imported(content, cluster)[counted] for cluster, content in files.items()] == [4, 1, 1]
        site.restart()
        assert {key: round(hours * 3600) for key, hours in site.by_key(groupBy="cluster,user").items()} == core_seconds


def test_fiscal_quarters_and_years_start_in_the_month_of_the_setting(embedded):
    embedded.restart(fiscal_year_starts=8)
    embedded.load(job("2024-07-31T23:00", "2024-08-01T02:00"), job("2025-01-31T20:00", "2025-02-01T04:00"))

    def by_start(interval):
        return {row["start"][:10]: row["coreHours"] for row in embedded.get("usage", interval=interval)["rows"]}

    assert by_start("fiscalYear") == {"2023-08-01": 1, "2024-08-01": 10}
    assert by_start("fiscalQuarter") == {"2024-05-01": 1, "2024-08-01": 2, "2024-11-01": 4, "2025-02-01": 4}
    assert by_start("year") == {"2024-01-01": 3, "2025-01-01": 8}
