"""Who is calling, and whether they have called too often."""

import time

from starlette.requests import HTTPConnection

from ...model.access import ANONYMOUS, LOCAL, Caller, Role, Token
from ...model.errors import Code, Problem
from ...model.time import clock
from ...service.service import Service
from ...store.tables.tokens import PREFIX
from ..http.scope_keys import CALLER, CHECKED_AT, HEADER, TOKEN
from .throttle import Throttle

_TRUSTED_SECONDS = 0.05


class Gate:
    def __init__(self, service: Service) -> None:
        self._service, settings = service, service.settings
        self._issuer = None
        if settings.oidc_issuer:
            from .oidc import Issuer  # slow to import

            self._issuer = Issuer(settings)
        self._anonymous = settings.anonymous == "read"
        self._requests = Throttle(settings.max_requests_per_minute, "requests", "max_requests_per_minute")
        self._queries = Throttle(settings.max_queries_per_minute, "uncached questions", "max_queries_per_minute")

    async def admit(self, request: HTTPConnection, role: Role, action: str, header: str | None = None) -> Caller:
        """`header` stands in for Authorization, which a browser cannot send with a WebSocket."""
        if (header := header or request.headers.get("authorization")) is not None:
            token = await self._token(header)
            request.scope.update({CALLER: token.name, TOKEN: token, HEADER: header, CHECKED_AT: time.monotonic()})
            caller = token.caller
        elif role is Role.READER and self._anonymous:
            caller = ANONYMOUS
        else:
            raise Problem(
                Code.UNAUTHENTICATED,
                f"To {action}, send the header Authorization: Bearer TOKEN. "
                f"Make one with `corehours token create --name NAME --role {role}`.",
            )
        self.count_request(request)
        caller.require(role, action)
        return caller

    async def confirm(self, request: HTTPConnection) -> None:
        """For a request that has had to wait, for its body or its turn: its token may have been revoked since."""
        if TOKEN in request.scope and time.monotonic() - request.scope[CHECKED_AT] > _TRUSTED_SECONDS:
            await self.check_again(request)

    async def check_again(self, request: HTTPConnection) -> None:
        scope = request.scope
        if TOKEN in scope:
            # An OIDC token can only expire, and its signature is slow to check.
            token = _unexpired(scope[TOKEN]) if self._is_of_issuer(scope[HEADER]) else await self._token(scope[HEADER])
            scope[TOKEN], scope[CHECKED_AT] = token, time.monotonic()

    def count_request(self, request: HTTPConnection) -> None:
        _count(self._requests, request)

    def count_query(self, request: HTTPConnection) -> None:
        _count(self._queries, request)

    def _is_of_issuer(self, header: str) -> bool:
        return self._issuer is not None and not header.partition(" ")[2].strip().startswith(PREFIX)

    async def _token(self, header: str) -> Token:
        scheme, _, secret = header.partition(" ")
        token, secret = None, secret.strip()
        if scheme.lower() == "bearer":
            if self._issuer and self._is_of_issuer(header):
                token = await self._issuer.token(secret)
            else:
                token = self._service.token(secret, await self._service.store_state.current())
        if token is None:
            raise Problem(
                Code.UNAUTHENTICATED, "The token is unknown or revoked. The header is Authorization: Bearer TOKEN."
            )
        return _unexpired(token)


def _unexpired(token: Token) -> Token:
    if token.expires_at is not None and token.expires_at <= clock.now():
        raise Problem(Code.UNAUTHENTICATED, "The token has expired. Get a new one.")
    return token


def _count(throttle: Throttle, request: HTTPConnection) -> None:
    """Whoever holds the data folder is not held back."""
    name = caller_name(request)
    if name != LOCAL.name:
        throttle.take(name)


def caller_name(request: HTTPConnection) -> str:
    """Callers with no token are told apart by their address."""
    return request.scope.get(CALLER) or f"from {request.client.host if request.client else ''}"


def service_of(request: HTTPConnection) -> Service:
    return request.app.state.service


async def caller_of(request: HTTPConnection, role: Role, action: str) -> Caller:
    return await request.app.state.gate.admit(request, role, action)


async def confirm_token(request: HTTPConnection) -> None:
    await request.app.state.gate.confirm(request)
