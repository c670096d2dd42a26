"""Invoices as one HTML document to print or save. Each starts on a new sheet."""

import re
from base64 import b64encode
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from hashlib import sha256

from lxml import html
from lxml.html import HtmlElement
from lxml.html.builder import E

from ...model.bills import MONEY, LineKind
from ...model.money import plain, rounded
from ...model.questions import WarningCode
from ...reports.invoicing.answers import SUBTOTALS, Invoice, InvoiceLine, InvoicePage
from ...reports.query.answers import AnswerWarning

_STYLE = """
@page { margin: 16mm; }
* { box-sizing: border-box; }
body { margin: 0; color: #1b2330; font: 9.5pt/1.4 system-ui, sans-serif; overflow-wrap: anywhere; }
article + article, aside { break-before: page; }
h1, h2, p, dl, dd { margin: 0; }
h1 { flex: none; font-size: 20pt; line-height: 1.1; }
h2 { margin-top: 9mm; font-size: 11pt; break-after: avoid; }
h2 + p { break-after: avoid; }
header { display: flex; justify-content: space-between; align-items: baseline; gap: 4mm 12mm; }
header { padding-bottom: 4mm; border-bottom: 2pt solid #1f4470; }
h1, tbody th[scope=rowgroup] { color: #1f4470; }
.issuer, .payer { font-size: 13pt; font-weight: 600; line-height: 1.25; }
.issuer { text-align: right; }
.parties { display: grid; grid-template-columns: 1fr fit-content(55%); gap: 5mm 12mm; margin: 6mm 0; }
.facts { display: grid; grid-template-columns: auto auto; gap: 1mm 5mm; align-content: start; }
.facts dd { text-align: right; }
.facts dt { white-space: nowrap; }
.facts dd:last-child { font-weight: 700; }
dt, small, thead, .note { color: #545e6d; }
small { display: block; font-size: 8.5pt; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
tr { break-inside: avoid; }
th, td { padding: 1mm 0; text-align: left; vertical-align: baseline; }
tr > * + * { width: 1%; padding-left: 6mm; text-align: right; white-space: nowrap; }
td { border-bottom: 0.5pt solid #d9dee5; }
thead th { font-size: 8.5pt; font-weight: 600; border-bottom: 1pt solid #1b2330; }
.kind { break-after: avoid; }
.kind th { padding-top: 3mm; }
.subtotal, .total { break-before: avoid; }
.subtotal > * { border: 0; font-weight: 600; }
.subtotal th { text-align: right; }
.total > * { padding-top: 2.5mm; border: 0; border-top: 1.5pt solid #1b2330; font-size: 12pt; font-weight: 700; }
.people { margin-top: 2mm; }
.people td { padding-block: 0.6mm; }
.warning { margin-bottom: 5mm; padding: 2mm 3mm; border: 1pt solid #9a5b00; background: #fff6e5; }
header + .warning { margin-top: 5mm; }
@media screen {
  body { padding: 0 2mm; background: #e9ecf0; }
  article, aside { max-width: 210mm; margin: 8mm auto; padding: min(16mm, 4vw); background: white; }
  article { box-shadow: 0 1px 4px #0003; overflow-x: auto; }
}
@media screen and (max-width: 600px) {
  header { flex-direction: column; }
  .issuer { text-align: left; }
  table { font-size: 8pt; }
  td:first-child { min-width: 8em; }
  .parties { grid-template-columns: 1fr; }
  tr > * + * { padding-left: 2mm; white-space: normal; overflow-wrap: normal; }
}
"""
_STYLE_HASH = b64encode(sha256(_STYLE.encode()).digest()).decode()
_POLICY = f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}'; base-uri 'none'; form-action 'none'"
# Browsers take frame-ancestors only from a header.
HEADERS = {"content-security-policy": f"{_POLICY}; frame-ancestors 'self'", "referrer-policy": "no-referrer"}
_HEAD = f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Invoices</title>
<style>{_STYLE}</style>
</head>
<body>
"""
_HEADINGS = {
    LineKind.USE: "Use",
    LineKind.FACTOR: "Discounts and surcharges",
    LineKind.TIER: "Tiers",
    LineKind.SPLIT: "Shared costs",
    LineKind.ADJUSTMENT: "Adjustments to earlier periods",
    LineKind.CREDIT: "Credits",
}
_NO_CURRENCY = "XXX"
# Control characters, which lxml refuses or a terminal obeys, and those that reverse the text after them.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(page: InvoicePage) -> Iterator[bytes]:
    # A sheet is handed on without the others, so each says that it is made up.
    on_each = [each for each in page.warnings if each.code == WarningCode.SYNTHETIC.name]
    yield _HEAD.encode()
    is_empty = True
    for invoice in page.rows:
        yield _written(_invoice(invoice, on_each))
        is_empty = False
    if is_empty:
        yield _written(_tag("article", _tag("header", _tag("h1", "No invoices")), *map(_warning, page.warnings)))
    else:
        yield from map(_written, _notices(page, on_each))
    yield b"</body>\n</html>\n"


def _notices(page: InvoicePage, shown: Sequence[AnswerWarning]) -> Iterator[HtmlElement]:
    """For whoever asked, and not for a payer's sheet."""
    notices = [_warning(each) for each in page.warnings if each not in shown]
    if page.next:
        notices.append(_tag("p", f"More invoices follow. Ask again with after={page.next}", look="warning"))
    if notices:
        yield _tag("aside", *notices)


def _invoice(invoice: Invoice, warnings: Sequence[AnswerWarning]) -> HtmlElement:
    title = _tag("h1", f"Invoice {invoice.number}")
    header = _tag("header", title, _tag("p", _tag("bdi", invoice.issuer or ""), look="issuer"))
    return _tag("article", *map(_warning, warnings), header, _parties(invoice), _lines(invoice), *_people(invoice))


def _parties(invoice: Invoice) -> HtmlElement:
    payer = _tag(
        "dl",
        _tag("dt", "Billed to"),
        _tag("dd", _tag("bdi", invoice.payer), look="payer"),
        _tag("dd", invoice.payer_kind.capitalize(), look="note"),
    )
    facts = _tag(
        "dl",
        *(_tag("dt", "Issued"), _tag("dd", str(invoice.issued_at.date()))),
        *(_tag("dt", "Period"), _tag("dd", _period(invoice.start, invoice.end))),
        *(_tag("dt", _total_name(invoice)), _tag("dd", *_total(invoice))),
        look="facts",
    )
    return _tag("div", payer, facts, look="parties")


def _lines(invoice: Invoice) -> HtmlElement:
    table = _tag("table", _column_names("Description", "Quantity", "Rate", "Amount"), look="lines")
    for kind, heading in _HEADINGS.items():
        rows = [_line(line, invoice) for line in invoice.lines if line.kind is kind]
        if not rows:
            continue
        first = _tag("tr", _tag("th", heading, colspan="4", scope="rowgroup"), look="kind")
        subtotal = _sum("Subtotal", [_number(getattr(invoice, SUBTOTALS[kind]))], look="subtotal")
        table.append(_tag("tbody", first, *rows, subtotal))
    # Not in a tfoot, which is printed on every sheet.
    table.append(_tag("tbody", _sum(_total_name(invoice), _total(invoice), look="total")))
    return table


def _line(line: InvoiceLine, invoice: Invoice) -> HtmlElement:
    description = _tag("td", _tag("bdi", line.description))
    # An adjustment's description names its period.
    if (line.start, line.end) != (invoice.start, invoice.end) and line.kind is not LineKind.ADJUSTMENT:
        description.append(_tag("small", _period(line.start, line.end)))
    figures = _quantity(line, invoice), _rate(line), _number(line.amount)
    return _tag("tr", description, *(_tag("td", figure) for figure in figures))


def _quantity(line: InvoiceLine, invoice: Invoice) -> str:
    if line.quantity is None:
        return ""
    if line.resource == MONEY:
        return f"on {_number(rounded(Fraction(line.quantity), -int(invoice.total.as_tuple().exponent)))}"
    # With all its decimals, so that times the rate it gives the amount.
    return _number(Decimal(plain(line.quantity)))


def _rate(line: InvoiceLine) -> str:
    if line.rate is None:
        return ""
    if line.resource != MONEY:
        return _number(line.rate)
    sign = "+" if line.kind is LineKind.FACTOR and line.rate > 0 else ""
    return f"{sign}{_number(Decimal(plain(line.rate * 100)))}\N{NO-BREAK SPACE}%"


def _sum(name: str, amount: Sequence[HtmlElement | str], look: str) -> HtmlElement:
    return _tag("tr", _tag("th", name, colspan="3", scope="row"), _tag("td", *amount), look=look)


def _total_name(invoice: Invoice) -> str:
    return "Total, in your favor" if invoice.total < 0 else "Total"


def _total(invoice: Invoice) -> list[HtmlElement | str]:
    if invoice.currency.strip().upper() == _NO_CURRENCY:
        return [_number(invoice.total)]
    return [f"{_number(invoice.total)} ", _tag("bdi", invoice.currency)]


def _people(invoice: Invoice) -> Iterator[HtmlElement]:
    if not invoice.people:
        return
    rows = _tag("tbody")
    for each in invoice.people:
        name = _tag("i", "Not recorded") if each.person is None else _tag("bdi", each.person)
        figures = (_tag("td", _number(figure)) for figure in (each.core_hours, each.gpu_hours, each.cost))
        rows.append(_tag("tr", _tag("td", name), *figures))
    yield _tag("h2", "Use by person")
    yield _tag("p", "With discounts and surcharges; before tiers, shared costs, adjustments and credits.", look="note")
    # The names are repeated on each sheet, and so tell whose a loose one is.
    names = _column_names(f"Person (invoice {invoice.number})", "Core-hours", "GPU-hours", "Cost")
    yield _tag("table", names, rows, look="people")


def _column_names(*names: str) -> HtmlElement:
    return _tag("thead", _tag("tr", *(_tag("th", name, scope="col") for name in names)))


def _warning(warning: AnswerWarning) -> HtmlElement:
    return _tag("p", _tag("b", warning.code), f" {warning.message}", look="warning")


def _period(start: datetime, end: datetime) -> str:
    if not (_starts_a_day(start) and _starts_a_day(end)):
        return f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M}"
    first, last = start.date(), end.date() - timedelta(days=1)
    return str(first) if first == last else f"{first} through {last}"


def _starts_a_day(moment: datetime) -> bool:
    """Where clocks go forward at midnight, a day starts at 01:00."""
    before = (moment.astimezone(UTC) - timedelta.resolution).astimezone(moment.tzinfo)
    return before.date() != moment.date()


def _number(number: Decimal) -> str:
    return f"{number:z,f}".replace("-", "\N{MINUS SIGN}")


def _tag(name: str, *children: HtmlElement | str, look: str = "", **attributes: str) -> HtmlElement:
    """All text goes through here, and stays text."""
    content = [_UNPRINTABLE.sub("\ufffd", child) if isinstance(child, str) else child for child in children]
    return E(name, attributes | ({"class": look} if look else {}), *content)


def _written(element: HtmlElement) -> bytes:
    return html.tostring(element, encoding="utf-8") + b"\n"
