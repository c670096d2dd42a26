"""Loads runs, so that the same files in any order, any number of times, leave the same store."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa

from ...model.errors import quoted
from ...model.findings import FindingCode
from ...model.history.attempts import lost_attempts, runs_of_job
from ...model.history.copies import loses_usage, one_run, outdates, renewed, standing, usage_of, worth_keeping
from ...model.history.payers import differing_payers, with_latest_payers
from ...model.records import Run
from ...model.time import clock
from ...model.time.intervals import Intervals, merged
from ..engines.engine import Session, Values
from ..engines.staging import columns_of, record_of, table_of
from ..rollup import rollups
from ..rollup.slices import LONGEST_LIMIT, UNLIMITED
from . import changes, findings
from .findings import Finding
from .outcome import Outcome
from .writer import Writer

# Its origin and key.
Job = tuple[str, str]
# Local days start on a quarter of an hour, and there are far fewer of those than of runs.
QUARTER = clock.HOUR // 4


class Revision(NamedTuple):
    """What other records than their own say about jobs."""

    # Stored ones that must be worked out again, though no run of them arrives.
    jobs: set[Job]
    # Those with a further attempt under another key.
    followed: set[Job]


def load(writer: Writer, batch: Sequence[Run], revision: Revision, outcome: Outcome, is_poll: bool) -> Intervals:
    """Returns the days on which an answer may have changed."""
    incoming: dict[Job, list[Run]] = defaultdict(list, {job: [] for job in sorted(revision.jobs)})
    for run in batch:
        incoming[run.origin, run.key].append(run)
    if not incoming:
        return []
    stored, stored_copies = _fetch(writer, incoming)
    ended_ids = {run.job_id for runs in (batch, *stored.values()) for run in runs if run.ended_at is not None}
    changes_by_id = changes.of_jobs(writer, ended_ids, "ended_ids")

    changed: list[Job] = []
    added: list[Run] = []
    removed: list[Run] = []
    copies: list[Run] = []
    noted: list[Finding] = []
    for job, arrivals in incoming.items():
        before = stored.get(job, [])
        if not before and len(arrivals) == 1 and arrivals[0].ended_at is None:
            added += arrivals
            outcome.new += 1
        elif before == arrivals and job not in stored_copies and job not in revision.jobs:
            outcome.unchanged += len(arrivals)
        else:
            known = _copies_of(before, stored_copies.get(job, []))
            paid, arrived, moves = with_latest_payers(known, arrivals)
            noted += [_new_payer(writer, *move, is_poll) for move in moves]
            writer.has_overridden |= bool(moves) or len({run.reader for run in (*known, *arrived)}) > 1
            kept = _settle(paid, arrived, {after.attempt for _, after in moves}, outcome, noted)
            after = runs_of_job(kept, changes_by_id[job[0], kept[0][0].job_id], job in revision.followed)
            noted += [_lost_attempt(after[0], *times) for times in lost_attempts((*known, *arrivals), after)]
            if {copy for run in kept for copy in run} != set(known) or set(after) != set(before):
                changed.append(job)
                removed += before
                added += after
                copies += [copy for run in kept if len(run) > 1 or run[0] not in after for copy in run]
    days = _replace(writer, changed, removed, added, copies) if added else []
    return merged(days + findings.note(writer, noted))


def _copies_of(runs: list[Run], copies: list[Run]) -> list[Run]:
    """Copies are stored only for a run that differs from its one record. Any other is its own copy."""
    made = {copy.attempt for copy in copies}
    return copies + [run for run in runs if run.attempt not in made]


def _settle(
    known: list[Run], arrivals: list[Run], moved: set[int], outcome: Outcome, noted: list[Finding]
) -> list[list[Run]]:
    """`moved` are the attempts that have a new payer."""
    # Ended runs of a job do not bear on each other, so a job with many stays cheap.
    by_attempt: dict[int, list[Run]] = defaultdict(list)
    for copy in known:
        by_attempt[copy.attempt].append(copy)
    is_new: dict[int, bool] = {}
    counted: list[tuple[int, bool]] = []
    for arrival in arrivals:
        same = by_attempt[arrival.attempt]
        is_new.setdefault(arrival.attempt, not same)
        outdated = [copy for copy in same if outdates(arrival, copy)]
        current = [copy for copy in same if copy not in outdated]
        noted += [_conflict(copy, arrival) for copy in current if _conflicting(copy, arrival)]
        [after] = worth_keeping([*current, renewed(arrival, worth_keeping(outdated)[0]) if outdated else arrival])
        counted.append((arrival.attempt, not same or _content(worth_keeping(same)[0]) != _content(after)))
        by_attempt[arrival.attempt] = after
    kept = worth_keeping(copy for same in by_attempt.values() for copy in same)
    standing_attempts = {run[0].attempt for run in kept}
    for attempt, differs in counted:
        if not (differs or attempt in moved) or attempt not in standing_attempts:
            outcome.unchanged += 1
        elif is_new.pop(attempt, False):
            outcome.new += 1
        else:
            outcome.updated += 1
    return kept


def _content(copies: list[Run]) -> Run:
    return one_run(copies)._replace(reader=None, restarted_at=None)


def _conflicting(first: Run, second: Run) -> bool:
    pairs = zip(usage_of(first), usage_of(second), strict=True)
    return standing(first) == standing(second) and any(a != b for a, b in pairs if None not in (a, b))


def _conflict(first: Run, second: Run) -> Finding:
    def describe_usage(run: Run) -> str:
        units = ((1e3, "core-seconds"), (1e3, "MiB-seconds"), (1e3, "GPU-seconds"), (1e6, "CPU-seconds"))
        amounts = zip(usage_of(run), units, strict=True)
        return ", ".join(f"{amount / size:,.0f} {unit}" for amount, (size, unit) in amounts if amount is not None)

    one, other = sorted((describe_usage(first), describe_usage(second)))
    counting = "larger" if loses_usage(first) else "smaller"
    return Finding(
        FindingCode.COPIES_DISAGREE.name,
        f"Two records of job {first.job_id} disagree: one has {one}; the other has {other}. The {counting} counts. "
        "A scheduler can log a job again after a restart.",
        first.ended_at or first.seen_at,
    )


def _lost_attempt(run: Run, started_at: int, restarted_at: int) -> Finding:
    return Finding(
        FindingCode.AMOUNT_UNKNOWN.name,
        f"Job {run.job_id} was started again, and no record ends its earlier attempt, so that counts nothing. "
        "Load the file with its end; or accept this, if the scheduler logs none.",
        *(started_at, started_at, restarted_at, run.key),
    )


def _new_payer(writer: Writer, before: Run, after: Run, is_poll: bool) -> Finding:
    moves = [
        f"{name.removesuffix('_name')} {quoted(getattr(before, name))} to {quoted(getattr(after, name))}"
        for name in differing_payers(before, after)
    ]
    ended_at = after.ended_at or 0
    return Finding(
        (FindingCode.PAYER_UPDATED if is_poll else FindingCode.PAYER_CHANGED).name,
        f"Load {writer.load_id} moved job {after.job_id} from {' and from '.join(moves)}. The later record counts. "
        "If it is the wrong one, `undo` that load.",
        *(ended_at, after.started_at or ended_at, ended_at + 1),
    )


def _replace(writer: Writer, jobs: list[Job], removed: list[Run], added: list[Run], copies: list[Run]) -> Intervals:
    session, cluster, zone = writer.session, writer.cluster, writer.zone
    if removed:
        for table, condition, values in _rows_of(writer, jobs, "changed_jobs"):
            writer.delete(table, condition, values)
    writer.append("runs", table := table_of(added))
    if copies:
        writer.insert("run_copies", copies)

    if days := days_of([run for run in added if run.ended_at is not None], zone):
        rollups.add(session, cluster, table, days, zone)
    if gone := [run for run in removed if run.ended_at is not None]:
        rollups.redo(session, cluster, days_of(gone, zone), zone, gone)
    return days_of(added + removed, zone)


def days_of(runs: list[Run], zone: ZoneInfo) -> Intervals:
    """The days whose answers these runs bear on."""
    lives: set[tuple[int, int]] = set()
    for run in runs:
        last = run.ended_at or run.seen_at or 0
        first = min(run.submitted_at or last, run.started_at or last)
        if run.started_at and not run.ended_at:  # answers warn for as long as it may run
            limit, counted_from = run.time_limit_ms, run.started_at + (run.suspended_ms or 0)
            last = last + UNLIMITED if limit is None else max(last, counted_from + min(limit, LONGEST_LIMIT))
        lives.add((first // QUARTER, max(run.submitted_at or last, last) // QUARTER + 1))
    return merged(clock.whole_days(since * QUARTER, until * QUARTER, zone) for since, until in merged(lives))


def running(session: Session, cluster: str) -> list[Run]:
    sql = f"""SELECT {", ".join(Run._fields)} FROM runs
        WHERE cluster = $cluster AND ended_at IS NULL AND started_at IS NOT NULL ORDER BY started_at, key"""
    return [record_of(Run, row) for row in session.rows(sql, {"cluster": cluster})]


def _rows_of(writer: Writer, jobs: Collection[Job], staged_as: str) -> Iterator[tuple[str, str, Values]]:
    """The tables that hold something of these jobs, each with a condition for it."""
    for number, origin in enumerate(sorted({origin for origin, _ in jobs})):
        staged, values = f"{staged_as}_{number}", Values(origin=str(origin))
        writer.session.stage(staged, columns_of(["key"], [pa.string()], [(key,) for own, key in jobs if own == origin]))
        theirs = f"cluster = $cluster AND origin = $origin AND key IN (SELECT key FROM {staged})"
        yield "runs", f"{theirs} AND {writer.session.near_keys(staged, values)}", values
        yield "run_copies", theirs, values


def _fetch(writer: Writer, jobs: Collection[Job]) -> tuple[dict[Job, list[Run]], dict[Job, list[Run]]]:
    """Their runs, and their copies."""
    found: dict[str, dict[Job, list[Run]]] = {"runs": {}, "run_copies": {}}
    for table, condition, values in _rows_of(writer, jobs, "incoming_jobs"):
        for row in writer.rows(f"SELECT load_id, {', '.join(Run._fields)} FROM {table} WHERE {condition}", values):
            writer.earlier.add(row[0])
            run = record_of(Run, row[1:])
            found[table].setdefault((run.origin, run.key), []).append(run)
    return found["runs"], found["run_copies"]
