"""Whether the service is alive, and ready."""

from starlette.requests import Request
from starlette.responses import Response

from ..auth.access import service_of
from ..http.bodies import json_response
from ..http.operations import Endpoints, Operation, Returns

ENDPOINTS = Endpoints()
_OK = Returns("The answer.", dict)


@ENDPOINTS.serving(Operation("GET", "/healthz", "health", "Whether the process answers.", _OK, token="none"))
async def health(_: Request) -> Response:
    return json_response({"status": "ok"})


@ENDPOINTS.serving(
    Operation("GET", "/readyz", "readiness", "Whether it can reach its store. If not, 503.", _OK, token="none")
)
async def readiness(request: Request) -> Response:
    await service_of(request).store_state.current()
    return json_response({"status": "ok"})
