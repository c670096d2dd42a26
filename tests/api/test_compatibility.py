"""The running product keeps every promise of the last release, whose schema and document are in released/."""

import copy
import json
from pathlib import Path

import pytest
from graphql import build_client_schema, build_schema, get_introspection_query

from support.api_breaks import graphql_breaks, rest_breaks

RELEASED = Path(__file__).with_name("released")
SDL = (RELEASED / "schema.graphql").read_text(encoding="utf-8")
DOCUMENT = json.loads((RELEASED / "openapi.json").read_text(encoding="utf-8"))


def served_schema(site):
    return build_client_schema(site.graphql(get_introspection_query(input_value_deprecation=True)))


def test_graphql_breaks_nothing_that_was_released(embedded):
    assert graphql_breaks(build_schema(SDL), served_schema(embedded)) == []


def test_rest_breaks_nothing_that_was_released(embedded):
    assert rest_breaks(DOCUMENT, embedded.http.get("/openapi.json").json()) == []


def test_a_field_deleted_from_the_served_schema_is_missed(embedded):
    schema = served_schema(embedded)
    del schema.type_map["UsageRow"].fields["coreHours"]
    assert "UsageRow.coreHours was removed." in " ".join(graphql_breaks(build_schema(SDL), schema))


SMALL = """
type Query { jobs(first: Int = 10, where: Filter, order: Order): [Job!]! version: String }
type Job { id: ID! cores: Int }
input Filter { user: String ended: Boolean = true }
enum Order { COST CORES }
"""


def breaks_of_edit(before, after):
    assert before in SMALL
    return graphql_breaks(build_schema(SMALL), build_schema(SMALL.replace(before, after)))


@pytest.mark.parametrize(
    ("before", "after", "named"),
    [
        ("version: String", "", "Query.version"),
        ("Job", "Run", "Job was removed"),
        (", order: Order", "", "order"),
        ("user: String", "", "Filter.user"),
        ("COST ", "", "COST"),
        ("cores: Int", "cores: Float", "Job.cores"),
        ("id: ID!", "id: ID", "Job.id"),
        ("order: Order", "order: Order!", "order"),
        ("order: Order", "order: Order, cluster: String!", "cluster"),
        ("user: String", "user: String queue: String!", "Filter.queue"),
        ("= 10", "= 20", "first"),
        (" = 10", "", "first"),
        ("= true", "= false", "Filter.ended"),
    ],
)
def test_a_break_of_graphql_is_caught(before, after, named):
    assert named in " ".join(breaks_of_edit(before, after))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("cores: Int", "cores: Int! gpus: Int"),
        ("order: Order", "order: Order, after: String"),
        ("user: String", "user: String queue: String"),
        ("COST", "COST WAIT"),
    ],
)
def test_an_addition_to_graphql_passes(before, after):
    assert breaks_of_edit(before, after) == []


GONE = object()
TEXT = {"type": "string"}
USAGE = ("paths", "/v1/usage", "get")
INTERVAL = (*USAGE, "parameters", "interval")
ANSWER = (*USAGE, "responses", "200")
CLUSTER = ("components", "schemas", "Cluster")
TOKEN = ("components", "schemas", "TokenRequest")
SCHEDULERS = ("components", "schemas", "Scheduler", "enum")


def place_in(container, step):
    """In a list, a step is a value or a parameter's name. One that is not there gets a new place."""
    if isinstance(container, dict):
        return step
    names = [item["name"] if isinstance(item, dict) else item for item in container]
    if step in names:
        return names.index(step)
    container.append(None)
    return -1


def breaks_of_change(path, value):
    container = changed = copy.deepcopy(DOCUMENT)
    for step in path[:-1]:
        container = container[place_in(container, step)]
    place = place_in(container, path[-1])
    if value is GONE:
        del container[place]
    else:
        container[place] = value
    return rest_breaks(DOCUMENT, changed)


REST_BREAKS = [
    (("paths", "/v1/jobs"), GONE, "/v1/jobs: the route was removed"),
    (("paths", "/v1/tokens", "post"), GONE, "POST /v1/tokens: the method was removed"),
    (("paths", "/healthz", "get", "security"), GONE, "GET /healthz: a token is now required"),
    # Parameters
    (INTERVAL, GONE, "query parameter interval: was removed"),
    ((*INTERVAL, "in"), "header", "query parameter interval: was removed"),
    ((*INTERVAL, "required"), True, "interval: is now required"),
    ((*USAGE, "parameters", "site"), {"name": "site", "in": "query", "required": True}, "site: is now required"),
    ((*INTERVAL, "schema", "enum", "week"), GONE, "interval: the value week was removed"),
    ((*USAGE, "parameters", "groupBy", "schema", "items", "enum", "qos"), GONE, "items: the value qos was removed"),
    ((*USAGE, "parameters", "period", "schema", "type"), "integer", "period: the type changed from string to integer"),
    ((*USAGE, "parameters", "period", "schema", "enum"), ["2024"], "period: is now limited to a list of values"),
    ((*USAGE, "parameters", "top", "schema", "maximum"), 5, "top: the maximum changed"),
    # Bodies
    ((*TOKEN, "properties", "role", "default"), "admin", "role: the default changed"),
    (("paths", "/v1/tokens", "post", "requestBody"), GONE, "body, application/json: was removed"),
    (("paths", "/v1/checks", "post", "requestBody"), {"required": True}, "/v1/checks, body: is now required"),
    ((*TOKEN, "properties", "users"), GONE, "body, application/json, users: was removed"),
    ((*TOKEN, "required", "role"), "role", "body, application/json, role: is now required"),
    ((*TOKEN, "properties", "users", "anyOf"), [{"type": "array", "items": TEXT}], "users: may no longer be null"),
    (("components", "schemas", "GraphQLRequest", "additionalProperties"), False, "are no longer allowed"),
    # Responses
    ((*USAGE, "responses", "304"), GONE, "GET /v1/usage, response 304: was removed"),
    ((*ANSWER, "headers", "ETag"), GONE, "response 200, ETag: was removed"),
    ((*ANSWER, "headers", "ETag", "schema", "type"), "integer", "ETag: the type changed from string to integer"),
    ((*ANSWER, "content", "text/csv"), GONE, "response 200, text/csv: was removed"),
    ((*CLUSTER, "properties", "cores"), GONE, "rows, items, cores: was removed"),
    ((*CLUSTER, "properties", "name", "type"), "integer", "name: the type changed from string to integer"),
    ((*CLUSTER, "properties", "name", "type"), GONE, "name: the type changed from string to any"),
    ((*CLUSTER, "properties", "name", "type"), ["string", "null"], "items, name: may now be null"),
    ((*CLUSTER, "properties", "timezone"), {"anyOf": [TEXT, {"type": "null"}]}, "timezone: may now be null"),
    ((*CLUSTER, "required", "name"), GONE, "items, name: is now optional"),
    ((*CLUSTER, "properties", "lastCollectedAt", "format"), "date", "lastCollectedAt: the format changed"),
    ((*SCHEDULERS, "PBS"), GONE, "scheduler: the value PBS was removed"),
    (SCHEDULERS, GONE, "scheduler: is no longer limited to a list of values"),
    # Behind an "or null".
    (("components", "schemas", "SchedulerStatistics", "properties", "seenAt"), GONE, "seenAt: was removed"),
]


@pytest.mark.parametrize(("path", "value", "said"), REST_BREAKS, ids=[said for _, _, said in REST_BREAKS])
def test_a_break_of_rest_is_caught(path, value, said):
    found = breaks_of_change(path, value)
    assert found
    assert [each for each in found if not each.endswith(said)] == []


REST_ADDITIONS = {
    "route": (("paths", "/v1/invoices"), {"get": {"responses": {}}}),
    "method": (("paths", "/v1/usage", "post"), {"responses": {}}),
    "parameter": ((*USAGE, "parameters", "site"), {"name": "site", "in": "query", "schema": TEXT}),
    "parameter made optional": (("paths", "/v1/profiles", "get", "parameters", "cluster", "required"), False),
    "accepted value": ((*INTERVAL, "schema", "enum", "minute"), "minute"),
    "accepted null": ((*TOKEN, "properties", "name", "type"), ["string", "null"]),
    "input property": ((*TOKEN, "properties", "note"), TEXT),
    "status": ((*USAGE, "responses", "429"), {}),
    "header": ((*ANSWER, "headers", "Age"), {"schema": TEXT}),
    "output property": ((*CLUSTER, "properties", "site"), TEXT),
    "output value": ((*SCHEDULERS, "GRID_ENGINE"), "GRID_ENGINE"),
    "output made certain": ((*CLUSTER, "properties", "cores", "type"), "integer"),
    "output made required": ((*CLUSTER, "required", "cores"), "cores"),
    "null written the other way": ((*CLUSTER, "properties", "lastError"), {"anyOf": [TEXT, {"type": "null"}]}),
    "description": ((*CLUSTER, "description"), "Other words."),
}


@pytest.mark.parametrize("addition", REST_ADDITIONS)
def test_an_addition_to_rest_passes(addition):
    assert breaks_of_change(*REST_ADDITIONS[addition]) == []


def test_a_component_may_be_renamed():
    renamed = json.dumps(DOCUMENT).replace('schemas/Cluster"', 'schemas/Site"').replace('"Cluster": {', '"Site": {')
    assert rest_breaks(DOCUMENT, json.loads(renamed)) == []
