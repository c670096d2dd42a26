"""What may happen to a November of 60.00, and what the statement says then."""

import re
from datetime import date

import pytest

from corehours.model.time import clock
from support.inputs import made_up
from support.november import NOVEMBER, RATES, accept, bill, blocking, case, load, only
from support.records import HOUR, acct, job, ms
from support.resource_manager import ResourceManager, app, poll, poll_at, watch
from support.site import answer, refusal


def test_another_zone_is_refused_and_the_reporting_zone_changes_no_run(alpha):
    first = load(alpha)["load"]
    status, code, message = refusal(alpha.upload(case("daily.sacct"), "alpha", timezone="Europe/Brussels"))
    assert (status, code) == (409, "WOULD_DOUBLE")
    assert all(words in message for words in (f"undo {first}", "daily.sacct", "UTC", "Europe/Brussels"))
    alpha.restart(timezone="Europe/Brussels")
    assert load(alpha)["unchanged"] == 70
    assert (bill(alpha), len(alpha.get("loads")["rows"])) == (("60.00", True), 2)


def test_the_same_jobs_with_other_columns_are_refused(alpha):
    submitted_earlier = re.sub(rb"(\|ada\|[\d-]+)T08", rb"\1T07", case("daily.sacct"))
    alpha.imported(submitted_earlier, "alpha")
    without_submit = b"".join(
        b"|".join(line.split(b"|")[:8] + line.split(b"|")[9:]) for line in case("daily.sacct").splitlines(True)
    )
    assert "other columns" in refusal(alpha.upload(without_submit, "alpha"))[2]
    assert bill(alpha, cluster="alpha") == ("60.00", True)


def test_a_file_in_two_clusters_is_refused_unless_copies_are_allowed(alpha):
    unnamed = case("other-cluster.sacct").replace(b"|Cluster|", b"|Other|")
    alpha.imported(unnamed, "beta")
    assert "rename-cluster beta alpha" in refusal(alpha.upload(unnamed, "alpha"))[2]
    assert [row["name"] for row in alpha.get("clusters")["rows"]] == ["beta"]
    hidden = alpha.token(role="importer", clusters=["alpha"])
    told = alpha.http.post("/v1/clusters/alpha/imports?create=true", content=unnamed, headers=hidden)
    assert "beta" not in refusal(told)[2]
    assert alpha.imported(unnamed, "alpha", allowCopies=True)["new"] == 10


def test_a_few_copies_are_a_finding(alpha):
    alpha.imported(only(b"2026-11-05T08"), "alpha", timezone="Asia/Tokyo")
    load(alpha)
    assert (bill(alpha), [row["code"] for row in blocking(alpha)]) == (("62.00", False), ["SUSPECTED_COPIES"])
    assert bill(alpha, period="2026-10") == ("62.00", True)


def test_another_clusters_jobs_are_refused_by_its_name_and_can_be_undone_without_one(alpha):
    load(alpha)
    assert '"beta"' in refusal(alpha.upload(case("other-cluster.sacct"), "alpha"))[2]
    receipt = alpha.imported(case("other-cluster.sacct").replace(b"|Cluster|", b"|Other|"), "alpha")
    assert bill(alpha)[0] == "80.00"
    answer(alpha.http.delete(f"/v1/loads/{receipt['load']}"))
    assert bill(alpha) == ("60.00", True)


def test_a_corrected_account_moves_with_a_finding_that_can_be_accepted(alpha):
    load(alpha)
    assert load(alpha, "account-corrected.sacct")["updated"] == 1
    rows = alpha.get("statement", groupBy="account", **NOVEMBER)["rows"]
    assert {row["account"]: row["amount"] for row in rows} == {"optics": "58.00", "zoology": "2.00"}
    [finding] = blocking(alpha)
    assert (finding["code"], bill(alpha)[1], bill(alpha, period="2026-10")[1]) == ("PAYER_CHANGED", False, True)
    own = alpha.get("statement", groupBy="account", **NOVEMBER, headers=alpha.token(accounts=["optics"]))
    assert "zoology" not in str(own)

    answer(accept(alpha, finding=finding["id"]))
    assert (bill(alpha), blocking(alpha)) == (("60.00", True), [])
    load(alpha)
    assert (alpha.by_key(groupBy="account", **NOVEMBER), bill(alpha)[1]) == ({"optics": 3000}, False)


def test_forgotten_days_stay_in_doubt_until_all_are_back(alpha):
    load(alpha)
    answer(alpha.http.delete("/v1/clusters/alpha", params={"since": "2026-11-01", "through": "2026-11-10"}))
    alpha.imported(only(b"2026-11-05T08"), "alpha")
    assert (bill(alpha), alpha.by_day(**NOVEMBER)["2026-11-04"]) == (("42.00", False), None)
    alpha.imported(only(b"2026-11-0.T08"), "alpha")
    assert bill(alpha) == ("58.00", False)
    load(alpha)
    assert bill(alpha) == ("60.00", True)


def test_a_missing_week_is_null_and_blocks_until_it_is_accepted(alpha):
    load(alpha, "week-missing.sacct")
    assert (bill(alpha), list(alpha.by_day(**NOVEMBER).values()).count(None)) == (("46.00", False), 7)
    assert [row["code"] for row in blocking(alpha)] == ["GAP"]
    assert len(answer(accept(alpha, code="GAP", **NOVEMBER))["rows"]) == 1
    statement = alpha.get("statement", groupBy="account", **NOVEMBER)
    [named] = statement["warnings"]
    assert (statement["complete"], named["code"], "down for maintenance" in named["message"]) == (
        True,
        "ACCEPTED",
        True,
    )
    [finding] = alpha.get("findings", **NOVEMBER)["rows"]
    assert (finding["blocks"], finding["acceptedBy"], finding["note"]) == (False, "(local)", "down for maintenance")

    alpha.imported(only(b"2026-11-28T08").replace(b"109", b"209").replace(b"|10|10|", b"|6x|10|"), "alpha")
    assert not bill(alpha)[1]


def test_an_acceptance_covers_only_its_own_time(alpha):
    load(alpha)
    [before] = blocking(alpha, period="2026-09")
    answer(accept(alpha, finding=before["id"]))
    assert (bill(alpha, period="2026-09")[1], bill(alpha, period="2026-Q3")[1]) == (True, False)
    assert refusal(accept(alpha, finding=before["id"]))[1] == "NOT_FOUND"
    assert refusal(accept(alpha, code="GAP"))[1] == "INVALID_ARGUMENT"


def busy(days, each=60, ids=None):
    starts = [ms(f"{day}T08:00") + minute * 60_000 for day in days for minute in range(each)]
    return acct(*(job(start, start + HOUR, job_id=next(ids) if ids else start // 60_000 % 999_999) for start in starts))


def days_of(month, keep):
    return [day for number in range(1, 32) if (day := _date(month, number)) and keep(day)]


def _date(month, number):
    try:
        return date(2025, month, number)
    except ValueError:
        return None


def test_a_busy_day_that_is_left_out_is_null(alpha):
    alpha.imported(busy(days_of(11, lambda day: day.day != 12)), "alpha")
    assert (alpha.by_day(period="2025-11")["2025-11-12"], bill(alpha, period="2025-11")[1]) == (None, False)


def test_weekends_and_holidays_are_no_gaps_and_a_missing_working_day_is(alpha):
    working = [day for month in (10, 11, 12) for day in days_of(month, lambda day: day.weekday() < 5)]
    holidays = {date(2025, 11, 27), date(2025, 11, 28), date(2025, 12, 25), date(2025, 12, 26)}
    log = busy([day for day in working if day not in holidays], 20, iter(range(1, 9999)))
    lost = b"".join(
        line for line in log.splitlines(True) if not ms("2025-10-15") < int(line.split()[2]) * 1000 < ms("2025-10-16")
    )
    alpha.imported(lost, "alpha")
    assert [bill(alpha, period=f"2025-{month}")[1] for month in (10, 11, 12)] == [False, True, True]
    assert alpha.by_day(period="2025-11")["2025-11-27"] == 0


def test_a_gap_puts_in_doubt_the_time_in_which_its_runs_began(alpha):
    starts = [
        ms("2025-10-20T20:00") + day * 24 * HOUR + minute for day in range(25) for minute in range(0, 30_000, 1000)
    ]
    runs = [job(start, start + 10 * HOUR) for start in starts]
    alpha.imported(acct(*(run for run in runs if not ms("2025-11-01") < run.ended_at < ms("2025-11-02"))), "alpha")
    october = {"period": None, "since": "2025-10-25"}
    assert [alpha.codes(since=october["since"], until=until) for until in ("2025-10-31", "2025-11-01")] == [
        [],
        ["LOG_MAY_BE_MISSING"],
    ]


def test_a_run_past_its_limit_blocks(alpha):
    load(alpha)
    load(alpha, "past-its-limit.sacct")
    assert (bill(alpha), [row["code"] for row in blocking(alpha)]) == (("60.00", False), ["NEVER_ENDED"])
    assert "NEVER_ENDED" in alpha.codes(**NOVEMBER)
    answer(accept(alpha, code="NEVER_ENDED", **NOVEMBER))
    assert bill(alpha) == ("60.00", True)


def test_a_run_whose_end_was_never_loaded_is_no_dead_end(alpha):
    load(alpha)
    alpha.imported(case("past-its-limit.sacct").replace(b"|2-00:00:00|", b"|12-00:00:00|"), "alpha")
    [finding] = blocking(alpha)
    assert (finding["code"], bill(alpha)) == ("END_NOT_LOADED", ("540.00", False))
    answer(accept(alpha, finding=finding["id"]))
    assert bill(alpha) == ("540.00", True)


def test_gpus_with_a_rate_must_be_recorded_or_said_to_be_none(alpha):
    load(alpha)
    load(alpha, "gpus-not-recorded.sacct")
    budgets = [{"name": "gpus", "gpu_hours": 10, "period": "2026-11"}]
    alpha.restart(rates=[{"core_hour": "0.02", "gpu_hour": "1"}], budgets=budgets)
    assert (bill(alpha), [row["code"] for row in blocking(alpha)]) == (("61.60", False), ["GPUS_NOT_RECORDED"])
    assert alpha.get("budgets")["rows"][0]["complete"] is False
    alpha.restart(clusters={"alpha": {"capacity": [{"gpus": 0}]}})
    assert (bill(alpha), alpha.get("budgets")["rows"][0]["complete"]) == (("61.60", True), True)


def test_a_record_that_does_not_say_its_cores_is_a_finding(alpha):
    alpha.load(job(), job(core_ms=None), cluster="alpha")
    day = {"period": "2024-03-05"}
    assert (bill(alpha, **day)[1], [row["code"] for row in blocking(alpha, **day)]) == (False, ["AMOUNT_UNKNOWN"])
    answer(accept(alpha, code="AMOUNT_UNKNOWN", **day))
    assert bill(alpha, **day)[1]
    alpha.load(job(core_ms=None), cluster="alpha")
    assert not bill(alpha, **day)[1]


def test_a_forged_record_is_above_the_capacity(alpha):
    alpha.restart(clusters={"alpha": {"capacity": [{"cores": 100}]}})
    load(alpha)
    load(alpha, "name-imitates-record.sacct")
    assert (bill(alpha)[1], "ABOVE_CAPACITY" in alpha.codes(**NOVEMBER)) == (False, True)


def test_damaged_records_are_dated_by_the_lines_around_them_and_mended_by_a_whole_file(alpha):
    lines = busy([day for month in (10, 11, 12) for day in days_of(month, bool)], 3).splitlines(keepends=True)
    damaged = [
        line.replace(b"33816594 1 ", b"33816594 6x ") if 130 <= n < 150 else line for n, line in enumerate(lines)
    ]
    assert alpha.imported(b"".join(damaged), "alpha")["setAside"] == 20
    assert [bill(alpha, period=f"2025-{month}")[1] for month in (10, 11, 12)] == [True, False, True]
    assert [row["code"] for row in blocking(alpha, period="2025-11")].count("RECORD_SET_ASIDE") == 20
    alpha.imported(b"".join(damaged), "alpha")
    assert not bill(alpha, period="2025-11")[1]
    alpha.imported(b"".join(lines), "alpha")
    assert bill(alpha, period="2025-11")[1]


def test_a_log_with_no_last_line_end_loads_whole_and_is_in_doubt_until_it_has_one(alpha):
    november = only(b"2026-1[01]-..T08")
    receipt = alpha.imported(november.rstrip(), "alpha", strict=True)
    assert (receipt["setAside"], bill(alpha)) == (0, ("60.00", False))
    assert "add a line end" in receipt["warnings"][0]["message"]
    alpha.imported(november, "alpha")
    assert bill(alpha) == ("60.00", True)


@pytest.mark.parametrize(
    ("asked", "rates", "is_complete"),
    [
        ({"account": "optcs"}, [], False),
        ({"not_account": "Optics"}, [], False),
        ({}, [{"account": "optcs", "core_hour": "0"}], False),
        ({}, [{"account": "history", "core_hour": "0"}], True),
        ({"account": "optics", "period": "2026-12-03"}, [], True),
    ],
)
def test_a_name_that_matches_nothing(alpha, asked, rates, is_complete):
    alpha.restart(rates=RATES + rates)
    load(alpha)
    assert bill(alpha, **asked)[1] == is_complete


def test_use_with_no_payer_names_the_login_and_its_other_spelling(alpha):
    alpha.restart(people=str(made_up("complete/login-in-capitals.csv")))
    load(alpha, "jobs.sacct")
    statement = alpha.get("statement", groupBy="unit", since="2024-03-01", until="2024-03-05")
    [warning] = [each for each in statement["warnings"] if each["code"] == "NO_PAYER"]
    assert not statement["complete"]
    assert '"ann" (it has "ANN"' in warning["message"]


def test_a_cluster_spoils_no_bill_outside_its_life(alpha):
    load(alpha)
    alpha.load(job(), cluster="retired")
    assert not bill(alpha)[1]
    alpha.restart(clusters={"retired": {"until": "2024-03-06"}})
    assert bill(alpha) == ("60.00", True)


def test_a_cluster_that_was_never_polled_is_behind(alpha):
    load(alpha)
    alpha.restart(clusters={"alpha": {"scheduler": "SLURM"}})
    assert alpha.codes("statement", groupBy="account", **NOVEMBER) == ["SOURCE_BEHIND"]
    alpha.restart(clusters={"alpha": {"scheduler": "SLURM", "poll": "off"}})
    assert bill(alpha) == ("60.00", True)


def test_no_load_covers_time_after_it_was_made(site, monkeypatch):
    site.restart(clusters={"c1": {"capacity": [{"cores": 10}]}})
    monkeypatch.setattr(clock, "now", lambda: ms("2024-03-05T09:00"))
    log = acct(job("2024-03-05T00:00", "2024-03-05T08:00", 9))
    site.imported(log)
    assert site.total("utilization", period="today") == 72 / 90
    hours = [row["coreHours"] for row in site.get("usage", period="today", interval="hour")["rows"]]
    assert hours == [9] * 8 + [0] + [None] * 15
    monkeypatch.setattr(clock, "now", lambda: ms("2024-03-06T09:00"))
    assert site.get("saturation", cluster="c1", period="2024-03-05")["total"]["hoursObserved"] == 9
    site.imported(log)
    assert (site.codes(period="2024-03-05"), site.total("capacityCoreHours")) == ([], 240)


def test_applications_that_yarn_forgot_between_polls_block(site, monkeypatch):
    with ResourceManager() as manager:
        watch(site, manager.url)
        manager.apps = [app(1)]
        poll_at(site, manager.epoch + 2 * HOUR, monkeypatch)
        span = {"since": manager.epoch // 1000 + 3600, "until": manager.epoch // 1000 + 7200}
        assert site.codes(**span) == []
        manager.apps = [app(5)]
        poll(site)
    assert site.codes(**span | {"until": span["until"] + 3600}) == ["POSSIBLY_LOST"]


def test_time_before_the_oldest_application_that_yarn_has_kept_is_unknown(site, monkeypatch):
    with ResourceManager() as manager:
        manager.replay(made_up("yarn/short-memory"))
        first, last = (
            min(each["startedTime"] for each in manager.apps),
            max(each["finishedTime"] for each in manager.apps),
        )
        manager.epoch = manager.apps[0]["clusterId"]
        watch(site, manager.url, jmx_urls=[], capacity=[{"cores": 8}])
        poll_at(site, last + 60_000, monkeypatch)
    day = f"{clock.local(first, clock.zone_named('UTC')):%Y-%m-%d}"
    assert site.get("usage", period=day, interval="hour")["rows"][0]["coreHours"] is None
    assert {"NOT_COVERED", "POSSIBLY_LOST"} <= set(site.codes(period=day))
    assert site.get("saturation", cluster="c1", period=day)["total"]["hoursObserved"] < (last - first) / HOUR + 0.05
