"""Names in the rates and the people file that no record has. Each would otherwise change a bill in silence."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

from ...model.access import OWNER
from ...model.dimensions import Dimension
from ...model.errors import quoted
from ...model.questions import Filter, WarningCode
from ...model.schedulers import Origin
from ...model.settings.prices import SELECTORS
from ..query.aggregate import Aggregation
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext, listed
from ..query.dimensions import column_of
from ..query.filters import RowFilter
from ..query.plan import Plan

# Two letters swapped in a word of four.
_ALIKE = 0.75
_LOGINS = (Dimension.UNIT, Dimension.USER)


def in_rates(query: QueryContext) -> Iterator[AnswerWarning]:
    """A name that resembles no known one may be of a queue to come. Only those who may know every name are told any."""
    everything, own = RowFilter(replace(query, caller=OWNER), Filter()), RowFilter(query, Filter())
    for dimension in (Dimension.CLUSTER, *SELECTORS):
        names = query.prices.names(dimension)
        if dimension is Dimension.CLUSTER:
            unseen = names - {*everything.clusters, *query.settings.clusters}
        else:
            unseen = everything.unseen(dimension, names)
        meant = _meant(query, everything, dimension, unseen, names - unseen) if unseen else {}
        if dimension is Dimension.CLUSTER and (unstored := names - {*everything.clusters}):
            meant |= {old: new for old, new in _renamed(query).items() if old in unstored}
        said = f"A rate is for the {dimension.lower()}"
        if query.caller.sees_everything:
            for name, right in sorted(meant.items()):
                message = f"{said} {quoted(name)}, and records have {quoted(right)}. Spell it so."
                yield warning(WarningCode.RATE_NOT_APPLIED, message)
            if others := sorted(unseen - meant.keys()):
                yield warning(WarningCode.UNKNOWN_VALUE, f"{said} {listed(others, quoted)}, which no record has.")
        elif resembled := set(meant.values()):
            hidden = resembled - {*own.clusters} if dimension is Dimension.CLUSTER else own.unseen(dimension, resembled)
            if resembled - hidden:
                yield warning(WarningCode.RATE_NOT_APPLIED, "A rate that bears on this is misspelt. Tell an admin.")


def _meant(
    query: QueryContext, everything: RowFilter, dimension: Dimension, unseen: set[str], rated: set[str]
) -> dict[str, str]:
    """The known name that each resembles. One that has a rate of its own is meant only if just the case differs."""
    column, session = column_of(dimension), query.store.records(everything.clusters)
    sql = " UNION ".join(
        f"SELECT {column} FROM {rows}" for rows in ("monthly", "figures", "runs WHERE ended_at IS NULL")
    )
    spellings = {name.casefold(): name for (name,) in sorted(session.rows(sql), key=str) if name}
    unrated = [folded for folded, name in spellings.items() if name not in rated]
    nearest = {
        name: [name.casefold()]
        if name.casefold() in spellings
        else get_close_matches(name.casefold(), unrated, 1, _ALIKE)
        for name in unseen
    }
    return {name: spellings[found[0]] for name, found in nearest.items() if found}


def in_people(query: QueryContext) -> Iterator[AnswerWarning]:
    known = {name.casefold() for name in _clusters(query)}
    unknown = sorted(query.people.clusters - known)
    renamed = [new for old, new in _renamed(query).items() if old.casefold() in unknown] if unknown else []
    for new in sorted(filter(query.caller.sees, renamed)):
        yield warning(WarningCode.UNMATCHED_NAME, f"The people file has rows for {new} under its former name.", new)
    if query.caller.sees_everything and unknown:
        message = f"The people file has rows for the cluster {listed(unknown, quoted)}, which is not known."
        yield warning(WarningCode.UNKNOWN_VALUE, message)


def in_logins(plan: Plan) -> str:
    """Says whose use has no unit, among what the caller sees."""
    by_login = Plan(plan.query, plan.row_filter, plan.bounds, None, _LOGINS, list(Origin))
    cells, _ = Aggregation(by_login, _LOGINS, by_login.buckets).add_up(["core_ms"])
    logins = sorted({login for _, _, (unit, login) in cells if login and unit is None})
    ties = plan.row_filter.people_join.logins if plan.row_filter.people_join else []
    spellings = {tie.name.casefold(): tie.name for tie in ties}

    def told(login: str) -> str:
        spelt = spellings.get(login.casefold(), login)
        return quoted(login) + (f" (it has {quoted(spelt)}, and case matters)" if spelt != login else "")

    return f"The people file gives no unit for {listed(logins, told, 10)}." if logins else "Its records name no user."


def _renamed(query: QueryContext) -> dict[str, str]:
    """Each cluster by the name that it had. A renaming changes every answer's version."""
    sql = "SELECT DISTINCT former_cluster, cluster FROM loads WHERE former_cluster IS NOT NULL ORDER BY 1, 2"
    return {row[0]: row[1] for row in query.store.records([]).rows(sql)}


def _clusters(query: QueryContext) -> set[str]:
    return {*query.clusters, *query.settings.clusters}
