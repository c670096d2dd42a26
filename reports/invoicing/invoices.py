"""The invoices that were issued."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, Any
from zoneinfo import ZoneInfo

import strawberry
from msgspec import Meta

from ...model.bills import IssuedInvoice
from ...model.dimensions import Dimension
from ...model.errors import quoted
from ...model.money import exact_sum, rounded
from ...model.questions import Page, WarningCode
from ...model.time import clock
from ...model.time.spans import Span
from ...store.tables import invoices as stored
from ..query.answers import warning
from ..query.context import QueryContext
from ..query.filters import checked_text
from ..query.paging import Pager
from .answers import SUBTOTALS, Invoice, InvoiceLine, InvoicePage, InvoicePerson

ID_PREFIX = "invoice-"
_BEYOND_ALL = 2**62
_Place = tuple[Annotated[int, Meta(ge=0, lt=_BEYOND_ALL)]]
_COLUMNS = ("number", "payer", "start", "end", "issued_at", "currency", *SUBTOTALS.values(), "total")


def invoices(query: QueryContext, during: Span, number: str | None, payer: str | None, page: Page) -> InvoicePage:
    pager, session, bounds = Pager(page, (during, number, payer), _Place), query.store.invoices(), query.bounds(during)
    wanted = range(1, _BEYOND_ALL) if number is None else _numbered(number)
    if pager.after:
        wanted = range(max(wanted.start, pager.after[0] + 1), wanted.stop)
    audiences = query.deadline.watching(
        stored.audiences(session, bounds.stretch, wanted, payer and checked_text("payer", payer))
    )
    numbers = [each for each, audience in audiences if audience.includes(query.caller)]
    shown, periods = numbers[: pager.size], query.store.closed_periods().all

    def rows() -> Iterator[Invoice]:
        return (invoice_of(each, periods[0].payer, bounds.zone) for each in stored.read(session, shown))

    warnings = []
    if not periods:
        warnings = [warning(WarningCode.NO_DATA, "No period is closed yet. `corehours close` issues invoices.")]
    elif number is not None and not numbers and not pager.after:
        warnings = [warning(WarningCode.UNKNOWN_VALUE, f"There is no invoice {quoted(number)} to show.")]
    cursor = pager.cursor(shown[-1:]) if len(shown) < len(numbers) else None
    return InvoicePage(rows=rows(), next=cursor, warnings=warnings, columns=_COLUMNS)


def invoice_with_id(query: QueryContext, identity: str) -> Invoice | None:
    found = invoices(query, Span(), identity.removeprefix(ID_PREFIX), None, Page()).rows
    return next((each for each in found if each.id == identity), None)


def _numbered(number: str) -> range:
    digits = re.fullmatch(r"\s*#?([0-9]{1,18})\s*", number)
    return range(int(digits[1]), int(digits[1]) + 1) if digits else range(0)


def invoice_of(issued: IssuedInvoice, payer_kind: Dimension, zone: ZoneInfo) -> Invoice:
    # As it was issued, should the currency's decimals change.
    places = -int(issued.total.as_tuple().exponent)
    subtotals: dict[str, Any] = {
        name: rounded(exact_sum(line.amount for line in issued.lines if line.kind is kind), places)
        for kind, name in SUBTOTALS.items()
    }
    lines = [
        InvoiceLine(
            kind=line.kind,
            description=line.description,
            start=clock.local(line.since, zone),
            end=clock.local(line.until, zone),
            resource=line.resource,
            quantity=line.quantity,
            rate=line.rate,
            amount=Decimal(0) if line.amount is None else line.amount,
        )
        for line in issued.lines
    ]
    return Invoice(
        id=strawberry.ID(f"{ID_PREFIX}{issued.number}"),
        number=str(issued.number),
        keys=[issued.payer],
        payer=issued.payer,
        payer_kind=payer_kind,
        start=clock.local(issued.since, zone),
        end=clock.local(issued.until, zone),
        issued_at=clock.local(issued.issued_at, zone),
        issuer=issued.issuer,
        currency=issued.currency,
        **subtotals,
        total=issued.total,
        lines=lines,
        people=[InvoicePerson(**each._asdict()) for each in issued.people],
    )
