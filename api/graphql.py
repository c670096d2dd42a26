"""POST and GET /graphql."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response

from ..model.access import Caller, Role
from ..model.errors import Code, Problem
from ..reports.query.context import QueryContext
from ..schema import query as schema
from ..schema.context import Context
from . import pages
from .answering import Reply, answer, identity
from .auth.access import caller_of, service_of
from .http.bodies import decoded, small_body
from .http.operations import Endpoints, Operation, Returns
from .http.parameters import Parameter
from .http.problems import GRAPHQL_RESPONSE, graphql_media_type
from .http.scope_keys import CALLER

ENDPOINTS = Endpoints()
_RETURNS = Returns("The GraphQL response: data, errors or both.", dict, also_on_failure=True)
_ON_ERROR = "NULL makes a field that fails null by itself, even where its type says that it never is."
_EXTENSIONS = "For an automatic persisted query: `persistedQuery`, with `version` 1 and `sha256Hash`."
_IN_URL = (
    Parameter("query", "The GraphQL document. A persisted query needs none."),
    Parameter("variables", "A JSON object."),
    Parameter("operationName", "Which operation of the document to run."),
    Parameter("extensions", f"A JSON object. {_EXTENSIONS}"),
    Parameter("onError", _ON_ERROR),
)
_EXAMPLE = {"query": "{ usage(groupBy: [CLUSTER]) { rows { cluster coreHours } } }"}
_NAMES_ME = re.compile(r"\bme\b")


class GraphQLRequest(msgspec.Struct, rename="camel"):
    """A query to run."""

    query: Annotated[str | None, Meta(description="The GraphQL document. A persisted query needs none.")] = None
    variables: Annotated[dict[str, Any] | None, Meta(description="The values of its variables.")] = None
    operation_name: Annotated[str | None, Meta(description="Which of its operations to run.")] = None
    extensions: Annotated[dict[str, Any] | None, Meta(description=_EXTENSIONS)] = None
    on_error: Annotated[Literal["PROPAGATE", "NULL"] | None, Meta(description=_ON_ERROR)] = None


@ENDPOINTS.serving(
    Operation("POST", "/graphql", "graphql", "Run a GraphQL query.", _RETURNS, body=GraphQLRequest, example=_EXAMPLE)
)
@ENDPOINTS.serving(Operation("GET", "/graphql", "graphqlByUrl", "Run a GraphQL query.", _RETURNS, parameters=_IN_URL))
async def graphql(request: Request) -> Response:
    is_posted = request.method == "POST"
    if not is_posted and pages.from_browser(request) and not request.query_params.keys() & {"query", "extensions"}:
        return await pages.file(request, "explorer.html")
    caller = await caller_of(request, Role.READER, "read")
    expected = 'JSON like {"query": "{ ... }"}'
    asked = decoded(await small_body(request), GraphQLRequest, expected) if is_posted else _from_url(request)
    operation = await operation_of(request, asked)
    return await answer(request, caller, *question_and_work(request, caller, operation, graphql_media_type(request)))


async def operation_of(connection: HTTPConnection, asked: GraphQLRequest) -> schema.Operation:
    query, persisted = asked.query, (asked.extensions or {}).get("persistedQuery")
    if persisted is not None:
        query = await service_of(connection).documents.persisted(_hash_in(persisted), query)
    if query is None:
        raise Problem(Code.BAD_REQUEST, 'Give the query as ?query=..., or POST JSON like {"query": "{ ... }"}.')
    return schema.Operation(query, asked.variables, asked.operation_name, asked.on_error == "NULL")


def question_and_work(
    connection: HTTPConnection, caller: Caller, operation: schema.Operation, media_type: str
) -> tuple[bytes, Callable[[QueryContext], Reply]]:
    def work(query: QueryContext) -> Reply:
        context = Context(query, service_of(connection).synthetic, token_name=connection.scope.get(CALLER))
        response = schema.execute(operation, context)
        return Reply(media_type, iter([msgspec.json.encode(response)]), status=_failure_status(response, media_type))

    asker = identity(connection, caller) if _NAMES_ME.search(operation.query) else b""
    return b"graphql " + asker + msgspec.json.encode((media_type, *operation)), work


def _failure_status(response: dict[str, Any], media_type: str) -> int | None:
    """None with no errors. Under application/json, a mistake in the query is a 200, as older clients expect."""
    if "errors" not in response:
        return None
    worst = max(Code[error["extensions"]["code"]].status for error in response["errors"])
    if response.get("data") is not None:
        return 200
    is_refused = media_type == GRAPHQL_RESPONSE and "data" not in response
    return worst if worst >= 500 or is_refused else 200


def _hash_in(persisted: Any) -> str:
    match persisted:
        case {"version": 1, "sha256Hash": str(digest)} if re.fullmatch("[0-9a-fA-F]{64}", digest):
            return digest.lower()
        case _:
            raise Problem(Code.BAD_REQUEST, "persistedQuery needs version 1, and the query's sha256Hash in hex.")


def _from_url(request: Request) -> GraphQLRequest:
    given: dict[str, Any] = {name: text for name, text in request.query_params.items() if text or name == "query"}
    for name in given.keys() & {"variables", "extensions"}:
        given[name] = decoded(given[name], dict[str, Any], f"a JSON object as {name}")
    try:
        return msgspec.convert(given, GraphQLRequest)
    except msgspec.ValidationError as error:
        raise Problem(Code.BAD_REQUEST, f"{error}.") from None
