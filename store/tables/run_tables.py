"""Loads a table of runs with no Python for each. Those that need more than an insert go back to `runs`."""

from typing import Any
from zoneinfo import ZoneInfo

import pyarrow
import pyarrow.compute

from ...model.arrow import rows_of
from ...model.records import Run, Runs
from ...model.time import clock
from ...model.time.intervals import Intervals, merged
from ..engines.engine import Session
from ..engines.staging import staged_insert
from ..rollup import rollups
from .outcome import Outcome
from .runs import QUARTER

# The stubs are only partly typed without NumPy and pandas.
pa: Any = pyarrow
pc: Any = pyarrow.compute
_SAME = " AND ".join(f"stored.{field} IS NOT DISTINCT FROM arriving.{field}" for field in Run._fields)


def load(session: Session, cluster: str, table: Any, zone: ZoneInfo, outcome: Outcome) -> tuple[Intervals, list[Run]]:
    """All are of one origin. Returns the days that changed, and the runs that are left to load."""
    session.stage(name := "arriving", table)
    known = _known_jobs(session, cluster, table)
    left: list[Run] = []
    if known:
        unsettled = table.filter(_among(table, [key for key, same in known.items() if not same]))
        left = rows_of(Runs(unsettled))
        outcome.unchanged += sum(known.values())
        if not len(table := table.filter(pc.invert(_among(table, list(known))))):
            return [], left
        session.stage(name := "arriving_new", table)
    outcome.new += len(table)
    staged = staged_insert(session, "runs", cluster, name, Run._fields)
    lives = session.rows(
        f"""SELECT least(submitted_at, started_at, ended_at) / {QUARTER}, max(greatest(submitted_at, ended_at)) + 1
        FROM {name} GROUP BY 1"""
    )
    spans = merged((quarter * QUARTER, until) for quarter, until in lives)
    days = merged(clock.whole_days(since, until, zone) for since, until in spans)
    rollups.add(session, cluster, staged, len(table), days, zone)
    return days, left


def _among(table: Any, keys: list[str]) -> Any:
    return pc.is_in(table["key"], pa.array(keys, pa.string()))


def _known_jobs(session: Session, cluster: str, table: Any) -> dict[str, bool]:
    """The keys that are not simply one new ended run, and for each whether just that run is stored already."""
    bounds = pc.min_max(table["key"]).as_py()
    values = {"cluster": cluster, "origin": table["origin"][0].as_py(), **bounds}
    # Keys are nearly sorted, so their range spares most of the table.
    near = "cluster = $cluster AND origin = $origin AND key >= $min AND key <= $max"
    known: dict[str, bool] = {}
    if session.rows(f"SELECT 1 FROM runs WHERE {near} AND key IN (SELECT key FROM arriving) LIMIT 1", values):
        known |= session.rows(
            f"""SELECT key, count(*) = 1 AND bool_and({_SAME}) AND key NOT IN (SELECT key FROM run_copies WHERE {near})
            FROM (SELECT * FROM runs WHERE {near}) AS stored JOIN arriving USING (key) GROUP BY key""",
            values,
        )
    return known | dict(
        session.rows("SELECT key, false FROM arriving GROUP BY key HAVING count(*) > 1 OR count(ended_at) = 0")
    )
