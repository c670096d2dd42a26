"""Names in the rates and the people file that no record has. Each would otherwise change a bill in silence."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches

from ...model.access import OWNER
from ...model.dimensions import FILTERS, Dimension
from ...model.errors import quoted
from ...model.questions import Filter, WarningCode
from ...model.records import Figure
from ...model.schedulers import Origin
from ...model.settings.prices import SELECTORS
from ...store.engines.engine import Values
from ..query.aggregate import Aggregation
from ..query.answers import AnswerWarning, warning
from ..query.context import QueryContext, listed
from ..query.dimensions import column_of
from ..query.filters import RowFilter
from ..query.people import with_parents
from ..query.plan import Plan

# Two letters swapped in a word of four.
_ALIKE = 0.75
# The same in a word of seven.
_NEARLY_EQUAL = 0.85
_SHARE = "share"
_LOGINS = (Dimension.UNIT, Dimension.USER)


def in_rates(query: QueryContext) -> Iterator[AnswerWarning]:
    return _in_rules(query, "rate", {each: query.prices.names(each) for each in (Dimension.CLUSTER, *SELECTORS)})


def in_factors(query: QueryContext) -> Iterator[AnswerWarning]:
    typed = (each for each in FILTERS if each.traits.values is str)
    return _in_rules(query, "factor", {each: query.prices.names_in_factors(each) for each in typed})


def in_splits(query: QueryContext) -> Iterator[AnswerWarning]:
    splits = query.settings.splits
    yield from _in_rules(query, "split", {Dimension.ACCOUNT: {split.account for split in splits}})
    # A fund needs no record of its own.
    of_funds = _in_rules(query, _SHARE, {Dimension.ACCOUNT: {fund for split in splits for fund in split.shares}})
    yield from (each for each in of_funds if each.is_incomplete)


def _in_rules(query: QueryContext, rule: str, named: Mapping[Dimension, set[str]]) -> Iterator[AnswerWarning]:
    """A name that resembles no known one may be of a queue to come. Only those who may know every name are told any."""
    named = {dimension: names for dimension, names in named.items() if names}
    everything = RowFilter(replace(query, caller=OWNER), Filter(), list(named))
    own = RowFilter(query, Filter(), list(named))
    for dimension, names in named.items():
        if dimension is Dimension.CLUSTER:
            unseen = names - {*everything.clusters, *query.settings.clusters}
        else:
            unseen = everything.unseen(dimension, names)
        meant = _meant(query, everything, rule, dimension, unseen, names - unseen) if unseen else {}
        if dimension is Dimension.CLUSTER and (unstored := names - {*everything.clusters}):
            meant |= {old: new for old, new in _renamed(query).items() if old in unstored}
        said = f"A {rule} is for the {dimension.lower()}"
        if query.caller.sees_everything:
            for name, right in sorted(meant.items()):
                message = f"{said} {quoted(name)}, and records have {quoted(right)}. Spell it so."
                remedy = (
                    "If it is another, give it a less alike name"
                    if rule is _SHARE
                    else "If it is right, leave it out until a record has it"
                )
                yield warning(WarningCode.RATE_NOT_APPLIED, f"{message} {remedy}.")
            if others := sorted(unseen - meant.keys()):
                yield warning(WarningCode.UNKNOWN_VALUE, f"{said} {listed(others, quoted)}, which no record has.")
        elif resembled := set(meant.values()):
            hidden = resembled - {*own.clusters} if dimension is Dimension.CLUSTER else own.unseen(dimension, resembled)
            if resembled - hidden:
                yield warning(WarningCode.RATE_NOT_APPLIED, f"A {rule} that bears on this is misspelt. Tell an admin.")


def _meant(
    query: QueryContext, everything: RowFilter, rule: str, dimension: Dimension, unseen: set[str], rated: set[str]
) -> dict[str, str]:
    """The known name that each resembles. One that has a rule of its own is meant only if just the case differs."""
    spellings = {name.casefold(): name for name in sorted(known_names(query, everything.clusters, dimension))}
    unrated = [folded for folded, name in spellings.items() if name not in rated]

    def nearest(name: str) -> list[str]:
        if name in spellings:
            return [name]
        if dimension is Dimension.GPU_MODEL:
            return [known for known in unrated if name in known and "+" not in known] or _typos(name, unrated)
        if rule is _SHARE:
            return _typos(name, [known for known in unrated if abs(len(known) - len(name)) <= 1], _NEARLY_EQUAL)
        return get_close_matches(name, unrated, 1, _ALIKE) if rule == "rate" else _typos(name, unrated)

    return {name: spellings[found[0]] for name in unseen if (found := nearest(name.casefold()))}


def _typos(name: str, known: Iterable[str], alike: float = _ALIKE) -> list[str]:
    """Not the others of a series: class-202 beside class-201, or an h100 beside a v100."""

    def is_sibling(other: str) -> bool:
        numbers, others = (re.findall(r"0*([0-9]+)", each) for each in (name, other))
        return numbers != others or bool(numbers and name[0] != other[0])

    return get_close_matches(name, [other for other in known if not is_sibling(other)], 1, alike)


def known_names(query: QueryContext, clusters: Collection[str], dimension: Dimension) -> set[str]:
    """Whatever the caller's limits."""
    if dimension is Dimension.UNIT:
        return {path for unit in query.people.units for path in with_parents(unit)}
    if dimension is Dimension.PERSON:
        return query.people.persons | known_names(query, clusters, Dimension.USER)
    column, tables = column_of(dimension), ["monthly", "(SELECT * FROM runs WHERE ended_at IS NULL)"]
    if dimension is Dimension.HOST:
        column, tables = "DISTINCT unnest(hosts)", ["runs"]
    elif dimension is Dimension.CLUSTER or column in Figure._fields:
        tables.append("figures")
    values = Values()
    theirs = values.any_of("cluster", list(clusters))
    sql = " UNION ".join(f"SELECT {column} FROM {table} AS record WHERE {theirs}" for table in tables)
    return {name for (name,) in query.store.records(clusters).rows(sql, values) if name}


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
