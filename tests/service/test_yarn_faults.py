"""Polls of a ResourceManager that is starting, slow, or fails in part."""

from datetime import datetime
from types import SimpleNamespace

import pytest

from corehours.adapters.source import Poll
from corehours.model.time import clock
from support.resource_manager import EPOCH, Reply, ResourceManager, app, collect, errors, poll, poll_at, watch
from support.yarn import CLUSTERS


@pytest.fixture
def rm(embedded):
    with ResourceManager() as manager:
        watch(embedded, manager.url)
        yield manager


@pytest.mark.parametrize(("ha_state", "words"), [("INITIALIZING", "still starting"), ("STOPPING", "shutting down")])
def test_a_manager_that_starts_or_stops_is_no_fault_of_the_settings(embedded, rm, ha_state, words):
    rm.ha_state = ha_state
    assert [(words in error, "urls" in error) for error in errors(embedded).values()] == [(True, False)] * 2
    rm.ha_state = "ACTIVE"
    poll(embedded)


@pytest.mark.parametrize(
    "reply",
    [
        *(Reply("", 500), Reply("<html>", 404), Reply('{"scheduler":{"schedulerInfo":[}'), Reply({"other": 1})),
        Reply({"scheduler": {"schedulerInfo": {"type": "other"}}}),
    ],
)
def test_when_the_scheduler_alone_fails_the_rest_is_kept(embedded, rm, reply):
    rm.documents |= CLUSTERS["full"]
    rm.apps, rm.intercept = [app(1)], lambda request: request.name == "scheduler" and reply
    [(source, error)] = errors(embedded).items()
    assert (source, "/scheduler" in error, embedded.total()) == ("queues", True, 1)
    assert embedded.get("saturation", cluster="c1")["total"]["hoursFull"] > 0
    assert {row["name"]: row["allocatedMemoryMib"] for row in embedded.get("queues")["rows"]}["root.team.etl"] == 6144


def test_vcores_stay_enforced_while_the_scheduler_fails(embedded, rm, monkeypatch):
    rm.documents |= CLUSTERS["fair"]
    poll_at(embedded, EPOCH, monkeypatch)
    embedded.restart()
    rm.intercept = lambda request: request.name == "scheduler" and Reply("", 500)
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now", lambda: EPOCH + 30_000)
        collect(embedded)
    assert embedded.get("saturation", cluster="c1")["total"]["utilization"] == 1


def test_applications_do_not_wait_for_metrics(embedded, rm):
    rm.apps, rm.intercept = [app(1)], lambda request: request.name == "metrics" and Reply("", 500)
    assert (list(errors(embedded)), embedded.total()) == (["queues"], 1)


@pytest.mark.parametrize("slow", ["info", "scheduler", "metrics"])
def test_a_sample_is_dated_when_it_was_answered(embedded, rm, monkeypatch, slow):
    waited = SimpleNamespace(seconds=0)

    def keep_waiting(request):
        if request.name == slow:
            waited.seconds = 600

    monkeypatch.setattr(Poll, "now", lambda poll: poll.hints.at + waited.seconds * 1000)
    rm.intercept = keep_waiting
    poll_at(embedded, EPOCH, monkeypatch)
    seen_at = datetime.fromisoformat(embedded.get("queues")["rows"][0]["seenAt"])
    assert seen_at.timestamp() * 1000 == EPOCH + 600_000
