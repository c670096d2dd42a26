"""The runs of one job as they are stored, from the copies of each."""

from collections.abc import Sequence

from ..enums import Result
from ..records import Change, Run
from ..schedulers import Origin
from .changes import with_changes
from .copies import one_run


def runs_of_job(kept: Sequence[Sequence[Run]], changes: Sequence[Change], is_followed: bool) -> list[Run]:
    """`is_followed` says that another attempt is known, which is stored under another key."""
    attempts = sorted(map(one_run, kept), key=lambda run: (run.ended_at is None, run.ended_at, run.attempt))
    last = max((place for place, run in enumerate(attempts) if not run.provisional), default=0)
    runs: list[Run] = []
    for place, attempt in enumerate(attempts):
        run = with_changes(attempt, changes, runs)
        runs.append(_requeued(run) if run.ended_at is not None and (place < last or is_followed) else run)
    return runs


def _requeued(run: Run) -> Run:
    if run.result == Result.REQUEUED:
        return run
    unexplained = Origin[run.origin].traits.unexplained_end
    if unexplained and run.native_state == unexplained and run.started_at is not None:
        return run._replace(result=Result.REQUEUED)
    return run._replace(requeued=True)
