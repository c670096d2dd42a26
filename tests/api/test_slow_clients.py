"""Clients that send nothing, or read nothing, hold up nobody else."""

import json
import resource
import ssl
import time
from contextlib import ExitStack

import pytest

from corehours.api.admin import uploads
from corehours.api.http import large_response
from corehours.api.rest import table_csv
from corehours.service import imports
from support.certificates import authority_and_server
from support.clients import begin, connect, lower, status_on, until_closed
from support.command import serving
from support.records import acct, job
from support.site import answer, client, refusal
from support.stand_ins import eventually

IMPORT = "POST /v1/clusters/c1/imports"
EXPORT_CHUNKS = 200


@pytest.mark.parametrize("sent", ["nothing", "a little", "much"])
def test_uploads_that_stall_hold_up_no_import_and_no_upkeep(embedded, monkeypatch, sent):
    monkeypatch.setattr(uploads, "_PATIENCE_SECONDS", 0.05)
    body = {"nothing": b"", "a little": acct(job()), "much": acct(job()) + (b" " * 999 + b"\n") * 2500}[sent]
    with ExitStack() as stack:
        for _ in range(5 if body else 20):
            stack.enter_context(begin(embedded, IMPORT, announced=1 << 30, body=body))
        assert embedded.imported(acct(job(cores=3)))["new"] == 1
        assert answer(embedded.http.post("/v1/checks"))["faults"] == []
        assert embedded.http.get("/v1/backup").is_success
        assert answer(embedded.http.delete("/v1/clusters/c1"))["runs"] == 1


@pytest.mark.parametrize("line", [IMPORT, "POST /v1/restorations", "POST /v1/tokens", "POST /graphql"])
def test_a_body_that_comes_after_its_token_was_revoked_is_refused(embedded, line):
    graphql = {"query": "{ clusters { rows { name } } }"}
    body = acct(job()) if line == IMPORT else json.dumps(graphql if "graphql" in line else {"name": "new"}).encode()
    with begin(embedded, line, embedded.token("old", role="admin"), announced=len(body), body=body[:5]) as slow:
        time.sleep(0.1)
        embedded.http.delete("/v1/tokens/old")
        slow.sendall(body[5:])
        assert status_on(slow) == 401
    assert embedded.get("clusters")["rows"] == embedded.get("tokens")["rows"] == []


def test_the_token_is_checked_in_the_transaction_that_stores(site, monkeypatch):
    finish = imports.Loading.finish
    monkeypatch.setattr(imports.Loading, "finish", lambda own: site.http.delete("/v1/tokens/old") and finish(own))
    sent = site.http.post("/v1/clusters/c1/imports", content=acct(job()), headers=site.token("old", role="importer"))
    assert (refusal(sent)[0], site.get("clusters")["rows"]) == (401, [])


def test_a_small_body_has_a_time_limit(embedded, monkeypatch):
    lower(monkeypatch, "BODY_SECONDS", 0.1)
    with begin(embedded, "POST /graphql", announced=100, body=b"{") as slow:
        assert status_on(slow) == 400


@pytest.mark.parametrize("before", [b"", b"GET /healthz HTTP/1.1\r\n\r\n"])
def test_a_head_that_trickles_in_is_cut_off(embedded, monkeypatch, before):
    lower(monkeypatch, "HEAD_SECONDS", 0.2)
    with connect(embedded.url) as silent, connect(embedded.url) as slow:
        slow.sendall(before + b"GET /healthz HTTP/1.1\r\nx: ")
        with pytest.raises(ConnectionError):
            for _ in range(1000):
                slow.sendall(b"a")
                time.sleep(0.02)
        assert until_closed(silent) == b""


def test_a_slow_upload_is_not_taken_for_an_idle_connection(embedded, monkeypatch):
    lower(monkeypatch, "HEAD_SECONDS", 0.1)
    body = acct(job())
    with begin(embedded, IMPORT, announced=len(body)) as slow:
        time.sleep(0.4)
        slow.sendall(body)
        assert status_on(slow) == 200


def test_at_the_cap_an_idle_connection_gives_way_and_then_the_greediest_callers(embedded, monkeypatch):
    eager = embedded.token("eager", role="importer")
    lower(monkeypatch, "CONNECTIONS", 8)
    with ExitStack() as stack:
        silent = [stack.enter_context(connect(embedded.url)) for _ in range(20)]
        assert until_closed(silent[0]) == b""
        for _ in range(12):
            stack.enter_context(begin(embedded, IMPORT, eager, announced=100))
            time.sleep(0.01)
        assert until_closed(silent[-1]) == b""
        assert status_on(stack.enter_context(begin(embedded, "GET /v1/clusters"))) == 200


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="It takes Linux to limit another process")
def test_more_silent_connections_than_it_may_open_files_keep_nobody_out():
    with serving() as server, ExitStack() as stack:
        with client(server.url) as http:
            answer(http.get("/readyz"))
        resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (400, 400))
        for _ in range(500):
            stack.enter_context(connect(server.url))
        with client(server.url) as http:
            answer(http.get("/readyz"))


@pytest.mark.thorough
def test_a_tls_handshake_has_the_heads_time_limit(tmp_path):
    authority, certificate = authority_and_server(tmp_path)
    with serving("--tls-cert", certificate) as server, connect(server.url) as silent:
        assert until_closed(silent) == b""
        trust = ssl.create_default_context(cafile=authority)
        with trust.wrap_socket(connect(server.url), server_hostname="127.0.0.1") as secure:
            secure.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
            assert status_on(secure) == 200


@pytest.fixture
def export(monkeypatch):
    """Makes the CSV of jobs 20 MB. Gives the numbers of the chunks made, and then None once it has stopped."""
    made = []

    def chunks(*_):
        try:
            for number in range(EXPORT_CHUNKS):
                made.append(number)
                yield bytes([number]) * 100_000
        finally:
            made.append(None)

    monkeypatch.setattr(table_csv, "tables_as_csv", chunks)
    return made


def on_disk():
    return sum(large_response._ON_DISK.values())


def test_an_export_that_nobody_reads_holds_no_turn_and_its_file_goes_with_its_client(embedded, monkeypatch, export):
    monkeypatch.setattr(large_response, "_LEFT_FOR_LOADS_BYTES", 0)
    lower(monkeypatch, "HEAD_SECONDS", 0.5)
    embedded.restart(max_queries_at_once=1)
    with begin(embedded, "GET /v1/jobs?format=csv"):
        eventually(lambda: None in export)
        assert (len(export), on_disk() > 0, embedded.total()) == (EXPORT_CHUNKS + 1, True, None)
        lower(monkeypatch, "SILENCE_SECONDS", 0.1)
        eventually(lambda: on_disk() == 0)


@pytest.mark.parametrize("lacking", ["the disk", "the limit"])
def test_with_no_room_an_export_keeps_its_readers_pace_and_ends_when_that_stops(embedded, monkeypatch, export, lacking):
    if lacking == "the disk":
        monkeypatch.setattr(large_response, "_LEFT_FOR_LOADS_BYTES", 1 << 60)
    else:
        lower(monkeypatch, "UNREAD_BYTES", 300_000)
    assert embedded.ask("jobs", format="csv").content == b"".join(bytes([n]) * 100_000 for n in range(EXPORT_CHUNKS))
    export.clear()
    lower(monkeypatch, "STALL_SECONDS", 0.2)
    with begin(embedded, "GET /v1/jobs?format=csv") as unread:
        eventually(lambda: None in export)
        assert (len(export) < EXPORT_CHUNKS, on_disk() <= 300_000) == (True, True)
        assert not until_closed(unread).endswith(b"0\r\n\r\n")
