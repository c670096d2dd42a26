"""Bounds the time of a record that is set aside and shows no end, by the sound records beside it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from functools import cache

import polars as pl
from polars import col

from ..model.plausibility import EARLIEST_LIKELY, LATEST
from ..model.records import SetAside, submission_in

_PROMPT = re.compile(r"(?:\[[^\]\n]{1,100}\]|[A-Za-z][\w.-]*(?:@[\w.-]+\S{0,100})?)? ?[$#%>](?: .{0,300})?")
_WORDS = re.compile(r'(?![0-9])(?=.*[A-Za-z]{3})(?=.* )[^"|;\ufffd]{1,200}')
_OF_A_RECORD = re.compile(r"[0-9]{9}|\w=\S")


def is_prose(text: str) -> bool:
    """Whether it reads as a title, a banner or a shell's prompt, and not as what is left of a record."""
    text = text.strip()
    if not text.isprintable():
        return False
    return bool(_PROMPT.fullmatch(text) or (_WORDS.fullmatch(text) and not _OF_A_RECORD.search(text)))


def span_of(*times: int | None) -> tuple[int, int] | None:
    """From the first to the last of those that can be true."""
    plausible = [at for at in times if at is not None and EARLIEST_LIKELY <= at < LATEST]
    return (min(plausible), max(plausible)) if plausible else None


def with_neighbours(
    records: Iterable[SetAside], ends: Callable[[], pl.DataFrame], *, in_order: bool = True
) -> list[SetAside]:
    """Widen `around`, in which a reader has put any times of the record's own, for those with no `at`.

    `ends` gives the `line` and the end, `at`, of each sound record. It is called only if one is needed.
    """

    @cache
    def by_line() -> tuple[list[int], list[int]]:
        sound = ends().drop_nulls().filter(col("at").is_between(1, LATEST - 1)).sort("line")
        return sound["line"].to_list(), sound["at"].to_list()

    @cache
    def beside(line: int) -> list[int]:
        """With all those on its own line, as a whole document may be one."""
        lines, times = by_line()
        near = times[max(bisect_left(lines, line) - 1, 0) : bisect_right(lines, line) + 1] if in_order else times
        return [min(near), max(near)] if near else []

    def bounded(record: SetAside) -> SetAside:
        if not record.holds_usage or (record.at is not None and 0 < record.at < LATEST):
            return record
        own = span_of(*record.around or (), record.since, submission_in(record.key or ""))
        times = [*(own or ()), *([] if record.line is None else beside(record.line if in_order else 0))]
        return record._replace(at=None, around=(min(times), max(times)) if times else None)

    return list(map(bounded, records))
