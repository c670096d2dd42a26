"""The settings that say what use costs, who pays, and how much of it is allowed."""

from datetime import date
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from itertools import pairwise
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

from msgspec import Meta, defstruct, field

from ..dimensions import FILTERS
from ..enums import Interval
from ..errors import Code, Problem, quoted
from ..time import clock
from ..time.intervals import TimeRange
from ..time.spans import EARLIEST
from . import formulas
from .table import Table

_Name = Annotated[str, Meta(pattern=r"^[^\x00]+$")]
_Since = Annotated[date | None, Meta(description="The first day on which it holds. Default: always.")]
_Until = Annotated[date | None, Meta(description="The day after its last. Default: never.")]
# The three ways to price a run.
WAYS = ("core_hour", "node_hour", "service_unit")
_PRICES = (*WAYS, "gpu_hour", "memory_gib_hour")
LIMITS = ("core_hours", "gpu_hours", "node_hours", "memory_gib_hours", "service_units", "cost")


def _check_figure(name: str, figure: Decimal | None) -> None:
    if figure is None:
        return
    if not figure.is_finite() or figure.is_signed() or figure >= 10**15 or int(figure.as_tuple().exponent) < -18:
        raise ValueError(f"{name} must be 0 or more, with at most 15 digits before the point and 18 after it")


def _check_any(table: Table, *names: str) -> None:
    if all(getattr(table, name) is None for name in names):
        raise ValueError(f"it needs one of {', '.join(names)}")


def _check_days(*days: date | None) -> None:
    if any(day and not 1900 <= day.year < 9000 for day in days):
        raise ValueError("a date must be in the years 1900 to 8999")


def _check_time(since: date | None, until: date | None) -> None:
    _check_days(since, until)
    if since and until and until <= since:
        raise ValueError("until must be after since, as it is not included")


class Rate(Table, frozen=True, kw_only=True, omit_defaults=True):
    name: Annotated[_Name | None, Meta(description="What statements call it. Default: what it is for.")] = None
    since: _Since = None
    until: _Until = None
    cluster: Annotated[_Name | None, Meta(description="Only for this cluster.")] = None
    queue: Annotated[_Name | None, Meta(description="Only for this queue, and in YARN those below it.")] = None
    gpu_model: Annotated[_Name | None, Meta(description="Only for runs with GPUs of this model.")] = None
    qos: Annotated[_Name | None, Meta(description="Only for this quality of service.")] = None
    account: Annotated[_Name | None, Meta(description="Only for this account.")] = None
    core_hour: Annotated[Decimal | None, Meta(description='The price of a core-hour, like `"0.02"`.')] = None
    gpu_hour: Annotated[Decimal | None, Meta(description="The price of a GPU-hour.")] = None
    memory_gib_hour: Annotated[Decimal | None, Meta(description="The price of a GiB of memory for an hour.")] = None
    node_hour: Annotated[Decimal | None, Meta(description="The price of a node-hour, with its GPUs and memory.")] = None
    service_units: Annotated[
        str | None, Meta(description='A run\'s service units for each hour, like `"max(cores, memory_gib / 2)"`.')
    ] = None
    service_unit: Annotated[
        Decimal | None, Meta(description="The price of a service unit, which covers GPUs and memory.")
    ] = None

    def __post_init__(self) -> None:
        _check_any(self, *_PRICES, "service_units")
        for name in _PRICES:
            _check_figure(name, getattr(self, name))
        _check_time(self.since, self.until)
        if len(ways := [way for way in WAYS if getattr(self, way) is not None]) > 1:
            raise ValueError(f"{' and '.join(ways)} each price a whole run. Keep one")
        if self.service_units is not None:
            formulas.parse(self.service_units)

    @property
    def selectors(self) -> tuple[str | None, ...]:
        """The most specific first."""
        return self.account, self.qos, self.gpu_model, self.queue, self.cluster


if TYPE_CHECKING:

    class Among(Table, frozen=True, kw_only=True): ...

else:
    # For each dimension: one name, or several.
    _TYPES = {each.lower(): _Name if each.traits.values is str else each.traits.values for each in FILTERS}
    _FIELDS = [(name, one | tuple[one, ...] | None, None) for name, one in _TYPES.items()]
    Among = defstruct("Among", _FIELDS, bases=(Table,), module=__name__, frozen=True, kw_only=True, omit_defaults=True)


class Where(Among, frozen=True, kw_only=True):
    not_: Among = field(default=Among(), name="not")


class FactorWhere(Where, frozen=True, kw_only=True):
    min_nodes: Annotated[int, Meta(ge=1, le=2**31 - 1)] | None = None


class Factor(Table, frozen=True, kw_only=True, omit_defaults=True):
    name: Annotated[_Name, Meta(description="What its line in a statement says.")]
    where: Annotated[
        FactorWhere, Meta(description="A budget's filter, which may also have `min_nodes`. Default: all use.")
    ] = FactorWhere()
    times: Annotated[Decimal, Meta(description='What the cost is multiplied by, like `"0.5"`.')]
    since: _Since = None
    until: _Until = None

    def __post_init__(self) -> None:
        _check_figure("times", self.times)
        _check_time(self.since, self.until)


class Holder(StrEnum):
    """Each is the name of a dimension."""

    ACCOUNT = "ACCOUNT"
    UNIT = "UNIT"
    PERSON = "PERSON"
    USER = "USER"
    GROUP = "GROUP"


class TierPeriod(StrEnum):
    """Each is the name of an interval."""

    MONTH = "MONTH"
    QUARTER = "QUARTER"
    YEAR = "YEAR"
    FISCAL_QUARTER = "FISCAL_QUARTER"
    FISCAL_YEAR = "FISCAL_YEAR"


class Step(Table, frozen=True, kw_only=True):
    from_: Decimal = field(name="from")
    times: Decimal

    def __post_init__(self) -> None:
        _check_figure("from", self.from_)
        _check_figure("times", self.times)


class Tier(Table, frozen=True, kw_only=True):
    name: Annotated[_Name, Meta(description="What its line in a statement says.")]
    each: Annotated[Holder, Meta(description="Whose cost is added up.")]
    period: Annotated[TierPeriod, Meta(description="At the start of which the sum goes back to 0.")]
    steps: Annotated[
        tuple[Step, ...],
        Meta(description='Like `[{ from = "1000", times = "0.8" }]`. Cost below the first step is charged in full.'),
    ]

    def __post_init__(self) -> None:
        if not self.steps or any(low.from_ >= high.from_ for low, high in pairwise(self.steps)):
            raise ValueError("it needs steps, each with a larger `from` than the one before")


class Split(Table, frozen=True, kw_only=True):
    account: Annotated[_Name, Meta(description="The account whose bill is split.")]
    shares: Annotated[
        dict[_Name, Decimal], Meta(description='Who pays which share, like `{ grant-17 = "0.6", physics = "0.4" }`.')
    ]

    def __post_init__(self) -> None:
        for share in self.shares.values():
            _check_figure("a share", share)
        if sum(map(Fraction, self.shares.values())) != 1:
            raise ValueError(f"the shares must add up to 1, and add up to {sum(self.shares.values())}")


class Rules(Table, frozen=True, kw_only=True):
    """The settings that make a bill of use. A closed period keeps a copy, so none may be renamed."""

    currency: str
    fiscal_year_starts: int
    rates: tuple[Rate, ...]
    factors: tuple[Factor, ...]
    tiers: tuple[Tier, ...]
    splits: tuple[Split, ...]

    def reach(self, span: TimeRange, zone: ZoneInfo) -> TimeRange:
        """The time on whose use the bill of a span depends: back to the start of each tier's period."""
        starts = (
            clock.whole_buckets(*span, Interval(tier.period), zone, self.fiscal_year_starts)[0] for tier in self.tiers
        )
        return max(EARLIEST, min(starts, default=span[0])), span[1]

    def check(self) -> None:
        seen: dict[tuple[object, ...], int] = {}
        for number, rate in enumerate(self.rates, 1):
            for key in (key for key in (*_PRICES, "service_units") if getattr(rate, key) is not None):
                first = seen.setdefault((key in WAYS or key, rate.since, rate.selectors), number)
                if first != number:
                    what = key if getattr(self.rates[first - 1], key) is not None else "the price of a run"
                    message = f"rates {first} and {number} both set {what} for the same use from the same day."
                    raise Problem(Code.INVALID_SETTINGS, f"{message} Keep one.")
        for number, split in enumerate(self.splits, 1):
            if (first := seen.setdefault((split.account,), number)) != number:
                message = f"splits {first} and {number} are both for {quoted(split.account)}. Keep one."
                raise Problem(Code.INVALID_SETTINGS, message)


class Budget(Table, frozen=True, kw_only=True):
    name: Annotated[_Name, Meta(description="What it is called. Its budgets of several periods may share a name.")]
    period: Annotated[str | None, Meta(description="Like `FY2026`, `2026-Q1` or `this-month`.")] = None
    since: Annotated[date | None, Meta(description="Instead of `period`: the first day.")] = None
    through: Annotated[date | None, Meta(description="With `since`: the last day.")] = None
    where: Annotated[Where, Meta(description='A filter, like `{ unit = ["Science"] }`. Default: all use.')] = Where()
    core_hours: Annotated[Decimal | None, Meta(description="The limit in core-hours.")] = None
    gpu_hours: Annotated[Decimal | None, Meta(description="The limit in GPU-hours.")] = None
    node_hours: Annotated[Decimal | None, Meta(description="The limit in node-hours.")] = None
    memory_gib_hours: Annotated[Decimal | None, Meta(description="The limit in GiB-hours.")] = None
    service_units: Annotated[Decimal | None, Meta(description="The limit in service units.")] = None
    cost: Annotated[Decimal | None, Meta(description="The limit in `currency`.")] = None
    notify: Annotated[
        _Name | tuple[_Name, ...],
        Meta(description="Whom to tell, as Apprise URLs: `mailto://`, `slack://`, `json://`."),
    ] = ()
    thresholds: Annotated[
        tuple[Decimal, ...], Meta(description="The shares of a limit at which they are told. Default: `[0.8, 1]`.")
    ] = (Decimal("0.8"), Decimal(1))

    def __post_init__(self) -> None:
        _check_any(self, *LIMITS)
        for name in LIMITS:
            _check_figure(name, getattr(self, name))
        _check_days(self.since, self.through)
        if (self.since is None, self.through is None) != (self.period is not None,) * 2:
            raise ValueError("it needs either period, or since and through")
        if not all(share.is_finite() and Decimal("0.001") <= share <= 5 for share in self.thresholds):
            raise ValueError("thresholds are shares of the limit, from 0.001 to 5. For 80 %, write 0.8")

    @property
    def recipients(self) -> tuple[str, ...]:
        return (self.notify,) if isinstance(self.notify, str) else self.notify
