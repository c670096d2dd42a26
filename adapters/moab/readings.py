"""What the readers of Moab's samples share: single values, and the words for what was lost."""

import re

from ...model.plausibility import LATEST
from ...model.records import SetAside
from .elements import Lost

_COUNT = re.compile(r"\d{1,9}", re.ASCII)
_SECONDS = re.compile(r"\d{1,12}", re.ASCII)


def tag_pattern(pattern: str) -> re.Pattern[str]:
    """Finds a tag, but not in the middle of a line, where it could be a job's name in some other log."""
    return re.compile(rf"(?<![^\r\n>])[ \t]*+<{pattern}")


def count(text: str | None) -> int | None:
    return int(text) if text and _COUNT.fullmatch(text) else None


def instant(text: str | None) -> int | None:
    at = int(text) * 1000 if text and _SECONDS.fullmatch(text) else 0
    return at if 0 < at < LATEST else None


def set_aside(lost: Lost) -> SetAside:
    """It has no time, since a lost sample takes nothing from any usage."""
    return SetAside(lost.line, f"one {lost.tag} element {lost.cause}" if lost.tag else lost.cause)
