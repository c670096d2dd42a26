"""The root of the schema. Each of RESOLVERS is also a REST route and a command."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from contextvars import ContextVar
from typing import Any, NamedTuple

import strawberry
from graphql import GraphQLError, get_operation_ast, parse
from graphql.type.directives import GraphQLDisableErrorPropagationDirective
from strawberry.schema.config import StrawberryConfig
from strawberry.schema.exceptions import CannotGetOperationTypeError, InvalidOperationTypeError
from strawberry.schema.schema import StrawberryGraphQLCoreExecutionContext
from strawberry.tools import create_type
from strawberry.types import ExecutionResult
from strawberry.types.graphql import OperationType

from ..model.deadline import Deadline
from ..model.errors import Code, Problem, quoted
from ..reports.query.answers import NOT_ASKED
from . import lookups
from .batching import RootField
from .billing import budgets, statement
from .capacity import availability, queue_history, queues, saturation
from .changes import Feed, changes
from .clusters import clusters
from .context import Abandoned, Context
from .guard import check_size
from .invoicing import invoices
from .jobs import jobs
from .links import NODES
from .lsf import daily_statistics, parameter_changes, parameters, resource_pools, shared_resources
from .moab import profiles, scheduler_statistics
from .quality import findings, loads, reconciliation
from .scalars import SCALARS
from .usage import usage

_log = logging.getLogger(__name__)
_LONGEST_SUBSCRIPTION = 2000
_NOT_HERE = f" A subscription needs a WebSocket, and a document of at most {_LONGEST_SUBSCRIPTION:,} characters."

RESOLVERS: tuple[Callable[..., Any], ...] = (
    daily_statistics,
    saturation,
    availability,
    queues,
    queue_history,
    usage,
    jobs,
    clusters,
    reconciliation,
    findings,
    loads,
    profiles,
    scheduler_statistics,
    parameters,
    parameter_changes,
    shared_resources,
    resource_pools,
    statement,
    budgets,
    invoices,
    lookups.me,
    lookups.job,
    lookups.users,
    lookups.accounts,
    lookups.values,
)
# These have no REST route: their links are what they are for.
_ONLY_IN_GRAPHQL = (lookups.node, lookups.cluster, lookups.user, lookups.account, lookups.unit)


class Operation(NamedTuple):
    query: str
    variables: dict[str, Any] | None = None
    name: str | None = None
    # Whether a field that fails is null alone, even if its type says that it never is.
    fails_alone: bool = False


class _Running(NamedTuple):
    deadline: Deadline
    fails_alone: bool


# The query that this thread is running.
_RUNNING = ContextVar[_Running | None]("running", default=None)


class _Schema(strawberry.Schema):
    def process_errors(self, errors: list[GraphQLError], execution_context: object = None) -> None:
        """A user's mistake is no news for the log; `execute` logs our own."""


class _Executor(StrawberryGraphQLCoreExecutionContext):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if (running := _RUNNING.get()) and running.fails_alone:
            self.error_propagation = False


def _from_answer(answer: Any, name: str) -> object:
    if (running := _RUNNING.get()) and running.deadline.has_passed:
        raise Abandoned(running.deadline.passed())
    value = getattr(answer, name)
    return None if value is NOT_ASKED else value


SCHEMA = _Schema(
    create_type(
        "Query",
        [
            strawberry.field(resolver, description=resolver.__doc__, extensions=[RootField()])
            for resolver in (*RESOLVERS, *_ONLY_IN_GRAPHQL)
        ],
        description="Each report is also a REST route: GET /v1/<field-in-kebab-case>.",
    ),
    subscription=create_type(
        "Subscription",
        [strawberry.subscription(changes, description=changes.__doc__)],
        description="Over a WebSocket at /graphql, with the protocol graphql-transport-ws.",
    ),
    types=NODES,
    config=StrawberryConfig(default_resolver=_from_answer, scalar_map=SCALARS),
    execution_context_class=_Executor,
)
GRAPH = SCHEMA._schema  # pyright: ignore[reportPrivateUsage]
GRAPH.directives = (*GRAPH.directives, GraphQLDisableErrorPropagationDirective)


def execute(operation: Operation, context: Context) -> dict[str, Any]:
    """The GraphQL response. Every error has `extensions.code`."""
    query, variables, name, fails_alone = operation
    _RUNNING.set(_Running(context.query.deadline, fails_alone))
    try:
        check_size(query, variables or {})
        result = SCHEMA.execute_sync(
            query or " ",
            variables,
            root_value=context,
            operation_name=name,
            allowed_operation_types=[OperationType.QUERY],
        )
    except Problem as problem:
        return refusal(problem)
    except Abandoned as abandoned:
        return refusal(abandoned.problem)
    except (CannotGetOperationTypeError, InvalidOperationTypeError):
        named = "no query" if name is None else f"no query named {quoted(name)}"
        return refusal(
            Problem(Code.INVALID_QUERY, f"The document holds {named}.{_NOT_HERE if 'subscription' in query else ''}")
        )
    return _response(result)


def is_subscription(operation: Operation) -> bool:
    """It is parsed on the event loop, so only a short document can be one."""
    if len(operation.query) > _LONGEST_SUBSCRIPTION:
        return False
    try:
        chosen = get_operation_ast(parse(operation.query, no_location=True), operation.name)
    except (GraphQLError, RecursionError):
        return False
    return chosen is not None and chosen.operation.value == OperationType.SUBSCRIPTION.value


async def subscribe(operation: Operation, feed: Feed) -> AsyncIterator[dict[str, Any]]:
    """A response for each event. One with no data is the last."""
    query, variables, name, _ = operation
    check_size(query, variables or {})
    results: Any = await SCHEMA.subscribe(query, variables, root_value=feed, operation_name=name)
    async with aclosing(results):
        async for result in results:
            yield _response(result)


def refusal(problem: Problem) -> dict[str, Any]:
    return {"errors": [_coded(GraphQLError(problem.message, original_error=problem))]}


def _response(result: ExecutionResult) -> dict[str, Any]:
    if not result.errors:
        return {"data": result.data}
    errors = [_coded(error) for error in result.errors]
    ran = any(error.path for error in result.errors)
    return {"data": result.data, "errors": errors} if ran else {"errors": errors}


def _coded(error: GraphQLError) -> dict[str, Any]:
    cause, message = error.original_error, error.message
    if isinstance(cause, Problem):
        code = cause.code
    elif error.path is None or cause is None or isinstance(cause, GraphQLError):
        code = Code.INVALID_QUERY
    else:
        _log.error("A resolver failed", exc_info=cause)
        code, message = Code.INTERNAL, Code.INTERNAL.meaning
    return {**error.formatted, "message": message, "extensions": {"code": code.name}}
