"""Runs checks, backups, polls and corrections. They take their turns apart from imports, which cannot hold them up."""

from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from ..auth.access import caller_name, confirm_token
from ..http.bodies import json_response
from ..http.turns import in_thread

_Result = TypeVar("_Result")


async def in_turn(request: Request, work: Callable[[], _Result]) -> _Result:
    async with request.app.state.upkeep.taken(caller_name(request)):
        await confirm_token(request)
        return await in_thread(work)


async def done_in_turn(request: Request, work: Callable[[], Struct]) -> Response:
    return json_response(await in_turn(request, work))
