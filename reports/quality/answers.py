"""The answers of `findings` and `reconciliation`."""

from datetime import datetime

import strawberry

from ...model.schedulers import Origin
from ..moab.answers import CredentialType
from ..query.answers import AnswerWarning, Report, Rows, about, next_page, warnings_field


@strawberry.type(description="Something that cannot be true, or is missing.")
class Finding:
    cluster: str = about("The cluster that it is about.")
    code: str = about("Its kind. /v1/catalog lists the codes.")
    message: str = about("Where, by how much, and the likely cause.")
    at: datetime | None = about("When, or from when. Null for a record whose time could not be read.")
    until: datetime | None = about("Until when, if it is about a stretch of time.")


@strawberry.type(description="A page of findings.")
class FindingPage(Report):
    rows: Rows[Finding] = about("Newest first. Those with no time come last, and only if no span is given.")
    next: str | None = next_page()
    warnings: list[AnswerWarning] = warnings_field()


@strawberry.type(description="What one origin says by itself.")
class OriginFigure:
    origin: Origin = about("The kind of source.")
    credential_type: CredentialType | None = about("For Moab's profiles, which have one figure for each type.")
    core_hours: float = about("Allocated cores times run time within the day, in hours.")
    jobs_ended: int | None = about("Jobs that ended on the day.")


@strawberry.type(description="One day, by each origin that covers any of it.")
class ReconciliationDay:
    start: datetime = about("The start of the day, or of the span if that is later.")
    end: datetime = about("The end of the day, or of the span if that is earlier. Not included.")
    figures: list[OriginFigure] = about("By origin, then by credential type.")
    spread: float | None = about("Largest minus smallest, over the largest. 1 is 100 %. Null for a single figure.")


@strawberry.type(description="Origins side by side.")
class Reconciliation(Report):
    rows: Rows[ReconciliationDay] = about("By day. A day that no origin covers has no row.")
    warnings: list[AnswerWarning] = warnings_field()
