"""Invoices as the FinOps Foundation's FOCUS CSV, for versions 1.0 and 1.2: a row for each line."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from decimal import MAX_PREC, Context, Decimal
from itertools import chain
from typing import NamedTuple

import iso4217

from ...model.bills import LineKind
from ...model.errors import Code, Problem, quoted
from ...model.money import plain
from ...model.settings.prices import CORES, GPUS, MEMORY, NODES, UNITS
from ...reports.invoicing.answers import Invoice, InvoiceLine
from .rendering import csv_lines, text_cell

_Value = str | Decimal | datetime | None


class _Charge(NamedTuple):
    category: str
    frequency: str
    charge_class: str | None = None


_CHARGES = {
    LineKind.USE: _Charge("Usage", "Usage-Based"),
    # Not Usage, which must have a quantity and a price that is not negative.
    LineKind.FACTOR: _Charge("Adjustment", "Usage-Based"),
    LineKind.TIER: _Charge("Adjustment", "Usage-Based"),
    LineKind.SPLIT: _Charge("Adjustment", "Usage-Based"),
    LineKind.ADJUSTMENT: _Charge("Usage", "Usage-Based", "Correction"),
    LineKind.CREDIT: _Charge("Credit", "One-Time"),
}
_UNITS = {
    CORES.measure.upper(): "Core-Hours",
    GPUS.measure.upper(): "GPU-Hours",
    MEMORY.measure.upper(): "GiB-Hours",
    NODES.measure.upper(): "Node-Hours",
    UNITS.measure.upper(): "Service Units",
}
_COLUMNS = (
    *("InvoiceId", "InvoiceIssuerName", "ProviderName", "PublisherName"),
    *("BillingAccountId", "BillingAccountName", "BillingAccountType"),
    *("BillingPeriodStart", "BillingPeriodEnd", "ChargePeriodStart", "ChargePeriodEnd"),
    *("ChargeCategory", "ChargeClass", "ChargeFrequency", "ChargeDescription"),
    *("BillingCurrency", "BilledCost", "EffectiveCost", "ListCost", "ContractedCost"),
    *("ConsumedQuantity", "ConsumedUnit", "PricingQuantity", "PricingUnit", "PricingCategory"),
    *("ListUnitPrice", "ContractedUnitPrice", "SkuId", "SkuPriceId", "SkuMeter"),
    *("PricingCurrency", "PricingCurrencyEffectiveCost"),
    *("PricingCurrencyListUnitPrice", "PricingCurrencyContractedUnitPrice"),
    *("ServiceCategory", "ServiceSubcategory", "ServiceName"),
    # Always empty, but the validators want them.
    *("CommitmentDiscountCategory", "CommitmentDiscountId", "CommitmentDiscountName"),
    *("CommitmentDiscountStatus", "CommitmentDiscountType", "RegionId", "RegionName", "ResourceName", "ResourceType"),
    *("SkuPriceDetails", "SubAccountId", "SubAccountName", "Tags"),
    # FOCUS 1.0 has none of these names, but its validator fails a file without them.
    *("ChargeType", "InvoiceIssuer", "Provider", "Publisher", "ResourceID"),
    "x_LineKind",
)
# FOCUS needs an issuer, and an invoice that was issued without `site_name` never gets one.
_UNNAMED_ISSUER = "corehours"
_EXACTLY = Context(prec=MAX_PREC)


def as_focus(invoices: Iterable[Invoice]) -> Iterator[bytes]:
    # Each has its own currency, and a reply that has begun cannot be refused.
    checked = [(invoice, _currency_code(invoice)) for invoice in invoices]
    return chain([csv_lines([_COLUMNS])], (csv_lines(_rows(*each)) for each in checked))


def _currency_code(invoice: Invoice) -> str:
    try:
        return iso4217.Currency(invoice.currency.strip().upper()).code
    except ValueError:
        cause = f"FOCUS needs an ISO 4217 currency, like EUR, and invoice {invoice.number} is in"
        remedy = "Ask for csv, or for a period that was billed in such a currency."
        raise Problem(Code.INVALID_ARGUMENT, f"{cause} {quoted(invoice.currency)}. {remedy}") from None


def _rows(invoice: Invoice, currency: str) -> Iterator[list[str]]:
    shared = _of_invoice(invoice, currency)
    for line in invoice.lines:
        values = shared | _of_line(line)
        if line.kind is LineKind.USE:
            values |= _of_use(line, currency)
        yield [_cell(values.get(column)) for column in _COLUMNS]


def _of_invoice(invoice: Invoice, currency: str) -> dict[str, _Value]:
    issuer = invoice.issuer or _UNNAMED_ISSUER
    return {
        # Not the bare number, which a reader that guesses types would not take for text.
        "InvoiceId": invoice.id,
        **dict.fromkeys(("InvoiceIssuerName", "ProviderName", "PublisherName"), issuer),
        **dict.fromkeys(("InvoiceIssuer", "Provider", "Publisher"), issuer),
        "BillingAccountId": invoice.payer,
        "BillingAccountName": invoice.payer,
        "BillingAccountType": invoice.payer_kind.capitalize(),
        "BillingPeriodStart": invoice.start,
        "BillingPeriodEnd": invoice.end,
        **dict.fromkeys(("BillingCurrency", "PricingCurrency"), currency),
        "ServiceCategory": "Compute",
        "ServiceSubcategory": "Other (Compute)",
        "ServiceName": "High-performance computing",
    }


def _of_line(line: InvoiceLine) -> dict[str, _Value]:
    charge = _CHARGES[line.kind]
    return {
        "ChargePeriodStart": line.start,
        "ChargePeriodEnd": line.end,
        "ChargeCategory": charge.category,
        "ChargeClass": charge.charge_class,
        "ChargeFrequency": charge.frequency,
        "ChargeDescription": line.description,
        **dict.fromkeys(("BilledCost", "EffectiveCost", "ListCost", "ContractedCost"), line.amount),
        "PricingCurrencyEffectiveCost": line.amount,
        "ChargeType": "Usage" if line.kind is LineKind.USE else "Adjustment",
        "x_LineKind": line.kind,
    }


def _of_use(line: InvoiceLine, currency: str) -> dict[str, _Value]:
    quantity, price = line.quantity or Decimal(0), line.rate or Decimal(0)
    # FOCUS has these two costs be the very product, so only what is billed is rounded.
    cost = Decimal(plain(_EXACTLY.multiply(quantity, price)))
    return {
        **dict.fromkeys(("ConsumedQuantity", "PricingQuantity"), quantity),
        **dict.fromkeys(("ConsumedUnit", "PricingUnit", "SkuMeter"), _UNITS[line.resource or ""]),
        **dict.fromkeys(("ListUnitPrice", "ContractedUnitPrice"), price),
        **dict.fromkeys(("PricingCurrencyListUnitPrice", "PricingCurrencyContractedUnitPrice"), price),
        **dict.fromkeys(("ListCost", "ContractedCost"), cost),
        "PricingCategory": "Standard",
        "SkuId": line.resource,
        "SkuPriceId": f"{line.resource}-{plain(price)}-{currency}",
    }


def _cell(value: _Value) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
    if isinstance(value, Decimal):
        # A reader that guesses types would take a column of whole yen for integers, not decimals.
        digits = f"{value:f}"
        return digits if "." in digits else f"{digits}.0"
    return text_cell(value or "")
