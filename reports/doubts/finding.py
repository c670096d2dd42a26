"""What a check finds."""

from typing import NamedTuple

from ...model.findings import FindingCode
from ...model.time.clock import HOUR
from ...model.time.intervals import TimeRange


class CheckFinding(NamedTuple):
    code: FindingCode
    at: int
    until: int | None
    message: str
    # The time whose amounts it may change. Without any, it blocks nothing.
    stretch: tuple[TimeRange, ...] = ()
    # What an acceptance names. It stays the same for as long as the doubt does, whatever span is asked about.
    subject: str = ""


def hours(milliseconds: float) -> str:
    return f"{milliseconds / HOUR:,.{2 if milliseconds < 100 * HOUR else 0}f}"
