"""Says why no run can be made of an application's fields, and sets it aside."""

from functools import cache
from typing import Any

import polars as pl
from polars import col

from ...model.errors import quoted
from ...model.plausibility import LATEST
from ...model.records import SetAside
from ..input.frames import WIDE, first_that_holds
from ..neighbours import span_of
from .application import GPU, ID, LIVE_STATES, MOST_DIGITS, NUMBERS, TEXTS, as_written

TIMES_HIDDEN = (
    "has its times hidden, as the user who asked has no right to view it; "
    "ask again as a user in yarn.admin.acl or in the root queue's administer ACL"
)

_STATES = (*LIVE_STATES, "FINISHED", "FAILED", "KILLED")
_BLANKS = r"[\s\x1c-\x1f]*"
_WHOLE_NUMBER = rf"^{_BLANKS}(-?[0-9]{{1,{MOST_DIGITS}}})(?:\.0+)?{_BLANKS}$"


def number(name: str) -> pl.Expr:
    """Null unless the field is a whole number. It needs `with_faults`."""
    return col(f"{name} as number")


def with_faults(fields: pl.DataFrame, reads_tags: bool) -> pl.DataFrame:
    """Add the numbers, and `key`. Add `fault`, which is null for a sound application: `set_aside` puts it in words."""
    numbers = {f"{name} as number": col(name).str.extract(_WHOLE_NUMBER).cast(WIDE) for name in NUMBERS}
    key = pl.when(col("id").str.contains(f"^{ID}$")).then("id")
    fault = pl.coalesce("reply_fault", "damage", _first_fault(reads_tags))
    return fields.lazy().with_columns(**numbers, key=key).with_columns(fault=fault).collect(engine="in-memory")


@cache
def _first_fault(reads_tags: bool) -> pl.Expr:
    is_live = col("state").is_in(LIVE_STATES)
    return first_that_holds(
        _unexpected("id", "an application's id", col("key").is_null()),
        _no_text("state"),
        _no_text("finalStatus"),
        _unexpected("state", "one of YARN's states", ~col("state").is_in(_STATES).fill_null(False)),
        _no_number("startedTime", is_needed=pl.lit(True)),
        (TIMES_HIDDEN, number("startedTime") == 0),
        _no_number("elapsedTime", is_needed=is_live),
        _no_number("finishedTime", is_needed=~is_live),
        (pl.format("is {} and has no finishedTime", "state"), ~is_live & (number("finishedTime") == 0)),
        *(_no_number(name, is_needed=_is_given(name)) for name in ("vcoreSeconds", "memorySeconds", GPU, "launchTime")),
        _no_text("name"),
        _no_text("user"),
        *([_no_text("applicationTags")] if reads_tags else []),
        _no_text("queue"),
        _no_text("applicationType"),
    )


def _is_given(name: str) -> pl.Expr:
    return col(name).is_not_null() | col(as_written(name)).is_not_null()


def _no_text(name: str) -> tuple[str, pl.Expr]:
    return _unexpected(name, "text", _is_given(name) & col(name).is_null())


def _no_number(name: str, is_needed: pl.Expr) -> tuple[str, pl.Expr]:
    return _unexpected(name, "a whole number", is_needed & number(name).is_null())


def _unexpected(name: str, expected: str, condition: pl.Expr) -> tuple[str, pl.Expr]:
    return f"{name}: {expected}", condition


def set_aside(row: dict[str, Any], captured_at: int) -> SetAside:
    """Under the application's id and time, where those can be read."""
    is_cut = bool(row["is_cut"])
    if row["reply_fault"]:
        return SetAside(row["line"], row["reply_fault"], is_cut=is_cut)
    submitted_at, ended_at = row["startedTime as number"], row["finishedTime as number"]
    cause = f"{row['key'] or 'an application'} {_in_words(row)}"
    record = SetAside(row["line"], cause, row["key"], since=submitted_at, is_cut=is_cut)
    if ended_at and 0 < ended_at < LATEST:
        return record._replace(at=ended_at)
    if row["fault"] == TIMES_HIDDEN:
        # An id holds the start of the ResourceManager that gave it out.
        return record._replace(around=span_of(int(row["key"].split("_")[1]), captured_at))
    last_seen = submitted_at and submitted_at + (row["elapsedTime as number"] or 0)
    return record._replace(around=span_of(submitted_at, row["launchTime as number"], last_seen))


def _in_words(row: dict[str, Any]) -> str:
    name, _, expected = row["fault"].partition(": ")
    if name not in (*TEXTS, *NUMBERS):
        return row["fault"]
    written = row[as_written(name)]
    if written is None and row[name] is None:
        return f"has no {name}"
    return f"has {written or quoted(row[name])} for {name}, which is not {expected}"
