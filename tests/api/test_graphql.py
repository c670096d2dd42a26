import pytest

from support.records import job


def test_measures_are_found_through_fragments_aliases_and_directives(embedded):
    embedded.load(job(cores=3, cpu_us=10**9), job())
    query = """query($hide: Boolean!) { usage {
        a: rows { ...F } b: rows { ... on UsageRow { ended: jobsEnded } } total { cpuHours @skip(if: $hide) wallHours }
        warnings { code } } }
        fragment F on UsageRow { coreHours }"""
    assert embedded.graphql(query, hide=True)["usage"] == {
        "a": [{"coreHours": 4}],
        "b": [{"ended": 2}],
        "total": {"wallHours": 2},
        "warnings": [],
    }
    assert embedded.graphql(query, hide=False)["usage"]["warnings"] == [{"code": "PARTIAL_MEASURE"}]


def test_get_takes_the_query_in_the_url(embedded):
    embedded.load(job())
    asked = {"query": "query($at: Moment) { jobs(during: {since: $at}) { count } }", "variables": '{"at": 1709600000}'}
    assert embedded.http.get("/graphql", params=asked).json() == {"data": {"jobs": {"count": 1}}}


@pytest.mark.parametrize(
    ("body", "status", "code"),
    [
        ('{"query": "{ usage(where: {cluster: \\"x\\"}) { next } }"}', 200, "UNKNOWN_CLUSTER"),
        ('{"query": "{ usage(during: {since: true}) { next } }"}', 200, "INVALID_ARGUMENT"),
        ('{"query": "{ usage { nothing } }"}', 200, "INVALID_QUERY"),
        ('{"query": "{ usage {"}', 200, "INVALID_QUERY"),
        ('{"query": ""}', 200, "INVALID_QUERY"),
        ('{"query": "mutation { x }"}', 200, "INVALID_QUERY"),
        ('{"query": "{ clusters { rows { name } } }", "operationName": "Other"}', 200, "INVALID_QUERY"),
        ('{"query": "' + "{a" * 5000 + '"}', 200, "LIMIT_EXCEEDED"),
        ("{ usage }", 400, "BAD_REQUEST"),
        ("[]", 400, "BAD_REQUEST"),
        (" " * 2**21, 413, "TOO_LARGE"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_every_error_has_a_code(embedded, body, status, code):
    response = embedded.http.post("/graphql", content=body)
    assert (response.status_code, response.json()["errors"][0]["extensions"]["code"]) == (status, code)
