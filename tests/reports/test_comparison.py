"""`usage` beside an earlier span, its distributions, and its measures of waste."""

import pytest

from support.billing import run
from support.records import HOUR, job, slot
from support.site import refusal


@pytest.mark.parametrize(
    ("asked", "start", "end"),
    [
        ({"period": "2024-03"}, "2024-02-01T00:00:00Z", "2024-03-01T00:00:00Z"),
        ({"period": "2024-Q1"}, "2023-10-01T00:00:00Z", "2024-01-01T00:00:00Z"),
        (
            {"period": "2024-04-01", "timezone": "Europe/Brussels"},
            "2024-03-31T00:00:00+01:00",
            "2024-04-01T00:00:00+02:00",
        ),
        ({"since": "2024-03-05T10:00", "until": "2024-03-05T12:30"}, "2024-03-05T07:30:00Z", "2024-03-05T10:00:00Z"),
        ({"period": "2024-02", "compare": "yearBefore"}, "2023-02-01T00:00:00Z", "2023-03-01T00:00:00Z"),
    ],
)
def test_the_earlier_span_follows_the_calendar(embedded, asked, start, end):
    previous = embedded.get("usage", **{"compare": "periodBefore"} | asked)["total"]["previous"]
    assert (previous["start"], previous["end"]) == (start, end)


@pytest.mark.parametrize(
    ("since", "until", "interval", "earlier"),
    [
        ("2025-02-28", "2025-03-02", "day", ["2024-02-28", "2024-03-01"]),
        ("2024-02-28", "2024-03-02", "day", ["2023-02-28", None, "2023-03-01"]),
        ("2024-02-28", "2024-02-29", "day", ["2023-02-28"]),
        ("2024-11-04", "2024-11-18", "week", ["2023-11-06", "2023-11-13"]),
    ],
)
def test_a_year_before_days_go_by_their_date_and_weeks_stay_whole(embedded, since, until, interval, earlier):
    rows = embedded.get("usage", since=since, until=until, interval=interval, compare="yearBefore")["rows"]
    assert [row["previous"] and row["previous"]["start"][:10] for row in rows] == earlier


def test_each_group_stands_beside_its_earlier_figures_also_if_it_has_gone(site):
    site.load(run("2024-03-04", 5), run("2024-03-04", 2, user_name="gone"), run(hours=7), run(user_name="new"))
    asked = {"period": "2024-03-05", "groupBy": "user", "compare": "periodBefore", "measures": "coreHours"}
    assert [
        line.split(",")[2:4] + line.split(",")[-1:] for line in site.ask("usage", format="csv", **asked).text.split()
    ] == [
        ["user", "coreHours", "previous.coreHours"],
        *(["user01", "7.0", "5.0"], ["new", "1.0", "0.0"], ["gone", "0.0", "2.0"]),
    ]
    top = site.get("usage", top=1, **asked)["rows"]
    assert [(row["coreHours"], row["previous"]["coreHours"]) for row in top] == [(7, 5), (1, 2)]
    query = """{ user(name: "user01") {
        usage(during: {period: "2024-03-05"}, compare: PERIOD_BEFORE) { total { previous { coreHours } } } } }"""
    assert site.graphql(query)["user"]["usage"]["total"]["previous"] == {"coreHours": 5}


def test_an_earlier_span_that_is_not_known_is_null_and_warns(embedded):
    embedded.load(run("2024-03-31"))
    report = embedded.get("usage", period="2024-03", interval="day", compare="periodBefore")
    assert [row["previous"] and row["previous"]["start"][:10] for row in report["rows"][28:]] == [
        "2024-02-29",
        None,
        None,
    ]
    assert report["total"]["previous"]["coreHours"] is None
    assert report["warnings"][-1]["message"] == "In the earlier span: Nothing is known about c1 for this span."
    assert refusal(embedded.ask("usage", compare="yearBefore"))[1] == "INVALID_ARGUMENT"
    assert "previous" not in embedded.get("usage")["total"]


def test_ranges_of_time_come_in_their_own_order_unless_another_is_asked_for(site):
    site.load(run(hours=100), run(hours=5), run(hours=1 / 360), run(hours=1), run(hours=2), job(None))
    ranges = ["00:00:01-00:00:30", "01:00:00-05:00:00", "05:00:00-10:00:00", "96:00:00+", None]
    assert list(site.by_key("jobsEnded", groupBy="runTime").items()) == list(zip(ranges, [1, 2, 1, 1, 1], strict=True))
    assert next(iter(site.by_key("jobsEnded", groupBy="runTime", orderBy="jobsEnded"))) == ranges[1]
    assert [row["runTime"] for row in site.get("daily-statistics", groupBy="runTime", summarize=True)["rows"]] == ranges
    assert [row["value"] for row in site.get("values", dimension="runTime")["rows"]] == ranges[:-1]


def test_waste_is_ranked_and_one_runs_excess_hides_none_of_anothers(site):
    half = {"cpu_us": 4 * HOUR * 1000, "used_memory_kib": 2**20, "wait_ms": 2 * HOUR}
    site.load(
        run(hours=2, cores=4, gib=4, **half), run(cpu_us=50 * HOUR * 1000, nodes=2, gib=8, used_memory_kib=6 * 2**20)
    )
    site.load(run(cores=3, cpu_us=0, user_name="idle"))
    site.load(slot(core_hours=10, view="USER", name="reported", cpu_us=9 * HOUR * 1000), cluster="c2")
    ranked = site.by_key("wastedCoreHours", groupBy="user", orderBy="wastedCoreHours")
    assert list(ranked.items()) == [("user01", 4), ("idle", 3), ("reported", 1)]
    assert (site.total("memoryEfficiency", user="user01"), site.total("expansionFactor", user="user01")) == (0.5, 1.5)
    assert {row["memoryEfficiency"] for row in site.get("jobs")["rows"]} == {0.25, 0.75, None}
