"""The small bodies of requests, and JSON for responses."""

import asyncio
from typing import TypeVar

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from ...model import limits
from ...model.errors import Code, Problem

_Shape = TypeVar("_Shape")


async def small_body(request: Request) -> bytes:
    body, most = bytearray(), limits.QUERY_BYTES.value
    try:
        async with asyncio.timeout(limits.BODY_SECONDS.value):
            async for chunk in request.stream():
                body += chunk
                if max(len(body), announced_bytes(request)) > most:
                    raise Problem(Code.TOO_LARGE, f"The request's body is over {most:,} bytes.")
    except TimeoutError:
        raise Problem(Code.BAD_REQUEST, f"The request's body did not come in {limits.BODY_SECONDS.value} s.") from None
    except ClientDisconnect:
        raise Problem(Code.BAD_REQUEST, "The request broke off.") from None
    return bytes(body)


def announced_bytes(request: Request) -> int:
    return int(request.headers.get("content-length", 0))  # the HTTP parser has checked it


def decoded(body: bytes | str, shape: type[_Shape], expected: str) -> _Shape:
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Problem(Code.BAD_REQUEST, f"Expected {expected}: {error}.") from None


def json_response(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, {"cache-control": "no-store"}, "application/json")
