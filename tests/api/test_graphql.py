import json
from hashlib import sha256

import pytest

from support.records import job
from support.site import Site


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


def test_a_persisted_query_is_registered_once_for_all_replicas(tmp_path, redis):
    query = "{ clusters { rows { name } } }"
    extensions = {"persistedQuery": {"version": 1, "sha256Hash": sha256(query.encode()).hexdigest()}}
    by_hash = {"extensions": json.dumps(extensions)}
    with Site(tmp_path / "a", redis_url=redis.url) as first, Site(tmp_path / "b", redis_url=redis.url) as second:
        unknown = second.http.get("/graphql", params=by_hash)
        assert (unknown.status_code, unknown.json()["errors"]) == (
            200,
            [{"message": "PersistedQueryNotFound", "extensions": {"code": "PERSISTED_QUERY_NOT_FOUND"}}],
        )
        assert (
            first.http.post("/graphql", json={"query": "{ __typename }", "extensions": extensions}).status_code == 400
        )
        assert first.http.post("/graphql", json={"query": query, "extensions": extensions}).json()["data"]
        assert second.http.get("/graphql", params=by_hash).json() == {"data": {"clusters": {"rows": []}}}
        redis.kill()
        assert first.http.post("/graphql", json={"extensions": extensions}).json()["data"]


def test_the_newer_media_type_has_a_status_for_a_request_that_never_ran(embedded):
    newer = "application/graphql-response+json"

    def asked(query, accept):
        response = embedded.http.post("/graphql", json={"query": query}, headers={"accept": accept})
        return response.status_code, response.headers["content-type"]

    for accept in (newer, f"{newer},application/json;q=0.9"):
        assert asked("{ __typename }", accept) == asked("{ usage(top: 0) { next } }", accept) == (200, newer)
        assert asked("{ nothing }", accept) == asked(None, accept) == (400, newer)
    for accept in ("*/*", f"application/json, {newer};q=0.5"):
        assert asked("{ __typename }", accept) == asked("{ nothing }", accept) == (200, "application/json")
