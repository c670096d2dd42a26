"""Closes periods, and grants credits."""

import re
from datetime import datetime
from decimal import Decimal
from difflib import get_close_matches
from fractions import Fraction
from typing import Annotated

from msgspec import Meta, Struct

from ..model.bills import PAYERS, Credit, IssuedInvoice, LineKind
from ..model.dimensions import Dimension
from ..model.errors import Code, Problem, quoted, suggestion
from ..model.money import decimals_of, rounded
from ..model.time import clock
from ..reports.billing.misspellings import known_names
from ..reports.invoicing import closing, payers
from ..store.tables import closed_periods, credits, invoices
from .loads import checked_note
from .service import Service, fingerprint


class ClosingLine(Struct):
    """One amount of an invoice. `invoices` has more about it."""

    kind: Annotated[LineKind, Meta(description="What it is for.")]
    description: Annotated[str, Meta(description="Which rate, rule, closed period or credit it is.")]
    amount: Annotated[str, Meta(description="An exact decimal.")]


class ClosingInvoice(Struct):
    """An invoice that was issued, or in a dry run would be."""

    number: Annotated[str, Meta(description="Counted from 1, with no gap.")]
    payer: Annotated[str, Meta(description="The account, unit or person.")]
    currency: Annotated[str, Meta(description="That of its amounts.")]
    total: Annotated[str, Meta(description="An exact decimal.")]
    lines: Annotated[list[ClosingLine], Meta(description="By kind.")]


class Closing(Struct):
    """A period that was closed, or in a dry run would be."""

    start: Annotated[datetime, Meta(description="Its start.")]
    end: Annotated[datetime, Meta(description="Its end, which is not included.")]
    rows: Annotated[list[ClosingInvoice], Meta(description="By number.")]
    warnings: Annotated[list[str], Meta(description="What is still to come, was accepted, or is not billed.")]


class Granted(Struct):
    """A credit that waits for its payer's next invoice."""

    id: Annotated[str, Meta(description="By which it can be withdrawn.")]
    payer: Annotated[str, Meta(description="The account, unit or person.")]
    amount: Annotated[str, Meta(description="An exact decimal.")]
    currency: Annotated[str, Meta(description="The setting `currency` when it was granted.")]
    note: Annotated[str, Meta(description="What the invoice will say.")]


class WaitingCredits(Struct):
    """The credits that are on no invoice yet."""

    rows: Annotated[list[Granted], Meta(description="The oldest first.")]


def close(service: Service, order: closing.Order, closed_by: str, dry_run: bool) -> Closing:
    with service.as_owner(dry_run) as (session, query):
        draft = closing.draft(query, order, closed_by, fingerprint())
        if not dry_run:
            closed_periods.keep(session, draft.kept)
            for period in (draft.period, *draft.repriced):
                closed_periods.save(session, period)
            invoices.add(session, draft.invoices, draft.period.rules_id, draft.period.people_id)
            credits.settle(session, draft.credited)
        start, end = (clock.local(at, query.zone) for at in draft.period.time)
    return Closing(start, end, [_summary(each) for each in draft.invoices], draft.warnings)


def _summary(invoice: IssuedInvoice) -> ClosingInvoice:
    lines = [ClosingLine(line.kind, line.description, f"{line.amount:f}") for line in invoice.lines]
    return ClosingInvoice(str(invoice.number), invoice.payer, invoice.currency, f"{invoice.total:f}", lines)


def grant(service: Service, to: str, amount: str, note: str, granted_by: str) -> Granted:
    checked_note(note)
    with service.as_owner() as (session, query):
        currency, closed = query.settings.currency, closed_periods.read(session)
        granted = _amount(amount, currency)
        kinds = [(closed[0].payer, closed[0].unit_depth)] if closed else [(kind, None) for kind in PAYERS]
        known = {name for kind in kinds for name in payers.known_payers(query, *kind)}
        if not closed:
            known |= known_names(query, (), Dimension.UNIT)
        if (payer := payers.spelt(to, known)) is None:
            hint = suggestion(to, sorted(known)) if len(known) < 20 or get_close_matches(to, known) else ""
            raise Problem(Code.NOT_FOUND, f"There is no payer {quoted(to)}. {hint}".strip())
        return _granted(credits.add(session, Credit(0, payer, granted, currency, note, query.now, granted_by)))


def _amount(text: str, currency: str) -> Decimal:
    """1.250 may mean a thousand and more, so no digit is dropped."""
    places = decimals_of(currency)
    digits = re.fullmatch(r"[0-9]{1,15}(?:\.([0-9]+))?", text.strip())
    if not digits or len(digits[1] or "") > places or not Fraction(digits[0]):
        example = rounded(Fraction(25, 2), places)
        message = f"amount must be above 0, with at most {places} decimals after a point, like {example}"
        raise Problem(Code.INVALID_ARGUMENT, f"{message}; not {quoted(text)}.")
    return rounded(Fraction(digits[0]), places)


def waiting(service: Service) -> WaitingCredits:
    with service.engine.reading() as session:
        return WaitingCredits([_granted(credit) for credit in credits.waiting(session)])


def withdraw(service: Service, credit_id: str) -> Granted:
    with service.administering() as session:
        credit = next((each for each in credits.waiting(session) if str(each.id) == credit_id), None)
        if credit is None:
            raise Problem(
                Code.NOT_FOUND, f"No credit {quoted(credit_id)} waits. One that is on an invoice stays there."
            )
        credits.withdraw(session, credit.id, clock.now())
    return _granted(credit)


def _granted(credit: Credit) -> Granted:
    return Granted(str(credit.id), credit.payer, f"{credit.amount:f}", credit.currency, credit.note)
