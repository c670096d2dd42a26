"""Past each limit comes a refusal that names it. The parsers' own limits are tested beside them."""

import gzip
import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from corehours.model import limits
from corehours.model.deadline import Deadline
from corehours.model.errors import Problem
from support.clients import lower
from support.records import acct, job
from support.site import answer, refusal
from support.stand_ins import eventually

USAGE = "usage { total { coreHours } }"
DEEP = "{ __schema { types { fields { type " + "{ ofType " * 20 + "{ name }" + " }" * 24


def graphql_error(site, query):
    [error] = site.http.post("/graphql", json={"query": query}).json()["errors"]
    return error["extensions"]["code"], error["message"]


def test_the_catalog_lists_the_limits_in_force(embedded):
    embedded.restart(max_query_seconds=7)
    listed = {limit["name"]: limit["value"] for limit in embedded.get("catalog")["limits"]}
    assert (listed["querySeconds"], listed["pageRows"], listed["uploadBytes"]) == (7, 10_000, 64 << 30)


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("{ " + "__typename " * 20_001 + "}", "tokens"),
        ("{ " + " ".join(f"a{n}: {USAGE}" for n in range(201)) + " }", "aliases"),
        (DEEP, "levels"),
        (
            "{ ...f0 } fragment f40 on Query { __typename } "
            + " ".join(f"fragment f{n} on Query {{ ...f{n + 1} ...f{n + 1} }}" for n in range(40)),
            "fields",
        ),
        ("{ usage(where: " + "{not: " * 2000 + "{}" + "}" * 2000 + ") { total { coreHours } } }", "levels"),
    ],
    ids=["tokens", "aliases", "depth", "fragments", "nested arguments"],
)
def test_a_graphql_document_has_bounds(embedded, query, said):
    code, message = graphql_error(embedded, query)
    assert code == "LIMIT_EXCEEDED"
    assert said in message


def test_a_graphql_response_has_a_bound_over_all_its_fields(embedded, monkeypatch):
    embedded.load(*(job() for _ in range(30)))
    lower(monkeypatch, "RESPONSE_VALUES", 100)
    assert len(embedded.graphql("{ jobs { rows { id user } } }")["jobs"]["rows"]) == 30
    twice = "{ a: jobs { rows { id user } } b: jobs { rows { id user } } }"
    assert graphql_error(embedded, twice)[0] == "LIMIT_EXCEEDED"


@pytest.mark.parametrize("path", ["/graphql", "/v1/tokens"])
def test_a_body_has_a_bound_whether_or_not_its_length_is_told(embedded, path):
    body = json.dumps({"query": " " * (1 << 20)}).encode()
    for content in (body, iter([body])):
        response = embedded.http.post(path, content=content, headers={"content-type": "application/json"})
        assert (response.status_code, "TOO_LARGE" in response.text) == (413, True)


def test_headers_that_never_end_are_refused(embedded):
    with socket.create_connection((embedded.http.base_url.host, embedded.http.base_url.port)) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nx-filler: " + b"a" * (65 << 10))
        assert connection.recv(4096).startswith(b"HTTP/1.1 400")


def test_an_upload_is_measured_after_decompression(embedded):
    embedded.restart(max_upload_mib=1)
    content = acct(job()) * 5_000
    assert len(gzip.compress(content)) < 1 << 20 < len(content)
    for sent in (content, gzip.compress(content)):
        status, code, message = refusal(embedded.upload(sent))
        assert (status, code, "max_upload_mib" in message) == (413, "TOO_LARGE", True)
    assert embedded.imported(acct(job()))["new"] == 1


def test_a_file_that_expands_as_no_log_does_is_refused(embedded, monkeypatch):
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 1 << 20)
    assert refusal(embedded.upload(gzip.compress(acct(job()) + (b" " * 999 + b"\n") * 20_000)))[1] == "TOO_LARGE"


def test_rows_and_buckets_have_bounds(site, monkeypatch):
    site.load(*(job(user_name=f"user{n}") for n in range(11)))
    asked = [site.ask("jobs", first=10_001), site.ask("usage", interval="hour", since="2000-01-01", until="2024-01-01")]
    lower(monkeypatch, "ROWS", 10)
    asked.append(site.ask("usage", groupBy="user"))
    assert [refusal(response)[:2] for response in asked] == [(400, "LIMIT_EXCEEDED")] * 3


def test_the_database_itself_stops_a_slow_query(site):
    endless = "SELECT count(*) FROM generate_series(1, 1000000) AS a(n), generate_series(1, 1000000) AS b(n)"
    with pytest.raises(Problem, match="max_query_seconds"), site.service.engine.reading(Deadline(0.2)) as session:
        session.rows(f"{endless} WHERE a.n + b.n = a.n * b.n + 7")
    if site.service.engine.shared:
        with site.service.engine.reading() as session:
            busy = "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND datname = current_database()"
            assert session.rows(busy) == [(1,)]


def test_a_question_that_takes_too_long_is_cancelled(tmp_path, site):
    if not site.service.engine.shared:
        pytest.skip("Nothing can hold up a reader of DuckDB")
    site.load(job())
    site.restart(max_query_seconds=1)
    with site.service.engine.writing("other") as session:
        session.run("LOCK TABLE runs")
        assert refusal(site.ask("jobs"))[:2] == (422, "TOO_SLOW")
    assert len(site.get("jobs")["rows"]) == 1


def test_questions_wait_their_turn_and_too_many_are_turned_away(embedded, monkeypatch):
    embedded.restart(max_queries_at_once=1)
    lower(monkeypatch, "QUERIES_WAITING", 2)
    reading, at_work, go = embedded.service.query, [], threading.Event()

    def held(*arguments, **options):
        at_work.append(1)
        go.wait(60)
        return reading(*arguments, **options)

    monkeypatch.setattr(embedded.service, "query", held)
    with ThreadPoolExecutor(6) as pool:
        asked = [pool.submit(embedded.ask, "usage", user=f"user{n}") for n in range(6)]
        eventually(lambda: sum(each.done() for each in asked) == 3)
        assert at_work == [1]
        go.set()
    assert sorted(each.result().status_code for each in asked) == [200] * 3 + [503] * 3


def test_each_token_has_its_own_rate(embedded):
    embedded.restart(max_requests_per_minute=5, max_queries_per_minute=2)
    eager, other = embedded.token("eager"), embedded.token("other")
    asked = [embedded.ask("usage", eager, user=user) for user in "abcaaa"]
    assert [response.status_code for response in asked] == [200, 200, 429, 200, 200, 429]
    assert "max_queries_per_minute" in refusal(asked[2])[2]
    assert "max_requests_per_minute" in refusal(asked[5])[2]
    assert 0 < int(asked[5].headers["retry-after"]) <= 12
    assert embedded.ask("usage", other, user="d").status_code == 200


def test_a_token_expires(embedded):
    made = answer(embedded.http.post("/v1/tokens", json={"name": "brief", "expiresAt": "2s"}))
    headers = {"authorization": f"Bearer {made['token']}"}
    assert embedded.ask("usage", headers).status_code == 200
    time.sleep(2)
    assert "expired" in refusal(embedded.ask("usage", headers))[2]


@pytest.mark.parametrize("text", ["x'); DROP TABLE runs; --", "$v0 %s {0} \\", 'a"b\r\nSet-Cookie: c', "<script>é"])
def test_names_stay_text(site, text):
    site.load(job(cores=2, user_name=text), job())
    assert site.total(user=text) == 2
    response = site.ask("usage", user=text + "?", format="csv")
    assert "UNKNOWN_VALUE" in str(response.headers)
    assert "set-cookie" not in response.headers
