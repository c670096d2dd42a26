"""Loads all that a batch says about jobs: their runs, what happened during those, and lists of unfinished ones."""

from collections.abc import Sequence
from typing import Any

from ...model.records import Change, Run, Unfinished
from ...model.schedulers import Origin
from ...model.time.intervals import Intervals
from . import changes, doubles, findings, resubmissions, run_tables, runs, unfinished
from .loads import Load
from .outcome import Outcome
from .runs import Job, Revision
from .writer import Writer

# What tells whether a run is stored already, or bears on one that is.
_COMPARED = (
    *("key", "job_id", "user_name", "result", "requeued", "cores", "forwarded_to"),
    *("submitted_at", "started_at", "ended_at", "seen_at", "wait_ms", "wall_ms"),
)


def load(
    writer: Writer,
    loading: Load,
    table: Any | None,
    changes_of_runs: Sequence[Change],
    lists: Sequence[Unfinished],
    outcome: Outcome,
) -> Intervals:
    """The table holds runs of one origin. Returns the days on which an answer may have changed."""
    is_poll = loading.source is not None
    listed_again = unfinished.requeued_jobs(writer)
    revision = Revision(changes.load(writer, changes_of_runs), set(listed_again))

    changed: Intervals = []
    left: list[Run] = []
    if table is not None:
        changed, left = _load_table(writer, loading, table, revision, outcome)
    changed += runs.load(writer, left, revision, outcome, is_poll)

    if changed:
        changed += unfinished.hide_logged(writer)
    if lists:
        for each in lists:
            if each.runs:
                writer.session.stage("arriving_list", each.runs.table)
                changed += findings.note(writer, doubles.of_runs(writer, loading, each.origin, "arriving_list"))
        changed += unfinished.load(writer, lists, outcome)
    if changed:
        now_listed = unfinished.requeued_jobs(writer)
        changed += runs.load(writer, [], Revision(listed_again ^ now_listed, now_listed), outcome, is_poll)
    return changed


def _load_table(
    writer: Writer, loading: Load, table: Any, revision: Revision, outcome: Outcome
) -> tuple[Intervals, list[Run]]:
    """Adds to the revision the jobs that turn out to have been requeued."""
    origin = Origin[table["origin"][0].as_py()]
    writer.session.stage(run_tables.ARRIVING, table.select(_COMPARED))
    doubted = findings.note(writer, doubles.of_runs(writer, loading, origin, run_tables.ARRIVING))
    if origin.traits.resubmits:
        for key, is_stored_so in resubmissions.followed_keys(writer, origin, run_tables.ARRIVING).items():
            job: Job = origin, key
            revision.followed.add(job)
            if not is_stored_so:
                revision.jobs.add(job)
    changing = changes.keys_among(writer.session, writer.cluster, run_tables.ARRIVING)
    days, left = run_tables.load(writer, table, [*changing, *(key for _, key in revision.followed)], outcome)
    return doubted + days, left
