"""Invoices. They are added, and never changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction

import msgspec

from ...model.bills import Audience, IssuedInvoice, Line, LineKind, PersonsUse
from ...model.money import exact_sum
from ...model.time.intervals import TimeRange
from ..engines.engine import Session, Values

_HEAD = (
    "number bigint, payer text, since bigint, until bigint, issued_at bigint, issuer text, currency text, total text"
)
_LINE = "kind text, description text, since bigint, until bigint, amount text, resource text, quantity text, rate text"
_AT_ONCE = 500


def last_number(session: Session) -> int:
    return session.rows("SELECT coalesce(max(number), 0) FROM invoices")[0][0]


def add(session: Session, issued: Sequence[IssuedInvoice], rules_id: str, people_id: str) -> None:
    heads = [
        (*map(_stored, each[:8]), _json(each.audience), _json(each.people), rules_id, people_id) for each in issued
    ]
    lines = [
        (each.number, place, _period_of(line, each), *map(_stored, line))
        for each in issued
        for place, line in enumerate(each.lines)
    ]
    for table, columns, rows in (
        ("invoices", f"{_HEAD}, audience text, people text, rules_id text, people_id text", heads),
        ("invoice_lines", f"number bigint, place integer, period_since bigint, {_LINE}", lines),
    ):
        values = Values()
        session.run(f"INSERT INTO {table} SELECT * FROM {values.table(columns, rows)} AS issued", values)


def audiences(session: Session, span: TimeRange, numbers: range, payer: str | None) -> Iterator[tuple[int, Audience]]:
    """Of those whose period lies in the span, by number."""
    rows = session.rows(
        f"""SELECT number, audience FROM invoices WHERE since >= {span[0]} AND until <= {span[1]}
        AND number >= {numbers.start} AND number < {numbers.stop} AND payer = coalesce($payer::text, payer)
        ORDER BY number""",
        {"payer": payer},
    )
    return ((number, msgspec.json.decode(audience, type=Audience)) for number, audience in rows)


def read(session: Session, numbers: Sequence[int]) -> Iterator[IssuedInvoice]:
    for start in range(0, len(numbers), _AT_ONCE):
        chosen = f"number IN ({', '.join(map(str, numbers[start : start + _AT_ONCE]))})"
        lines: dict[int, list[Line]] = defaultdict(list)
        sql = f"SELECT number, {_names(_LINE)} FROM invoice_lines WHERE {chosen} ORDER BY number, place"
        for number, *line in session.rows(sql):
            lines[number].append(msgspec.convert(line, Line))
        sql = f"SELECT {_names(_HEAD)}, audience, people FROM invoices WHERE {chosen} ORDER BY number"
        for *head, total, audience, people in session.rows(sql):
            shown = (
                msgspec.json.decode(audience, type=Audience),
                msgspec.json.decode(people, type=tuple[PersonsUse, ...]),
            )
            yield IssuedInvoice._make((*head, Decimal(total), *shown, tuple(lines[head[0]])))


def billed(session: Session, period_since: int) -> dict[str, Fraction]:
    """What each payer has been charged for a closed period, with its adjustments."""
    amounts: dict[str, Fraction] = defaultdict(Fraction)
    sql = f"SELECT payer, amount FROM invoice_lines JOIN invoices USING (number) WHERE period_since = {period_since}"
    for payer, amount in session.rows(sql):
        amounts[payer] += Fraction(amount)
    return dict(amounts)


def payers(session: Session) -> set[str]:
    return {payer for (payer,) in session.rows("SELECT DISTINCT payer FROM invoices")}


def faults(session: Session) -> Iterator[str]:
    numbers = [number for (number,) in session.rows("SELECT number FROM invoices ORDER BY number")]
    if numbers != list(range(1, len(numbers) + 1)):
        yield "The invoices' numbers have a gap, or one is there twice. Restore a backup."
    for each in read(session, numbers):
        if exact_sum(line.amount for line in each.lines) != each.total:
            yield f"The lines of invoice {each.number} do not add up to its total. Restore a backup."


def _period_of(line: Line, invoice: IssuedInvoice) -> int | None:
    return {LineKind.CREDIT: None, LineKind.ADJUSTMENT: line.since}.get(line.kind, invoice.since)


def _stored(value: object) -> object:
    return f"{value:f}" if isinstance(value, Decimal) else str(value) if isinstance(value, str) else value


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _names(columns: str) -> str:
    return ", ".join(column.split()[0] for column in columns.split(","))
