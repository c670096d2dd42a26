"""Cursors. One holds the last row's place in the order, so that rows loaded meanwhile shift no others."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from hashlib import sha256
from heapq import merge
from itertools import islice
from operator import itemgetter
from types import GenericAlias
from typing import Annotated, Any, TypeVar

import msgspec

from ...model import limits
from ...model.errors import Code, Problem
from ...model.questions import Page

# For the type of a place. PostgreSQL would refuse a NUL.
Text = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")]
SortableKeys = tuple[tuple[bool, str], ...]
_Row = TypeVar("_Row")
_PLACE = itemgetter(0)
_FEW_ROWS = 20_000
# The bucket of all that lies outside a page's window.
ELSEWHERE = -1


class Pager:
    def __init__(self, page: Page, question: object, place_type: Any) -> None:
        """`question` is whatever must stay the same from page to page; `place_type` is the type of a place."""
        if page.first is not None and not 1 <= page.first <= limits.PAGE.value:
            code = Code.LIMIT_EXCEEDED if page.first > 0 else Code.INVALID_ARGUMENT
            raise Problem(code, f"first must be from 1 to {limits.PAGE.value:,}. Follow next for more, or ask for CSV.")
        self.size = page.first or (None if page.unlimited else limits.PAGE_DEFAULT.value)
        self._mark = sha256(repr(question).encode()).digest()[:4]
        self.after: Any = None
        self.passed, self._rows_before_window = b"", 0
        if page.after is not None:
            self.after, self.passed = self._read(page.after, place_type)

    def cursor(self, place: Sequence[object], passed: bytes = b"") -> str:
        return urlsafe_b64encode(self._mark + msgspec.msgpack.encode((place, passed))).decode().rstrip("=")

    @property
    def rows_worth_reading(self) -> int:
        """Past so many, it is cheaper to find the page's buckets first, and read those alone."""
        return limits.ROWS.value if self.size is None else min(_FEW_ROWS + self.size, limits.ROWS.value)

    def window(self, rows_in_buckets: Mapping[int, int]) -> range:
        """The buckets that hold this page, and the first row of the next."""
        check_size(sum(rows_in_buckets.values()))
        first, wanted = self.after[0] if self.after else -1, self.size or limits.ROWS.value
        self._rows_before_window = sum(count for bucket, count in rows_in_buckets.items() if bucket < first)
        for bucket in sorted(bucket for bucket in rows_in_buckets if bucket > first):
            wanted -= rows_in_buckets[bucket]
            if wanted < 0:
                return range(max(first, 0), bucket + 1)
        return range(max(first, 0), limits.BUCKETS.value + 1)

    def page(
        self,
        placed: Iterable[tuple[Any, _Row]],
        name_of: Callable[[_Row], object],
        empty: Iterable[tuple[Any, _Row]] = (),
        basis: object = None,
    ) -> tuple[Iterable[_Row], str | None]:
        """One page, and the next one's cursor, of rows whose places are a bucket and then follow from their figures.

        A load can move such a row across the cursor, so that also holds a digest of what lies before it.
        `empty` are further rows, in order, which are read only as far as needed. They follow from `basis`.
        """
        ordered = sorted(placed, key=_PLACE)

        def passed(place: Any) -> bytes:
            earlier = bisect_left(ordered, place[:1], key=_PLACE)
            names = sorted(repr(name_of(row)) for _, row in ordered[earlier : bisect_right(ordered, place, key=_PLACE)])
            return digest_of((basis, self._rows_before_window + earlier, names))

        if self.after is not None and passed(self.after) != self.passed:
            raise rows_moved()
        left = (entry for entry in merge(ordered, empty, key=_PLACE) if self.after is None or entry[0] > self.after)
        if self.size is None:
            return (row for _, row in left), None
        shown = list(islice(left, self.size))
        cursor = self.cursor(shown[-1][0], passed(shown[-1][0])) if next(left, None) else None
        return [row for _, row in shown], cursor

    def _read(self, cursor: str, place_type: Any) -> tuple[Any, bytes]:
        try:
            raw = urlsafe_b64decode(cursor + "==")
            if raw[:4] == self._mark:
                content: Any = GenericAlias(tuple, (place_type, bytes))
                return msgspec.msgpack.decode(raw[4:], type=content)
        except (ValueError, msgspec.DecodeError):
            pass
        raise Problem(
            Code.INVALID_ARGUMENT,
            "after is not a cursor of this question. Pass next unchanged, with the same arguments.",
        )


def digest_of(value: object) -> bytes:
    return sha256(repr(value).encode()).digest()[:8]


def rows_moved() -> Problem:
    return Problem(
        Code.ROWS_MOVED,
        "Data came after the last page was given, and moved rows across it. "
        "Start again from the first page, or ask for CSV, which comes whole.",
    )


def in_window(window: range | None, column: str, elsewhere: str = "NULL") -> str:
    """SQL for a column that is grouped by. Rows outside the window fall into one group, so that totals stay whole."""
    if window is None:
        return column
    return f"CASE WHEN bucket >= {window.start} AND bucket < {window.stop} THEN {column} ELSE {elsewhere} END"


def sortable(keys: Sequence[str | None]) -> SortableKeys:
    return tuple((key is None, key or "") for key in keys)


def check_size(rows: int) -> None:
    if rows > limits.ROWS.value:
        raise Problem(
            Code.LIMIT_EXCEEDED,
            f"The answer has over {limits.ROWS.value:,} rows. Use a shorter span, fewer groups or a filter.",
        )
