"""The routes with which an admin closes periods and grants credits."""

from functools import partial

from starlette.requests import Request
from starlette.responses import Response

from ...model.access import Role
from ...model.bills import PAYERS
from ...model.time import spans
from ...reports.invoicing.closing import Order
from ...service import invoicing
from ..auth.access import caller_of, service_of
from ..http.operations import Endpoints, Operation, Returns
from ..http.parameters import Parameter, read_all
from ..http.scope_keys import CALLER
from .upkeep import done_in_turn

ENDPOINTS = Endpoints()
_CLOSE = [
    Parameter("groupBy", "Who pays. As at the first close.", required=True, choices={e.lower(): e for e in PAYERS}),
    Parameter("period", "The time to close, like 2026-11, 2026-Q4 or last-month."),
    Parameter("since", "Instead of period: its first moment."),
    Parameter("until", "With since: the first moment after it."),
    Parameter("through", "Instead of until: its last day."),
    Parameter("unitDepth", "Cuts units to this many levels. Default: as at the first close.", "integer"),
    Parameter("reprice", "A closed period that takes today's rates, rules and people.", many=True),
    Parameter("dryRun", "Only say what would be issued, or why nothing can be.", "boolean"),
]
_GRANT = [
    Parameter("to", "The payer.", required=True),
    Parameter("amount", "In the setting `currency`, like 12.50.", required=True),
    Parameter("note", "What the invoice will say.", required=True),
]


@ENDPOINTS.serving(
    Operation(
        "POST",
        "/v1/closings",
        "close",
        "Close a period: issue an invoice to each payer, with adjustments to the periods that were closed before.",
        Returns("The invoices.", invoicing.Closing),
        parameters=_CLOSE,
    )
)
async def close(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "close a period")
    given = read_all(_CLOSE, request.query_params.multi_items())
    payer, depth, reprice, dry_run = (given.pop(name, None) for name in ("groupBy", "unitDepth", "reprice", "dryRun"))
    order = Order(spans.Span(**given), payer, depth, tuple(reprice or ()))
    work = partial(invoicing.close, service_of(request), order, request.scope[CALLER], bool(dry_run))
    return await done_in_turn(request, work)


@ENDPOINTS.serving(
    Operation(
        "POST",
        "/v1/credits",
        "credit",
        "Grant a credit, which goes on the payer's next invoice.",
        Returns("The credit.", invoicing.Granted),
        parameters=_GRANT,
    )
)
async def grant(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "grant a credit")
    given = read_all(_GRANT, request.query_params.multi_items())
    work = partial(invoicing.grant, service_of(request), **given, granted_by=request.scope[CALLER])
    return await done_in_turn(request, work)


@ENDPOINTS.serving(
    Operation(
        "GET",
        "/v1/credits",
        "credits",
        "List the credits that wait.",
        Returns("The credits.", invoicing.WaitingCredits),
    )
)
async def waiting(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "list credits")
    read_all([], request.query_params.multi_items())
    return await done_in_turn(request, partial(invoicing.waiting, service_of(request)))


@ENDPOINTS.serving(
    Operation(
        "DELETE",
        "/v1/credits/{id}",
        "withdrawCredit",
        "Withdraw a credit that is on no invoice yet.",
        Returns("The credit.", invoicing.Granted),
        in_path={"id": "The credit."},
    )
)
async def withdraw(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "withdraw a credit")
    read_all([], request.query_params.multi_items())
    return await done_in_turn(request, partial(invoicing.withdraw, service_of(request), request.path_params["id"]))
