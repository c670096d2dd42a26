"""Errors as HTTP responses: RFC 9457 for REST, and GraphQL's own shape for GraphQL."""

import re
from http import HTTPStatus
from typing import Annotated

import msgspec
from msgspec import Meta
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from ...model.errors import Code, Problem, quoted

GRAPHQL_RESPONSE = "application/graphql-response+json"


class ProblemDetails(msgspec.Struct):
    """RFC 9457. `code` is stable; /v1/catalog lists the codes."""

    title: Annotated[str, Meta(description="The name of the status.")]
    status: Annotated[int, Meta(description="The HTTP status.")]
    code: Annotated[str, Meta(description="For a program.")]
    detail: Annotated[str, Meta(description="The cause and the remedy, for a person.")]


def respond(request: Request, error: Exception) -> Response:
    problem, headers = _as_problem(request, error), dict(getattr(error, "headers", None) or {})
    status = problem.code.status
    message = problem.message.encode(errors="replace").decode()
    if problem.code is Code.UNAUTHENTICATED:
        headers["www-authenticate"] = "Bearer"
    if problem.code in (Code.UNAVAILABLE, Code.BUSY):
        headers["retry-after"] = "1"
    if request.url.path.endswith("/graphql"):
        body = {"errors": [{"message": message, "extensions": {"code": problem.code.name}}]}
        return Response(msgspec.json.encode(body), status, headers, graphql_media_type(request))
    details = ProblemDetails(HTTPStatus(status).phrase, status, problem.code.name, message)
    return Response(msgspec.json.encode(details), status, headers, "application/problem+json")


def graphql_media_type(request: Request) -> str:
    """The newer one, unless the client likes plain JSON better."""
    accept = request.headers.get("accept", "").lower()
    if GRAPHQL_RESPONSE not in accept:
        return "application/json"
    weights = {kind.strip(): _weight(rest) for kind, _, rest in (part.partition(";") for part in accept.split(","))}
    newer = weights.get(GRAPHQL_RESPONSE, 0)
    return GRAPHQL_RESPONSE if newer > 0 and newer >= weights.get("application/json", 0) else "application/json"


def _weight(parameters: str) -> float:
    given = re.search(r"\bq=([01](?:\.[0-9]{1,3})?)", parameters)
    return float(given[1]) if given else 1


def _as_problem(request: Request, error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    if not isinstance(error, HTTPException):
        return Problem(Code.INTERNAL, Code.INTERNAL.meaning)
    if error.status_code == Code.METHOD_NOT_ALLOWED.status:
        return Problem(Code.METHOD_NOT_ALLOWED, f"This route does not take {request.method}. See the Allow header.")
    return Problem(Code.NOT_FOUND, f"There is no route {quoted(request.url.path)}. /openapi.json lists them.")
