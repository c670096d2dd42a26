"""No question, and no token's questions, keep others from an answer."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from corehours.model.schedulers import Origin
from corehours.reports import usage
from corehours.schema.context import Context
from support.clients import begin, status_on
from support.records import job
from support.site import answer, refusal
from support.stand_ins import eventually

ENDLESS = """SELECT count(*) FROM generate_series(1, 1000000) AS a(n), generate_series(1, 1000000) AS b(n)
    WHERE a.n + b.n = a.n * b.n + 7"""
FILTERED = "query($where: Filter) { usage(where: $where) { total { coreHours } warnings { message } } }"


class Held:
    """Questions about a user whose name starts with "slow" do not end until they are let go, or cancelled."""

    def __init__(self, monkeypatch, in_database=False):
        self.begun, self.cancelled, self.go = [], [], threading.Event()
        plain = usage.usage

        def held(query, question, *more):
            if "slow" in repr(question.where):
                self.begun.append(question)
                try:
                    if in_database:
                        query.store.records([]).rows(ENDLESS)
                    while not self.go.wait(0.01):
                        query.deadline.check()
                except Exception:
                    self.cancelled.append(question)
                    raise
            return plain(query, question, *more)

        monkeypatch.setattr(usage, "usage", held)


def test_a_filter_has_a_bound_over_all_its_lists(embedded):
    where = {"unit": [f"u{n}" for n in range(6000)], "not": {"user": [f"u{n}" for n in range(4001)]}}
    [error] = embedded.http.post("/graphql", json={"query": FILTERED, "variables": {"where": where}}).json()["errors"]
    assert (error["extensions"]["code"], "filterNames" in error["message"]) == ("LIMIT_EXCEEDED", True)


def test_the_longest_lists_of_units_and_queues_are_answered(site, tmp_path):
    (people := tmp_path / "people.csv").write_text("user,unit\n" + "".join(f"u{n},Lab{n}/x\n" for n in range(2000)))
    site.restart(people=str(people))
    site.load(*(job(cores=n, user_name=f"u{n}", queue=f"root.q{n}.a", origin=Origin.YARN_APPS) for n in (1, 2, 4)))
    for field, name in (("unit", "lab{}"), ("queue", "root.q{}")):
        names = [name.format(n) for n in range(2, 10_002)]
        assert site.graphql(FILTERED, where={field: names})["usage"]["total"]["coreHours"] == 6
        assert site.graphql(FILTERED, where={"not": {field: names}})["usage"]["total"]["coreHours"] == 1


@pytest.mark.parametrize("form", ["json", "csv"])
def test_the_time_limit_covers_the_making_of_rows(embedded, monkeypatch, form):
    embedded.load(job())
    made, row = [], usage._Report.row

    def late(report, *arguments):
        made.append(1)
        monkeypatch.setattr(report._query.deadline, "_at", time.monotonic())
        return row(report, *arguments)

    monkeypatch.setattr(usage._Report, "row", late)
    asked = embedded.ask("usage", period="2024", interval="hour", first=8000, format=form)
    assert (refusal(asked)[1], len(made) <= 500) == ("TOO_SLOW", True)


def test_the_time_limit_covers_the_writing_of_a_graphql_response(embedded, monkeypatch):
    finish = Context.finish

    def late(context, found):
        found = finish(context, found)
        monkeypatch.setattr(context.query.deadline, "_at", time.monotonic())
        return found

    monkeypatch.setattr(Context, "finish", late)
    [error] = embedded.http.post("/graphql", json={"query": "{ usage { total { coreHours } } }"}).json()["errors"]
    assert error["extensions"]["code"] == "TOO_SLOW"


def test_the_database_stops_when_the_client_goes(site, monkeypatch):
    site.restart(max_query_seconds=3600, max_queries_at_once=1)
    held = Held(monkeypatch, in_database=True)
    with begin(site, "GET /v1/usage?user=slow"):
        eventually(lambda: held.begun)
        with begin(site, "GET /v1/usage?user=slow-and-waiting"):
            answer(site.http.get("/readyz"))
        answer(site.http.get("/readyz"))
    assert site.total() is None
    assert held.cancelled == held.begun
    assert len(held.begun) == 1


def test_shared_work_goes_on_for_the_client_that_stays(embedded, monkeypatch):
    held = Held(monkeypatch)
    with begin(embedded, "GET /v1/usage?user=slow") as first:
        eventually(lambda: held.begun)
        with begin(embedded, "GET /v1/usage?user=slow") as second:
            eventually(lambda: [flight.waiting for flight in embedded.service.answers._flights.values()] == [2])
            first.close()
            eventually(lambda: [flight.waiting for flight in embedded.service.answers._flights.values()] == [1])
            held.go.set()
            assert (status_on(second), len(held.begun), held.cancelled) == (200, 1, [])


def test_one_token_leaves_room_for_others_even_to_ask_what_it_has_queued(embedded, monkeypatch):
    held, eager = Held(monkeypatch), embedded.token("eager")
    with ExitStack() as stack:
        for number in range(12):
            stack.enter_context(begin(embedded, f"GET /v1/usage?user=slow{number}", eager))
        eventually(lambda: len(held.begun) == 6)
        stack.enter_context(begin(embedded, "GET /v1/clusters", eager))
        eventually(lambda: len(embedded.service.answers._flights) == 13)
        assert embedded.get("clusters")["rows"] == []
        assert len(held.begun) == 6
    eventually(lambda: len(held.cancelled) == len(held.begun))


def test_a_question_whose_token_was_revoked_meanwhile_gets_no_answer(embedded, monkeypatch):
    held = Held(monkeypatch)
    with ThreadPoolExecutor(1) as pool:
        asked = pool.submit(embedded.ask, "usage", embedded.token(), user="slow")
        eventually(lambda: held.begun)
        embedded.http.delete("/v1/tokens/reader")
        time.sleep(0.1)
        held.go.set()
        assert asked.result().status_code == 401


def test_a_statement_that_is_cancelled_within_a_graphql_field_is_told_as_too_slow(site, monkeypatch):
    site.restart(max_query_seconds=1)
    Held(monkeypatch, in_database=True)
    said = site.http.post("/graphql", json={"query": '{ usage(where: {user: "slow"}) { next } }'}).json()
    assert [error["extensions"]["code"] for error in said["errors"]] == ["TOO_SLOW"]
