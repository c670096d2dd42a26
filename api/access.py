"""Who is calling."""

from starlette.requests import Request

from ..model.access import ANONYMOUS, Caller, Role
from ..model.errors import Code, Problem
from ..service.service import Service


def service_of(request: Request) -> Service:
    return request.app.state.service


async def caller_of(request: Request, role: Role, action: str) -> Caller:
    service = service_of(request)
    header = request.headers.get("authorization")
    if header is None:
        if role is Role.READER and service.settings.anonymous == "read":
            return ANONYMOUS
        raise Problem(
            Code.UNAUTHENTICATED,
            f"To {action}, send the header Authorization: Bearer TOKEN. "
            f"Make one with `corehours token create --name NAME --role {role}`.",
        )
    scheme, _, secret = header.partition(" ")
    caller = service.caller(secret.strip(), await service.pulse.current()) if scheme.lower() == "bearer" else None
    if caller is None:
        raise Problem(
            Code.UNAUTHENTICATED, "The token is unknown or revoked. The header is Authorization: Bearer TOKEN."
        )
    caller.require(role, action)
    return caller
