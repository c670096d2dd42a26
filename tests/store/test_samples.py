from random import Random

import pytest

from corehours.model.samples import Gauges, QueueState, Snapshot, Topic
from corehours.model.schedulers import Scheduler
from corehours.store.tables import gauges, snapshots
from support.records import HOUR, ms

DAY = 24 * HOUR
START = ms("2024-03-05")


@pytest.mark.parametrize("seed", range(3))
def test_gauges_read_back_as_they_were_whatever_the_order_of_loading(site, seed):
    random = Random(seed)
    samples = [
        Gauges(
            "showq",
            at,
            tuple(
                QueueState(name, running_jobs=random.randrange(2)) for name in random.sample("abc", random.randrange(4))
            ),
        )
        for at in range(START, START + 2 * DAY, 3 * HOUR)
    ]
    shuffled = random.sample(samples * 2, 2 * len(samples))
    for index in range(0, len(shuffled), 3):
        site.load(*shuffled[index : index + 3], scheduler=Scheduler.MOAB)
    with site.service.engine.reading() as session:
        for sample in samples:
            state = gauges.state_at(session, "c1", "showq", sample.at, sample.at // DAY * DAY)
            assert sorted(state.values()) == sorted(sample.queues)
        assert session.rows("SELECT count(*) FROM polls") == [(len(samples),)]


def test_a_queue_that_does_not_change_takes_one_row_a_day(site):
    for at in range(START, START + 2 * DAY, 6 * HOUR):
        site.load(Gauges("showq", at, (QueueState("a", running_jobs=1),)), scheduler=Scheduler.MOAB)
    with site.service.engine.reading() as session:
        assert session.rows("SELECT count(*) FROM gauges") == [(2,)]


def test_a_document_is_stored_when_it_changes(site):
    for hour, content in ((1, "a"), (2, "a"), (5, "a"), (6, "b"), (3, "c"), (1, "a")):
        site.load(Snapshot(Topic.STATISTICS, "x", START + hour * HOUR, content), scheduler=Scheduler.MOAB)
    with site.service.engine.reading() as session:
        history = snapshots.history(session, ["c1"], Topic.STATISTICS, str)
        assert [((seen.since - START) // HOUR, seen.content) for seen in history] == [
            (1, "a"),
            (3, "c"),
            (5, "a"),
            (6, "b"),
        ]
        assert snapshots.as_of(session, ["c1"], Topic.STATISTICS, str, START + 4 * HOUR)[0].content == "c"
