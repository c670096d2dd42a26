"""The `findings` field."""

from typing import Annotated

import strawberry

from ..reports.quality import findings as report
from .basics import AnswerWarning, Moment, about, argument, next_page, warnings
from .context import Info
from .inputs import After, During, First, span_of


@strawberry.type(description="Something that cannot be true, or is missing.")
class Finding:
    cluster: str = about("The cluster that it is about.")
    code: str = about("Its kind. /v1/catalog lists the codes.")
    message: str = about("Where, by how much, and the likely cause.")
    at: Moment | None = about("When, or from when. Null for a record whose time could not be read.")
    until: Moment | None = about("Until when, if it is about a stretch of time.")


@strawberry.type(description="A page of findings.")
class FindingPage:
    rows: list[Finding] = about("Newest first. Those with no time come last, and only if no span is given.")
    next: str | None = next_page()
    warnings: list[AnswerWarning] = warnings()


def findings(
    info: Info,
    cluster: Annotated[str | None, argument("Only this cluster. Default: all.")] = None,
    during: During = None,
    first: First = None,
    after: After = None,
) -> FindingPage:
    """Figures that cannot be true, gaps, and input that was set aside."""
    page = info.context.page(first, after)
    return info.context.finish(report.findings(info.context.query, cluster, span_of(during), page))
