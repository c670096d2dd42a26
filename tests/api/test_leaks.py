"""What a limited token gets must not depend on what it may not see. Every root field and route is walked."""

import json

import pytest
from graphql import GraphQLEnumType, GraphQLInputObjectType, GraphQLList

from corehours.api.app import ROUTES
from corehours.api.rest.routes import GRAPH, REPORTS, fields_of, named_type, nullable_type
from corehours.model.dimensions import Dimension
from corehours.model.ids import id_of
from corehours.store.tables import sources
from support.billing import close
from support.everything import PRICES, fill, job_id, questions, timeless
from support.marks import thorough
from support.records import job
from support.site import Site, client

OPEN = {"/", "/v1/catalog", "/openapi.json", "/healthz", "/readyz", "/metrics", "/docs", "/page/{name:path}"}
LIMITS = {
    "clusters": ["lsf", "moab"],
    "users": ["own-user"],
    "accounts": ["own-account"],
    "units": ["top/own-unit"],
}
XDMOD = "/xdmod/controllers/user_interface.php"
LOOKUPS = ("node", "cluster", "user", "account", "unit")
PEOPLE = "user,person,unit\nown-user,own-person,top/own-unit\nhidden-user,hidden-person,top/hidden-unit\n"


def selection(kind):
    fields = fields_of(kind)
    return "{ " + " ".join(name + selection(field.type) for name, field in fields.items()) + " }" if fields else ""


def following_links(kind, depth):
    """Every field, and through each link the same, that many times. The last reports are kept short."""
    own, parts = fields_of(kind), []
    for name, field in named_type(kind).fields.items():
        if name in own:
            parts.append(name + (following_links(field.type, depth) if fields_of(field.type) else ""))
        elif depth > 0 and (depth > 1 or named_type(field.type).interfaces):
            parts.append(name + following_links(field.type, depth - 1))
    return "{ " + " ".join(parts) + " }"


def walk_links(site, headers, word):
    """From each way into the graph. `word` is in the names that are looked up."""
    nodes = {"user": f"{word}-user", "account": f"{word}-account", "unit": f"top/{word}-unit", "cluster": "lsf"}
    texts = {}
    for name, field in GRAPH.query_type.fields.items():
        if name in nodes:
            asked = f'{name}({next(iter(field.args))}: "{nodes[name]}")' + following_links(field.type, 2)
        elif name in ("me", "users", "accounts", "jobs"):
            asked = name + following_links(field.type, 1)
        else:
            continue
        texts[name] = timeless(site.http.post("/graphql", json={"query": f"{{ {asked} }}"}, headers=headers))
    ids = [id_of(Dimension(kind.upper()), name) for kind, name in nodes.items()]
    ids += [id_of(Dimension.CLUSTER, f"{word}-lsf"), job_id("lsf", "207"), job_id("hidden-lsf", "207")]
    by_id = " ".join(f'n{number}: node(id: "{each}") {{ id }}' for number, each in enumerate(ids))
    return texts | {"node": site.http.post("/graphql", json={"query": f"{{ {by_id} }}"}, headers=headers).text}


def literals(arguments, given):
    """A REST question's arguments, in GraphQL."""
    for name, argument in arguments.items():
        kind = named_type(argument.type)
        if isinstance(kind, GraphQLInputObjectType):
            if name != "not" and (inner := " ".join(literals(kind.fields, given))):
                yield f"{name}: {{{inner}}}"
        elif name in given:
            value = given[name].upper() if isinstance(kind, GraphQLEnumType) else json.dumps(given[name])
            yield f"{name}: [{value}]" if isinstance(nullable_type(argument.type), GraphQLList) else f"{name}: {value}"


def walk(site, headers, lsf, moab):
    texts = {}
    for report, given in questions(lsf, moab):
        arguments = " ".join(literals(report.field.args, given))
        query = f"{{ {report.name}{arguments and f'({arguments})'} {selection(report.field.type)} }}"
        texts[report.name, "graphql"] = timeless(site.http.post("/graphql", json={"query": query}, headers=headers))
        for form in ("json", "csv"):
            response = site.http.get(report.path, params=given | {"format": form}, headers=headers)
            texts[report.name, form] = timeless(response)
    return texts


def close_the_day(site, *clusters):
    for cluster in clusters:
        for code in ("GAP", "RECORD_SET_ASIDE", "DEDICATED_ABOVE_CAPACITY"):
            site.http.post(
                "/v1/acceptances", params={"code": code, "period": "2024-03", "cluster": cluster, "note": "-"}
            )
    assert "hidden-user" in close(site, "2024-03-05", "person")


def as_coldfront(site, headers):
    asked = {"statistic": "total_cpu_hours", "resource_filter": "lsf", "end_date": "2024-03-05"}
    accounts = ("own-account", "hidden-account")
    return [site.http.get(XDMOD, params=asked | {"pi_filter": name}, headers=headers).text for name in accounts]


@pytest.mark.parametrize(
    ("limit", "database_url"),
    [
        *((limit, "postgresql") for limit in ("clusters", "users", "accounts")),
        ("units", "duckdb"),
        *thorough(("units", "postgresql"), *((limit, "duckdb") for limit in ("clusters", "users", "accounts"))),
    ],
    indirect=["database_url"],
)
def test_no_report_tells_a_limited_token_of_anyone_else(tmp_path, database_url, limit):
    (people := tmp_path / "people.csv").write_text(PEOPLE)
    others = ("hidden-lsf", "hidden-moab") if limit == "clusters" else ("lsf", "moab")
    with Site(tmp_path / "site", database_url=database_url, people=str(people), **PRICES) as site:
        headers = site.token(**{limit: LIMITS[limit]})
        fill(site, "lsf", "moab", "own")
        alone = walk(site, headers, "lsf", "moab")
        fill(site, *others, "hidden", cores=2)

        # The admin asks first, so that the cache holds the whole answers.
        whole = walk(site, {}, *others)
        assert {name for (name, _), text in whole.items() if '"errors"' in text or '"detail"' in text} == set()
        walk(site, {}, "lsf", "moab")
        assert "own-user" in alone["usage", "csv"]
        assert walk(site, headers, "lsf", "moab") == alone
        told = {name for (name, _), text in alone.items() if "hidden" in text}
        assert told <= ({"budgets"} if limit == "clusters" else set())
        if limit == "clusters":
            for (name, form), text in walk(site, headers, *others).items():
                assert text == alone[name, form] or "UNKNOWN_CLUSTER" in text
        assert "hidden" not in site.http.get("/metrics", headers=headers).text


@pytest.mark.parametrize("limit", LIMITS)
def test_no_link_leads_a_limited_token_to_anyone_else(embedded, tmp_path, limit):
    (people := tmp_path / "people.csv").write_text(PEOPLE)
    embedded.restart(
        people=str(people), rates=PRICES["rates"], budgets=PRICES["budgets"][: 1 if limit == "clusters" else 2]
    )
    headers = embedded.token(**{limit: LIMITS[limit]})
    fill(embedded, "lsf", "moab", "own")
    alone, absent = walk_links(embedded, headers, "own"), walk_links(embedded, headers, "hidden")
    synced = as_coldfront(embedded, headers)
    fill(embedded, *(("hidden-lsf", "hidden-moab") if limit == "clusters" else ("lsf", "moab")), "hidden", cores=2)

    assert [name for name, text in alone.items() if '"errors"' in text or "hidden" in text] == []
    assert ("own-person" in alone["account"], "own-queue" in alone["unit"]) == (True, True)
    assert walk_links(embedded, headers, "own") == alone
    assert walk_links(embedded, headers, "hidden") == absent
    assert as_coldfront(embedded, headers) == synced
    assert [absent[name] for name in ("user", "account", "unit")] == [
        f'{{"data":{{"{name}":null}}}}' for name in ("user", "account", "unit")
    ]
    if limit == "users":
        whole = walk_links(embedded, {}, "hidden")
        assert [name for name, text in whole.items() if "hidden" not in text] == ["me", "node"]
        assert whole["node"].count("null") == 2


def test_the_walk_covers_every_root_field_and_each_has_something_to_hide(tmp_path):
    with Site(tmp_path / "site", rates=PRICES["rates"], budgets=PRICES["budgets"][:1]) as site:
        fill(site, "lsf", "moab", "own")
        before = walk(site, {}, "lsf", "moab")
        fill(site, "lsf", "moab", "hidden", cores=2)
        site.load(job(), cluster="hidden")
        close_the_day(site, "lsf", "moab", "hidden")
        after = walk(site, {}, "lsf", "moab")
    assert {name for name, _ in after} | set(LOOKUPS) == set(GRAPH.query_type.fields)
    assert (GRAPH.mutation_type, list(GRAPH.subscription_type.fields)) == (None, ["changes"])
    assert {name for (name, form), text in after.items() if text == before[name, form]} == set()


def test_every_other_route_is_open_and_names_nothing_or_is_closed_to_readers(embedded):
    fill(embedded, "hidden-lsf", "hidden-moab", "hidden")
    reader, reading = embedded.token(), {"/graphql", XDMOD, *(report.path for report in REPORTS)}
    with client(embedded.url) as stranger:
        for route in ROUTES:
            for method in route.methods - {"HEAD"}:
                path = route.path.replace("{name}", "c1").replace("{name:path}", "dom.js")
                response = stranger.request(method, path)
                assert response.status_code == (200 if route.path in OPEN else 401), (method, path)
                assert "hidden" not in response.text
                if route.path not in OPEN | reading:
                    assert stranger.request(method, path, headers=reader).status_code == 403, (method, path)


def test_a_sources_error_is_not_told_to_a_limited_token(embedded):
    fill(embedded, "lsf", "moab", "own")
    with embedded.service.administering() as session:
        sources.note_poll(session, "lsf", "logs", 1, "hidden")
    assert "hidden" in embedded.ask("clusters").text
    limited = embedded.ask("clusters", headers=embedded.token(users=["own-user"])).text
    assert ("hidden" in limited, "failed" in limited) == (False, True)


def test_a_budget_does_not_tell_whom_its_filter_names(embedded):
    where = {"account": ["physics"], "not": {"user": ["bob"]}}
    embedded.restart(budgets=[{"name": "lab", "period": "2024", "core_hours": 10, "where": where}])
    embedded.load(job())
    told = embedded.ask("budgets", embedded.token(accounts=["physics"]))
    assert (told.json()["rows"][0]["used"], "bob" in told.text) == (1, False)
    assert "bob" in embedded.ask("budgets").text
