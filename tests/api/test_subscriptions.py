"""The `changes` subscription, over real WebSockets."""

import json
import time
from contextlib import ExitStack, contextmanager, suppress

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from corehours.api import subscriptions
from support.clients import connect as unread
from support.clients import lower
from support.records import job
from support.site import Site
from support.stand_ins import eventually

CHANGES = "subscription { changes { cluster since until } }"
MARCH = {"cluster": "c1", "since": "2024-03-01T00:00:00Z", "until": "2024-04-01T00:00:00Z"}


def opened(site, **options):
    return connect(f"ws{site.url[4:]}/graphql", subprotocols=["graphql-transport-ws"], proxy=None, **options)


def exchange(socket, **message):
    socket.send(json.dumps(message))
    return json.loads(socket.recv(30))


@contextmanager
def subscribed(site, headers=None, query=CHANGES, **options):
    with opened(site, **options) as socket:
        payload = headers or {"headers": {"Authorization": site.http.headers["authorization"]}}
        assert exchange(socket, type="connection_init", payload=payload) == {"type": "connection_ack"}
        socket.send(json.dumps({"type": "subscribe", "id": "1", "payload": {"query": query}}))
        assert exchange(socket, type="ping") == {"type": "pong"}
        yield socket


def next_change(socket):
    return json.loads(socket.recv(30))["payload"]["data"]["changes"]


def closing_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            socket.recv(30)
    return closed.value.rcvd.code


def test_a_load_and_its_undoing_on_one_replica_are_told_on_another(tmp_path, postgres_store_url):
    shared = {"database_url": postgres_store_url}
    with (
        Site(tmp_path / "a", **shared) as first,
        Site(tmp_path / "b", **shared) as second,
        subscribed(second) as socket,
    ):
        first.load(job())
        assert next_change(socket) == MARCH
        first.http.delete("/v1/loads/1").raise_for_status()
        assert next_change(socket) == {"cluster": "c1", "since": None, "until": None}


def test_nothing_is_told_of_other_clusters_and_a_revoked_token_is_cut_off(embedded):
    embedded.load(job())
    only_c1 = 'subscription { changes(cluster: ["c1"]) { cluster since until } }'
    with (
        subscribed(embedded, embedded.token(clusters=["c1"])) as limited,
        subscribed(embedded, query=only_c1) as chosen,
    ):
        embedded.load(job(), cluster="a-hidden-one")
        embedded.http.delete("/v1/clusters/a-hidden-one").raise_for_status()
        embedded.load(job())
        assert next_change(limited) == next_change(chosen) == MARCH
        embedded.http.delete("/v1/tokens/reader")
        assert closing_code(limited) == 4403


def test_queries_run_over_it_within_the_tokens_limits_and_it_outlives_the_heads_time_limit(embedded, monkeypatch):
    lower(monkeypatch, "HEAD_SECONDS", 0.5)
    embedded.load(job(cores=2), job(user_name="other"))
    with subscribed(embedded, embedded.token(users=["user01"])) as socket:
        time.sleep(0.7)
        asked = exchange(socket, type="subscribe", id="2", payload={"query": "{ usage { total { coreHours } } }"})
        assert asked == {"type": "next", "id": "2", "payload": {"data": {"usage": {"total": {"coreHours": 2}}}}}
        assert json.loads(socket.recv(30)) == {"type": "complete", "id": "2"}
        for query in ("subscription { nothing }", "{ nothing }"):
            refused = exchange(socket, type="subscribe", id="2", payload={"query": query})
            assert (refused["type"], refused["payload"][0]["extensions"]["code"]) == ("error", "INVALID_QUERY")


@pytest.mark.parametrize(
    ("messages", "code"),
    [
        ([], 4408),
        (["not JSON"], 4400),
        ([{"type": "connection_init"}], 4403),
        ([{"type": "connection_init", "payload": {"authorization": "Bearer ch_wrong"}}], 4403),
        ([{"type": "subscribe", "id": "1", "payload": {"query": CHANGES}}], 4401),
    ],
)
def test_a_client_that_breaks_the_protocol_or_has_no_token_is_cut_off(embedded, monkeypatch, messages, code):
    lower(monkeypatch, "HEAD_SECONDS", 10 if messages else 0.5)
    with opened(embedded) as socket:
        for message in messages:
            socket.send(json.dumps(message))
        assert closing_code(socket) == code


def test_a_token_has_a_bound_on_its_sockets(embedded, monkeypatch):
    lower(monkeypatch, "SOCKETS", 1)
    headers = embedded.token()
    with subscribed(embedded, headers), subscribed(embedded), opened(embedded) as socket:
        socket.send(json.dumps({"type": "connection_init", "payload": headers}))
        assert closing_code(socket) == 1013


def test_where_reading_needs_no_token_only_allowed_sites_pages_may_connect(embedded):
    embedded.restart(anonymous="read", cors_origins=["https://portal.example.org"])
    for origin in ("https://portal.example.org", embedded.url):
        with opened(embedded, origin=origin) as socket:
            assert exchange(socket, type="connection_init") == {"type": "connection_ack"}
    with pytest.raises(InvalidStatus), opened(embedded, origin="https://elsewhere.example.org"):
        pass


def test_silent_sockets_give_way_to_newcomers(embedded, monkeypatch):
    monkeypatch.setattr(subscriptions, "most_connections", lambda: 16)
    with ExitStack() as stack:
        silent = [stack.enter_context(opened(embedded)) for _ in range(10)]
        with subscribed(embedded):
            assert closing_code(silent[0]) == 4408


def test_a_socket_takes_no_large_answer_and_is_cut_off_if_it_does_not_read(embedded, monkeypatch):
    lower(monkeypatch, "HEAD_SECONDS", 1)
    lower(monkeypatch, "STALL_SECONDS", 0.2)
    lower(monkeypatch, "SOCKETS", 1)
    embedded.load(*(job(name="x" * 100_000) for _ in range(6)))
    with subscribed(embedded) as socket:
        refused = exchange(socket, type="subscribe", id="2", payload={"query": "{ jobs { rows { name } } }"})
        assert "too large" in refused["payload"][0]["message"]
    headers = embedded.token()
    with subscribed(embedded, headers, sock=unread(embedded.url), max_queue=1, close_timeout=0) as socket:
        for number in range(2, 20):
            asked = {"query": "{ jobs(first: 5) { rows { name } } }"}
            socket.send(json.dumps({"type": "subscribe", "id": str(number), "payload": asked}))

        def is_admitted():
            with opened(embedded) as other, suppress(ConnectionClosed):
                return exchange(other, type="connection_init", payload=headers)

        eventually(is_admitted)


def test_a_socket_is_closed_when_its_token_expires(embedded):
    with subscribed(embedded, embedded.token(expiresAt="1s")) as socket:
        assert closing_code(socket) == 4403
