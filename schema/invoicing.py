"""The `invoices` field."""

from typing import Annotated

from ..reports.invoicing import invoices as report
from ..reports.invoicing.answers import InvoicePage
from .context import Asked
from .inputs import After, During, First, argument, span_of


def invoices(
    context: Asked,
    during: During = None,
    number: Annotated[str | None, argument("Only the invoice with this number.")] = None,
    first: First = None,
    after: After = None,
    payer: Annotated[str | None, argument("Only those of this account, unit or person.")] = None,
) -> InvoicePage | None:
    """The invoices whose period lies in the span."""
    return report.invoices(context.query, span_of(during), number, payer, context.page(first, after))
