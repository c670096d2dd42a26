"""The origins side by side."""

from ...model.questions import WarningCode
from ...model.time import clock
from ...model.time.intervals import clipped
from ...model.time.spans import Span
from ..moab.answers import CredentialType
from ..query.answers import warning
from ..query.context import QueryContext, describe_times
from ..query.coverage import coverage_of
from ..query.witnesses import Said, Witness, by_day, covered_days, spread
from .answers import OriginFigure, Reconciliation, ReconciliationDay


def reconciliation(query: QueryContext, cluster: str, during: Span) -> Reconciliation:
    query.whole_clusters("reconciliation", cluster)
    bounds = query.bounds(during)
    held = coverage_of(query, [cluster], bounds.since, bounds.until)[cluster]
    days = covered_days(held, bounds.since, bounds.until, bounds.zone)
    said = by_day(query, cluster, held, days, each_view=True)
    rows = [
        ReconciliationDay(
            start=clock.local(day[0], bounds.zone),
            end=clock.local(day[1], bounds.zone),
            figures=[_figure(witness, figure) for witness, figure in said[day].items()],
            spread=spread(figure.core_ms for figure in said[day].values()),
        )
        for day in days
        if said[day]
    ]
    warnings = [] if rows else [warning(WarningCode.NO_DATA, f"Nothing is stored for {cluster} in this span.", cluster)]
    for origin, log in held.logs.items():
        if doubtful := clipped(log.doubtful, *bounds.stretch):
            message = f"No run in {origin} ended in {describe_times(doubtful, bounds.zone)}, so it may lack a file."
            warnings.append(warning(WarningCode.LOG_MAY_BE_MISSING, message, cluster))
    return Reconciliation(rows=rows, warnings=warnings)


def _figure(witness: Witness, said: Said) -> OriginFigure:
    kind = witness.credential_type
    return OriginFigure(
        origin=witness.origin,
        credential_type=CredentialType(kind) if kind else None,
        core_hours=said.core_ms / clock.HOUR,
        jobs_ended=said.ended,
    )
