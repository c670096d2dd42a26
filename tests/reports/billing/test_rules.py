"""Ways to price a run, factors, tiers and splits, where they meet each other and sources that know too little."""

import csv
import io
from random import Random

import pytest

from corehours.model.enums import Result
from corehours.model.schedulers import Origin
from support.billing import codes, due, lines, run, statement, whole_months
from support.records import HOUR, job, slot
from support.site import answer

CORES = {"core_hour": "1"}
UNITS = {"service_units": "max(cores, ceil(memory_gib / 2))", "service_unit": "1"}


def tier(name="Free", each="ACCOUNT", period="YEAR", **steps):
    listed = [{"from": start.removeprefix("from_"), "times": times} for start, times in steps.items()]
    return {"name": name, "each": each, "period": period, "steps": listed}


FREE_100 = tier(from_0="0", from_100="1")
SPLIT = {"account": "optics", "shares": {"grant": "0.6", "physics": "0.4"}}


def test_the_most_specific_way_decides_and_nodes_and_units_cover_gpus_and_memory(site):
    site.restart(
        rates=[
            {"node_hour": "10", "gpu_hour": "100", "memory_gib_hour": "1000", "service_units": "cores * 2"},
            {"queue": "shared", **CORES},
            {"account": "units", "service_unit": "0.5"},
            {"gpu_model": "h100", "gpu_hour": "200"},
        ]
    )
    size = {"cores": 3, "nodes": 2, "gpus": 1, "gib": 1, "gpu_model": "h100"}
    site.load(run(**size), run(**size, queue="shared", account="shared"), run(**size, queue="shared", account="units"))
    assert due(site) == {"physics": "20.00", "shared": "1203.00", "units": "3.00"}
    assert site.total("serviceUnits") == 18


def test_a_rate_that_ends_gives_way_to_the_one_before_and_lines_say_which_is_which(site):
    offer = {"since": "2024-03-06", "until": "2024-03-07", "core_hour": "0.5"}
    site.restart(
        rates=[CORES, offer, {"name": "Members", "account": "club", "core_hour": "0.1", "until": "2024-03-06"}]
    )
    site.load(run(hours=72), run(hours=48, account="club"))
    assert lines(statement(site, "2024-03"), "account", "description", "amount") == [
        ("club", "Core-hours: Members", "2.40"),
        ("club", "Core-hours: standard rate, from 2024-03-06, until 2024-03-07", "12.00"),
        ("physics", "Core-hours: standard rate", "48.00"),
        ("physics", "Core-hours: standard rate, from 2024-03-06, until 2024-03-07", "12.00"),
    ]


def test_a_full_refund_or_allowance_leaves_exactly_nothing_however_the_lines_round(embedded):
    rates = [{"core_hour": "1.004", "gpu_hour": "1.004"}]
    embedded.load(run(gpus=1))
    for rule in ({"factors": [{"name": "Free", "times": 0}]}, {"factors": [], "tiers": [FREE_100]}):
        embedded.restart(rates=rates, **rule)
        assert lines(statement(embedded), "amount") == [("1.00",), ("1.00",), ("-2.00",)]
    rows = list(
        csv.DictReader(io.StringIO(embedded.ask("statement", period="2024", groupBy="user", format="csv").text))
    )
    assert rows[-1]["amount"] == "-2.00"


@pytest.mark.parametrize(
    ("rules", "code", "words"),
    [
        ({"rates": [{"node_hour": "1"}]}, "PARTIAL_MEASURE", "do not say their node-hours"),
        ({"rates": [UNITS]}, "PARTIAL_MEASURE", "do not say their sizes"),
        ({"factors": [{"name": "Large", "where": {"min_nodes": 2}, "times": 0}]}, "RATE_NOT_APPLIED", "their nodes"),
        ({"factors": [{"name": "Lost", "where": {"result": "FAILED"}, "times": 0}]}, "RATE_NOT_APPLIED", "by result"),
        ({"tiers": [tier(each="USER", from_0="0")]}, "RATE_NOT_APPLIED", "by user"),
    ],
)
def test_a_profile_says_which_rule_it_cannot_apply(embedded, rules, code, words):
    embedded.restart(**{"rates": [CORES], "clusters": {"c1": {"since": "2024-03-05"}}} | rules)
    embedded.load(slot("2024-03-05", 24, "ACCOUNT", "physics", hours=24))
    bill = statement(embedded)
    told = [each["message"] for each in bill["warnings"] if each["code"] == code]
    assert (bill["complete"], set(codes(bill)), words in " ".join(told)) == (False, {code}, True), told


@pytest.mark.parametrize(
    ("rules", "fields", "code"),
    [
        ({"rates": [{"service_units": "billing", "service_unit": "1"}]}, {}, "PARTIAL_MEASURE"),
        ({"rates": [{"service_units": "cores / gpus", "service_unit": "1"}]}, {}, "RATE_NOT_APPLIED"),
        ({"rates": [{"service_unit": "1"}]}, {}, "UNPRICED"),
        ({"rates": [UNITS]}, {"memory_mib_ms": None}, "PARTIAL_MEASURE"),
        ({"rates": [{"node_hour": "1"}]}, {"node_ms": None}, "PARTIAL_MEASURE"),
    ],
)
def test_a_run_that_cannot_be_counted_has_no_cost_and_says_so(embedded, rules, fields, code):
    embedded.restart(**rules)
    embedded.load(run(**fields))
    assert (codes(statement(embedded)), statement(embedded)["rows"]) == ([code], [])
    assert (embedded.total("cost"), embedded.total("serviceUnits")) == (None, None)
    for order in ("cost", "submittedAt"):
        listed = embedded.get("jobs", orderBy=order)
        assert ([row["cost"] for row in listed["rows"]], codes(listed)) == ([None], ["PARTIAL_MEASURE"])
    assert embedded.ask("jobs", format="csv").headers["corehours-warnings"] == "PARTIAL_MEASURE"
    if code == "PARTIAL_MEASURE":
        answer(
            embedded.http.post("/v1/acceptances", params={"code": "AMOUNT_UNKNOWN", "period": "2024", "note": "old"})
        )
        assert statement(embedded)["complete"]


@pytest.mark.parametrize(
    ("model", "words"), [(None, "No record of c1 says the model"), ("a100+h100", "several models")]
)
def test_a_rate_by_gpu_model_that_the_records_cannot_decide(embedded, model, words):
    embedded.restart(rates=[{**CORES, "gpu_hour": "1"}, {"gpu_model": "h100", "gpu_hour": "2"}])
    embedded.load(run(gpus=2, gpu_model=model))
    bill = statement(embedded)
    assert (bill["complete"], words in str(bill["warnings"])) == (False, True)


@pytest.mark.parametrize(
    "rules",
    [
        {"factors": [{"name": "Free", "where": {"account": "optcis"}, "times": 0}]},
        {"factors": [{"name": "Free", "where": {"not": {"user": "User01"}}, "times": 0}]},
        {"factors": [{"name": "Free", "where": {"host": "node1"}, "times": 0}]},
        {"splits": [{**SPLIT, "account": "Optics"}]},
        {"splits": [{"account": "optics", "shares": {"phyiscs": 1}}]},
        {"rates": [{**CORES, "gpu_hour": 1}, {"gpu_model": "h100", "gpu_hour": 2}]},
        {"tiers": [tier(each="UNIT", from_0="0")]},
    ],
)
def test_a_rule_that_is_misspelt_or_finds_no_holder_makes_a_statement_incomplete(embedded, rules):
    embedded.restart(**{"rates": [CORES], "clusters": {"c1": {"since": "2024-03-05"}}} | rules)
    embedded.load(run(account="optics", gpus=1, gpu_model="nvidia_h100", gpu_ms=0), run())
    assert codes(statement(embedded)) == ["RATE_NOT_APPLIED"]


def test_a_rule_for_the_next_of_a_series_is_no_misspelling(embedded):
    embedded.restart(
        rates=[{**CORES, "gpu_hour": 1}, {"gpu_model": "h100", "gpu_hour": 2}],
        factors=[{"name": "Free", "where": {"account": "class-202"}, "times": 0}],
        splits=[{"account": "class-201", "shares": {"class-200": "0.5", "class-201-fund": "0.5"}}],
    )
    embedded.load(run(account="class-201", gpus=1, gpu_model="v100"))
    assert statement(embedded)["complete"]


def test_an_application_counts_at_its_mean_size(site):
    site.restart(rates=[{"service_units": "max(cores, memory_gib / 4)", "service_unit": "1"}])
    used = {"origin": Origin.YARN_APPS, "nodes": None, "node_ms": None, "gpus": None, "gpu_ms": None}
    site.load(run(hours=7)._replace(cores=None, core_ms=10 * HOUR + 1, memory_mib_ms=1024 * HOUR, **used))
    assert site.total("serviceUnits") == pytest.approx(10 + 1 / HOUR, abs=1e-9)


def test_a_budget_in_service_units(site):
    budget = {"name": "lab", "period": "2024-03-05", "service_units": 100, "node_hours": 10}
    site.restart(rates=[UNITS], budgets=[budget], factors=[{"name": "Half", "times": "0.5"}])
    site.load(run(hours=2, cores=1, gib=33))
    assert lines(site.get("budgets"), "measure", "used", "complete") == [
        ("NODE_HOURS", 2, True),
        ("SERVICE_UNITS", 34, True),
    ]


def test_jobs_cost_what_usage_says_and_sort_by_it_under_every_kind_of_factor(site):
    (people := site.folder / "people.csv").write_text(
        "user,person,unit,since,account\nu0,Zero,A/x,,\nu0,Zero,B,2024-03-07,\nu1,One,B,,\n,,A/y,,booked\n"
    )
    wheres = [
        *({"unit": "a"}, {"person": ["Zero", "u2"]}, {"host": "n1"}, {"min_nodes": 2}, {"result": "FAILED"}),
        *({"not": {"queue": "q0", "account": "booked"}}, {"scheduler": "LSF", "user": "u1"}),
    ]
    factors = [{"name": str(n), "where": where, "times": str(1 + (n + 1) / 8)} for n, where in enumerate(wheres)]
    factors[-1] |= {"since": "2024-03-06", "until": "2024-03-08"}
    rates = [
        {**CORES, "gpu_hour": "3"},
        {"queue": "q1", **UNITS},
        {"queue": "q2", "node_hour": "5", "since": "2024-03-07"},
    ]
    site.restart(people=str(people), factors=factors, rates=rates)
    random, runs = Random(5), []
    for _ in range(60):
        hosts = {host: random.randint(1, 4) for host in random.sample(["n1", "n2", "n3"], random.randint(1, 3))}
        names = {"user_name": f"u{random.randrange(3)}", "queue": f"q{random.randrange(3)}", "on": hosts}
        names |= {
            "account": random.choice(["booked", "other"]),
            "result": random.choice([Result.FAILED, Result.COMPLETED]),
        }
        size = {"nodes": len(hosts), "gpus": random.randrange(2), "gib": random.randrange(30)}
        runs.append(run(f"2024-03-0{random.randint(5, 8)}", random.randint(1, 60), **size, **names))
    site.load(*runs, job(start=None, end="2024-03-06T10:00"))

    for asked in ({}, {"period": "2024-03-07"}, {"host": "n2"}):
        rows = site.get("jobs", orderBy="cost", **asked)["rows"]
        assert sum(row["costInSpan"] for row in rows) == pytest.approx(site.total("cost", **asked), rel=1e-7)
        costs = [row["cost"] for row in rows]
        assert costs == pytest.approx(sorted(costs, reverse=True), rel=1e-12)
    assert float(statement(site, "2024-03")["total"]) == pytest.approx(site.total("cost"), abs=0.05)


def test_under_another_grouping_or_a_filter_a_tier_is_shared_in_proportion_to_cost(site):
    site.restart(rates=[CORES], tiers=[FREE_100])
    site.load(run("2024-02-05", 40), *(run(hours=10, cores=7, user_name=f"u{n}") for n in range(3)))
    site.load(run(hours=10, cores=3, user_name="u0", account="other"))
    assert due(site) == {"other": "0.00", "physics": "150.00"}
    assert due(site, by="user") == {"u0": "50.00", "u1": "50.00", "u2": "50.00"}
    assert due(site, by="user", user="u1") == {"u1": "50.00"}


def test_a_tier_is_in_doubt_while_the_start_of_its_period_is(embedded):
    embedded.restart(rates=[CORES], tiers=[FREE_100])
    embedded.load(run())
    told = statement(embedded)["warnings"]
    assert [each["message"] for each in told] == [
        "Tiers go by all use from 2024-01-01 on. Nothing is known about c1 for 2024-01-01 through 2024-03-04."
    ]
    whole_months(embedded)
    assert statement(embedded)["complete"]


def test_tiers_multiply(embedded):
    embedded.load(run(hours=10, cores=30))
    embedded.restart(rates=[CORES], tiers=[FREE_100, tier("Half", from_50="0.5", from_200="1")])
    assert lines(statement(embedded), "amount") == [("300.00",), ("-100.00",), ("-50.00",)]
    embedded.restart(tiers=[FREE_100, tier("Half", "USER", "MONTH", from_0="0.5")])
    assert lines(statement(embedded), "amount") == [("300.00",), ("-100.00",), ("-100.00",)]


def test_a_tier_tells_a_member_nothing_of_what_the_others_spent(embedded):
    embedded.restart(rates=[CORES], tiers=[FREE_100])
    embedded.load(run(hours=10, cores=5), run(hours=10, cores=15, user_name="user02"))
    whole_months(embedded)
    assert due(embedded, headers=embedded.token("pi", accounts=["physics"])) == {"physics": "100.00"}
    own = statement(embedded, headers=embedded.token("member", users=["user01"]))
    assert (own["total"], own["complete"]) == ("50.00", False)


def test_a_filter_or_a_token_on_accounts_chooses_payers(site):
    site.restart(rates=[CORES], splits=[SPLIT])
    site.load(run(hours=10, cores=10, account="optics", user_name="hidden"), run(hours=5))
    assert due(site, account="grant") == {"grant": "60.00"}
    assert statement(site, account="grant")["complete"]
    assert due(site, account="optics") == {"optics": "0.00"}
    assert due(site, not_account="optics") == {"grant": "60.00", "physics": "45.00"}
    assert due(site, by="user") == {"hidden": "100.00", "user01": "5.00"}
    pi = site.token(accounts=["physics"])
    assert due(site, by="account,user", headers=pi) == {("physics", "user01"): "5.00", ("physics", None): "40.00"}
    probing = statement(site, headers=pi, user="hidden")
    assert (probing["rows"], "FILTER_NOT_APPLIED" in codes(probing)) == ([], True)
