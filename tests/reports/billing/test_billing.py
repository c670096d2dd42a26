"""Rates, `cost`, `statement` and `budgets`."""

import csv
import io
import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from random import Random

import pytest

from corehours.demo.writers.moab_profiles import profile_xml
from corehours.model.schedulers import Origin
from corehours.store.tables import sources
from support.records import HOUR, acct, job, ms, slot
from support.site import refusal

DAY = {"period": "2024-03-05"}


def lines(statement, *fields):
    return [tuple(row[field] for field in fields) for row in statement["rows"]]


def test_one_person_gets_one_bill_across_four_schedulers(site):
    (people := site.folder / "people.csv").write_text(
        "user;person;unit;cluster\nuser01;Person One;Science/Physics;\none;Person One;Science/Physics;lake\n"
        "p1;Person One;Science/Physics;fresh\n"
    )
    site.restart(
        people=str(people),
        currency="EUR",
        rates=[
            {"since": "2024-01-01", "core_hour": "0.02"},
            {"since": "2024-03-06", "cluster": "farm", "core_hour": "0.035"},
            {"since": "2024-01-01", "cluster": "lake", "core_hour": "0.01", "memory_gib_hour": "0.0025"},
            {"since": "2024-01-01", "cluster": "fresh", "queue": "gpu", "gpu_hour": "1.25"},
        ],
    )
    moab = [job("2024-03-05T08:00", "2024-03-05T18:00", 16), job(cores=99, user_name="user02")]
    site.imported("".join(profile_xml(moab, "user", ms("2024-03-05"), ms("2024-03-07"), 288)).encode(), "old")
    site.imported(acct(job("2024-03-05T21:00", "2024-03-06T07:00", 7), job(user_name="user02")), "farm")
    app = {
        "id": "application_1700000000000_0001",
        "user": "one",
        "name": "sum",
        "queue": "root.default",
        "state": "FINISHED",
        "finalStatus": "SUCCEEDED",
        "applicationType": "SPARK",
        "startedTime": ms("2024-03-05T23:00"),
        "launchTime": ms("2024-03-05T23:00"),
        "finishedTime": ms("2024-03-06T01:00"),
        "vcoreSeconds": 90_000,
        "memorySeconds": 368_640_000,
    }
    site.imported(json.dumps({"apps": {"app": [app]}}).encode(), "lake")
    site.imported(
        b"JobID|User|Account|Partition|State|Submit|Start|End|ElapsedRaw|AllocCPUS|NNodes|AllocTRES\n"
        b"7|p1|physics|gpu|COMPLETED|2024-03-05T22:00:00|2024-03-05T23:00:00|2024-03-06T02:30:00|12600|8|1|"
        b"cpu=8,gres/gpu=2,mem=16G,node=1\n",
        "fresh",
    )
    asked = {"since": "2024-03-05", "through": "2024-03-06", "person": "Person One"}
    statement = site.get("statement", groupBy="cluster", **asked)
    # By hand: 7 cores for 3 and for 7 hours; 8 cores and 2 GPUs for 3.5; 90,000 s and 360,000 GiB-s; 16 cores for 10.
    assert lines(statement, "cluster", "resource", "quantity", "rate", "amount") == [
        ("farm", "CORE_HOURS", "21.000000", "0.02", "0.42"),
        ("farm", "CORE_HOURS", "49.000000", "0.035", "1.72"),
        ("fresh", "CORE_HOURS", "28.000000", "0.02", "0.56"),
        ("fresh", "GPU_HOURS", "7.000000", "1.25", "8.75"),
        ("lake", "CORE_HOURS", "25.000000", "0.01", "0.25"),
        ("lake", "MEMORY_GIB_HOURS", "100.000000", "0.0025", "0.25"),
        ("old", "CORE_HOURS", "160.000000", "0.02", "3.20"),
    ]
    assert (statement["total"], statement["currency"], statement["warnings"]) == ("15.15", "EUR", [])
    assert statement["complete"]
    assert [day[:10] for line in lines(statement, "start", "end")[:3] for day in line] == [
        *("2024-03-05", "2024-03-06", "2024-03-06", "2024-03-07", "2024-03-05", "2024-03-07")
    ]
    assert site.by_key("cost", groupBy="unit", **asked) == {"Science/Physics": 15.145}
    assert {row["cluster"]: row["cost"] for row in site.get("jobs", **asked)["rows"]} == {
        "farm": 2.135,
        "fresh": 9.31,
        "lake": 0.5,
    }

    table = list(csv.DictReader(io.StringIO(site.ask("statement", groupBy="person", format="csv", **asked).text)))
    assert ",".join(table[0]) == "person,start,end,resource,quantity,rate,amount,currency,kind,description,complete"
    assert sum(Decimal(row["amount"]) for row in table) == Decimal("15.15")
    query = """{statement(during: {since: "2024-03-05", through: "2024-03-06"}, groupBy: [], where: {unit: ["Science"]})
        {total rows {keys rate}}}"""
    assert site.graphql(query)["statement"]["total"] == "15.15"


def test_the_most_specific_rate_wins_for_each_resource(site):
    site.load(
        job(user_name="a", queue="fast", qos="high", account="chem", gpu_ms=HOUR),
        job(user_name="b", queue="fast", qos="high"),
        job(user_name="c", queue="fast"),
        job(user_name="d", queue="fast.not-below"),
    )
    yarn = {"origin": Origin.YARN_APPS}
    site.load(
        *(job(user_name=queue, queue=queue, **yarn) for queue in ("root.a.b.c", "root.a.x", "root.ab")), cluster="y"
    )
    site.restart(
        rates=[
            {"account": "chem", "core_hour": "5"},
            {"qos": "high", "queue": "fast", "cluster": "c1", "core_hour": "4"},
            {"queue": "fast", "core_hour": "3"},
            {"cluster": "c1", "since": "2024-03-01", "core_hour": "2"},
            {"since": "2024-03-04", "core_hour": "1", "gpu_hour": "100"},
            {"queue": "root.a", "cluster": "y", "core_hour": "6"},
            {"queue": "root.a.b", "core_hour": "7"},
        ]
    )
    right = {"a": 105, "b": 4, "c": 3, "d": 2, "root.a.b.c": 7, "root.a.x": 6, "root.ab": 1}
    assert site.by_key("cost", groupBy="user") == right
    assert {row["user"]: row["cost"] for row in site.get("jobs")["rows"]} == right
    assert site.by_key("cost", groupBy="user", orderBy="cost", top=2) == {"a": 105, "root.a.b.c": 7, None: 16}


def test_use_without_a_rate_is_never_free_in_silence(site):
    site.load(job("2024-03-05T23:00", "2024-03-06T02:00", gpu_ms=6 * HOUR, memory_mib_ms=HOUR), job(cores=4))
    assert (site.total("cost"), site.codes(measures="cost")) == (None, ["UNPRICED"] * 2)
    site.restart(rates=[{"since": "2024-03-06", "core_hour": "2"}])
    assert site.by_day("cost") == {"2024-03-05": None, "2024-03-06": 4}
    statement = site.get("statement", groupBy="", since="2024-03-05", through="2024-03-06")
    assert lines(statement, "resource", "quantity", "rate", "amount") == [
        ("CORE_HOURS", "5.000000", None, None),
        ("CORE_HOURS", "2.000000", "2", "4.00"),
        ("GPU_HOURS", "6.000000", None, None),
    ]
    assert (statement["total"], statement["complete"]) == ("4.00", False)
    assert [w["message"].partition(" have")[0] for w in statement["warnings"]] == [
        "5 core-hours on c1 in 2024-03-05",
        "6 GPU-hours on c1 in 2024-03-05 through 2024-03-06",
    ]
    assert [row["cost"] for row in site.get("jobs")["rows"]] == [4, None]
    assert site.codes("jobs") == ["UNPRICED"] * 2
    assert site.ask("jobs", format="csv").headers["corehours-warnings"] == "UNPRICED"


def test_a_profile_that_cannot_show_what_a_rate_names_says_so(site):
    site.load(
        slot(core_hours=10, view="USER", name="user01"),
        *(slot(core_hours=6, view="QUEUE", name="normal"), slot(core_hours=4, view="QUEUE", name="fast")),
    )
    site.restart(rates=[{"core_hour": "1"}, {"queue": "fast", "core_hour": "2"}])
    assert (site.total("cost"), site.codes(measures="cost")) == (14, [])
    assert site.codes(measures="cost", groupBy="user") == ["RATE_NOT_APPLIED"]


@pytest.mark.parametrize("seed", range(3))
def test_a_statement_equals_a_count_hour_by_hour(site, seed):
    random, start = Random(seed), ms("2024-03-01")
    prices = {(queue, day): Decimal(random.randrange(1, 9999)) / 10_000 for queue in "ab" for day in (1, 4, 6)}
    runs, hours = [], Counter()
    for _ in range(150):
        first, length, cores = random.randrange(7 * 24 * 3), random.randrange(1, 200), random.randrange(1, 40)
        user, queue = random.choice("uvw"), random.choice("ab")
        runs.append(
            job(start + first * HOUR // 3, start + (first + length) * HOUR // 3, cores, user_name=user, queue=queue)
        )
        for third in range(max(first, 30), min(first + length, 8 * 72)):
            hours[user, prices[queue, max(day for day in (1, 4, 6) if day <= 1 + third // 72)]] += Fraction(cores, 3)
    site.load(*runs)
    site.restart(
        rates=[{"queue": q, "since": f"2024-03-0{day}", "core_hour": str(p)} for (q, day), p in prices.items()]
    )
    statement = site.get("statement", groupBy="user", since="2024-03-01T10:00", through="2024-03-08")

    def cents(amount):
        return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)

    right = {key: cents(used.numerator * key[1] / used.denominator) for key, used in hours.items()}
    assert {(row["user"], Decimal(row["rate"])): Decimal(row["amount"]) for row in statement["rows"]} == right
    assert Decimal(statement["total"]) == sum(right.values())
    assert all(
        cents(Decimal(q) * Decimal(r)) == Decimal(a) for q, r, a in lines(statement, "quantity", "rate", "amount")
    )


def test_half_a_cent_rounds_up_and_the_printed_quantity_bears_it_out(embedded):
    embedded.load(job(end="2024-03-05T10:20"))
    embedded.restart(rates=[{"core_hour": "0.015"}])
    assert lines(embedded.get("statement", groupBy="user", **DAY), "quantity", "amount") == [("0.333334", "0.01")]


def test_a_statement_is_not_complete_while_it_may_change(embedded):
    def doubts(**span):
        statement = embedded.get("statement", groupBy="user", **span)
        assert statement["complete"] == (not statement["warnings"])
        return [warning["code"] for warning in statement["warnings"]]

    def polled(at, error=None):
        with embedded.service.administering() as session:
            sources.note_poll(session, "c1", "logs", ms(at), error)

    now = datetime.now(UTC).replace(tzinfo=None)
    embedded.restart(rates=[{"core_hour": "1"}], clusters={"c1": {"scheduler": "LSF"}})
    embedded.load(job(), job((now - timedelta(seconds=2)).isoformat(), (now - timedelta(seconds=1)).isoformat()))
    assert "SPAN_NOT_OVER" in doubts(period="today")
    polled("2024-03-05T12:00")
    assert doubts(**DAY) == ["SOURCE_BEHIND"]
    polled("2024-03-06T00:01")
    assert doubts(**DAY) == []
    embedded.load(job(seen="2024-03-05T12:00"))
    assert doubts(**DAY) == ["STILL_RUNNING"]
    assert refusal(embedded.ask("statement", groupBy="user", requireComplete=True, **DAY))[1] == "INCOMPLETE"


@pytest.fixture
def budgeted(site):
    """From 1 October 2023, physics uses 24 core-hours a day for 40 days, and then 48 for 30."""
    day = [ms("2023-10-01") + number * 24 * HOUR for number in range(71)]
    site.load(
        *(job(day[n], day[n + 1], 1 if n < 40 else 2) for n in range(70)),
        job(day[1], day[2], 100, account="chem", user_name="user02"),
        job(day[0] - HOUR, day[0], 500),
    )
    physics = {"period": "FY2024", "where": {"account": ["physics"]}}
    site.restart(
        fiscal_year_starts=10,
        rates=[{"core_hour": "0.5"}],
        budgets=[
            {"name": "physics", "core_hours": 2880, **physics},
            {"name": "spent", "cost": "606", **physics},
            {"name": "ample", "core_hours": 10**6, "since": "2023-10-01", "through": "2023-12-31"},
            {"name": "later", "gpu_hours": 5, "period": "FY2025", "where": {"not": {"account": "chem"}}},
        ],
    )
    return site


def test_a_budget_says_what_is_left_and_when_it_runs_out(budgeted):
    report = budgeted.get("budgets", at="2023-12-10")
    assert lines(report, "name", "measure", "limit", "used", "remaining", "elapsedShare", "runsOutAt") == [
        ("physics", "CORE_HOURS", 2880, 2400, 480, 70 / 366, "2023-12-20T00:00:00Z"),
        ("spent", "COST", 606, 1200, -594, 70 / 366, "2023-11-15T06:00:00Z"),
        ("ample", "CORE_HOURS", 10**6, 4800, 995_200, 70 / 92, None),
        ("later", "GPU_HOURS", 5, 0, 5, 0, None),
    ]
    assert lines(report, "start", "end")[0] == ("2023-10-01T00:00:00Z", "2024-10-01T00:00:00Z")
    assert report["warnings"] == []
    early = budgeted.graphql('{budgets(name: "physics", at: "2023-10-11") {rows {measure used runsOutAt}}}')
    assert early["budgets"]["rows"] == [{"measure": "CORE_HOURS", "used": 240, "runsOutAt": "2024-01-29T00:00:00Z"}]
    assert budgeted.codes("budgets", name="physics") == ["NOT_COVERED"]


def test_budgets_are_found_by_account_and_shown_only_whole(budgeted):
    def names(**asked):
        return [row["name"] for row in budgeted.get("budgets", **asked)["rows"]]

    assert names(account="physics") == names(headers=budgeted.token(accounts=["physics"])) == ["physics", "spent"]
    assert names(headers=budgeted.token("one", users=["user01"])) == []
    assert 'Did you mean "physics"' in budgeted.get("budgets", name="phisics")["warnings"][0]["message"]


@pytest.mark.parametrize(
    ("named", "codes"),
    [
        ({"queue": "normal"}, []),
        ({"queue": "Normal"}, ["RATE_NOT_APPLIED"]),
        ({"queue": "nromal"}, ["RATE_NOT_APPLIED"]),
        ({"account": "to-come"}, ["UNKNOWN_VALUE"]),
    ],
)
def test_a_rate_for_a_name_that_no_record_has_warns_and_is_named_to_those_who_see_everything(site, named, codes):
    site.restart(rates=[{"core_hour": "1"}, {"core_hour": "5", **named}])
    site.load(job())
    assert site.codes("statement", **DAY, groupBy="user") == codes
    assert site.codes("statement", **DAY, groupBy="user", headers=site.token(users=["user02"])) == []
    own = site.get("statement", **DAY, groupBy="user", headers=site.token("own", users=["user01"]))
    assert own["complete"] == ("RATE_NOT_APPLIED" not in codes)
    assert not any(name in str(own["warnings"]) for name in named.values())


@pytest.mark.parametrize(("price", "amount"), [("gpu_hour", "gpu_ms"), ("memory_gib_hour", "memory_mib_ms")])
def test_a_bill_for_what_only_some_records_say_is_not_complete(embedded, price, amount):
    embedded.restart(rates=[{"core_hour": "1", price: "2"}])
    embedded.load(job(origin=Origin.SLURM_SACCT, **{amount: HOUR}))
    assert embedded.get("statement", **DAY, groupBy="user")["complete"]
    embedded.load(job(origin=Origin.SLURM_SACCT))
    assert embedded.codes("statement", **DAY, groupBy="user") == ["PARTIAL_MEASURE"]
