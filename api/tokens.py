"""/v1/tokens."""

from typing import Annotated

from anyio import to_thread
from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.responses import Response

from ..model import clock
from ..model.access import Caller, Role
from ..schema.basics import rfc3339
from ..store import tokens
from .access import caller_of, service_of
from .bodies import decoded, json_response, small_body

_Names = Annotated[
    tuple[Annotated[str, Meta(pattern=r"^[^\x00]+$")], ...] | None, Meta(description="Only these. Null: no limit.")
]


class TokenRequest(Struct, forbid_unknown_fields=True, rename="camel"):
    """The limits combine as a filter's fields do: all must hold."""

    name: str
    role: Role = Role.READER
    clusters: _Names = None
    users: _Names = None
    accounts: _Names = None


class TokenEntry(TokenRequest, forbid_unknown_fields=False, kw_only=True):
    created_at: Annotated[str, Meta(description="RFC 3339.")]


class TokenList(Struct):
    rows: list[TokenEntry]


class NewToken(Struct):
    name: str
    token: Annotated[str, Meta(description="The secret. It is not stored, and cannot be shown again.")]


async def listing(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "manage tokens")
    rows = [
        TokenEntry(**vars(token.caller), name=token.name, created_at=rfc3339(made))
        for token in (await service_of(request).pulse.current()).tokens.values()
        for made in [clock.local(token.created_at // 1000 * 1000, clock.zone_named("UTC"))]
    ]
    return json_response(TokenList(rows))


async def create(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "manage tokens")
    asked = decoded(await small_body(request), TokenRequest, 'JSON like {"name": "portal", "role": "reader"}')

    def write() -> str:
        with service_of(request).administering() as session:
            return tokens.create(session, asked.name, Caller(asked.role, asked.clusters, asked.users, asked.accounts))

    return json_response(NewToken(asked.name, await to_thread.run_sync(write)), 201)


async def collection(request: Request) -> Response:
    return await (create if request.method == "POST" else listing)(request)


async def revoke(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "manage tokens")

    def write() -> None:
        with service_of(request).administering() as session:
            tokens.revoke(session, request.path_params["name"])

    await to_thread.run_sync(write)
    return Response(status_code=204)
