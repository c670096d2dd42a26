"""The answers of `findings`, `reconciliation` and `loads`."""

from datetime import datetime

import strawberry

from ...model.schedulers import Origin
from ..moab.answers import CredentialType
from ..query.answers import AnswerWarning, Report, Rows, about, next_page, warnings_field


@strawberry.type(description="Something that cannot be true, or is missing.")
class Finding:
    id: strawberry.ID = about("For `accept`.")
    cluster: str = about("The cluster that it is about.")
    code: str = about("Its kind. /v1/catalog lists the codes.")
    message: str = about("Where, by how much, and the likely cause.")
    at: datetime | None = about("When, or from when. Null for a record whose time could not be read.")
    until: datetime | None = about("Until when, if it is about a stretch of time.")
    blocks: bool = about("Whether it keeps answers about its time, within the span, from being complete.")
    accepted_at: datetime | None = about("When an admin last accepted it, for any part of the span.")
    accepted_by: str | None = about("The name of that admin's token.")
    note: str | None = about("Why it was accepted.")


@strawberry.type(description="A page of findings.")
class FindingPage(Report):
    rows: Rows[Finding] = about("Newest first. Those with no time of their own come last.")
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


@strawberry.type(description="One file that was imported, or polls of one source.")
class Load:
    id: strawberry.ID = about("For `undo`.")
    cluster: str = about("The cluster that it went to.")
    name: str = about("The file's or the source's.")
    loaded_at: datetime = about("When its last record was stored.")
    loaded_by: str | None = about("The name of the token. Null for the service's own polls.")
    timezone: str | None = about("The zone in which its local times were read.")
    since: datetime | None = about("The first moment that its records, or its polls, tell of.")
    until: datetime | None = about("The last such moment.")
    new: int = about("Records that it added.")
    updated: int = about("Records that replaced or completed a stored one.")
    unchanged: int = about("Records that were stored already.")
    set_aside: int = about("Records that could not be read.")


@strawberry.type(description="A page of loads.")
class LoadPage(Report):
    rows: Rows[Load] = about("Newest first.")
    next: str | None = next_page()
    warnings: list[AnswerWarning] = warnings_field()
