"""Documents such as a scheduler's statistics. One that stays the same is stored as its first and last sighting."""

from collections.abc import Collection, Sequence
from typing import Generic, NamedTuple, TypeVar

import msgspec

from ...model.samples import Snapshot, Topic
from ...model.time.spans import LATEST
from ..engines.engine import Session, Values
from .outcome import Outcome

_Content = TypeVar("_Content")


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


def load(session: Session, cluster: str, batch: Sequence[Snapshot], outcome: Outcome) -> set[str]:
    """Returns the scopes that changed."""
    changed: set[str] = set()
    for snapshot in batch:
        values = {"cluster": cluster, "topic": str(snapshot.topic), "source": snapshot.source, "at": snapshot.at}
        values["content"] = content = msgspec.json.encode(snapshot.content, order="sorted").decode()
        mine = "cluster = $cluster AND topic = $topic AND source = $source"
        before = session.rows(
            f"SELECT since, seen_at, content FROM snapshots WHERE {mine} AND since <= $at ORDER BY since DESC LIMIT 1",
            values,
        )
        since, seen_at, known = before[0] if before else (None, -1, "")
        values |= {"since": since, "seen_at": seen_at, "known": known}
        # Of two that claim one moment, the same must win in either order.
        if (known == content and snapshot.at <= seen_at) or (snapshot.at in (since, seen_at) and known > content):
            outcome.unchanged += 1
            continue
        changed.add(scope(cluster, snapshot.topic))
        if known == content:
            session.run(f"UPDATE snapshots SET seen_at = $at WHERE {mine} AND since = $since", values)
            outcome.unchanged += 1
            continue
        add = "INSERT INTO snapshots VALUES ($cluster, $topic, $source, {0}, {0}, {1})"
        if snapshot.at <= seen_at:  # it falls between two equal sightings, which become two documents
            session.run(f"DELETE FROM snapshots WHERE {mine} AND since = $since", values)
            for name in {since: "since", seen_at: "seen_at"}.values():
                if values[name] != snapshot.at:
                    session.run(add.format(f"${name}", "$known"), values)
        session.run(add.format("$at", "$content"), values)
        outcome.new += 1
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
