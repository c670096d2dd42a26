"""The settings that say what use costs, and how much of it is allowed."""

from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, defstruct, field

from ..dimensions import FILTERS
from ..errors import Code, Problem
from .table import Table

_Name = Annotated[str, Meta(pattern=r"^[^\x00]+$")]


def _check_figures(table: Table, *names: str) -> None:
    figures = {name: figure for name in names if (figure := getattr(table, name)) is not None}
    if not figures:
        raise ValueError(f"it needs one of {', '.join(names)}")
    for name, figure in figures.items():
        if not figure.is_finite() or figure.is_signed() or figure >= 10**15 or figure.as_tuple().exponent < -18:
            raise ValueError(f"{name} must be 0 or more, with at most 15 digits before the point and 18 after it")


def _check_days(*days: date | None) -> None:
    if any(day and not 1900 <= day.year < 9000 for day in days):
        raise ValueError("a date must be in the years 1900 to 8999")


class Rate(Table, frozen=True, kw_only=True):
    since: Annotated[date | None, Meta(description="The first day on which it holds. Default: always.")] = None
    cluster: Annotated[_Name | None, Meta(description="Only for this cluster.")] = None
    queue: Annotated[_Name | None, Meta(description="Only for this queue, and in YARN those below it.")] = None
    qos: Annotated[_Name | None, Meta(description="Only for this quality of service.")] = None
    account: Annotated[_Name | None, Meta(description="Only for this account.")] = None
    core_hour: Annotated[Decimal | None, Meta(description='The price of a core-hour, like `"0.02"`.')] = None
    gpu_hour: Annotated[Decimal | None, Meta(description="The price of a GPU-hour.")] = None
    memory_gib_hour: Annotated[Decimal | None, Meta(description="The price of a GiB of memory for an hour.")] = None

    def __post_init__(self) -> None:
        _check_figures(self, *_PRICES)
        _check_days(self.since)


_PRICES = ("core_hour", "gpu_hour", "memory_gib_hour")


def check_no_tie(rates: tuple[Rate, ...]) -> None:
    seen: dict[tuple[object, ...], int] = {}
    for number, rate in enumerate(rates, 1):
        for key in (key for key in _PRICES if getattr(rate, key) is not None):
            first = seen.setdefault((key, rate.since, rate.cluster, rate.queue, rate.qos, rate.account), number)
            if first != number:
                message = f"rates {first} and {number} both set {key} for the same use from the same day. Keep one."
                raise Problem(Code.INVALID_SETTINGS, message)


if TYPE_CHECKING:

    class Among(Table, frozen=True, kw_only=True): ...

else:
    # For each dimension: one name, or several.
    _TYPES = {each.lower(): _Name if each.traits.values is str else each.traits.values for each in FILTERS}
    _FIELDS = [(name, one | tuple[one, ...] | None, None) for name, one in _TYPES.items()]
    Among = defstruct("Among", _FIELDS, bases=(Table,), module=__name__, frozen=True, kw_only=True)


class Where(Among, frozen=True, kw_only=True):
    not_: Among = field(default=Among(), name="not")


class Budget(Table, frozen=True, kw_only=True):
    name: Annotated[_Name, Meta(description="What it is called. Its budgets of several periods may share a name.")]
    period: Annotated[str | None, Meta(description="Like `FY2026`, `2026-Q1` or `this-month`.")] = None
    since: Annotated[date | None, Meta(description="Instead of `period`: the first day.")] = None
    through: Annotated[date | None, Meta(description="With `since`: the last day.")] = None
    where: Annotated[Where, Meta(description='A filter, like `{ unit = ["Science"] }`. Default: all use.')] = Where()
    core_hours: Annotated[Decimal | None, Meta(description="The limit in core-hours.")] = None
    gpu_hours: Annotated[Decimal | None, Meta(description="The limit in GPU-hours.")] = None
    memory_gib_hours: Annotated[Decimal | None, Meta(description="The limit in GiB-hours.")] = None
    cost: Annotated[Decimal | None, Meta(description="The limit in `currency`.")] = None

    def __post_init__(self) -> None:
        _check_figures(self, "core_hours", "gpu_hours", "memory_gib_hours", "cost")
        _check_days(self.since, self.through)
        if (self.since is None, self.through is None) != (self.period is not None,) * 2:
            raise ValueError("it needs either period, or since and through")
