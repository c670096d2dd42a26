"""The `findings`, `reconciliation` and `loads` fields."""

from typing import Annotated

from ..reports.quality import findings as finding_report
from ..reports.quality import loads as load_report
from ..reports.quality import reconciliation as reconciliation_report
from ..reports.quality.answers import FindingPage, LoadPage, Reconciliation
from .context import Asked
from .inputs import After, During, First, argument, span_of


def findings(
    context: Asked,
    cluster: Annotated[str | None, argument("Only this cluster. Default: all.")] = None,
    during: During = None,
    first: First = None,
    after: After = None,
) -> FindingPage:
    """Figures that cannot be true, gaps, and input that was set aside."""
    page = context.page(first, after)
    return finding_report.findings(context.query, cluster, span_of(during), page)


def loads(
    context: Asked,
    cluster: Annotated[str | None, argument("Only this cluster. Default: all.")] = None,
    first: First = None,
    after: After = None,
) -> LoadPage | None:
    """The files that were imported, and the polls."""
    return load_report.loads(context.query, cluster, context.page(first, after))


def reconciliation(
    context: Asked, cluster: Annotated[str, argument("The cluster.")], during: During = None
) -> Reconciliation:
    """Core-hours per day according to each origin, side by side."""
    return reconciliation_report.reconciliation(context.query, cluster, span_of(during))
