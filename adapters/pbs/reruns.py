"""Torque's R record is empty: it says that an attempt was given up, and nothing of what that held."""

from typing import NamedTuple

from ...model.findings import FindingCode
from ...model.records import LoadFinding
from ...model.time.clock import DAY

# A start that fails is rerun at once.
_FAILED_START_MS = 60_000
# How far back an attempt is taken to reach, if its S is in another file.
_LONGEST_ATTEMPT_MS = 7 * DAY
_NAMED = 3


class _Attempt(NamedTuple):
    job: str
    since: int
    until: int


class Reruns:
    def __init__(self, is_continued: bool) -> None:
        """`is_continued` says that the text goes on from an earlier piece of a followed log."""
        self._is_continued = is_continued
        self._lost: list[_Attempt] = []
        # By job, until its next S or E. With each, whether the log shows that the job ever started.
        self.open: dict[str, tuple[_Attempt, bool]] = {}

    def take(self, job: str, started_at: int | None, rerun_at: int) -> None:
        if started_at is None:
            self.open.setdefault(job, (_Attempt(job, rerun_at - _LONGEST_ATTEMPT_MS, rerun_at), self._is_continued))
        elif rerun_at - started_at > _FAILED_START_MS:
            self.open[job] = _Attempt(job, started_at, rerun_at), True

    def close(self, job: str, is_logged: bool) -> None:
        """Torque that is built with RERUNUSAGE logs the attempt in an E of its own."""
        attempt, _ = self.open.pop(job)
        if not is_logged:
            self._lost.append(attempt)

    def findings(self) -> list[LoadFinding]:
        lost = self._lost + [attempt for attempt, has_started in self.open.values() if has_started]
        if not lost:
            return []
        named = ", ".join(attempt.job.partition(".")[0][:80] for attempt in lost[:_NAMED])
        more = f" and {len(lost) - _NAMED:,} more" if len(lost) > _NAMED else ""
        message = (
            f"Torque reran {named}{more}, and logs no usage for an attempt that it gives up, so that counts nothing. "
            "Accept this if such attempts are not charged."
        )
        since, last = min(attempt.since for attempt in lost), max(attempt.until for attempt in lost)
        return [LoadFinding(FindingCode.AMOUNT_UNKNOWN, message, last, (since, last + 1))]
