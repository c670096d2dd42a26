"""Attempts that ran, and whose record has no times: after `qmod -rj`, or when their host was lost."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ...model.findings import FindingCode
from ...model.records import LoadFinding
from ...model.time.clock import DAY

# How far back an attempt with no time limit is taken to reach.
_LONGEST_ATTEMPT_MS = 7 * DAY
_NAMED = 3


class LostAttempt(NamedTuple):
    job_id: str
    time_limit_ms: int | None
    # The ends of the nearest records on each side, between which it was given up.
    end_before: int | None
    end_after: int | None


def findings(attempts: list[LostAttempt], read_at: int) -> Iterator[LoadFinding]:
    """One for each day, since one file can hold years, and one dead host many jobs."""
    days: dict[int, list[tuple[str, int, int, int]]] = defaultdict(list)
    for job_id, time_limit_ms, end_before, end_after in attempts:
        at = end_before or end_after or read_at
        since = at - (time_limit_ms or _LONGEST_ATTEMPT_MS)
        days[at // DAY].append((job_id, since, at, max(at, end_after or min(at + DAY, read_at))))
    for lost in days.values():
        job_ids, sinces, ats, untils = zip(*lost, strict=True)
        more = f" and {len(lost) - _NAMED:,} more" if len(lost) > _NAMED else ""
        message = (
            f"Grid Engine gave up an attempt of {', '.join(job_ids[:_NAMED])}{more}, and logged no times for it, "
            "so that counts nothing. Accept this if such attempts are not charged."
        )
        yield LoadFinding(FindingCode.AMOUNT_UNKNOWN, message, max(ats), (min(sinces), max(untils) + 1))
