"""/v1/tokens."""

import re
from typing import Annotated
from zoneinfo import ZoneInfo

from anyio import to_thread
from msgspec import Meta, Struct
from starlette.requests import Request
from starlette.responses import Response

from ...model.access import Caller, Role
from ...model.time import clock, spans
from ...schema.scalars import rfc3339
from ...store.tables import tokens
from ...store.tables.about_store import reporting_zone
from ..auth.access import caller_of, confirm_token, service_of
from ..http.bodies import decoded, json_response, small_body
from ..http.operations import Endpoints, Operation, Returns

ENDPOINTS = Endpoints()
_Names = Annotated[
    tuple[Annotated[str, Meta(pattern=r"^[^\x00]+$")], ...] | None, Meta(description="Only these. Null: no limit.")
]


class TokenRequest(Struct, forbid_unknown_fields=True, rename="camel"):
    """The limits combine as a filter's fields do: all must hold."""

    name: Annotated[str, Meta(description="What it is for. Revoking takes this name.")]
    role: Annotated[Role, Meta(description="What it may do.")] = Role.READER
    clusters: _Names = None
    users: _Names = None
    accounts: _Names = None
    units: _Names = None
    expires_at: Annotated[
        str | None,
        Meta(description="When it stops working: a moment, or a time from now like 12h or 90d. Null: never."),
    ] = None


class TokenEntry(TokenRequest, forbid_unknown_fields=False, kw_only=True):
    """A token, without its secret."""

    created_at: Annotated[str, Meta(description="RFC 3339.")]


class TokenList(Struct):
    """The tokens."""

    rows: Annotated[list[TokenEntry], Meta(description="By name.")]


class NewToken(Struct):
    """A token that was just made."""

    name: Annotated[str, Meta(description="As it was asked for.")]
    token: Annotated[str, Meta(description="The secret. It is not stored, and cannot be shown again.")]


@ENDPOINTS.serving(Operation("GET", "/v1/tokens", "listTokens", "List the tokens.", Returns("By name.", TokenList)))
async def listing(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "manage tokens")
    rows = [
        TokenEntry(
            **vars(token.caller),
            name=token.name,
            created_at=_shown(token.created_at),
            expires_at=None if token.expires_at is None else _shown(token.expires_at),
        )
        for token in (await service_of(request).store_state.current()).tokens.values()
    ]
    return json_response(TokenList(rows))


@ENDPOINTS.serving(
    Operation(
        "POST",
        "/v1/tokens",
        "createToken",
        "Make a token.",
        Returns("The new token.", NewToken, 201),
        body=TokenRequest,
    )
)
async def create(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "manage tokens")
    asked = decoded(await small_body(request), TokenRequest, 'JSON like {"name": "portal", "role": "reader"}')
    await confirm_token(request)

    def write() -> str:
        with service_of(request).managing_tokens() as session:
            caller = Caller(asked.role, asked.clusters, asked.users, asked.accounts, asked.units)
            expiry = None if asked.expires_at is None else _expiry(asked.expires_at, reporting_zone(session))
            return tokens.create(session, asked.name, caller, expiry)

    return json_response(NewToken(asked.name, await to_thread.run_sync(write)), 201)


@ENDPOINTS.serving(
    Operation(
        "DELETE",
        "/v1/tokens/{name}",
        "revokeToken",
        "Revoke a token.",
        Returns("Revoked.", status=204),
        in_path={"name": "The token."},
    )
)
async def revoke(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "manage tokens")

    def write() -> None:
        with service_of(request).managing_tokens() as session:
            tokens.revoke(session, request.path_params["name"])

    await to_thread.run_sync(write)
    return Response(status_code=204)


def _expiry(text: str, zone: ZoneInfo) -> int:
    if duration := re.fullmatch(r"([0-9]{1,5}) ?([smhd])", text.strip().lower()):
        return clock.now() + int(duration[1]) * {"s": 1000, "m": 60_000, "h": clock.HOUR, "d": clock.DAY}[duration[2]]
    return spans.moment("expiresAt", text, zone)


def _shown(at: int) -> str:
    return rfc3339(clock.local(at // 1000 * 1000, clock.zone_named("UTC")))
