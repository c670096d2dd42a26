"""The links between nodes. Each function gets all the nodes at one place in the response: see batching.py."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Annotated, Any, TypeVar

import strawberry

from ..model.dimensions import Dimension
from ..model.errors import Code, Problem
from ..model.questions import Filter, Page
from ..reports import usage as usage_report
from ..reports.answers import Cluster, Job, JobPage, UsageReport
from ..reports.billing.answers import BudgetRow
from ..reports.billing.budgets import budgets_by_owner
from ..reports.capacity import queues as queue_report
from ..reports.capacity.answers import Queue, SaturationReport
from ..reports.clusters import clusters_by_name
from ..reports.directory import directory_of
from ..reports.invoicing.answers import Invoice
from ..reports.job_rows import RunPart
from ..reports.query.owners import Owners
from . import capacity, jobs, usage
from .batching import extend, link, with_arguments_of
from .context import Context
from .inputs import During, Span, argument, span_of
from .nodes import Account, Node, Unit, User, account_node, unit_node, user_node

_Result = TypeVar("_Result")
_Owner = User | Account | Unit | Cluster
_DIMENSIONS = {User: Dimension.USER, Account: Dimension.ACCOUNT, Unit: Dimension.UNIT, Cluster: Dimension.CLUSTER}
NODES: tuple[Any, ...] = (Job, Cluster, Invoice, User, Account, Unit)

for _kind in NODES[:3]:
    _kind.__strawberry_definition__.interfaces.append(Node.__strawberry_definition__)  # pyright: ignore


def _names(nodes: Sequence[_Owner]) -> list[str]:
    return [node.path if isinstance(node, Unit) else node.name for node in nodes]


def _owners(nodes: Sequence[_Owner]) -> Owners:
    return Owners(_DIMENSIONS[type(nodes[0])], tuple(dict.fromkeys(_names(nodes))))


def _for_each(nodes: Sequence[_Owner], results: Iterable[tuple[str, _Result]]) -> Iterator[_Result]:
    """They come in the order of `_owners`, and are taken only as needed, so that a limit stops them early."""
    coming, known = iter(results), dict[str, _Result]()
    for name in _names(nodes):
        while name not in known:
            known.update([next(coming)])
        yield known[name]


def _reports(
    context: Context,
    nodes: Sequence[_Owner],
    where: Filter,
    page: Page,
    ask: Callable[[Filter, Owners | None], Iterable[tuple[str, _Result]]],
) -> Iterator[_Result]:
    owners = _owners(nodes)
    if page.after is not None and len(owners.names) > 1:
        raise Problem(
            Code.INVALID_ARGUMENT,
            "A cursor belongs to one node. Ask for that one by `node(id:)`, and pass after there.",
        )
    context.query.check_clusters(where.only.get(Dimension.CLUSTER, ()))
    if owners.dimension is not Dimension.CLUSTER:
        return _for_each(nodes, ask(where, owners))

    # Each cluster has a span and a coverage of its own.
    def of_cluster(name: str) -> Iterable[tuple[str, _Result]]:
        kept = (name,) if name in where.only.get(Dimension.CLUSTER, (name,)) else ()
        return ((name, own) for _, own in ask(replace(where, only={**where.only, Dimension.CLUSTER: kept}), None))

    return _for_each(nodes, (pair for name in owners.names for pair in of_cluster(name)))


@link(User, Account, Unit, Cluster, name="usage")
@with_arguments_of(usage.asking)
def own_usage(context: Context, nodes: list[_Owner], **arguments: Any) -> Iterable[UsageReport | None]:
    """As the root field, for this one alone."""
    (question, page), measures = usage.asking(**arguments), usage.measures_of(context)

    def ask(where: Filter, owners: Owners | None) -> Iterable[tuple[str, UsageReport]]:
        return usage_report.usage_by_owner(context.query, replace(question, where=where), measures, page, owners)

    return _reports(context, nodes, question.where, page, ask)


@link(User, Account, Unit, Cluster, name="jobs")
@with_arguments_of(jobs.asking)
def own_jobs(context: Context, nodes: list[_Owner], **arguments: Any) -> Iterable[JobPage | None]:
    """As the root field, for this one alone."""
    question, page = jobs.asking(**arguments)

    def ask(where: Filter, owners: Owners | None) -> Iterable[tuple[str, JobPage]]:
        return jobs.pages(context, replace(question, where=where), page, owners)

    return _reports(context, nodes, question.where, page, ask)


@link(User, Account, Unit)
def budgets(context: Context, nodes: list[_Owner]) -> Iterable[list[BudgetRow]]:
    """Those whose filter names it, as they stand now."""
    return _for_each(nodes, budgets_by_owner(context.query, _owners(nodes)).items())


@link(Account)
def members(context: Context, nodes: list[Account], during: During = None) -> Iterable[list[User]]:
    """Those who used it, by name. Moab's profiles alone do not tell, and then it is empty."""
    directory = directory_of(context.query)
    names = directory.used_with(_owners(nodes), Dimension.USER, span_of(during))
    node_of = cache(partial(user_node, directory))
    return ([node_of(name) for name in names[node.name]] for node in nodes)


@link(User)
def accounts(context: Context, nodes: list[User], during: During = None) -> Iterable[list[Account]]:
    """Those that it used, by name. Moab's profiles alone do not tell, and then it is empty."""
    names = directory_of(context.query).used_with(_owners(nodes), Dimension.ACCOUNT, span_of(during))
    node_of = cache(account_node)
    return ([node_of(name) for name in names[node.name]] for node in nodes)


@link(User, Account)
def unit(context: Context, nodes: list[User | Account]) -> Iterable[Unit | None]:
    """Its unit today, by the people file."""
    directory, dimension = directory_of(context.query), _owners(nodes).dimension
    return _shared(unit_node, (directory.unit_of(dimension, node.name) for node in nodes))


@link(Unit)
def parent(context: Context, nodes: list[Unit]) -> Iterable[Unit | None]:
    """The unit above it."""
    return _shared(unit_node, (directory_of(context.query).unit(node.path.rpartition("/")[0]) for node in nodes))


@link(Unit)
def children(context: Context, nodes: list[Unit]) -> Iterable[list[Unit]]:
    """The units just below it, by name."""
    return ([unit_node(path) for path in directory_of(context.query).children(node.path)] for node in nodes)


@link(Cluster)
def queues(context: Context, nodes: list[Cluster]) -> Iterable[list[Queue] | None]:
    """As last seen. Null for a token that is limited to users, accounts or units."""
    may_see = context.query.caller.sees_whole_clusters
    return (list(queue_report.queues(context.query, node.name).rows) if may_see else None for node in nodes)


@link(Cluster)
@with_arguments_of(capacity.asking_saturation)
def saturation(context: Context, nodes: list[Cluster], **arguments: Any) -> Iterable[SaturationReport | None]:
    """As the root field. Null for a token that is limited to users, accounts or units."""
    may_see = context.query.caller.sees_whole_clusters
    return (capacity.saturation(context, node.name, **arguments) if may_see else None for node in nodes)


@link(Job)
def ran_on(context: Context, nodes: list[Job]) -> Iterable[Cluster | None]:
    """Its cluster."""
    return (clusters_by_name(context.query)[node.cluster] for node in nodes)


@link(Job)
def ran_by(context: Context, nodes: list[Any]) -> Iterable[User | None]:
    """Its user."""
    return _shared(partial(user_node, directory_of(context.query)), (node.user for node in nodes))


@link(Job)
def charged_to(context: Context, nodes: list[Any]) -> Iterable[Account | None]:
    """Its account."""
    return _shared(account_node, (node.account for node in nodes))


def _shared(node_of: Callable[[str], _Result], names: Iterable[str | None]) -> Iterator[_Result | None]:
    """One node for each name."""
    made = cache(node_of)
    return (made(name) if name else None for name in names)


def _in_any_span(name: str, measure: Callable[[RunPart, tuple[int, int]], float | None]) -> None:
    """A client's cache keeps one value for a job's field, unless its arguments tell two spans apart."""

    def resolve(
        root: Job,
        info: strawberry.Info,
        during: Annotated[Span | None, argument("The span. Default: that of the list.")] = None,
    ) -> float | None:
        if during is None:
            return getattr(root, name)
        return measure(root.part, info.root_value.query.bounds(span_of(during)).stretch)

    plain: Any = Job
    extend(Job, name, resolve, plain.__strawberry_definition__.get_field(name).description)


_in_any_span("core_hours_in_span", RunPart.core_hours)
_in_any_span("cost_in_span", RunPart.cost)
