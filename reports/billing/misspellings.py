"""Names in the rates and the people file that no record has. Each would otherwise change a bill in silence."""

from collections.abc import Iterator

from ...model.dimensions import Dimension
from ...model.errors import quoted
from ...model.questions import Filter, WarningCode
from ...model.settings.prices import SELECTORS
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext, listed
from ..query.dimensions import column_of
from ..query.filters import RowFilter


def in_rates(query: QueryContext) -> Iterator[AnswerWarning]:
    """Only for those who may know every name. One may be of a queue to come, unless only its case is off."""
    if not query.caller.sees_everything:
        return
    everything = RowFilter(query, Filter())
    for dimension in (Dimension.CLUSTER, *SELECTORS):
        names = query.prices.names(dimension)
        unseen = names - _clusters(query) if dimension is Dimension.CLUSTER else everything.unseen(dimension, names)
        if not unseen:
            continue
        seen = query.store.records(everything.clusters).rows(f"SELECT DISTINCT {column_of(dimension)} FROM monthly")
        spellings = {name.casefold(): name for (name,) in seen if name}
        said = f"A rate is for the {dimension.lower()}"
        for name in sorted(name for name in unseen if name.casefold() in spellings):
            right = quoted(spellings[name.casefold()])
            yield warning(
                WarningCode.RATE_NOT_APPLIED, f"{said} {quoted(name)}, and records have {right}. Spell it so."
            )
        if others := sorted(name for name in unseen if name.casefold() not in spellings):
            yield warning(WarningCode.UNKNOWN_VALUE, f"{said} {listed(others, quoted)}, which no record has.")


def in_people(query: QueryContext) -> Iterator[AnswerWarning]:
    known = {name.casefold() for name in _clusters(query)}
    if query.caller.sees_everything and (unknown := sorted(query.people.clusters - known)):
        message = f"The people file has rows for the cluster {listed(unknown, quoted)}, which is not known."
        yield warning(WarningCode.UNKNOWN_VALUE, message)


def _clusters(query: QueryContext) -> set[str]:
    return {*query.clusters, *query.settings.clusters}
