"""Loads all that a batch says about jobs: their runs, what happened during those, and lists of unfinished ones."""

from collections.abc import Sequence
from typing import Any
from zoneinfo import ZoneInfo

import pyarrow as pa

from ...model.records import Change, Run, Runs, Unfinished
from ...model.schedulers import Origin
from ...model.time.intervals import Intervals
from ..engines.engine import Session
from . import changes, coverage, resubmissions, run_tables, runs, unfinished
from .outcome import Outcome
from .runs import Job, Revision


def load(
    session: Session,
    cluster: str,
    tables: Sequence[Runs],
    changes_of_runs: Sequence[Change],
    lists: Sequence[Unfinished],
    zone: ZoneInfo,
    outcome: Outcome,
) -> Intervals:
    """Returns the days on which an answer may have changed."""
    covered = coverage.logs(session, [cluster], zone)
    listed_again = unfinished.requeued_jobs(session, cluster)
    revision = Revision(changes.load(session, cluster, changes_of_runs), set(listed_again))

    changed: Intervals = []
    left: list[Run] = []
    if tables:
        table = pa.concat_tables([each.table for each in tables])
        changed, left = _load_table(session, cluster, table, revision, zone, outcome)
    changed += runs.load(session, cluster, left, revision, zone, outcome)

    if changed:
        changed += unfinished.hide_logged(session, cluster, zone)
    if lists:
        changed += unfinished.load(session, cluster, lists, zone, outcome)
    if changed:
        now_listed = unfinished.requeued_jobs(session, cluster)
        changed += runs.load(session, cluster, [], Revision(listed_again ^ now_listed, now_listed), zone, outcome)
    return changed and changed + coverage.shifted(covered, coverage.logs(session, [cluster], zone))


def _load_table(
    session: Session, cluster: str, table: Any, revision: Revision, zone: ZoneInfo, outcome: Outcome
) -> tuple[Intervals, list[Run]]:
    """Adds to the revision the jobs that turn out to have been requeued."""
    origin = Origin[table["origin"][0].as_py()]
    session.stage(run_tables.ARRIVING, table)
    if origin.traits.resubmits:
        for key, is_stored_so in resubmissions.followed_keys(session, cluster, origin, run_tables.ARRIVING).items():
            job: Job = origin, key
            revision.followed.add(job)
            if not is_stored_so:
                revision.jobs.add(job)
    unusual = [*changes.keys_among(session, cluster, run_tables.ARRIVING), *(key for _, key in revision.followed)]
    return run_tables.load(session, cluster, table, unusual, zone, outcome)
