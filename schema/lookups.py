"""The root fields that lead into the graph. What the caller may not see is null, like what does not exist."""

from typing import Annotated, cast

import strawberry

from ..model.dimensions import Dimension
from ..model.ids import kind_and_name
from ..reports import jobs as job_report
from ..reports import values as value_report
from ..reports.answers import Cluster, Job, ValueList
from ..reports.clusters import clusters_by_name
from ..reports.directory import directory_of
from ..reports.invoicing import invoices
from ..reports.query.paging import Pager, Text
from .context import Asked, Context
from .inputs import After, During, First, Where, argument, filter_of, span_of
from .jobs import wants_cost
from .nodes import Account, AccountPage, Node, Unit, User, UserPage, Viewer, account_node, unit_node, user_node

_Search = Annotated[str | None, argument("Only those that hold this text, in any letter case.")]


def me(context: Asked) -> Viewer | None:
    """Who is asking, and what they may see."""
    caller, directory = context.query.caller, directory_of(context.query)
    paths = dict.fromkeys(map(directory.unit, caller.units or ()))
    return Viewer(
        id=strawberry.ID("me"),
        name=context.token_name,
        role=str(caller.role),
        limited=not caller.sees_everything,
        users=[user_node(directory, name) for name in dict.fromkeys(caller.users or ())],
        accounts=[account_node(name) for name in dict.fromkeys(caller.accounts or ())],
        units=[unit_node(path) for path in paths if path],
        clusters=list(clusters_by_name(context.query).values()) if "clusters" in context.fields else [],
    )


def node(context: Asked, id: Annotated[strawberry.ID, argument("The id of any node.")]) -> Node | None:
    """A cluster, user, account, unit, job or invoice, by its id."""
    if id.startswith(invoices.ID_PREFIX):
        return cast(Node | None, invoices.invoice_with_id(context.query, id))
    lookups = {Dimension.CLUSTER: cluster, Dimension.USER: user, Dimension.ACCOUNT: account, Dimension.UNIT: unit}
    named = kind_and_name(id)
    found = lookups[named[0]](context, named[1]) if named and named[0] in lookups else job(context, id)
    return cast(Node | None, found)


def cluster(context: Asked, name: Annotated[str, argument("Its name.")]) -> Cluster | None:
    """One cluster."""
    return clusters_by_name(context.query).get(name)


def user(context: Asked, name: Annotated[str, argument("The login.")]) -> User | None:
    """One user."""
    directory = directory_of(context.query)
    return user_node(directory, name) if directory.has(Dimension.USER, name) else None


def account(context: Asked, name: Annotated[str, argument("Its name.")]) -> Account | None:
    """One account."""
    return account_node(name) if directory_of(context.query).has(Dimension.ACCOUNT, name) else None


def unit(context: Asked, path: Annotated[str, argument("Its path, like Science/Physics.")]) -> Unit | None:
    """One unit of the people file."""
    spelt = directory_of(context.query).unit(path)
    return unit_node(spelt) if spelt else None


def job(context: Asked, id: Annotated[strawberry.ID, argument("Its `id`, not its `jobId`.")]) -> Job | None:
    """One run."""
    return job_report.job(context.query, id, wants_cost(context))


def users(context: Asked, search: _Search = None, first: First = None, after: After = None) -> UserPage | None:
    """The logins that have a record, or that the token or a budget names."""
    names, cursor = _page_of_names(context, Dimension.USER, search, first, after)
    return UserPage(rows=[user_node(directory_of(context.query), name) for name in names], next=cursor, warnings=[])


def accounts(context: Asked, search: _Search = None, first: First = None, after: After = None) -> AccountPage | None:
    """The accounts that have a record, or that the token or a budget names."""
    names, cursor = _page_of_names(context, Dimension.ACCOUNT, search, first, after)
    return AccountPage(rows=[account_node(name) for name in names], next=cursor, warnings=[])


def values(
    context: Asked,
    dimension: Annotated[Dimension, argument("What to list.")],
    search: _Search = None,
    where: Where = None,
    during: During = None,
    first: First = None,
    after: After = None,
) -> ValueList | None:
    """The values of a dimension, the most used first: for a drop-down."""
    question = value_report.Question(dimension, search or "", filter_of(where), span_of(during))
    return value_report.values(context.query, question, context.page(first, after))


def _page_of_names(
    context: Context, dimension: Dimension, search: str | None, first: int | None, after: str | None
) -> tuple[list[str], str | None]:
    pager, part = Pager(context.page(first, after), (dimension, search), tuple[Text]), (search or "").casefold()
    names = [
        name
        for name in directory_of(context.query).names(dimension)
        if part in name.casefold() and (pager.after is None or name > pager.after[0])
    ]
    shown = names[: pager.size]
    return shown, pager.cursor(shown[-1:]) if len(shown) < len(names) else None
