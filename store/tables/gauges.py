"""Queue samples, stored as changes: a queue has a row only when it differs from the poll before.

The first poll of each UTC day has a row for every queue, so a state is never more than a day's rows away.
"""

from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa

from ...model.samples import HELD_JOBS, Gauges, QueueState
from ...model.time.clock import DAY
from ...model.time.intervals import Intervals
from ..engines.engine import Row, Session
from ..engines.staging import columns_of, storable, types_of
from .outcome import Outcome
from .writer import Writer

_State = dict[tuple[str | None, str | None], QueueState]
_Poll = tuple[int | None, _State]
STATE_COLUMNS = tuple("partition_name" if name == "partition" else name for name in QueueState._fields)
_COLUMNS = ("sampled_at", "gone", *STATE_COLUMNS)
WHOLE_CLUSTERS = "SELECT * FROM gauges WHERE queue IS NULL"
_MINE = "cluster = $cluster AND source = $source"


def load(writer: Writer, batch: Sequence[Gauges], outcome: Outcome) -> Intervals:
    """Returns the times for which an answer may have changed."""
    session, cluster = writer.session, writer.cluster
    groups: dict[tuple[str, int], list[Gauges]] = defaultdict(list)
    for sample in batch:
        groups[sample.source, sample.at // DAY].append(sample)
    changed: Intervals = []
    for number, ((source, day), samples) in enumerate(groups.items()):
        values = {"cluster": cluster, "source": source, "first": min(s.at for s in samples), "end": (day + 1) * DAY}
        writer.rest_on("polls", f"{_MINE} AND sampled_at >= {day * DAY} AND sampled_at < $end", values)
        before = state_at(session, cluster, source, min(s.at for s in samples) - 1, day * DAY)
        stored = _polls_from(session, values, before)
        polls = dict(stored)
        # That comes with a list of jobs, which is counted already.
        counts = Outcome() if source == HELD_JOBS else outcome
        for sample in samples:
            poll = sample.epoch, {(queue.queue, queue.partition): queue for queue in map(storable, sample.queues)}
            known = polls.get(sample.at)
            # Of two that claim one moment, the same must win in either order.
            if known is not None and max(known, poll, key=_rank) is known:
                counts.unchanged += 1
                continue
            counts.new, counts.updated = counts.new + (known is None), counts.updated + (known is not None)
            polls[sample.at] = poll
        if polls != stored:
            _rewrite(writer, values, before, polls, bool(stored), f"new_gauges_{number}")
            changed.append((min(polls), max(polls) + 1))
    return changed


def _rank(poll: _Poll) -> tuple[int, list[str]]:
    return poll[0] or 0, sorted(map(repr, poll[1].values()))


def state_at(session: Session, cluster: str, source: str, at: int, day_start: int) -> _State:
    rows = session.rows(
        f"""SELECT {", ".join(_COLUMNS)} FROM (
            SELECT *, row_number() OVER (PARTITION BY queue, partition_name ORDER BY sampled_at DESC) AS age
            FROM gauges WHERE {_MINE} AND sampled_at BETWEEN {day_start} AND {at}
        ) AS gauge WHERE age = 1 AND NOT gone""",
        {"cluster": cluster, "source": source},
    )
    return {row[2:4]: QueueState._make(row[2:]) for row in rows}


def _polls_from(session: Session, values: dict[str, str | int], state: _State) -> dict[int, _Poll]:
    """The rest of the day, which is empty unless samples come out of order."""
    later = f"{_MINE} AND sampled_at >= $first AND sampled_at < $end"
    polls: dict[int, _Poll] = {}
    if not (moments := session.rows(f"SELECT sampled_at, epoch FROM polls WHERE {later} ORDER BY sampled_at", values)):
        return polls
    changes: dict[int, list[Row]] = defaultdict(list)
    for row in session.rows(f"SELECT {', '.join(_COLUMNS)} FROM gauges WHERE {later}", values):
        changes[row[0]].append(row)
    for at, epoch in moments:
        gone = {row[2:4] for row in changes[at] if row[1]}
        state = state | {row[2:4]: QueueState._make(row[2:]) for row in changes[at]}
        state = {key: queue for key, queue in state.items() if key not in gone}
        polls[at] = epoch, state
    return polls


def _rewrite(
    writer: Writer, values: dict[str, str | int], state: _State, polls: dict[int, _Poll], replace: bool, name: str
) -> None:
    if replace:
        later = f"{_MINE} AND sampled_at >= $first AND sampled_at < $end"
        for table in ("polls", "gauges"):
            writer.delete(table, later, values)
        writer.session.run(f"DELETE FROM cluster_gauges WHERE {later}", values)
    rows: list[Row] = []
    for at, (_, after) in sorted(polls.items()):
        rows += [(at, False, *queue) for key, queue in after.items() if state.get(key) != queue]
        rows += [(at, True, *QueueState(*key)) for key in state.keys() - after.keys()]
        state = after
    moments = [(values["source"], at, polls[at][0]) for at in sorted(polls)]
    writer.insert_rows("polls", "source text, sampled_at bigint, epoch bigint", moments)
    if rows:
        writer.session.stage(name, columns_of(_COLUMNS, [pa.int64(), pa.bool_(), *types_of(QueueState)], rows))
        for table, which in (("gauges", "true"), ("cluster_gauges", "queue IS NULL")):
            sourced = f"(SELECT $source::text AS source, * FROM {name} WHERE {which}) AS sourced"
            writer.insert_from(table, sourced, ("source", *_COLUMNS), values)


def copy_whole_clusters(session: Session) -> None:
    session.run("DELETE FROM cluster_gauges")
    columns = [name for name, _ in session.columns("gauges")]
    whole = f"SELECT {', '.join(columns)} FROM ({WHOLE_CLUSTERS}) AS whole ORDER BY sampled_at"
    session.insert("cluster_gauges", columns, whole)


def leaf_queues(session: Session, cluster: str) -> tuple[str, ...]:
    """Their names, as last seen."""
    seen = {queue.queue for *_, queues in latest(session, cluster) for queue in queues if queue.leaf}
    return tuple(sorted(filter(None, seen)))


def latest(session: Session, cluster: str) -> list[tuple[str, int, list[QueueState]]]:
    """Each source's last sample, newest first."""
    sql = "SELECT source, max(sampled_at) FROM polls WHERE cluster = $cluster GROUP BY source ORDER BY 2 DESC, 1"
    return [
        (source, at, list(state_at(session, cluster, source, at, at // DAY * DAY).values()))
        for source, at in session.rows(sql, {"cluster": cluster})
    ]
