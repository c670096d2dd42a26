"""POST /v1/collections."""

from anyio import to_thread
from starlette.requests import Request
from starlette.responses import Response

from ...model.access import Role
from ...service.collection import Collector
from ..auth.access import caller_of
from ..http.bodies import json_response
from ..rest.parameters import Parameter, read_all

PARAMETERS = [Parameter("cluster", "Only this cluster. Default: every one that is polled.")]


async def collect(request: Request) -> Response:
    caller = await caller_of(request, Role.IMPORTER, "collect")
    cluster = read_all(PARAMETERS, request.query_params.multi_items()).get("cluster")
    collector: Collector = request.app.state.collector
    return json_response(
        await to_thread.run_sync(collector.round, caller, cluster, limiter=request.app.state.imports_at_once)
    )
