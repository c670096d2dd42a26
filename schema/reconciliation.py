"""The `reconciliation` field."""

from typing import Annotated

import strawberry

from ..model.enums import Origin
from ..reports.quality import reconciliation as report
from .basics import AnswerWarning, Moment, about, argument, warnings
from .context import Info
from .inputs import During, span_of
from .profiles import CredentialType


@strawberry.type(description="What one origin says by itself.")
class OriginFigure:
    origin: Origin = about("The kind of source.")
    credential_type: CredentialType | None = about("For Moab's profiles, which have one figure for each type.")
    core_hours: float = about("Allocated cores times run time within the day, in hours.")
    jobs_ended: int | None = about("Jobs that ended on the day.")


@strawberry.type(description="One day, by each origin that covers any of it.")
class ReconciliationDay:
    start: Moment = about("The start of the day, or of the span if that is later.")
    end: Moment = about("The end of the day, or of the span if that is earlier. Not included.")
    figures: list[OriginFigure] = about("By origin, then by credential type.")
    spread: float | None = about("Largest minus smallest, over the largest. 1 is 100 %. Null for a single figure.")


@strawberry.type(description="Origins side by side.")
class Reconciliation:
    rows: list[ReconciliationDay] = about("By day. A day that no origin covers has no row.")
    warnings: list[AnswerWarning] = warnings()


def reconciliation(
    info: Info, cluster: Annotated[str, argument("The cluster.")], during: During = None
) -> Reconciliation:
    """Core-hours per day according to each origin, side by side."""
    return info.context.finish(report.reconciliation(info.context.query, cluster, span_of(during)))
