import csv
import io
from contextlib import ExitStack

import pytest

from corehours.model.enums import Result
from support.records import job, slot
from support.site import refusal

SAME_QUESTIONS = [
    ("usage", {}, "usage", "start end keys other coreHours gpuHours jobsEnded"),
    (
        "usage",
        {"period": "2024-Q1", "interval": "Day", "groupBy": "CLUSTER,job_size", "measures": "waitSecondsP95,cpuHours"},
        'usage(during: {period: "2024-Q1"}, interval: DAY, groupBy: [CLUSTER, JOB_SIZE])',
        "start end keys other cluster jobSize waitSecondsP95 cpuHours",
    ),
    (
        "usage",
        {"since": 1709600000, "timezone": "Asia/Tokyo", "groupBy": "result", "top": 1, "not.user": ["user02", "x"]},
        'usage(during: {since: 1709600000, timezone: "Asia/Tokyo"}, groupBy: [RESULT], top: 1, '
        'where: {not: {user: ["user02", "x"]}})',
        "start end keys other result coreHours gpuHours jobsEnded",
    ),
    (
        "jobs",
        {"scheduler": "lsf", "result": "completed,failed", "orderBy": "coreHours", "ascending": "true", "first": 2},
        "jobs(where: {scheduler: [LSF], result: [COMPLETED, FAILED]}, orderBy: CORE_HOURS, ascending: true, first: 2)",
        "id jobId scheduler origin result submittedAt hosts coreHours cores",
    ),
    ("clusters", {}, "clusters", "name scheduler timezone cores coverage { origin since until }"),
]


@pytest.fixture
def loaded(site):
    site.load(job(cores=4), job(user_name="user02", result=Result.FAILED), job(cores=2, result=Result.FAILED))
    site.load(slot(), cluster="moab")
    return site


def test_rest_csv_and_graphql_give_the_same_answers(loaded):
    for route, parameters, field, selection in SAME_QUESTIONS:
        extra = {"usage": f"next origins total {{ {selection} }}", "jobs": "next", "clusters": ""}[route]
        expected = loaded.graphql(
            f"{{ it: {field} {{ rows {{ {selection} }} {extra} warnings {{ code message cluster }} }} }}"
        )["it"]
        got = loaded.get(route, **parameters)
        assert expected["rows"]
        names = list(expected["rows"][0])
        got["rows"] = [{name: row[name] for name in names} for row in got["rows"]]
        if "total" in got:
            got["total"] = {name: got["total"].get(name) for name in names}
        assert got == expected

        table = list(csv.DictReader(io.StringIO(loaded.ask(route, format="csv", **parameters).text)))
        plain = [name for name in names if name not in ("keys", "other", "hosts", "coverage")]
        written = [["" if row[name] is None else str(row[name]) for name in plain] for row in expected["rows"]]
        assert [[row[name] for name in plain] for row in table] == written


def test_csv_has_its_columns_in_the_order_asked_and_its_warnings_in_a_header(loaded):
    response = loaded.ask(
        "usage", {"accept": "text/csv"}, groupBy="user,cluster", measures="jobsEnded,coreHours", user="x"
    )
    assert response.text == "start,end,user,cluster,jobsEnded,coreHours\r\n"
    assert response.headers["corehours-warnings"] == "UNKNOWN_VALUE,FILTER_NOT_APPLIED"


def test_csv_streams_every_row_and_holds_no_formula(site):
    # The long names fill the sockets' buffers.
    site.load(*(job(name="=1+1") for _ in range(10_000)))
    site.load(*(job(name="=1+1" + "x" * 16_000, user_name="long") for _ in range(500)))
    assert len(site.get("jobs")["rows"]) == 1000
    response = site.ask("jobs", format="csv")
    rows = list(csv.DictReader(io.StringIO(response.text)))
    assert (len({row["id"] for row in rows}), rows[0]["name"][:5]) == (10_500, "'=1+1")
    assert response.headers["transfer-encoding"] == "chunked"
    # More readers than PostgreSQL's pool has connections, none of whom reads.
    with ExitStack() as stalled:
        for _ in range(17 if site.settings["database_url"] else 1):
            assert stalled.enter_context(site.http.stream("GET", "/v1/jobs?format=csv&user=long")).status_code == 200
        assert site.total() == 10_500


def test_require_complete_refuses_an_answer_with_a_gap(loaded):
    assert loaded.total(cluster="c1", period="2024-03-05", requireComplete=True) == 7
    status, code, message = refusal(loaded.ask("usage", cluster="c1", period="2024-03", requireComplete=True))
    assert (status, code, "2024-03-06 through 2024-03-31" in message) == (409, "INCOMPLETE", True)


@pytest.mark.parametrize(
    ("query", "code", "told"),
    [
        ("usr=user01", "UNKNOWN_PARAMETER", 'Did you mean "user"?'),
        ("group_by=user", "UNKNOWN_PARAMETER", 'Did you mean "groupBy"?'),
        ("groupBy=project", "INVALID_ARGUMENT", 'Did you mean "account"?'),
        ("measures=corehour", "INVALID_ARGUMENT", 'Did you mean "coreHours"?'),
        ("period=2024&period=2025", "INVALID_ARGUMENT", "Give it once"),
        ("top=ten", "INVALID_ARGUMENT", "top must be a whole number"),
        ("top=0", "INVALID_ARGUMENT", "top must be 1 or more"),
        ("first=10001", "LIMIT_EXCEEDED", "10,000"),
        ("after=zzz", "INVALID_ARGUMENT", "cursor"),
        ("timezone=Europe/Brusels", "INVALID_ARGUMENT", "Europe/Brussels"),
        ("timezone=../../etc/passwd", "INVALID_ARGUMENT", "Unknown timezone"),
        ("user=%00", "INVALID_ARGUMENT", "no name can have"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(embedded, query, code, told):
    got = refusal(embedded.http.get(f"/v1/usage?{query}"))
    assert (got[0], got[1], told in got[2]) == (400, code, True), got


def test_unknown_routes_and_methods_are_problems_too(embedded):
    assert refusal(embedded.http.get("/v1/nothing"))[:2] == (404, "NOT_FOUND")
    assert refusal(embedded.http.delete("/v1/usage"))[:2] == (405, "METHOD_NOT_ALLOWED")


def test_all_rows_is_the_usual_json_with_no_end_of_page(embedded):
    embedded.load(job())
    asked = {"period": "2024-Q1", "interval": "hour"}
    whole = embedded.get("usage", allRows=True, **asked)
    assert (len(whole["rows"]), whole["next"]) == (91 * 24, None)
    assert whole == embedded.get("usage", first=10_000, **asked)
    assert embedded.get("jobs", allRows=True, user="nobody")["rows"] == []


def test_times_and_intervals_may_be_written_as_grafana_does(embedded):
    embedded.load(job())
    march = {"since": 1709251200000, "until": 1711929600000}
    lengths = {"30s": 744, "1m": 744, "12h": 744, "1d": 31, "24h": 31, "7d": 5, "1w": 5, "30d": 1, "1M": 1, "1y": 1}
    assert {each: len(embedded.get("usage", interval=each, **march)["rows"]) for each in lengths} == lengths
    assert "ambiguous" in embedded.ask("usage", since=202403010000).text
    assert embedded.get("usage", **march) == embedded.get("usage", period="2024-03")
