"""POST /v1/notices."""

from starlette.requests import Request
from starlette.responses import Response

from ...model.access import Role
from ...service.notices import Notifications, Notifier
from ..auth.access import caller_name, caller_of, confirm_token
from ..http.bodies import json_response
from ..http.operations import Endpoints, Operation, Returns
from ..http.parameters import read_all
from ..http.turns import in_thread

ENDPOINTS = Endpoints()


@ENDPOINTS.serving(
    Operation(
        "POST",
        "/v1/notices",
        "notify",
        "Send the messages about budgets that are due and not yet sent. One that fails is a row with an error.",
        Returns("What was sent, and what failed.", Notifications),
    )
)
async def notify(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "send messages about budgets")
    read_all([], request.query_params.multi_items())
    notifier: Notifier = request.app.state.notifier
    # Not among the upkeep's turns, where a recipient that hangs would hold up a poll.
    async with request.app.state.notices.taken(caller_name(request)):
        await confirm_token(request)
        return json_response(await in_thread(notifier.once))
