"""The baseline for cached answers: a Starlette route that returns the bytes of a file, on a socket that it is given."""

import socket
import sys
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

BODY = Path(sys.argv[2]).read_bytes()


async def answer(_: Request) -> Response:
    return Response(BODY, media_type="application/json")


configuration = uvicorn.Config(Starlette(routes=[Route("/v1/usage", answer)]), log_level="warning", access_log=False)
uvicorn.Server(configuration).run([socket.socket(fileno=int(sys.argv[1]))])
