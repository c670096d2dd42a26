"""Gives the full name of their queue to runs that were loaded before any sample showed it."""

from ...model.queues import full_name
from ...model.records import Run
from ...model.time import clock
from ...model.time.intervals import Intervals
from . import gauges
from .writer import Writer

_MINE = "cluster = $cluster AND queue = $short"
_RENAMED = ", ".join("$full::text AS queue" if field == "queue" else field for field in Run._fields)


def resolve(writer: Writer) -> Intervals:
    """Returns the days on which an answer may have changed."""
    session, leaves = writer.session, gauges.leaf_queues(writer.session, writer.cluster)
    changed: Intervals = []
    for (short,) in writer.rows(
        """SELECT queue FROM monthly WHERE cluster = $cluster
        UNION SELECT queue FROM runs WHERE cluster = $cluster AND ended_at IS NULL"""
    ):
        if short is None or (full := full_name(leaves, short)) == short:
            continue
        values = writer.values({"short": short, "full": full})
        [(first, last)] = session.rows(
            f"""SELECT min(least(submitted_at, started_at, ended_at, seen_at)),
                max(greatest(submitted_at, ended_at, seen_at)) FROM runs WHERE {_MINE}""",
            values,
        )
        for table in ("runs", "run_copies"):
            session.run(f"CREATE TEMP TABLE renamed AS SELECT {_RENAMED} FROM {table} WHERE {_MINE}", values)
            writer.delete(table, _MINE, values)
            writer.insert_from(table, "renamed", Run._fields)
            session.run("DROP TABLE renamed")
        for table in ("daily", "monthly"):
            session.run(f"UPDATE {table} SET queue = $full WHERE {_MINE}", values)
        if first is not None:
            changed.append(clock.whole_days(first, last + 1, writer.zone))
    return changed


def rest_on_samples(writer: Writer) -> None:
    """For a load of runs, whose reader took full names from the last samples."""
    last = "SELECT max(sampled_at) FROM polls WHERE cluster = $cluster GROUP BY source"
    writer.rest_on("polls", f"cluster = $cluster AND sampled_at IN ({last})")
