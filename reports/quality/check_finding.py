"""What a check finds."""

from typing import NamedTuple

from ...model.findings import FindingCode
from ...model.time.clock import HOUR


class CheckFinding(NamedTuple):
    code: FindingCode
    at: int
    until: int | None
    message: str


def hours(milliseconds: float) -> str:
    return f"{milliseconds / HOUR:,.{2 if milliseconds < 100 * HOUR else 0}f}"
