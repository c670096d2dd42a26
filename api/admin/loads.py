"""The routes with which an admin puts mistakes right."""

from functools import partial

from starlette.requests import Request
from starlette.responses import Response

from ...model.access import Role
from ...model.errors import Code, Problem, quoted
from ...model.findings import FindingCode
from ...model.time import spans
from ...reports.quality.accepting import Choice
from ...service import loads
from ..auth.access import caller_of, service_of
from ..http.operations import Endpoints, Operation, Returns
from ..http.parameters import Parameter, read_all
from ..http.scope_keys import CALLER
from .upkeep import done_in_turn

ENDPOINTS = Endpoints()
_UNDO = [Parameter("dryRun", "Only say what would be undone, or why it cannot be.", "boolean")]
_RENAME = [Parameter("to", "The new name.", required=True)]
_ACCEPT = [
    Parameter("note", "Why these need not block. Statements show it.", required=True),
    Parameter("finding", "The id of a finding.", many=True),
    Parameter("code", "Instead of ids: all findings of this kind.", choices=FindingCode.__members__),
    Parameter("cluster", "Only this cluster's. Default: all."),
    Parameter("period", f"With code: the time to accept them for. {spans.PERIODS}."),
    Parameter("since", "Instead of period: its first moment."),
    Parameter("until", "With since: the first moment after it."),
    Parameter("through", "Instead of until: its last day."),
]


@ENDPOINTS.serving(
    Operation(
        "DELETE",
        "/v1/loads/{id}",
        "undo",
        "Take a load out, and put back what it replaced.",
        Returns("The load.", loads.Undoing),
        in_path={"id": "The load."},
        parameters=_UNDO,
    )
)
async def undo(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "undo a load")
    dry_run, load = read_all(_UNDO, request.query_params.multi_items()).get("dryRun", False), request.path_params["id"]
    if not (load.isascii() and load.isdigit() and len(load) < 19):
        raise Problem(Code.NOT_FOUND, f"There is no load {quoted(load)}. `corehours loads` lists their ids.")
    return await done_in_turn(request, partial(loads.undo, service_of(request), int(load), dry_run))


@ENDPOINTS.serving(
    Operation(
        "POST",
        "/v1/clusters/{name}/renamings",
        "renameCluster",
        "Give a stored cluster another name, also in the limits of tokens.",
        Returns("Both names.", loads.Renaming),
        in_path={"name": "The cluster."},
        parameters=_RENAME,
    )
)
async def rename(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "rename a cluster")
    new = read_all(_RENAME, request.query_params.multi_items())["to"]
    return await done_in_turn(request, partial(loads.rename, service_of(request), request.path_params["name"], new))


@ENDPOINTS.serving(
    Operation(
        "POST",
        "/v1/acceptances",
        "accept",
        "Accept findings, so that they no longer keep answers from being complete.",
        Returns("The findings.", loads.Accepted),
        parameters=_ACCEPT,
    )
)
async def accept(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "accept a finding")
    given = read_all(_ACCEPT, request.query_params.multi_items())
    note, ids, code, cluster = (given.pop(name, None) for name in ("note", "finding", "code", "cluster"))
    choice = Choice(tuple(ids or ()), code, cluster, spans.Span(**given))
    return await done_in_turn(request, partial(loads.accept, service_of(request), choice, note, request.scope[CALLER]))
