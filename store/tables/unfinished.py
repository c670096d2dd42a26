"""A scheduler's list of running and waiting jobs. The next replaces it whole, and a logged run hides its entry.

A run that leaves the list stays as a provisional one, until its end is logged.
"""

from collections.abc import Sequence

from ...model.arrow import rows_of
from ...model.history import listed
from ...model.records import Run, Unfinished
from ...model.time.intervals import Intervals
from ..engines.engine import Values
from ..engines.staging import record_of
from . import sources
from .outcome import Outcome
from .runs import Job, days_of
from .writer import Writer

# Keys end in these, so that an entry, whose times are rough, never merges with a logged run.
_LISTED_MARK, _VANISHED_MARK = "~", "!"
_LISTED = f"cluster = $cluster AND ended_at IS NULL AND key LIKE '%{_LISTED_MARK}'"
VANISHED = f"(provisional AND key LIKE '%{_VANISHED_MARK}')"
_ENTRIES = f"({_LISTED} OR (cluster = $cluster AND ended_at IS NULL AND {VANISHED}))"
_STATE = "unfinished"
_COLUMNS = ", ".join(Run._fields)


def load(writer: Writer, lists: Sequence[Unfinished], outcome: Outcome) -> Intervals:
    """Returns the days on which an answer may have changed."""
    newest = max(lists, key=lambda each: each.at)
    entries = rows_of(newest.runs) if newest.runs else []
    if newest.at < (_listed_at(writer) or 0):
        writer.rest_on("source_states", f"cluster = $cluster AND name = '{_STATE}'")
        outcome.unchanged += len(entries)
        return []
    sources.save_state(writer, _STATE, newest.at)
    rows = writer.rows(f"SELECT {_COLUMNS} FROM runs WHERE {_ENTRIES}")
    writer.delete("runs", _ENTRIES)
    before = {(run.key, run.attempt): run for run in (record_of(Run, row) for row in rows)}

    starts = {entry.job_id: entry.started_at or 0 for entry in entries}
    after = {
        (run.key, run.attempt): run
        for run in (
            *(entry._replace(key=entry.key + _LISTED_MARK) for entry in entries),
            *(
                _vanished(run, newest.at)
                for run in before.values()
                if run.started_at and abs(run.started_at - starts.get(run.job_id, 0)) >= listed.MINUTE_MS
            ),
        )
    }
    if after:
        writer.insert("runs", list(after.values()))
        for run in _hide(writer, newest.at):
            del after[run.key, run.attempt]

    fresh = [run for place, run in after.items() if before.get(place) != run]
    known_keys = {key for key, _ in before}
    counted = [run.key in known_keys for run in fresh if not run.provisional]
    outcome.new, outcome.updated = outcome.new + counted.count(False), outcome.updated + counted.count(True)
    outcome.unchanged += len(entries) - len(counted)
    return days_of(fresh + [run for place, run in before.items() if after.get(place) != run], writer.zone)


def _listed_at(writer: Writer) -> int | None:
    return sources.state(writer.session, writer.cluster, _STATE)


def hide_logged(writer: Writer) -> Intervals:
    """For after a load of runs."""
    if (at := _listed_at(writer)) is None:
        return []
    return days_of(_hide(writer, at), writer.zone)


def requeued_jobs(writer: Writer) -> set[Job]:
    """The logged jobs that the list shows to be waiting or running again."""
    if _listed_at(writer) is None:
        return set()
    return {
        (logged.origin, logged.key)
        for entry, runs in _with_logged(writer).items()
        for logged in runs
        if not entry.provisional and listed.precedes(logged, entry)
    }


def _vanished(entry: Run, gone_at: int) -> Run:
    """Its time limit is how long it may have run, which is the time for which answers warn."""
    if entry.provisional:
        return entry
    return entry._replace(
        key=entry.key.removesuffix(_LISTED_MARK) + _VANISHED_MARK,
        provisional=True,
        time_limit_ms=max(gone_at, entry.seen_at or 0) - (entry.started_at or 0),
    )


def _hide(writer: Writer, listed_at: int) -> list[Run]:
    hidden: list[Run] = []
    unlogged: list[Run] = []
    for entry, runs in _with_logged(writer).items():
        is_logged = any(listed.accounts_for(logged, entry) for logged in runs)
        if is_logged if entry.provisional else any(listed.hides(logged, entry, listed_at) for logged in runs):
            hidden.append(entry)
            if entry.started_at and not is_logged:
                unlogged.append(_vanished(entry, listed_at))
    if hidden:
        values = Values()
        table = values.table("key text, attempt bigint", [(entry.key, entry.attempt) for entry in hidden])
        same = f"SELECT 1 FROM {table} AS hidden WHERE hidden.key = runs.key AND hidden.attempt = runs.attempt"
        writer.delete("runs", f"{_ENTRIES} AND EXISTS ({same})", values)
    if unlogged:
        writer.insert("runs", unlogged)
    return hidden


def _with_logged(writer: Writer) -> dict[Run, list[Run]]:
    """The entries whose job id the log has too, each with those runs."""
    [(first_submit,)] = writer.rows(f"SELECT min(submitted_at) FROM runs WHERE {_ENTRIES}")
    if first_submit is None:
        return {}
    recent = f"cluster = $cluster AND ended_at >= {first_submit - listed.ZONES_APART_MS}"
    logged: dict[Job, list[Run]] = {}
    also_listed = f"{recent} AND job_id IN (SELECT job_id FROM runs WHERE {_ENTRIES})"
    for row in writer.rows(f"SELECT load_id, {_COLUMNS} FROM runs WHERE {also_listed}"):
        writer.earlier.add(row[0])
        run = record_of(Run, row[1:])
        logged.setdefault((run.origin, run.job_id), []).append(run)
    if not logged:
        return {}
    bound = Values()
    named = bound.any_of("job_id", [job_id for _, job_id in logged])
    writer.rest_on("runs", f"{_ENTRIES} AND {named}", bound)
    rows = writer.rows(f"SELECT {_COLUMNS} FROM runs WHERE {_ENTRIES} AND {named}", bound)
    return {entry: logged.get((entry.origin, entry.job_id), []) for entry in (record_of(Run, row) for row in rows)}
