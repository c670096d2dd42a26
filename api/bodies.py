"""JSON in and out."""

from typing import TypeVar

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from ..model import limits
from ..model.errors import Code, Problem

_Shape = TypeVar("_Shape")


async def small_body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limits.QUERY_BYTES.value:
                raise Problem(Code.TOO_LARGE, f"The request's body is over {limits.QUERY_BYTES.value:,} bytes.")
    except ClientDisconnect:
        raise Problem(Code.BAD_REQUEST, "The request broke off.") from None
    return bytes(body)


def decoded(body: bytes | str, shape: type[_Shape], expected: str) -> _Shape:
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Problem(Code.BAD_REQUEST, f"Expected {expected}: {error}.") from None


def json_response(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, {"cache-control": "no-store"}, "application/json")
