"""How an entry of a list of unfinished jobs stands to a logged run with the same job id."""

from ..enums import Result
from ..records import Run
from ..time.clock import HOUR

# An entry's times are cut to the minute.
MINUTE_MS = 60_000
# The most that a wrong time zone can shift them. Zones differ by quarters of an hour.
ZONES_APART_MS = 26 * HOUR
_QUARTER_MS = HOUR // 4
# A list may be dated a little late.
_ROUGHLY_MS = 5 * MINUTE_MS


def hides(logged: Run, entry: Run, listed_at: int) -> bool:
    """Whether the log knows more: the end of this attempt, or of a later one."""
    # This needs no local time.
    if (logged.submitted_at or 0) <= listed_at < (logged.ended_at or 0):
        return True
    return _zone_error(logged, entry) is not None and not precedes(logged, entry)


def precedes(logged: Run, entry: Run) -> bool:
    """Whether the entry is a later attempt of the same job."""
    if (shift := _zone_error(logged, entry)) is None:
        return False
    is_requeued = logged.result == Result.REQUEUED
    if logged.started_at is None:
        return is_requeued
    if entry.started_at is None:
        return logged.result not in (Result.COMPLETED, Result.CANCELLED)
    # A job that is requeued at once starts twice in one minute: an entry that outlasts the logged run is the rerun.
    outlasts = (entry.seen_at or 0) - max(shift, 0) > (logged.ended_at or 0) + _ROUGHLY_MS
    return logged.started_at < entry.started_at - shift or (is_requeued and outlasts)


def accounts_for(logged: Run, entry: Run) -> bool:
    """Whether it is the very attempt that was seen running."""
    if logged.started_at is None or entry.started_at is None:
        return False
    if logged.started_at <= (entry.seen_at or 0) <= (logged.ended_at or 0):
        return True
    shift = _zone_error(logged, entry)
    return shift is not None and abs(logged.started_at - (entry.started_at - shift)) < MINUTE_MS


def _zone_error(logged: Run, entry: Run) -> int | None:
    """By how much the entry's times are ahead. None if it is another job, which got the same id."""
    ahead = (entry.submitted_at or 0) - (logged.submitted_at or 0)
    shift = round(ahead / _QUARTER_MS) * _QUARTER_MS
    is_same_user = entry.user_name is None or entry.user_name == logged.user_name
    if abs(ahead - shift) < MINUTE_MS and (shift == 0 or (abs(shift) <= ZONES_APART_MS and is_same_user)):
        return shift
    return None
