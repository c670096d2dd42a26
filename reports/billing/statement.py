"""A bill: quantity, rate and amount for each group and resource."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from operator import itemgetter

from ...model.dimensions import Dimension
from ...model.questions import Filter, WarningCode
from ...model.schedulers import Origin
from ...model.settings.prices import RESOURCES, Resource, exact, rounded
from ...model.time import clock
from ...model.time.intervals import TimeRange
from ...model.time.spans import Span
from ..doubts.gaps import lifetime
from ..doubts.warnings import accepted_warnings, plan_warnings
from ..query.aggregate import Aggregation, Keys
from ..query.answers import AnswerWarning, dimension_values, warning
from ..query.context import QueryContext, describe_times
from ..query.dimensions import checked_grouping
from ..query.filters import RowFilter
from ..query.paging import sortable
from ..query.plan import Plan
from . import misspellings
from .answers import Statement, StatementLine
from .charges import Charge, charges_of, priced_by

_CENTS, _QUANTITY_PLACES = 2, 6
_PAYERS = (Dimension.ACCOUNT, Dimension.UNIT, Dimension.PERSON, Dimension.USER, Dimension.GROUP)


@dataclass(frozen=True)
class Question:
    during: Span
    group_by: tuple[Dimension, ...]
    where: Filter
    unit_depth: int | None = None


def statement(query: QueryContext, question: Question) -> Statement:
    group_by = checked_grouping(question.group_by)
    row_filter = RowFilter(query, question.where, group_by, question.unit_depth)
    wanted = [*group_by, *priced_by(query, row_filter.clusters)]
    plan = Plan(query, row_filter, query.bounds(question.during), None, wanted, list(Origin))
    charges = charges_of(Aggregation(plan, group_by, plan.buckets))

    lines: dict[tuple[Keys, Resource, Decimal | None], list[Charge]] = defaultdict(list)
    watching = query.deadline.watching
    for charge in watching(charges.all):
        lines[charge.cell[2], charge.resource, charge.term.price].append(charge)
    names, currency = [dimension.lower() for dimension in group_by], query.settings.currency
    placed = sorted(((_place(same), same) for same in watching(lines.values())), key=itemgetter(0))
    rows = [_line(plan, group_by, same) for _, same in watching(placed)]
    warnings = [*plan_warnings(plan, False), *charges.warnings(), *_not_over(plan)]
    if row_filter.unknown_values():
        warnings.append(warning(WarningCode.UNMATCHED_NAME, "The filter names something that no record has."))
    warnings += misspellings.in_people(query) if row_filter.people_join else ()
    warnings += [*_without_payer(plan, group_by, rows), *accepted_warnings(plan)]
    return Statement(
        rows=rows,
        columns=[*names, "start", "end", "resource", "quantity", "rate", "amount", "currency"],
        currency=currency,
        total=rounded(sum((Fraction(row.amount or 0) for row in watching(rows)), Fraction()), _CENTS),
        complete=not any(each.is_incomplete for each in (*warnings, *query.setting_faults())),
        as_of=clock.local(query.now, plan.zone),
        warnings=warnings,
    )


def _held(charges: list[Charge]) -> TimeRange:
    return min(charge.term.since for charge in charges), max(charge.term.until for charge in charges)


def _place(charges: list[Charge]) -> tuple[object, ...]:
    cell, _, resource, term, _ = charges[0]
    return sortable(cell[2]), RESOURCES.index(resource), _held(charges), term.price is None, term.price or 0


def _line(plan: Plan, group_by: tuple[Dimension, ...], charges: list[Charge]) -> StatementLine:
    resource, amount = charges[0].resource, sum(charge.amount for charge in charges)
    # Equal prices may be written differently, and the engines give rows in different orders.
    price = min((charge.term.price for charge in charges), key=str)
    (since, until), (first, last) = _held(charges), plan.buckets[0]
    due = None if price is None else rounded(exact(resource, amount, price), _CENTS)
    keys = charges[0].cell[2]
    return StatementLine(
        keys=list(keys),
        start=clock.local(max(since, first), plan.zone),
        end=clock.local(min(until, last), plan.zone),
        resource=resource.measure.upper(),
        quantity=_quantity(Fraction(amount, resource.size), price, due),
        rate=price,
        amount=due,
        currency=plan.query.settings.currency,
        **dimension_values(group_by, keys),
    )


def _quantity(quantity: Fraction, price: Decimal | None, due: Decimal | None) -> Decimal:
    """Rounded to the side on which, times the rate, it gives the amount: readers will check."""
    nearest, step = rounded(quantity, _QUANTITY_PLACES), Fraction(1, 10**_QUANTITY_PLACES)
    other = rounded(Fraction(nearest) + (step if nearest < quantity else -step), _QUANTITY_PLACES)
    fitting = (q for q in (nearest, other) if price and rounded(Fraction(q) * Fraction(price), _CENTS) == due)
    return next(fitting, nearest)


def _without_payer(plan: Plan, group_by: tuple[Dimension, ...], rows: list[StatementLine]) -> Iterator[AnswerWarning]:
    """The payer is the first of the groups that can be one."""
    if (payer := next((dimension for dimension in group_by if dimension in _PAYERS), None)) is None:
        return
    unpaid = [row.amount for row in rows if row.keys[group_by.index(payer)] is None and row.amount]
    if not unpaid:
        return
    message = f"{sum(unpaid):,f} {plan.query.settings.currency} is for use with no {payer.lower()}."
    if payer is Dimension.UNIT:
        message += " " + misspellings.in_logins(plan)
    else:
        message += " Import records that name one, or bill by another of account, unit, person, user and group."
    yield warning(WarningCode.NO_PAYER, message)


def _not_over(plan: Plan) -> Iterator[AnswerWarning]:
    query, until = plan.query, plan.bounds.until
    if until is None or until > query.now:
        if until is not None:
            query.expires(until)
        state = "has no end" if until is None else "is not over"
        yield warning(WarningCode.SPAN_NOT_OVER, f"The span {state}, so more use may be added to it.")
        return
    configured = [name for name in plan.row_filter.clusters if name in query.settings.clusters]
    for source in query.store.sources_behind(configured, until):
        cluster, (first, last) = query.settings.cluster(source.cluster), lifetime(query, source.cluster)
        if first >= until or last <= max(plan.bounds.stretch[0], source.succeeded_at or 0):
            continue
        if not source.name:
            if cluster.is_polled:
                remedy = 'Run `corehours collect` or `serve`. If you only import its files, set poll = "off".'
                yield warning(WarningCode.SOURCE_BEHIND, f"{source.cluster} was never polled. {remedy}", source.cluster)
        elif source.error or cluster.poll_seconds:
            read = describe_times([(source.succeeded_at, until)], plan.zone) if source.succeeded_at else "any time"
            message = f"The source {source.name} of {source.cluster} has not been read for {read}. `clusters` says why."
            yield warning(WarningCode.SOURCE_BEHIND, message, source.cluster)
