"""Documents such as a scheduler's statistics. One that stays the same is stored as its first and last sighting."""

from collections.abc import Collection, Sequence
from typing import Generic, NamedTuple, TypeVar

import msgspec

from ...model.samples import Snapshot, Topic
from ...model.time.spans import LATEST
from ..engines.engine import Session, Values
from .outcome import Outcome
from .writer import Writer

_Content = TypeVar("_Content")
_COLUMNS = "topic text, source text, since bigint, seen_at bigint, content text"


class Seen(NamedTuple, Generic[_Content]):
    cluster: str
    source: str
    # The first and the last time that the source said this.
    since: int
    seen_at: int
    content: _Content


def scope(cluster: str, topic: Topic) -> str:
    """The name of the version that a snapshot raises."""
    return f"{cluster}/{topic}"


def load(writer: Writer, batch: Sequence[Snapshot], outcome: Outcome) -> set[str]:
    """Returns the scopes that changed."""
    session, cluster = writer.session, writer.cluster
    changed: set[str] = set()
    for snapshot in batch:
        values = {"cluster": cluster, "topic": str(snapshot.topic), "source": snapshot.source, "at": snapshot.at}
        content = msgspec.json.encode(snapshot.content, order="sorted").decode()
        mine = "cluster = $cluster AND topic = $topic AND source = $source"
        before = session.rows(
            f"""SELECT since, seen_at, content, load_id FROM snapshots WHERE {mine} AND since <= $at
            ORDER BY since DESC LIMIT 1""",
            values,
        )
        since, seen_at, known, load_id = before[0] if before else (None, -1, "", writer.load_id)
        writer.earlier.add(load_id)
        # Of two that claim one moment, the same must win in either order.
        if (known == content and snapshot.at <= seen_at) or (snapshot.at in (since, seen_at) and known > content):
            outcome.unchanged += 1
            continue
        changed.add(scope(cluster, snapshot.topic))
        if known == content:
            rows = [(since, snapshot.at, content)]
            outcome.unchanged += 1
        else:
            # If it falls between two equal sightings, those become two documents.
            parted = {since, seen_at} - {snapshot.at} if snapshot.at <= seen_at else ()
            rows = [*((at, at, known) for at in parted), (snapshot.at, snapshot.at, content)]
            outcome.new += 1
        if known == content or snapshot.at <= seen_at:
            writer.delete("snapshots", f"{mine} AND since = {since}", values)
        writer.insert_rows("snapshots", _COLUMNS, [(values["topic"], snapshot.source, *row) for row in rows])
    return changed


def as_of(
    session: Session, clusters: Collection[str], topic: Topic, shape: type[_Content], at: int = LATEST
) -> list[Seen[_Content]]:
    """What each source of each cluster last said, at or before a moment."""
    values = Values(topic=str(topic))
    mine = f"{values.any_of('cluster', list(clusters))} AND topic = $topic AND since <= {at}"
    latest = f"(SELECT cluster, source, max(since) AS since FROM snapshots WHERE {mine} GROUP BY cluster, source)"
    return _read(
        session, f"snapshots JOIN {latest} AS latest USING (cluster, source, since) WHERE topic = $topic", values, shape
    )


def history(session: Session, clusters: Collection[str], topic: Topic, shape: type[_Content]) -> list[Seen[_Content]]:
    """By cluster, source and time. Neighbours can be equal, if they were not loaded in order."""
    values = Values(topic=str(topic))
    return _read(
        session, f"snapshots WHERE {values.any_of('cluster', list(clusters))} AND topic = $topic", values, shape
    )


def _read(session: Session, rows: str, values: Values, shape: type[_Content]) -> list[Seen[_Content]]:
    sql = f"SELECT cluster, source, since, seen_at, content FROM {rows} ORDER BY cluster, source, since"
    return [
        Seen(cluster, source, since, seen_at, msgspec.json.decode(content, type=shape))
        for cluster, source, since, seen_at, content in session.rows(sql, values)
    ]
