"""GraphQL over a WebSocket at /graphql, by the protocol graphql-transport-ws.

Strawberry's own handler would run queries past the cache, the turns and the limits.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, cast

import msgspec
from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from ..model import limits
from ..model.access import ANONYMOUS, Caller, Role
from ..model.errors import Code, Problem
from ..model.time import clock
from ..schema import query as schema
from ..schema.changes import Change
from ..service.changes import changes_between
from ..service.store_state import StoreState
from .answering import answer_body
from .auth.access import caller_name, confirm_token, service_of
from .graphql import GraphQLRequest, operation_of, question_and_work
from .http.connections import most_connections
from .http.scope_keys import TOKEN

_PROTOCOL = "graphql-transport-ws"
_OPERATIONS_AT_ONCE = 20
_LARGEST_ANSWER_BYTES = 512 << 10
# The protocol's own codes, and WebSocket's for "try again later".
_BAD_MESSAGE, _UNAUTHORIZED, _FORBIDDEN, _BAD_PROTOCOL, _TOO_LATE = 4400, 4401, 4403, 4406, 4408
_ID_IN_USE, _INIT_AGAIN, _TRY_LATER = 4409, 4429, 1013


class _Message(msgspec.Struct):
    type: str
    id: str = ""
    payload: dict[str, Any] | None = None


class _Closing(Exception):
    def __init__(self, code: int, reason: str) -> None:
        self.code, self.reason = code, reason


class Sockets:
    """Those that are open in this process."""

    def __init__(self) -> None:
        self._by_caller = Counter[str]()
        # The time limits of those that have not shown a token yet, the oldest first.
        self._strangers: dict[asyncio.Timeout, None] = {}

    @asynccontextmanager
    async def as_stranger(self) -> AsyncGenerator[None]:
        """The oldest gives way to a newcomer, so that silent ones keep nobody out."""
        async with asyncio.timeout(limits.HEAD_SECONDS.value) as patience:
            self._strangers[patience] = None
            if len(self._strangers) > most_connections() // 8:
                del self._strangers[oldest := next(iter(self._strangers))]
                if not oldest.expired():
                    oldest.reschedule(0)
            try:
                yield
            finally:
                self._strangers.pop(patience, None)

    def add(self, caller: str) -> None:
        if self._by_caller[caller] >= limits.SOCKETS.value or self._by_caller.total() >= most_connections() // 2:
            raise _Closing(_TRY_LATER, "This token, or this service, has as many WebSockets open as it may.")
        self._by_caller[caller] += 1

    def remove(self, caller: str) -> None:
        self._by_caller[caller] -= 1
        if not self._by_caller[caller]:
            del self._by_caller[caller]


async def _serve(socket: WebSocket) -> None:
    if not _is_from_allowed_page(socket):
        return await socket.close()
    session = _Session(socket)
    with suppress(WebSocketDisconnect):
        try:
            try:
                await session.run()
            finally:
                session.end()
        except _Closing as closing:
            with suppress(RuntimeError):  # the client has closed it first
                await socket.close(closing.code, closing.reason.encode()[:120].decode(errors="ignore"))
    return None


def _is_from_allowed_page(socket: WebSocket) -> bool:
    """Browsers let any page open a WebSocket, so CORS does not keep other sites from what needs no token."""
    origin, settings = socket.headers.get("origin", "").lower(), service_of(socket).settings
    allowed = {each.rstrip("/").lower() for each in settings.cors_origins}
    is_own = origin.partition("://")[2] in (socket.headers.get(name) for name in ("host", "x-forwarded-host"))
    return not origin or is_own or bool(allowed & {origin, "*"}) or settings.anonymous != "read"


class _Session:
    def __init__(self, socket: WebSocket) -> None:
        self._socket, self._service, self._asking = socket, service_of(socket), asyncio.Lock()
        self._sockets: Sockets = socket.app.state.sockets
        self._name: str | None = None
        self._operations: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        is_spoken = _PROTOCOL in self._socket.scope.get("subprotocols", ())
        await self._socket.accept(_PROTOCOL if is_spoken else None)
        if not is_spoken:
            raise _Closing(_BAD_PROTOCOL, f"The subprotocol must be {_PROTOCOL}.")
        try:
            async with self._sockets.as_stranger():
                while self._name is None:
                    await self._handle(await self._receive())
        except TimeoutError:
            raise _Closing(_TOO_LATE, "connection_init did not come in time.") from None
        loops = [asyncio.create_task(self._listen()), asyncio.create_task(self._watch_token())]
        try:
            await next(asyncio.as_completed(loops))
        finally:
            for loop in loops:
                loop.cancel()

    def end(self) -> None:
        for operation in self._operations.values():
            operation.cancel()
        if self._name is not None:
            self._sockets.remove(self._name)

    @property
    def _caller(self) -> Caller:
        return self._socket.scope[TOKEN].caller if TOKEN in self._socket.scope else ANONYMOUS

    async def _listen(self) -> None:
        while True:
            await self._handle(await self._receive())

    async def _watch_token(self) -> None:
        """Revoking one changes the store's state."""
        store = self._service.store_state
        while True:
            try:
                state = await store.current()
                await self._socket.app.state.gate.check_again(self._socket)
            except Problem as problem:
                if problem.code is Code.UNAUTHENTICATED:
                    raise _Closing(_FORBIDDEN, problem.message) from None
                await asyncio.sleep(1)  # the store is away
                continue
            expires_at = self._socket.scope[TOKEN].expires_at if TOKEN in self._socket.scope else None
            with suppress(TimeoutError):
                async with asyncio.timeout(expires_at and min((expires_at - clock.now() + 1) / 1000, 3600)):
                    await store.after(state)

    async def _receive(self) -> _Message:
        frame = await self._socket.receive()
        if frame["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        try:
            return msgspec.json.decode(frame.get("text") or frame.get("bytes") or "", type=_Message)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise _Closing(_BAD_MESSAGE, f"This is no message of {_PROTOCOL}: {error}") from None

    async def _handle(self, message: _Message) -> None:
        if message.type == "connection_init":
            await self._admit(message.payload or {})
        elif message.type == "subscribe":
            await self._start(message)
        elif message.type == "complete":
            if operation := self._operations.pop(message.id, None):
                operation.cancel()
        elif message.type == "ping":
            await self._send(type="pong")
        elif message.type != "pong":
            raise _Closing(_BAD_MESSAGE, f"The message's type is none of {_PROTOCOL}'s.")

    async def _admit(self, payload: dict[str, Any]) -> None:
        if self._name is not None:
            raise _Closing(_INIT_AGAIN, "connection_init came twice.")
        try:
            await self._socket.app.state.gate.admit(self._socket, Role.READER, "read", _authorization_in(payload))
        except Problem as problem:
            is_refused = problem.code in (Code.UNAUTHENTICATED, Code.FORBIDDEN)
            reason = 'Send a reader\'s token in connection_init: {"authorization": "Bearer TOKEN"}.'
            raise _Closing(_FORBIDDEN, reason) if is_refused else _Closing(_TRY_LATER, problem.message) from None
        self._sockets.add(caller_name(self._socket))
        self._name = caller_name(self._socket)
        await self._send(type="connection_ack")

    async def _start(self, message: _Message) -> None:
        if self._name is None:
            raise _Closing(_UNAUTHORIZED, "Send connection_init first.")
        if message.id in self._operations:
            raise _Closing(_ID_IN_USE, "An operation with this id is under way.")
        try:
            asked = msgspec.convert(message.payload, GraphQLRequest)
        except msgspec.ValidationError as error:
            raise _Closing(_BAD_MESSAGE, f"The payload is no GraphQL request: {error}") from None
        try:
            if len(self._operations) >= _OPERATIONS_AT_ONCE:
                raise Problem(Code.LIMIT_EXCEEDED, f"A WebSocket takes {_OPERATIONS_AT_ONCE} operations at once.")
            self._socket.app.state.gate.count_request(self._socket)
            # Before the next message is read: once a ping is answered, no later load is missed.
            state = await self._service.store_state.current()
        except Problem as problem:
            return await self._send(type="error", id=message.id, payload=schema.refusal(problem)["errors"])
        self._operations[message.id] = asyncio.create_task(self._run(message.id, asked, state))
        return None

    async def _run(self, name: str, asked: GraphQLRequest, state: StoreState) -> None:
        with suppress(WebSocketDisconnect, RuntimeError):  # the socket has closed
            try:
                operation = await operation_of(self._socket, asked)
                is_subscription = schema.is_subscription(operation)
                errors = await (self._follow(name, operation, state) if is_subscription else self._ask(name, operation))
            except Problem as problem:
                errors = schema.refusal(problem)["errors"]
            del self._operations[name]
            await self._send(id=name, **({"type": "error", "payload": errors} if errors else {"type": "complete"}))

    async def _follow(self, name: str, operation: schema.Operation, state: StoreState) -> list[Any]:
        """Gives the errors that kept it from running, as does `_ask`."""
        self._socket.app.state.gate.count_query(self._socket)
        async for response in schema.subscribe(operation, partial(self._changes, state)):
            if "data" not in response:
                return response["errors"]
            await self._send_next(name, response)
        return []

    async def _ask(self, name: str, operation: schema.Operation) -> list[Any]:
        # One at a time, and none large, since what a client does not read stays in memory.
        async with self._asking:
            question, work = question_and_work(self._socket, self._caller, operation, "application/json")
            body = await answer_body(self._socket, self._caller, question, work)
            if len(body) > _LARGEST_ANSWER_BYTES:
                raise Problem(Code.LIMIT_EXCEEDED, "The answer is too large for a WebSocket. Send queries by HTTP.")
            if not body.startswith(b'{"data"'):
                return msgspec.json.decode(body)["errors"]
            await self._send_next(name, msgspec.Raw(body))
        return []

    async def _changes(self, known: StoreState) -> AsyncIterator[Change]:
        while True:
            state = await self._service.store_state.after(known)
            for change in changes_between(known, state, self._caller):
                yield change
            known = state

    async def _send_next(self, name: str, response: object) -> None:
        await confirm_token(self._socket)
        await self._send(type="next", id=name, payload=response)

    async def _send(self, **message: object) -> None:
        await self._socket.send_text(msgspec.json.encode(message).decode())


def _authorization_in(payload: dict[str, Any]) -> str | None:
    """Clients put it at the top, or under `headers`, in either case."""
    nested = payload.get("headers")
    fields = payload | cast(dict[str, Any], nested) if isinstance(nested, dict) else payload
    return next(
        (text for name, text in fields.items() if name.lower() == "authorization" and isinstance(text, str)), None
    )


ROUTE = WebSocketRoute("/graphql", _serve)
