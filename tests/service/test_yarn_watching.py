"""The time that polls of YARN vouch for, and the time that they put in doubt."""

import json
from threading import Event
from zoneinfo import ZoneInfo

import pytest

from corehours.adapters.format import Hints
from corehours.adapters.source import Checkpoint, Heading, Poll
from corehours.adapters.yarn import sources
from corehours.model.records import LoadFinding, Watched
from corehours.model.settings.declared import ClusterSettings
from support.resource_manager import EPOCH, HOUR, ResourceManager, app

RUN_MS = 600_000


class Poller:
    def __init__(self, rm):
        self.rm, self.state = rm, None

    def holds(self, *apps, submitted=None):
        self.rm.apps = list(apps)
        submitted = submitted or len(apps)
        live = sum(each["state"] == "RUNNING" for each in apps)
        counts = {"appsSubmitted": submitted, "appsCompleted": submitted - live, "appsRunning": live}
        self.rm.documents["metrics"] = {"clusterMetrics": counts | {"appsFailed": 0, "appsKilled": 0, "appsPending": 0}}

    def poll(self, hour):
        """What was watched, and each finding's code and stretch."""
        settings = ClusterSettings(urls=(self.rm.url,))
        hints = Hints(ZoneInfo("UTC"), EPOCH + hour * HOUR)
        heading, *items, watched, checkpoint = sources(settings)[1].poll(Poll(settings, hints, self.state, Event()))
        assert (type(heading), type(watched), type(checkpoint)) == (Heading, Watched, Checkpoint)
        assert heading.has_usage
        self.state = json.loads(json.dumps(checkpoint.state, default=list))
        findings = [item for item in items if isinstance(item, LoadFinding)]
        assert all(each.stretch[0] <= each.at < each.stretch[1] for each in findings)
        assert all(each.mended_by == "yarn-summary" for each in findings)
        return watched[1:], [(each.code.name, each.stretch) for each in findings]


@pytest.fixture
def yarn():
    with ResourceManager() as manager:
        yield Poller(manager)


def hours(since, until):
    return EPOCH + since * HOUR, EPOCH + until * HOUR


def test_with_nothing_forgotten_polls_vouch_from_the_start_and_then_from_each_other(yarn):
    yarn.holds(app(1), app(2))
    assert (yarn.poll(5), yarn.poll(6)) == ((hours(0, 5), []), (hours(5, 6), []))


def test_an_id_that_was_never_used_is_no_loss(yarn):
    yarn.holds(app(3), app(4))
    assert yarn.poll(5) == (hours(0, 5), [])


def test_a_recovered_application_takes_the_first_poll_back_to_its_end(yarn):
    yarn.holds(app(1, epoch=EPOCH - 9 * HOUR), app(1), submitted=1)
    assert yarn.poll(5) == ((EPOCH - 8 * HOUR + RUN_MS, EPOCH + 5 * HOUR), [])


def test_a_first_poll_that_lacks_applications_doubts_the_time_up_to_the_oldest_kept_end(yarn):
    yarn.holds(app(7), app(8), app(6), submitted=8)
    first_end = EPOCH + 6 * HOUR + RUN_MS
    assert yarn.poll(9) == ((first_end, EPOCH + 9 * HOUR), [("POSSIBLY_LOST", (EPOCH, first_end))])
    assert yarn.poll(10) == (hours(9, 10), [])


def test_applications_lost_between_polls_put_that_time_in_doubt(yarn):
    yarn.holds(app(1))
    yarn.poll(2)
    yarn.holds(app(5), submitted=5)
    assert yarn.poll(6) == (hours(2, 6), [("POSSIBLY_LOST", hours(2, 6))])


def test_an_application_forgotten_while_it_ran_is_in_doubt_from_its_start(yarn):
    yarn.holds(app(1, "RUNNING"))
    yarn.poll(2)
    yarn.holds(app(2))
    assert yarn.poll(6) == (hours(2, 6), [("POSSIBLY_LOST", hours(1, 6))])


def test_applications_that_are_left_out_put_the_rest_of_the_day_in_doubt(yarn):
    yarn.holds(submitted=3)
    yarn.state = {"epoch": EPOCH, "polled_at": EPOCH + 4 * HOUR}
    midnight = 1_700_092_800_000  # 2023-11-16
    assert yarn.poll(5)[1] == [("NO_VIEW_RIGHTS", (EPOCH + 4 * HOUR, midnight))]
