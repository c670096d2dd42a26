"""The root of the schema. Each function here is also a REST route and a command."""

import logging
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import strawberry
from graphql import GraphQLError
from strawberry.schema.config import StrawberryConfig
from strawberry.schema.exceptions import CannotGetOperationTypeError, InvalidOperationTypeError
from strawberry.tools import create_type

from ..model.deadline import Deadline
from ..model.errors import Code, Problem, quoted
from ..reports.query.answers import NOT_ASKED
from .billing import budgets, statement
from .capacity import queue_history, queues, saturation
from .clusters import clusters
from .context import Context, ReportField
from .guard import checked_width
from .jobs import jobs
from .lsf import daily_statistics, parameter_changes, parameters, resource_pools, shared_resources
from .moab import profiles, scheduler_statistics
from .quality import findings, loads, reconciliation
from .scalars import SCALARS
from .usage import usage

_log = logging.getLogger(__name__)

RESOLVERS: tuple[Callable[..., Any], ...] = (
    daily_statistics,
    saturation,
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
)


class _Schema(strawberry.Schema):
    def process_errors(self, errors: list[GraphQLError], execution_context: object = None) -> None:
        """A user's mistake is no news for the log; `execute` logs our own."""


# That of the query which this thread is running.
_DEADLINE = ContextVar[Deadline]("deadline")


class _OutOfTime(BaseException):
    """An Exception would be caught for each field, and the rest of the response would still be worked through."""


def _from_answer(answer: Any, name: str) -> object:
    if _DEADLINE.get().has_passed:
        raise _OutOfTime
    value = getattr(answer, name)
    return None if value is NOT_ASKED else value


SCHEMA = _Schema(
    create_type(
        "Query",
        [
            strawberry.field(resolver, description=resolver.__doc__, extensions=[ReportField()])
            for resolver in RESOLVERS
        ],
        description="Every field is also a REST route: GET /v1/<field-in-kebab-case>.",
    ),
    config=StrawberryConfig(default_resolver=_from_answer, scalar_map=SCALARS),
)


def execute(query: str, variables: dict[str, Any] | None, operation: str | None, context: Context) -> dict[str, Any]:
    """The GraphQL response. Every error has `extensions.code`."""
    _DEADLINE.set(context.query.deadline)
    try:
        context.width = checked_width(query)
        result = SCHEMA.execute_sync(query or " ", variables, root_value=context, operation_name=operation)
    except Problem as problem:
        return {"errors": [_coded(GraphQLError(problem.message, original_error=problem))]}
    except _OutOfTime:
        problem = context.query.deadline.passed()
        return {"errors": [_coded(GraphQLError(problem.message, original_error=problem))]}
    except (CannotGetOperationTypeError, InvalidOperationTypeError):
        named = "no query" if operation is None else f"no query named {quoted(operation)}"
        return {"errors": [_coded(GraphQLError(f"The document holds {named}."))]}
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
