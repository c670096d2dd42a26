"""POST /v1/clusters/{name}/imports."""

from collections.abc import Iterator
from typing import Any

import msgspec
from anyio import from_thread, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from ..model.access import Role
from ..model.errors import Code, Problem, quoted
from ..service.imports import Options, import_file
from .access import caller_of, service_of
from .bodies import json_response
from .parameters import Parameter, read_all

_DESCRIBED: dict[str, Any] = msgspec.json.schema(Options)["$defs"]["Options"]["properties"]
PARAMETERS = [Parameter(name, field["description"], field.get("type", "string")) for name, field in _DESCRIBED.items()]


async def upload(request: Request) -> Response:
    caller = await caller_of(request, Role.IMPORTER, "import")
    given = read_all(PARAMETERS, request.query_params.multi_items())
    if "file" in given:
        given["file"] = quoted(given["file"], 300)[1:-1]
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Problem(Code.BAD_REQUEST, "Send the file itself as the body, not a form: curl --data-binary @FILE.")
    stream = request.stream()

    async def receive() -> bytes | None:
        return await anext(stream, None)

    def chunks() -> Iterator[bytes]:
        """The upload is read only as fast as it loads, so it is never held whole."""
        try:
            yield from iter(lambda: from_thread.run(receive), None)
        except ClientDisconnect:
            raise Problem(Code.BAD_REQUEST, "The upload broke off. Send the file again.") from None

    arguments = service_of(request), caller, request.path_params["name"], Options(**given), chunks()
    return json_response(await to_thread.run_sync(import_file, *arguments, limiter=request.app.state.imports_at_once))
