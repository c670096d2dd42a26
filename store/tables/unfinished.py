"""A scheduler's list of running and waiting jobs. The next replaces it whole, and a logged run hides its entry."""

from collections.abc import Sequence
from zoneinfo import ZoneInfo

from ...model.arrow import rows_of
from ...model.records import Run, Unfinished
from ...model.time.intervals import Intervals
from ..engines.engine import Session
from ..engines.staging import insert, record_of
from . import sources
from .outcome import Outcome
from .runs import days_of

# Its keys end in this, so that an entry, whose times are rough, never merges with a logged run.
_MARK = "~"
_LISTED = f"cluster = $cluster AND ended_at IS NULL AND key LIKE '%{_MARK}'"
_STATE = "unfinished"
# An entry's times are cut to the minute, and the list may be dated a little late.
_ROUGHLY_MS = 5 * 60_000
_COLUMNS = ", ".join(Run._fields)


def load(session: Session, cluster: str, lists: Sequence[Unfinished], zone: ZoneInfo, outcome: Outcome) -> Intervals:
    """Returns the days on which an answer may have changed."""
    newest = max(lists, key=lambda listed: listed.at)
    entries = rows_of(newest.runs) if newest.runs else []
    if newest.at < (sources.state(session, cluster, _STATE) or 0):
        outcome.unchanged += len(entries)
        return []
    sources.save_state(session, cluster, _STATE, newest.at)
    rows = session.rows(f"DELETE FROM runs WHERE {_LISTED} RETURNING {_COLUMNS}", {"cluster": cluster})
    before = {run.key: run for run in (record_of(Run, row) for row in rows)}
    after = {run.key + _MARK: run._replace(key=run.key + _MARK) for run in entries}
    if after:
        insert(session, "runs", cluster, list(after.values()), staged_as="listed_runs")
        for run in _hide(session, cluster, "runs", newest.at):
            del after[run.key]
    fresh = [run for key, run in after.items() if before.get(key) != run]
    updated = sum(run.key in before for run in fresh)
    outcome.new, outcome.updated = outcome.new + len(fresh) - updated, outcome.updated + updated
    outcome.unchanged += len(entries) - len(fresh)
    return days_of(fresh + [run for key, run in before.items() if after.get(key) != run], zone)


def hide_logged(session: Session, cluster: str, since: int, zone: ZoneInfo) -> Intervals:
    """For after a load of runs, none of which ended before `since`."""
    if (at := sources.state(session, cluster, _STATE)) is None:
        return []
    return days_of(_hide(session, cluster, f"(SELECT * FROM runs WHERE ended_at >= {since})", at), zone)


def _hide(session: Session, cluster: str, logged: str, at: int) -> list[Run]:
    # The first test needs no local time, so it holds even if the cluster's zone is set wrong.
    # A job that is requeued at once starts twice in one minute: an entry that outlasts the logged run is the rerun.
    rows = session.rows(
        f"""DELETE FROM runs WHERE {_LISTED} AND EXISTS (SELECT 1 FROM {logged} AS logged
            WHERE logged.cluster = runs.cluster AND logged.origin = runs.origin AND logged.job_id = runs.job_id
                AND logged.ended_at IS NOT NULL AND (
                    (logged.submitted_at <= {at} AND logged.ended_at > {at})
                    OR (abs(logged.submitted_at - runs.submitted_at) < 60000
                        AND coalesce(logged.started_at >= runs.started_at, logged.result <> 'REQUEUED')
                        AND NOT (logged.result = 'REQUEUED' AND runs.seen_at > logged.ended_at + {_ROUGHLY_MS}))))
        RETURNING {_COLUMNS}""",
        {"cluster": cluster},
    )
    return [record_of(Run, row) for row in rows]
