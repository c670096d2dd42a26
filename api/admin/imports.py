"""POST /v1/clusters/{name}/imports."""

from functools import partial
from typing import Any

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from ...adapters.input.text import too_large
from ...model.access import Role
from ...model.errors import quoted
from ...service.imports import Options, Receipt, import_file
from ..auth.access import caller_of, service_of
from ..http.bodies import announced_bytes, json_response
from ..http.operations import Endpoints, Operation, Returns
from ..http.parameters import Parameter, read_all
from ..http.scope_keys import TOKEN
from .uploads import uploaded

ENDPOINTS = Endpoints()
_DESCRIBED: dict[str, Any] = msgspec.json.schema(Options)["$defs"]["Options"]["properties"]
_PARAMETERS = [Parameter(name, field["description"], field.get("type", "string")) for name, field in _DESCRIBED.items()]


@ENDPOINTS.serving(
    Operation(
        "POST",
        "/v1/clusters/{name}/imports",
        "importFile",
        "Load one file of scheduler output, plain or compressed. Loading it again changes nothing.",
        Returns("What became of its records.", Receipt),
        in_path={"name": "The cluster."},
        parameters=_PARAMETERS,
        body="application/octet-stream",
    )
)
async def upload(request: Request) -> Response:
    await caller_of(request, Role.IMPORTER, "import")
    given = read_all(_PARAMETERS, request.query_params.multi_items())
    if "file" in given:
        given["file"] = quoted(given["file"], 300)[1:-1]
    options = msgspec.convert(given, Options)
    service, cluster = service_of(request), request.path_params["name"]
    if announced_bytes(request) > (most_bytes := service.settings.max_upload_mib << 20):
        raise too_large(most_bytes)
    return json_response(await uploaded(request, partial(import_file, service, request.scope[TOKEN], cluster, options)))
