"""POST and GET /graphql."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response

from ..model.access import Role
from ..model.errors import Code, Problem
from ..reports.query.context import QueryContext
from ..schema.context import Context
from ..schema.query import execute
from . import pages
from .answering import Reply, answer
from .auth.access import caller_of, service_of
from .http.bodies import decoded, small_body
from .http.operations import Endpoints, Operation, Returns
from .http.parameters import Parameter

ENDPOINTS = Endpoints()
_RETURNS = Returns("The GraphQL response: data, errors or both.", dict, also_on_failure=True)
_IN_URL = (
    Parameter("query", "The GraphQL document.", required=True),
    Parameter("variables", "A JSON object."),
    Parameter("operationName", "Which operation of the document to run."),
)


class GraphQLRequest(msgspec.Struct, rename="camel"):
    """A query to run."""

    query: Annotated[str, Meta(description="The GraphQL document.")]
    variables: Annotated[dict[str, Any] | None, Meta(description="The values of its variables.")] = None
    operation_name: Annotated[str | None, Meta(description="Which of its operations to run.")] = None


@ENDPOINTS.serving(Operation("POST", "/graphql", "graphql", "Run a GraphQL query.", _RETURNS, body=GraphQLRequest))
@ENDPOINTS.serving(Operation("GET", "/graphql", "graphqlByUrl", "Run a GraphQL query.", _RETURNS, parameters=_IN_URL))
async def graphql(request: Request) -> Response:
    if request.method != "POST" and pages.from_browser(request) and "query" not in request.query_params:
        return pages.graphiql()
    caller = await caller_of(request, Role.READER, "read")
    body = await small_body(request) if request.method == "POST" else None

    def work(query: QueryContext) -> Reply:
        asked = _from_url(request) if body is None else decoded(body, GraphQLRequest, 'JSON like {"query": "{ ... }"}')
        context = Context(query, service_of(request).synthetic)
        response = execute(asked.query, asked.variables, asked.operation_name, context)
        # A mistake in the query is a 200, as GraphQL clients expect. A failure of ours is not.
        statuses = [Code[error["extensions"]["code"]].status for error in response.get("errors", ())]
        status = None if not statuses else max(statuses) if max(statuses) >= 500 else 200
        return Reply("application/json", iter([msgspec.json.encode(response)]), status=status)

    question = b"graphql?" + request.scope["query_string"] if body is None else b"graphql " + body
    return await answer(request, caller, question, work)


def _from_url(request: Request) -> GraphQLRequest:
    given = request.query_params
    if "query" not in given:
        raise Problem(Code.BAD_REQUEST, 'Give the query as ?query=..., or POST JSON like {"query": "{ ... }"}.')
    variables = (
        decoded(given["variables"], dict[str, Any], "a JSON object as variables") if given.get("variables") else None
    )
    return GraphQLRequest(given["query"], variables, given.get("operationName") or None)
