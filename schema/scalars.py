"""Moments and exact decimals."""

from datetime import datetime
from decimal import Decimal
from typing import Any, NewType

import strawberry

from ..model.errors import Code, Problem


def rfc3339(moment: datetime) -> str:
    return moment.isoformat(timespec="milliseconds" if moment.microsecond else "seconds").replace("+00:00", "Z")


def _as_typed(value: object) -> str:
    """It is read later, when the report's zone is known."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise Problem(Code.INVALID_ARGUMENT, "A moment is a date, a date and time, or Unix seconds.")
    return str(value)


# A moment as it was typed. One in an answer is a datetime.
Moment = NewType("Moment", str)
_MOMENT = strawberry.scalar(
    name="Moment",
    description="Input: a date, a date and time (read in the report's zone unless it has an offset), "
    "or Unix seconds or milliseconds. Output: RFC 3339.",
    serialize=rfc3339,
    parse_value=_as_typed,
)
_DECIMAL = strawberry.scalar(
    name="Decimal", description="An exact decimal number, as a string.", serialize=lambda number: f"{number:f}"
)
SCALARS: dict[object, Any] = {Moment: _MOMENT, datetime: _MOMENT, Decimal: _DECIMAL}
