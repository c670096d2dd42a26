"""POST /v1/collections."""

from functools import partial

from starlette.requests import Request
from starlette.responses import Response

from ...model.access import Role
from ...service.collection import Asked, Collector, Round
from ..auth.access import caller_of
from ..http.operations import Endpoints, Operation, Returns
from ..http.parameters import Parameter, read_all
from ..http.scope_keys import TOKEN
from .upkeep import done_in_turn

ENDPOINTS = Endpoints()
_PARAMETERS = [
    Parameter("cluster", "Only this cluster. Default: every one that is polled."),
    Parameter("allowCopies", "Load runs that seem to be stored already, or to be another cluster's.", "boolean"),
]


@ENDPOINTS.serving(
    Operation(
        "POST",
        "/v1/collections",
        "collect",
        "Poll each configured source once. A source that fails is a row with an error.",
        Returns("What each source gave.", Round),
        parameters=_PARAMETERS,
    )
)
async def collect(request: Request) -> Response:
    await caller_of(request, Role.IMPORTER, "collect")
    given = read_all(_PARAMETERS, request.query_params.multi_items())
    asked = Asked(request.scope[TOKEN], given.get("allowCopies", False))
    collector: Collector = request.app.state.collector
    return await done_in_turn(request, partial(collector.round, asked, given.get("cluster")))
