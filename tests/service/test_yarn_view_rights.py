"""With yarn.webapp.filter-entity-list-by-user, the lists leave out others' applications, and /metrics counts them."""

from collections import Counter

import pytest

from support.resource_manager import EPOCH, HOUR, Reply, ResourceManager, app, poll, poll_at, watch
from support.samples import sample

ME = "poller"


class Counting(ResourceManager):
    """Its `apps` are all that were ever submitted."""

    def __init__(self):
        super().__init__()
        self.is_filtering, self.kept = False, 1000
        # Counts that are wrong, or behind.
        self.miscounts = {}

    def answer(self, target, headers):
        reply = super().answer(target, headers)
        if not target.endswith("/metrics"):
            return reply
        states = Counter(one["state"] for one in self.apps)
        counts = {"appsSubmitted": len(self.apps), "appsRunning": states["RUNNING"], "appsPending": 0}
        counts |= {"appsCompleted": states["FINISHED"], "appsFailed": states["FAILED"], "appsKilled": states["KILLED"]}
        return Reply({"clusterMetrics": reply.body["clusterMetrics"] | counts | self.miscounts})

    def listing(self, query):
        ended = sorted((one for one in self.apps if one["finishedTime"]), key=lambda one: one["finishedTime"])
        forgotten = ended[: -self.kept]
        listed = [one for one in super().listing(query)["apps"].get("app", []) if one not in forgotten]
        return {"apps": {"app": [one for one in listed if one["user"] == ME or not self.is_filtering]}}


@pytest.fixture
def rm(embedded):
    with Counting() as manager:
        watch(embedded, manager.url)
        yield manager


def findings(site):
    return [row["code"] for row in site.get("findings")["rows"] if row["code"] in ("NO_VIEW_RIGHTS", "POSSIBLY_LOST")]


def asked_for_everything(rm):
    return "finishedTimeBegin" not in rm.asked("apps")[-1].query


@pytest.mark.parametrize(
    "apps",
    [
        [app(1, "RUNNING")],
        [app(1)],
        [app(1, "KILLED")],
        [app(1, user=ME), app(2, "RUNNING", user=ME), app(3, "RUNNING")],
    ],
    ids=["running", "finished", "killed", "beside our own"],
)
def test_hidden_applications_are_one_finding(embedded, rm, apps):
    rm.is_filtering, rm.apps = True, apps
    [warning] = poll(embedded)["applications"]["warnings"]
    assert "filter-entity-list-by-user" in warning["message"]
    embedded.restart()
    assert poll(embedded)["applications"]["warnings"] == []
    assert findings(embedded) == ["NO_VIEW_RIGHTS"]


def test_each_day_of_hiding_has_its_finding(embedded, rm, monkeypatch):
    rm.is_filtering, rm.apps = True, [app(1)]
    for hours in (3, 4, 27, 28):
        poll_at(embedded, EPOCH + hours * HOUR, monkeypatch)
    assert findings(embedded) == ["NO_VIEW_RIGHTS"] * 2


def test_what_was_hidden_between_polls_is_fetched_once_rights_are_given(embedded, rm):
    rm.is_filtering, rm.apps = True, [app(1, user=ME)]
    poll(embedded)
    assert findings(embedded) == []
    rm.apps += [app(2), app(3, user=ME)]
    poll(embedded)
    # Nothing more is hidden for a while, and our own applications move the mark on.
    rm.apps += [app(4, user=ME)]
    poll(embedded)
    poll(embedded)
    assert (embedded.total(), findings(embedded)) == (3, ["NO_VIEW_RIGHTS"])

    rm.is_filtering = False
    poll(embedded)
    assert (embedded.total(), findings(embedded)) == (4, ["NO_VIEW_RIGHTS"])
    poll(embedded)
    assert not asked_for_everything(rm)


def test_a_filter_that_is_turned_on_later_is_not_taken_for_forgetting(embedded, rm):
    rm.apps = [app(1)]
    poll(embedded)
    rm.is_filtering, rm.apps = True, [app(1), app(2), app(3, "RUNNING", user=ME)]
    poll(embedded)
    assert findings(embedded) == ["NO_VIEW_RIGHTS"]


def test_a_cluster_that_forgets_old_applications_hides_none(embedded, rm):
    rm.kept, rm.apps = 3, [app(number) for number in range(1, 9)]
    for number in (9, 11):
        poll(embedded)
        rm.apps += [app(number), app(number + 1)]
    poll(embedded)
    assert findings(embedded) == ["POSSIBLY_LOST"]
    rm.apps += [app(number) for number in range(13, 20)]
    poll(embedded)
    assert findings(embedded) == ["POSSIBLY_LOST"] * 2


@pytest.mark.parametrize(("starting", "ending"), [(3, 0), (3, 3), (1, 4)])
def test_applications_that_come_and_go_during_a_poll_are_not_hidden(embedded, rm, starting, ending):
    def go_on(request):
        # The other source asks for /metrics too, from another thread, so only the lists move time on.
        if request.name == "apps":
            running = [one["id"] for one in rm.apps if one["state"] == "RUNNING"][:ending]
            old = [app(number) if one["id"] in running else one for number, one in enumerate(rm.apps, 1)]
            rm.apps = old + [app(len(old) + number, "RUNNING") for number in range(1, starting + 1)]

    rm.apps, rm.intercept = [app(1), *(app(number, "RUNNING") for number in range(2, 30))], go_on
    for _ in range(3):
        poll(embedded)
    assert (findings(embedded), asked_for_everything(rm)) == ([], False)


def test_an_id_that_is_submitted_late_is_not_hidden(embedded, rm):
    rm.apps = [app(5)]
    poll(embedded)
    rm.apps += [app(2, hour=6), app(3, "RUNNING", hour=6)]
    poll(embedded)
    assert findings(embedded) == []


def test_a_gauge_that_has_drifted_shows_nothing(embedded, rm):
    rm.apps, rm.miscounts = [app(1), app(2, "RUNNING")], {"appsPending": 4}
    poll(embedded)
    assert findings(embedded) == []


def test_an_end_that_is_not_counted_yet_shows_nothing(embedded, rm, monkeypatch):
    rm.apps, rm.miscounts = [app(1)], {"appsRunning": 1, "appsCompleted": 0}
    poll_at(embedded, app(1)["finishedTime"] + 5000, monkeypatch)
    assert findings(embedded) == []


def test_a_master_that_lingers_while_others_end_shows_nothing(embedded, rm, monkeypatch):
    lingering = app(1)
    ended_at = lingering["finishedTime"]
    rm.apps = [lingering, app(2, hour=1, finishedTime=ended_at + 8 * 60_000)]
    rm.miscounts = {"appsRunning": 2, "appsCompleted": 0}
    for minutes in (9, 10):
        poll_at(embedded, ended_at + minutes * 60_000, monkeypatch)
    assert (findings(embedded), asked_for_everything(rm)) == ([], False)


def test_polls_do_not_fill_a_cache_of_lists(embedded, rm):
    for _ in range(34):
        poll(embedded)
    queries = [str(request.query) for request in rm.asked("apps") if "RUNNING" in request.query["states"]]
    assert (len(set(queries[:30])), len(set(queries)) < 34) == (30, True)


def test_a_cache_of_lists_shows_nothing(embedded, rm):
    cache = {}
    rm.intercept = lambda request: (
        request.name == "apps" and cache.setdefault(str(request.query), Reply(rm.listing(request.query)))
    )
    poll(embedded)
    rm.apps = [app(1, "RUNNING")]
    poll(embedded)
    assert findings(embedded) == []


@pytest.mark.parametrize("is_filtering", [False, True])
def test_real_counts_agree_with_real_lists(embedded, is_filtering):
    with ResourceManager() as rm:
        watch(embedded, rm.url, jmx_urls=[])
        for capture in ("1-full", "2-after-failover", "3-label-only", "4-fragmented"):
            rm.replay(sample(f"yarn/3.4.1-capacity/{capture}"))
            rm.apps = [one for one in rm.apps if one["user"] == "carol" or not is_filtering]
            poll(embedded)
    assert ("NO_VIEW_RIGHTS" in findings(embedded)) == is_filtering
