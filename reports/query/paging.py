"""Cursors. One holds the last row's place in the order, so that rows loaded meanwhile shift nothing."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Sequence
from hashlib import sha256
from operator import itemgetter
from typing import Annotated, Any, TypeVar

import msgspec

from ...model import limits
from ...model.errors import Code, Problem
from ...model.questions import Page

# For the type of a place. PostgreSQL would refuse a NUL.
Text = Annotated[str, msgspec.Meta(pattern=r"^[^\x00]*$")]
SortableKeys = tuple[tuple[bool, str], ...]
_Row = TypeVar("_Row")


class Pager:
    def __init__(self, page: Page, question: object, place_type: Any) -> None:
        """`question` is whatever must stay the same from page to page; `place_type` is the type of a place."""
        if page.first is not None and not 1 <= page.first <= limits.PAGE.value:
            code = Code.LIMIT_EXCEEDED if page.first > 0 else Code.INVALID_ARGUMENT
            raise Problem(code, f"first must be from 1 to {limits.PAGE.value:,}. Follow next for more, or ask for CSV.")
        self.size = page.first or (None if page.unlimited else limits.PAGE_DEFAULT.value)
        self._mark = sha256(repr(question).encode()).digest()[:4]
        self.after: Any = None if page.after is None else self._read(page.after, place_type)

    def cursor(self, place: Sequence[object]) -> str:
        return urlsafe_b64encode(self._mark + msgspec.msgpack.encode(place)).decode().rstrip("=")

    def page(self, placed: list[tuple[Any, _Row]]) -> tuple[list[_Row], str | None]:
        """One page, and the next one's cursor, of rows that are all at hand with their places."""
        placed = sorted((entry for entry in placed if self.after is None or entry[0] > self.after), key=itemgetter(0))
        more = self.size is not None and len(placed) > self.size
        return [row for _, row in placed[: self.size]], self.cursor(placed[(self.size or 0) - 1][0]) if more else None

    def _read(self, cursor: str, place_type: Any) -> object:
        try:
            raw = urlsafe_b64decode(cursor + "==")
            if raw[:4] == self._mark:
                return msgspec.msgpack.decode(raw[4:], type=place_type)
        except (ValueError, msgspec.DecodeError):
            pass
        raise Problem(
            Code.INVALID_ARGUMENT,
            "after is not a cursor of this question. Pass next unchanged, with the same arguments.",
        )


def sortable(keys: Sequence[str | None]) -> SortableKeys:
    return tuple((key is None, key or "") for key in keys)


def check_size(rows: int) -> None:
    if rows > limits.ROWS.value:
        raise Problem(
            Code.LIMIT_EXCEEDED,
            f"The answer has over {limits.ROWS.value:,} rows. Use a shorter span, fewer groups or a filter.",
        )
