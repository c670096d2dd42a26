"""The routes with which an admin looks after the store."""

import os
from collections.abc import Iterator
from functools import partial
from typing import IO

from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from ...model.access import Role
from ...model.time import spans
from ...service import maintenance, zone
from ...store.maintenance.backup import Manifest
from ..auth.access import caller_of, service_of
from ..http.bodies import json_response
from ..http.operations import Endpoints, Operation, Returns
from ..http.parameters import Parameter, read_all
from .upkeep import done_in_turn, in_turn
from .uploads import uploaded

ENDPOINTS = Endpoints()
_CHECK = [Parameter("repair", "Work out again what derives from the records, if it is wrong.", "boolean")]
_RESTORE = [Parameter("replace", "Drop what the store holds. Its tokens stay.", "boolean")]
_SET_TIMEZONE = [
    Parameter("to", "An IANA name, like Europe/Brussels.", required=True),
    Parameter("dryRun", "Only say which zone the store has.", "boolean"),
]
_FORGET = [
    Parameter("since", "The first moment to remove. With no span, the whole cluster goes."),
    Parameter("until", "The first moment to keep."),
    Parameter("through", "Instead of until: the last day to remove."),
    Parameter("period", f"Instead of since, until and through: {spans.PERIODS}."),
    Parameter("dryRun", "Only say what would be removed.", "boolean"),
]


@ENDPOINTS.serving(
    Operation(
        "DELETE",
        "/v1/clusters/{name}",
        "forget",
        "Remove a cluster, or what it holds of a span.",
        Returns("What went.", maintenance.Removal),
        in_path={"name": "The cluster."},
        parameters=_FORGET,
    )
)
async def forget(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "remove data")
    given = read_all(_FORGET, request.query_params.multi_items())
    dry_run = given.pop("dryRun", False)
    work = partial(maintenance.forget, service_of(request), request.path_params["name"], spans.Span(**given), dry_run)
    return await done_in_turn(request, work)


@ENDPOINTS.serving(
    Operation(
        "POST",
        "/v1/checks",
        "check",
        "Verify that no record is stored twice, and that the roll-up matches the records.",
        Returns("The faults, if any.", maintenance.Verdict),
        parameters=_CHECK,
    )
)
async def check(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "check the store")
    repair = read_all(_CHECK, request.query_params.multi_items()).get("repair", False)
    work = partial(maintenance.check, service_of(request), repair)
    return await done_in_turn(request, work)


@ENDPOINTS.serving(
    Operation(
        "GET",
        "/v1/backup",
        "backup",
        "The whole store at one moment.",
        Returns("A Parquet file for each table.", "application/zip"),
    )
)
async def backup(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "make a backup")
    read_all([], request.query_params.multi_items())
    file = await in_turn(request, partial(maintenance.back_up, service_of(request)))
    headers = {"content-length": str(os.fstat(file.fileno()).st_size), "cache-control": "no-store"}
    return StreamingResponse(_chunks(file), headers=headers, media_type="application/zip")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, 1 << 20), b"")


@ENDPOINTS.serving(
    Operation(
        "POST",
        "/v1/restorations",
        "restore",
        "Load a backup, whole or not at all.",
        Returns("What the backup held.", Manifest),
        parameters=_RESTORE,
        body="application/octet-stream",
    )
)
async def restore(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "restore a backup")
    replace = read_all(_RESTORE, request.query_params.multi_items()).get("replace", False)
    return json_response(await uploaded(request, partial(maintenance.restore, service_of(request), replace=replace)))


@ENDPOINTS.serving(
    Operation(
        "PUT",
        "/v1/timezone",
        "setTimezone",
        "Change the store's reporting zone, and so where every day and month begins.",
        Returns("Both zones.", zone.ZoneChange),
        parameters=_SET_TIMEZONE,
    )
)
async def set_timezone(request: Request) -> Response:
    await caller_of(request, Role.ADMIN, "change the reporting zone")
    given = read_all(_SET_TIMEZONE, request.query_params.multi_items())
    work = partial(zone.change, service_of(request), given["to"], given.get("dryRun", False))
    return await done_in_turn(request, work)
