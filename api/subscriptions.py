"""GraphQL over a WebSocket at /graphql, by the protocol graphql-transport-ws.

Strawberry's own handler would run queries past the cache, the turns and the limits.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import suppress
from functools import partial
from typing import Any, cast

import msgspec
from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from ..model import limits
from ..model.access import ANONYMOUS, Caller, Role
from ..model.errors import Code, Problem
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
_LOOK_SECONDS = 0.2
_OPERATIONS_AT_ONCE = 50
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


async def _serve(socket: WebSocket) -> None:
    # For each caller, and under None for all.
    open_sockets: Counter[str | None] = socket.app.state.sockets
    if not _is_from_allowed_page(socket) or open_sockets[None] >= most_connections() // 2:
        return await socket.close()
    open_sockets[None] += 1
    session = _Session(socket, open_sockets)
    try:
        await session.run()
    except _Closing as closing:
        with suppress(RuntimeError, WebSocketDisconnect):
            await socket.close(closing.code, closing.reason.encode()[:120].decode(errors="ignore"))
    except WebSocketDisconnect:
        pass
    finally:
        open_sockets[None] -= 1
        session.end()


def _is_from_allowed_page(socket: WebSocket) -> bool:
    """Browsers let any page open a WebSocket, so CORS does not keep other sites from what needs no token."""
    origin, settings = socket.headers.get("origin", "").lower(), service_of(socket).settings
    allowed = {each.rstrip("/").lower() for each in settings.cors_origins}
    is_own = origin.partition("://")[2] in (socket.headers.get(name) for name in ("host", "x-forwarded-host"))
    return not origin or is_own or bool(allowed & {origin, "*"}) or settings.anonymous != "read"


class _Session:
    def __init__(self, socket: WebSocket, open_sockets: Counter[str | None]) -> None:
        self._socket, self._open_sockets, self._service = socket, open_sockets, service_of(socket)
        self._name: str | None = None
        self._operations: dict[str, asyncio.Task[None]] = {}

    async def run(self) -> None:
        is_spoken = _PROTOCOL in self._socket.scope.get("subprotocols", ())
        await self._socket.accept(_PROTOCOL if is_spoken else None)
        if not is_spoken:
            raise _Closing(_BAD_PROTOCOL, f"The subprotocol must be {_PROTOCOL}.")
        try:
            async with asyncio.timeout(limits.HEAD_SECONDS.value):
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
            self._open_sockets[self._name] -= 1
            if not self._open_sockets[self._name]:
                del self._open_sockets[self._name]

    @property
    def _caller(self) -> Caller:
        return self._socket.scope[TOKEN].caller if TOKEN in self._socket.scope else ANONYMOUS

    async def _listen(self) -> None:
        while True:
            await self._handle(await self._receive())

    async def _watch_token(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            try:
                await confirm_token(self._socket)
            except Problem as problem:
                if problem.code is Code.UNAUTHENTICATED:
                    raise _Closing(_FORBIDDEN, problem.message) from None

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
        if self._open_sockets[caller_name(self._socket)] >= limits.SOCKETS.value:
            raise _Closing(_TRY_LATER, f"This token has {limits.SOCKETS.value} WebSockets open already.")
        self._name = caller_name(self._socket)
        self._open_sockets[self._name] += 1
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
        last: dict[str, Any] = {"type": "complete"}
        with suppress(WebSocketDisconnect, RuntimeError):  # the socket has closed
            try:
                async for response in self._responses(asked, state):
                    await confirm_token(self._socket)
                    if "data" not in response:
                        last = {"type": "error", "payload": response["errors"]}
                        break
                    await self._send(type="next", id=name, payload=response)
            except Problem as problem:
                last = {"type": "error", "payload": schema.refusal(problem)["errors"]}
            del self._operations[name]
            await self._send(id=name, **last)

    async def _responses(self, asked: GraphQLRequest, state: StoreState) -> AsyncIterator[dict[str, Any]]:
        operation = await operation_of(self._socket, asked)
        if schema.is_subscription(operation):
            self._socket.app.state.gate.count_query(self._socket)
            async for response in schema.subscribe(operation, partial(self._changes, state)):
                yield response
        else:
            question, work = question_and_work(self._socket, self._caller, operation, "application/json")
            yield msgspec.json.decode(await answer_body(self._socket, self._caller, question, work))

    async def _changes(self, known: StoreState) -> AsyncIterator[Change]:
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            try:
                state = await self._service.store_state.current()
            except Problem:  # what comes while the store is away is told when it is back
                continue
            if state is not known:
                for change in changes_between(known, state, self._caller):
                    yield change
                known = state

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
