"""A route that is no report is declared once, above its endpoint. The router and the OpenAPI document follow."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from .parameters import Parameter

Endpoint = Callable[[Request], Awaitable[Response]]
# A JSON object of a declared shape or of any, or a media type.
Content = type[Struct] | type[dict[str, object]] | str


@dataclass(frozen=True)
class Returns:
    about: str
    content: Content | None = None
    status: int = 200
    # Whether a failure has this shape too, in place of a problem document.
    also_on_failure: bool = False


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    # Its operationId.
    name: str
    summary: str
    returns: Returns
    # What each name in braces in the path stands for.
    in_path: Mapping[str, str] = field(default_factory=dict[str, str])
    parameters: Sequence[Parameter] = ()
    body: Content | None = None
    # A JSON body that works, where one made up from its schema would not.
    example: Mapping[str, object] | None = None
    # For the document. The endpoint asks for its caller, with the role that it needs.
    token: Literal["required", "optional", "none"] = "required"


class Endpoints(list[tuple[Operation, Endpoint]]):
    """Those of one module."""

    def serving(self, operation: Operation) -> Callable[[Endpoint], Endpoint]:
        def add(endpoint: Endpoint) -> Endpoint:
            self.append((operation, endpoint))
            return endpoint

        return add


def routes_of(endpoints: Iterable[tuple[Operation, Endpoint]]) -> list[Route]:
    """One for each path, so that a refused method is told of all that the path takes."""
    by_path: dict[str, dict[str, Endpoint]] = {}
    for operation, endpoint in endpoints:
        by_path.setdefault(operation.path, {})[operation.method] = endpoint
    return [Route(path, _by_method(methods), methods=list(methods)) for path, methods in by_path.items()]


def _by_method(endpoints: Mapping[str, Endpoint]) -> Endpoint:
    async def dispatch(request: Request) -> Response:
        return await endpoints["GET" if request.method == "HEAD" else request.method](request)

    return dispatch
