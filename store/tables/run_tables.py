"""Loads a table of runs with no Python for each. Those that need more go back to `runs`."""

from collections.abc import Sequence
from enum import Enum
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow
import pyarrow.compute

from ...model.arrow import rows_of
from ...model.history.changes import STAGING_MS
from ...model.history.copies import OWN_FIELDS
from ...model.history.payers import PAYERS
from ...model.records import Run, Runs
from ...model.schedulers import Origin
from ...model.time import clock
from ...model.time.intervals import Intervals, merged
from ..engines.engine import Session, Values
from ..rollup import rollups
from .outcome import Outcome
from .runs import QUARTER
from .writer import Writer

# The stubs are only partly typed without NumPy and pandas.
pa: Any = pyarrow
pc: Any = pyarrow.compute

ARRIVING = "arriving"
_OF_LOG = "cluster = $cluster AND origin = $origin"
_SAME = " AND ".join(f"stored.{field} IS NOT DISTINCT FROM arriving.{field}" for field in Run._fields)
# Here `copies.renewed` comes down to filling in what the arrival lacks.
_READ_ANEW = f"""stored.reader IS DISTINCT FROM arriving.reader AND stored.attempt = arriving.attempt
    AND stored.ended_at = arriving.ended_at AND NOT arriving.uncounted_gpus
    AND {" AND ".join(f"coalesce(stored.{name} = arriving.{name}, true)" for name in PAYERS)}"""
_RENEWED = {
    field: f"arriving.{field}" if field in OWN_FIELDS else f"coalesce(arriving.{field}, stored.{field})"
    for field in Run._fields
}
_DIFFERS = " OR ".join(f"{sql} IS DISTINCT FROM stored.{field}" for field, sql in _RENEWED.items() if field != "reader")


class _Case(Enum):
    """Of a job that is not simply one new ended run."""

    STORED = 0
    READ_ANEW = 1
    OTHER = 2


def load(writer: Writer, table: Any, unusual: Sequence[str], outcome: Outcome) -> tuple[Intervals, list[Run]]:
    """The table is of one origin, and its keys are staged as ARRIVING. `unusual` are those that other records bear on.

    Returns the days that changed, and the runs that are left to load.
    """
    cases = _cases(writer, table) | dict.fromkeys(unusual, _Case.OTHER)
    if not cases:
        return _insert(writer, table, outcome), []

    def of_case(case: _Case) -> Any:
        return table.filter(_among(table, [key for key, own in cases.items() if own is case]))

    days: Intervals = []
    outcome.unchanged += sum(case is _Case.STORED for case in cases.values())
    if len(read_anew := of_case(_Case.READ_ANEW)):
        days += _renew(writer, read_anew, outcome)
    if len(new := table.filter(pc.invert(_among(table, list(cases))))):
        days += _insert(writer, new, outcome)
    return days, rows_of(Runs(of_case(_Case.OTHER)))


def _insert(writer: Writer, table: Any, outcome: Outcome) -> Intervals:
    outcome.new += len(table)
    writer.append("runs", table)
    with writer.session.local() as local:
        local.stage("inserted", table)
        days = _days(local, "inserted", writer.zone)
    rollups.add(writer.session, writer.cluster, table, days, writer.zone)
    return days


def _renew(writer: Writer, table: Any, outcome: Outcome) -> Intervals:
    session, cluster, zone = writer.session, writer.cluster, writer.zone
    writer.has_overridden = True
    session.stage("read_anew", table)
    near, values = _same_jobs(writer, table, "read_anew")
    session.run(
        f"""CREATE TEMP TABLE renewed AS
        SELECT {", ".join(f"{sql} AS {field}" for field, sql in _RENEWED.items())}, {_DIFFERS} AS differs
        FROM (SELECT * FROM runs WHERE {near}) AS stored JOIN read_anew AS arriving ON arriving.key = stored.key""",
        values,
    )
    writer.delete("runs", near, values)
    writer.insert_from("runs", "renewed", Run._fields)
    [(updated,)] = session.rows("SELECT count(*) FROM renewed WHERE differs")
    outcome.updated, outcome.unchanged = outcome.updated + updated, outcome.unchanged + len(table) - updated
    if days := _days(session, "(SELECT * FROM renewed WHERE differs) AS renewed", zone):
        rollups.redo(session, cluster, days, zone)
    session.run("DROP TABLE renewed")
    return days


def _days(session: Session, runs: str, zone: ZoneInfo) -> Intervals:
    lives = session.rows(
        f"""SELECT least(submitted_at, started_at, ended_at) / {QUARTER}, max(greatest(submitted_at, ended_at)) + 1
        FROM {runs} GROUP BY 1"""
    )
    spans = merged((quarter * QUARTER, until) for quarter, until in lives)
    return merged(clock.whole_days(since, until, zone) for since, until in spans)


def _among(table: Any, keys: list[str]) -> Any:
    return pc.is_in(table["key"], pa.array(keys, pa.string()))


def _same_jobs(writer: Writer, table: Any, staged: str) -> tuple[str, Values]:
    """The condition for the stored runs of a staged table's jobs."""
    values = writer.values({"origin": table["origin"][0].as_py()})
    return f"{_OF_LOG} AND {writer.session.near_keys(staged, values)} AND key IN (SELECT key FROM {staged})", values


def _cases(writer: Writer, table: Any) -> dict[str, _Case]:
    session = writer.session
    near, values = _same_jobs(writer, table, ARRIVING)
    cases: dict[str, _Case] = {}
    if writer.rest_on("runs", near, values):
        session.stage("arriving_whole", table)
        can_renew = not Origin[table["origin"][0].as_py()].traits.loses_usage
        rows = session.rows(
            f"""SELECT key, CASE
                WHEN count(*) > 1 THEN {_Case.OTHER.value}
                WHEN bool_and({_SAME}) THEN {_Case.STORED.value}
                WHEN {can_renew} AND bool_and({_READ_ANEW}) THEN {_Case.READ_ANEW.value}
                ELSE {_Case.OTHER.value} END
            FROM (SELECT * FROM runs WHERE {near}) AS stored JOIN arriving_whole AS arriving USING (key)
            GROUP BY key""",
            values,
        )
        by_value = tuple(_Case)
        cases = {key: by_value[case] for key, case in rows}
        copied = f"SELECT key FROM run_copies WHERE {_OF_LOG} AND key IN (SELECT key FROM {ARRIVING})"
        cases |= {key: _Case.OTHER for (key,) in session.rows(copied, values)}
    with session.local() as local:
        local.stage("arriving_whole", table)
        others = local.rows(
            f"""SELECT key FROM arriving_whole GROUP BY key
            HAVING count(*) > 1 OR count(ended_at) = 0 OR max(abs(reported_wall_ms - wall_ms)) > {STAGING_MS}"""
        )
    return cases | {key: _Case.OTHER for (key,) in others}
