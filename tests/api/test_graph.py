"""Nodes, the links between them, and what a nested field costs."""

import json

import pytest

from corehours.model.samples import Gauges, QueueState
from corehours.model.schedulers import Scheduler
from corehours.store.engines import duck
from support.clients import lower
from support.everything import job_id
from support.records import HOUR, job, ms, slot

PEOPLE = """user,person,account,unit
ann,Person A,,Science/Physics/Optics
bob,Person B,,Science/Chemistry
,,lasers,Science/Physics/Optics
,,theory,Science/Physics
"""
RATES = [{"core_hour": "1"}, {"core_hour": "3", "since": "2024-03-06"}, {"core_hour": "10", "queue": "gpu"}]
USAGE = """{ rows { start keys other coreHours cost activeUsers }
    total { coreHours gpuHours cost } next warnings { message } }"""
JOBS = "{ count next rows { id cost coreHoursInSpan } warnings { message } }"


@pytest.fixture
def lab(site, tmp_path):
    (people := tmp_path / "people.csv").write_text(PEOPLE)
    budgets = [
        {"name": name, "period": "2024-03", "core_hours": 100, "cost": "50", "where": {"account": [name]}}
        for name in ("lasers", "theory", "unused")
    ]
    site.restart(people=str(people), rates=RATES, budgets=budgets)
    site.load(
        job("2024-03-05T22:00", "2024-03-06T02:00", 2, user_name="ann", account="lasers", job_id="1", name="Fit Ünits"),
        job(cores=3, user_name="ann", account="theory", queue="gpu", gpu_ms=HOUR, job_id="2", name="50%_done"),
        job(cores=5, user_name="bob", account="theory", job_id="3"),
        job("2024-03-06T10:00", seen="2024-03-06T11:00", cores=7, user_name="bob", account="salts", job_id="4"),
    )
    site.load(job(cores=11, user_name="ann", account="lasers", job_id="5"), cluster="c2")
    return site


def failure(site, query, **more):
    return site.http.post("/graphql", json={"query": query, **more}).json()


def statements(monkeypatch):
    run, sent = duck._Session.run, []
    monkeypatch.setattr(duck._Session, "run", lambda own, sql, *more: sent.append(sql) or run(own, sql, *more))
    return sent


def test_links_lead_from_a_job_all_round_the_graph(lab):
    found = lab.graphql("""{ jobs(jobId: "2") { rows {
        ranOn { name usage { total { coreHours } } }
        ranBy { name person accounts { name } unit { path parent { path } } }
        chargedTo { name members { name } budgets { name measure used }
            unit { path children { path } usage { total { coreHours } } } } } } }""")
    assert found["jobs"]["rows"] == [
        {
            "ranOn": {"name": "c1", "usage": {"total": {"coreHours": 23}}},
            "ranBy": {
                "name": "ann",
                "person": "Person A",
                "accounts": [{"name": "lasers"}, {"name": "theory"}],
                "unit": {"path": "Science/Physics/Optics", "parent": {"path": "Science/Physics"}},
            },
            "chargedTo": {
                "name": "theory",
                "members": [{"name": "ann"}, {"name": "bob"}],
                "budgets": [
                    {"name": "theory", "measure": "CORE_HOURS", "used": 8},
                    {"name": "theory", "measure": "COST", "used": 35},
                ],
                "unit": {
                    "path": "Science/Physics",
                    "children": [{"path": "Science/Physics/Optics"}],
                    "usage": {"total": {"coreHours": 27}},
                },
            },
        }
    ]


@pytest.mark.parametrize(
    ("field", "arguments", "selection"),
    [
        ("usage", "interval: DAY, groupBy: [QUEUE, CLUSTER], top: 1, fill: true, first: 3", USAGE),
        ("jobs", 'during: {period: "2024-03-05"}, orderBy: COST, first: 1', JOBS),
    ],
    ids=["usage", "jobs"],
)
def test_a_nested_report_is_the_root_one_with_a_filter(lab, field, arguments, selection):
    nested = f"{field}({arguments}) {selection}"
    found = lab.graphql(f"""{{ users {{ rows {{ name {nested} }} }} clusters {{ rows {{ name {nested} }} }}
        accounts {{ rows {{ name {nested} unit {{ name: path {nested} }} }} }} }}""")
    units = [row["unit"] for row in found["accounts"]["rows"] if row["unit"]]
    owners = {"user": found["users"]["rows"], "account": found["accounts"]["rows"][:3], "unit": units}
    assert {row["name"] for row in units} == {"Science/Physics", "Science/Physics/Optics"}
    for dimension, nodes in (owners | {"cluster": found["clusters"]["rows"]}).items():
        for node in nodes:
            root = lab.graphql(f'{{ {field}({arguments}, where: {{{dimension}: "{node["name"]}"}}) {selection} }}')[
                field
            ]
            assert node[field] | {"next": bool(node[field]["next"])} == root | {"next": bool(root["next"])}


def test_budgets_that_are_added_up_together_are_what_each_is_alone(lab):
    together = lab.get("budgets", at="2024-03-07")
    alone = [lab.get("budgets", at="2024-03-07", name=name) for name in ("lasers", "theory", "unused")]
    assert together["rows"] == [row for each in alone for row in each["rows"]]
    assert [row["used"] for row in together["rows"]] == [19, 27, 8, 35, 0, 0]
    assert {each["message"] for each in together["warnings"]} == {w["message"] for e in alone for w in e["warnings"]}


def test_a_nested_list_pages_by_its_own_cursor(lab):
    query = """query($after: String) { user(name: "ann") { jobs(orderBy: COST, first: 2, after: $after) {
        rows { jobId cost } next } } }"""
    first = lab.graphql(query)["user"]["jobs"]
    second = lab.graphql(query, after=first["next"])["user"]["jobs"]
    assert [tuple(row.values()) for row in first["rows"] + second["rows"]] == [("2", 30), ("1", 16), ("5", 11)]


def test_fifty_accounts_take_as_many_statements_as_two(embedded, monkeypatch):
    names = [f"account{number:02}" for number in range(50)]
    budgets = [{"name": name, "period": "2024", "cost": "5", "where": {"account": [name]}} for name in names]
    embedded.restart(rates=RATES, budgets=budgets)
    embedded.load(*(job(account=name, user_name=f"{name}-{n}") for name in names for n in "ab"))
    query = """query($first: Int) { accounts(first: $first) { rows { budgets { used }
        usage(during: {period: "2024-03"}) { total { coreHours cost } } jobs(first: 1) { count rows { ranOn { name } } }
        members { person usage { total { coreHours } } } } } }"""
    sent = statements(monkeypatch)
    embedded.graphql(query, first=2)
    for_two = len(sent)
    rows = embedded.graphql(query, first=50)["accounts"]["rows"]
    assert (len(rows), len(sent)) == (50, 2 * for_two)
    assert rows[49]["members"] == [{"person": f"account49-{n}", "usage": {"total": {"coreHours": 1}}} for n in "ab"]


@pytest.mark.parametrize(
    "query",
    [
        "{ accounts(first: 1000) { rows { jobs(first: 1000) { rows { id user } } } } }",
        "query($n: Int = 5000) { users(first: $n) { rows { ...F } } } fragment F on User { usage(first: $n) { next } }",
        "{ me { accounts { " + "members { accounts { " * 3 + "name" + " } }" * 3 + " } } }",
    ],
)
def test_nested_lists_that_could_be_too_long_are_refused_before_any_work(embedded, monkeypatch, query):
    sent = statements(monkeypatch)
    assert failure(embedded, query)["errors"][0]["extensions"]["code"] == "LIMIT_EXCEEDED"
    assert [sql for sql in sent if "monthly" in sql or "runs" in sql] == []


def test_lists_that_turn_out_longer_than_usual_end_the_whole_response(embedded, monkeypatch):
    embedded.load(*(job(account=f"a{a}", user_name=f"u{u}") for a in range(30) for u in range(30)))
    lower(monkeypatch, "RESPONSE_VALUES", 20_000)
    assert len(embedded.graphql("{ accounts { rows { members { name } } } }")["accounts"]["rows"]) == 30
    said = failure(embedded, "{ accounts { rows { members { accounts { name } } } } }")
    assert (list(said), [error["extensions"]["code"] for error in said["errors"]]) == (["errors"], ["LIMIT_EXCEEDED"])


def test_each_node_is_found_again_by_its_id(lab):
    linked = "query($id: ID!) { job(id: $id) { id ranOn { id } ranBy { id unit { id } } chargedTo { id } } }"
    found = lab.graphql(linked, id=job_id("c1", 2))["job"]
    ids = {
        "Job": found["id"],
        "Cluster": found["ranOn"]["id"],
        "User": found["ranBy"]["id"],
        "Unit": found["ranBy"]["unit"]["id"],
        "Account": found["chargedTo"]["id"],
    }
    query = "query($id: ID!) { node(id: $id) { __typename id ... on Job { cost } ... on Unit { children { id } } } }"
    for kind, identity in ids.items():
        assert lab.graphql(query, id=identity)["node"].items() >= {"__typename": kind, "id": identity}.items()
    assert lab.graphql(query, id=ids["Job"])["node"]["cost"] == 30
    assert ids["User"] == "VVNFUjphbm4"
    for odd in ("", "é", "0" * 24, "VVNFUjpub2JvZHk", "UVVFVUU6Z3B1", ids["User"] + "="):
        assert lab.graphql(query, id=odd)["node"] is None


def test_tokens_with_the_same_limits_each_get_their_own_me(embedded):
    embedded.load(job())
    query = {"query": "{ ...F } fragment F on Query {me{ name role limited users { name } clusters { name } } }"}
    for name in ("first", "second"):
        headers = embedded.token(name, users=["new-user"])
        assert embedded.http.post("/graphql", json=query, headers=headers).json()["data"]["me"] == {
            "name": name,
            "role": "reader",
            "limited": True,
            "users": [{"name": "new-user"}],
            "clusters": [{"name": "c1"}],
        }
        assert embedded.get("me", headers=headers)["name"] == name
    assert embedded.get("me")["limited"] is False


def test_a_unit_token_sees_nothing_above_its_unit(lab):
    query = '{ me { units { path parent { path } children { path } } } unit(path: "Science") { path } }'
    assert lab.http.post("/graphql", json={"query": query}, headers=lab.token(units=["science/physics"])).json() == {
        "data": {
            "me": {
                "units": [{"path": "Science/Physics", "parent": None, "children": [{"path": "Science/Physics/Optics"}]}]
            },
            "unit": None,
        }
    }


def test_a_login_that_went_to_someone_new_does_not_name_them_to_its_old_account(embedded, tmp_path):
    (people := tmp_path / "people.csv").write_text(
        "user,person,since,until\nuser01,Old,,2025-01-01\nuser01,New,2025-01-01,\n"
    )
    embedded.restart(people=str(people))
    embedded.load(job())
    assert embedded.get("users")["rows"][0]["person"] == "New"
    assert embedded.get("users", headers=embedded.token(accounts=["physics"]))["rows"][0]["person"] is None


def test_names_are_searched_and_paged_and_values_ranked(lab):
    lab.load(slot(view="ACCOUNT", name="Salts2", core_hours=9), cluster="moab")
    first = lab.get("accounts", search="SAL", first=1)
    assert [row["name"] for row in first["rows"]] == ["Salts2"]
    assert lab.get("accounts", search="SAL", after=first["next"])["rows"][0]["name"] == "salts"
    assert [row["value"] for row in lab.get("values", dimension="account")["rows"]] == [
        "lasers",
        "Salts2",
        "theory",
        "salts",
    ]
    asked = {"dimension": "account", "search": "S", "period": "2024-03-06", "cluster": "c1"}
    assert [row["value"] for row in lab.get("values", **asked)["rows"]] == ["salts", "lasers"]


def test_a_cluster_has_its_queues_and_saturation_only_for_who_may_see_it_whole(embedded):
    queues = QueueState(total_cores=4, allocated_cores=4), QueueState("short", waiting_jobs=2)
    embedded.load(Gauges("lsf", ms("2024-03-05T10:00"), queues), scheduler=Scheduler.LSF)
    query = {"query": '{ cluster(name: "c1") { queues { name waitingJobs } saturation { total { utilization } } } }'}
    assert embedded.graphql(query["query"])["cluster"] == {
        "queues": [{"name": "short", "waitingJobs": 2}],
        "saturation": {"total": {"utilization": 1}},
    }
    limited = embedded.http.post("/graphql", json=query, headers=embedded.token(users=["ann"])).json()
    assert limited == {"data": {"cluster": {"queues": None, "saturation": None}}}


def test_a_field_that_fails_leaves_the_rest(embedded):
    embedded.load(job())
    bad = 'usage(during: {period: "never"}) { next }'
    said = failure(embedded, f'{{ user(name: "user01") {{ name {bad} }} }}')
    assert (said["data"], said["errors"][0]["path"]) == ({"user": {"name": "user01", "usage": None}}, ["user", "usage"])
    both = f"{{ {bad} jobs {{ count }} }}"
    assert failure(embedded, both)["data"] is None
    for said in (
        failure(embedded, both, onError="NULL"),
        failure(embedded, f"query @experimental_disableErrorPropagation {both}"),
    ):
        assert (said["data"], len(said["errors"])) == ({"usage": None, "jobs": {"count": 1}}, 1)


def test_a_dimension_that_is_selected_and_not_grouped_by_is_warned_of(embedded):
    embedded.load(job())
    rows = "{ rows { user queue } warnings { code message } }"
    found = embedded.graphql(f"""{{ usage(groupBy: USER) {rows} dailyStatistics {rows}
        fine: usage(groupBy: [USER, QUEUE]) {rows}
        jobs {rows} account(name: "physics") {{ usage(groupBy: QUEUE) {rows} }} }}""")
    told = {name: json.dumps(report.get("usage", report)["warnings"]) for name, report in found.items()}
    assert [name for name, text in told.items() if "NOT_GROUPED" in text] == ["usage", "dailyStatistics", "account"]
    assert ("by queue," in told["usage"], "by user," in told["account"]) == (True, True)


@pytest.mark.parametrize(
    "span", [{"period": "2024-03-05"}, {"since": "2024-03-05T23:07:11", "until": "2024-03-06T10:20"}]
)
def test_the_parts_of_a_list_add_up_to_usage(lab, span):
    lab.load(job("2024-03-05T23:00", "2024-03-06T01:00", on={"node01": 1, "node02": 3}))
    for asked in (span, span | {"host": "node01"}):
        rows, total = lab.get("jobs", **asked)["rows"], lab.get("usage", measures="coreHours,cost", **asked)["total"]
        assert sum(row["coreHoursInSpan"] for row in rows) == pytest.approx(total["coreHours"], rel=1e-9)
        assert sum(row["costInSpan"] for row in rows) == pytest.approx(total["cost"], rel=1e-9)
    found = lab.graphql('{ jobs(jobId: "1") { rows { coreHoursInSpan costInSpan(during: {period: "2024-03-06"}) } } }')
    assert found["jobs"]["rows"] == [{"coreHoursInSpan": 8, "costInSpan": 12}]


def test_jobs_are_found_by_part_of_a_name_and_sorted_by_cost(lab):
    assert [[row["jobId"] for row in lab.get("jobs", search=text)["rows"]] for text in ("fit ün", "%_", "x")] == [
        ["1"],
        ["2"],
        [],
    ]
    assert [row["cost"] for row in lab.get("jobs", orderBy="cost")["rows"]] == [30, 21, 16, 11, 5]


def test_a_waiting_job_has_waited_as_long_as_it_was_seen_to(site):
    site.load(job(None, submit="2024-03-05T08:00", seen="2024-03-05T11:00"), job(submit="2024-03-05T09:00"))
    assert [row["waitSeconds"] for row in site.get("jobs", orderBy="waitSeconds")["rows"]] == [10_800, 3600]
    assert site.total("waitHours") == 1


def test_a_nested_report_tells_of_mistakes_as_the_root_one_does(embedded):
    embedded.load(job(), job(account="other"))
    query = {"query": "{ me { accounts { usage { warnings { code } } jobs { warnings { code } } } } }"}
    said = embedded.http.post("/graphql", json=query, headers=embedded.token(accounts=["physics", "phisics"])).json()
    assert [json.dumps(each).count("UNKNOWN_VALUE") for each in said["data"]["me"]["accounts"]] == [0, 2]
    for query, code in (
        ('{ cluster(name: "c1") { usage(where: {cluster: "c2"}) { next } } }', "UNKNOWN_CLUSTER"),
        ('{ accounts { rows { jobs(after: "x") { next } } } }', "INVALID_ARGUMENT"),
        ("subscription { changes { cluster } }", "INVALID_QUERY"),
    ):
        assert failure(embedded, query)["errors"][0]["extensions"]["code"] == code
