"""Works out all that closing a period issues. It stores nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ...model.bills import Credit, IssuedInvoice, Line, LineKind
from ...model.dimensions import Dimension
from ...model.errors import Code, Problem, quoted
from ...model.money import decimals_of, exact_sum, rounded
from ...model.questions import WarningCode
from ...model.settings.kept import Kept
from ...model.time import clock
from ...model.time.intervals import TimeRange, clipped, merged, without
from ...model.time.spans import Span
from ...store.tables import closed_periods, credits, invoices
from ...store.tables.closed_periods import ClosedPeriod
from ..billing.bill import Bill
from ..query.context import QueryContext, describe_times
from .adjustments import Pricing, Repriced, scope_of
from .payers import Audiences, known_payers, spelt, use_by_person

# A payer and a currency.
_Addressee = tuple[str, str]


@dataclass(frozen=True)
class Order:
    during: Span
    payer: Dimension
    unit_depth: int | None = None
    # Closed periods that are to take today's settings.
    reprice: tuple[str, ...] = ()


class Draft(NamedTuple):
    period: ClosedPeriod
    kept: Kept
    invoices: list[IssuedInvoice]
    # The other closed periods whose rows change.
    repriced: list[ClosedPeriod]
    # The number of the invoice that each credit goes on, by its id.
    credited: dict[int, int]
    warnings: list[str]


def draft(query: QueryContext, order: Order, closed_by: str, release: str) -> Draft:
    stored, kept = query.store.closed_periods(), Kept(query.settings.rules, query.people.ties)
    closed, currency, ids = stored.all, kept.rules.currency, closed_periods.ids_of(kept)
    grouping = order.payer, _depth(order, closed)
    period = ClosedPeriod(*_time(query, order), query.now, closed_by, *grouping, currency, *ids, None)
    _check_against(query, period, closed)
    anew = {each.since: _with_settings_of(query, period, each) for each in _to_reprice(query, order, closed)}
    for each in (period, *anew.values()):
        stored.assume(each, kept)

    pricing = Pricing(query, release)
    bill, period = pricing.bill(period)
    warnings = _checked(query, bill, f"{describe_times([period.time], query.zone)} was not closed")
    warnings += _skipped(query, stored.all)
    lines: dict[_Addressee, list[Line]] = defaultdict(list)
    lines |= {(keys[0], currency): own for keys, own in bill.lines.items() if keys[0]}
    earlier = [
        _anew(query, pricing, anew[each.since]) if each.since in anew else pricing.again(each) for each in closed
    ]
    for each in earlier:
        warnings += each.warnings
        for payer, line in each.lines.items():
            lines[payer, each.period.currency].append(line)

    addressed: dict[int, _Addressee] = {}
    for credit, payer in _credits(query, period, {payer for payer, _ in lines}):
        if payer is None:
            warnings.append(f"Credit {credit.id} waits: {quoted(credit.payer)} is no {period.payer.lower()} that pays.")
        else:
            addressed[credit.id] = payer, credit.currency
            lines[payer, credit.currency].append(
                Line(LineKind.CREDIT, credit.note, *period.time, credit.amount.copy_negate())
            )

    issued = list(_issued(query, period, lines))
    numbers = {(each.payer, each.currency): each.number for each in issued}
    changed = [each.period for each in earlier if each.period not in closed]
    return Draft(period, kept, issued, changed, {key: numbers[to] for key, to in addressed.items()}, warnings)


def _time(query: QueryContext, order: Order) -> TimeRange:
    bounds = query.bounds(order.during)
    if bounds.since is None or bounds.until is None or bounds.since >= bounds.until:
        raise Problem(Code.INVALID_ARGUMENT, "Say what to close: a period like 2026-11, or since and through.")
    return bounds.stretch


def _depth(order: Order, closed: list[ClosedPeriod]) -> int | None:
    if order.unit_depth is not None and order.payer is not Dimension.UNIT:
        raise Problem(Code.INVALID_ARGUMENT, "unitDepth is for closing by unit. Leave it out.")
    return closed[0].unit_depth if closed and order.unit_depth is None else order.unit_depth


def _check_against(query: QueryContext, period: ClosedPeriod, closed: list[ClosedPeriod]) -> None:
    for other in closed:
        if clipped([other.time], *period.time):
            when, day = describe_times([other.time], query.zone), clock.local(other.closed_at, query.zone).date()
            message = f"{when} was closed on {day}, and no time is closed twice."
            raise Problem(Code.PERIOD_CLOSED, f"{message} What has changed in it goes on the next period's invoices.")
        if (other.payer, other.unit_depth) != (period.payer, period.unit_depth):
            depth = f"unitDepth {other.unit_depth}" if other.unit_depth else "no unitDepth"
            first = other.payer.lower() + (f", with {depth}" if other.payer is Dimension.UNIT else "")
            raise Problem(Code.PERIOD_CLOSED, f"The first period was closed by {first}, and so is every later one.")


def _to_reprice(query: QueryContext, order: Order, closed: list[ClosedPeriod]) -> list[ClosedPeriod]:
    chosen: list[ClosedPeriod] = []
    for text in order.reprice:
        span = query.bounds(Span(period=text)).stretch
        touched = [period for period in closed if clipped([period.time], *span)]
        if not touched or any(clipped([period.time], *span) != [period.time] for period in touched):
            known = describe_times(merged(period.time for period in closed), query.zone) or "Nothing"
            raise Problem(
                Code.INVALID_ARGUMENT, f"reprice {quoted(text)} holds no whole closed period. {known} is closed."
            )
        chosen += touched
    return chosen


def _with_settings_of(query: QueryContext, period: ClosedPeriod, earlier: ClosedPeriod) -> ClosedPeriod:
    if earlier.currency != period.currency and invoices.billed(query.store.invoices(), earlier.since):
        when = describe_times([earlier.time], query.zone)
        raise Problem(Code.PERIOD_CLOSED, f"{when} was billed in {earlier.currency}, and cannot take another currency.")
    return earlier._replace(currency=period.currency, rules_id=period.rules_id, people_id=period.people_id)


def _anew(query: QueryContext, pricing: Pricing, earlier: ClosedPeriod) -> Repriced:
    bill, earlier = pricing.bill(earlier)
    _checked(query, bill, f"{describe_times([earlier.time], query.zone)} cannot be repriced, and nothing was closed")
    return pricing.differences(bill, earlier)


def _checked(query: QueryContext, bill: Bill, otherwise: str) -> list[str]:
    """Its warnings. What running jobs still use is billed later."""
    warnings = [*bill.warnings(), *query.setting_faults()]
    blocking = [each.message for each in warnings if each.is_incomplete and each.code != WarningCode.STILL_RUNNING.name]
    if not query.prices.rates or not query.clusters:
        blocking.append("The settings have no rates." if query.clusters else "No records are stored.")
    if blocking:
        raise Problem(Code.INCOMPLETE, f"{otherwise}, as it is not complete. {' '.join(blocking)}")
    return [each.message for each in warnings]


def _skipped(query: QueryContext, closed: list[ClosedPeriod]) -> list[str]:
    between = without([(closed[0].since, closed[-1].until)], merged(each.time for each in closed))
    return [f"{describe_times(between, query.zone)} lies between closed periods, and is not closed."] if between else []


def _credits(query: QueryContext, period: ClosedPeriod, billed: set[str]) -> Iterable[tuple[Credit, str | None]]:
    """Those that wait, each with its payer. One that was granted before the first close may name none."""
    waiting = credits.waiting(query.store.invoices())
    known = billed | known_payers(query, period.payer, period.unit_depth) if waiting else billed
    return [(credit, spelt(credit.payer, billed) or spelt(credit.payer, known)) for credit in waiting]


def _issued(query: QueryContext, period: ClosedPeriod, lines: dict[_Addressee, list[Line]]) -> Iterator[IssuedInvoice]:
    people, audiences = use_by_person(query, scope_of(query, period)), Audiences(query, period.payer, period.time)
    for number, (payer, currency) in enumerate(sorted(lines), invoices.last_number(query.store.invoices()) + 1):
        own = lines[payer, currency]
        yield IssuedInvoice(
            *(number, payer, *period.time, query.now, query.settings.site_name, currency),
            total=rounded(exact_sum(line.amount for line in own), decimals_of(currency)),
            audience=audiences.of(payer),
            people=tuple(people.get(payer, ())) if currency == period.currency else (),
            lines=tuple(own),
        )
