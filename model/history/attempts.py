"""The runs of one job as they are stored, from the copies of each."""

from collections.abc import Iterable, Iterator, Sequence

from ..enums import Result
from ..records import Change, Run
from ..schedulers import Origin
from .changes import with_changes
from .copies import one_run

# Two records of one start can differ by this much.
SAME_START_MS = 300_000


def runs_of_job(kept: Sequence[Sequence[Run]], changes: Sequence[Change], is_followed: bool) -> list[Run]:
    """`is_followed` says that another attempt is known, which is stored under another key."""
    attempts = sorted(map(one_run, kept), key=lambda run: (run.ended_at is None, run.ended_at, run.attempt))
    last = max((place for place, run in enumerate(attempts) if not run.provisional), default=0)
    runs: list[Run] = []
    for place, attempt in enumerate(attempts):
        run = with_changes(attempt, changes, runs)
        runs.append(_requeued(run) if run.ended_at is not None and (place < last or is_followed) else run)
    return runs


def lost_attempts(copies: Iterable[Run], runs: Sequence[Run]) -> Iterator[tuple[int, int]]:
    """For each attempt that has no end and gave way to a later one: the starts of both."""
    for copy in copies:
        if copy.ended_at is None and (start := copy.started_at):
            since = [run.started_at for run in runs if run.started_at and (run.ended_at or start) >= start]
            if since and min(since) > max(start + SAME_START_MS, (copy.seen_at or start) - SAME_START_MS):
                yield start, min(since)


def _requeued(run: Run) -> Run:
    if run.result == Result.REQUEUED:
        return run
    unexplained = Origin[run.origin].traits.unexplained_end
    if unexplained and run.native_state == unexplained and run.started_at is not None:
        return run._replace(result=Result.REQUEUED)
    return run._replace(requeued=True)
