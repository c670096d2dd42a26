"""The Starlette application."""

from collections.abc import AsyncGenerator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext

from anyio import CapacityLimiter
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from .. import __version__
from ..model import limits
from ..model.errors import Problem
from ..service.collection import Collector
from ..service.service import Service
from . import pages
from .admin import collections, imports, maintenance, tokens
from .admin.metrics import metrics
from .auth.access import Gate, service_of
from .graphql import graphql
from .http import problems
from .http.bodies import json_response
from .http.direct import Direct
from .http.instrumentation import Instrumentation
from .http.request_log import RequestLog
from .rest import endpoints, openapi
from .rest.catalog import catalog
from .rest.routes import REPORTS

_READABLE_HEADERS = [endpoints.WARNINGS_HEADER, endpoints.NEXT_HEADER, "ETag", "Cache-Status", "Retry-After"]


async def _index(request: Request) -> Response:
    if pages.from_browser(request):
        return await pages.file(request, "index.html")
    paths = ["/graphql", *(report.path for report in REPORTS), "/v1/catalog", "/openapi.json", "/docs"]
    links = [request.scope["root_path"] + path for path in paths]
    synthetic = service_of(request).synthetic
    response = json_response({"name": "corehours", "version": __version__, "synthetic": synthetic, "routes": links})
    response.headers["vary"] = "Accept"
    return response


async def _catalog(request: Request) -> Response:
    return json_response(catalog(service_of(request).settings))


async def _openapi(request: Request) -> Response:
    prefix = request.scope["root_path"]
    return json_response(openapi.document() | ({"servers": [{"url": prefix}]} if prefix else {}))


async def _health(_: Request) -> Response:
    return json_response({"status": "ok"})


async def _readiness(request: Request) -> Response:
    await service_of(request).store_state.current()
    return json_response({"status": "ok"})


_REPORT_ROUTES = [Route(report.path, endpoints.endpoint(report)) for report in REPORTS]
ROUTES = [
    Route("/graphql", graphql, methods=["GET", "POST"]),
    *_REPORT_ROUTES,
    Route("/v1/clusters/{name}/imports", imports.upload, methods=["POST"]),
    Route("/v1/clusters/{name}", maintenance.forget, methods=["DELETE"]),
    Route("/v1/collections", collections.collect, methods=["POST"]),
    Route("/v1/checks", maintenance.check, methods=["POST"]),
    Route("/v1/backup", maintenance.backup),
    Route("/v1/restorations", maintenance.restore, methods=["POST"]),
    Route("/v1/tokens", tokens.collection, methods=["GET", "POST"]),
    Route("/v1/tokens/{name}", tokens.revoke, methods=["DELETE"]),
    Route("/v1/catalog", _catalog),
    Route("/openapi.json", _openapi),
    Route("/healthz", _health),
    Route("/readyz", _readiness),
    Route("/metrics", metrics),
    Route("/", _index),
    *pages.ROUTES,
]


def application(
    service: Service, collector: Collector, logged: bool, alongside: AbstractContextManager[object] | None = None
) -> ASGIApp:
    """`alongside` is entered for as long as it serves."""
    settings, log = service.settings, RequestLog() if logged else None

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncGenerator[None]:
        # Each report and import takes a thread and a connection; further ones wait their turn.
        app.state.reports_at_once = CapacityLimiter(settings.max_queries_at_once)
        app.state.questions = set[object]()  # at work or waiting
        app.state.imports_at_once = CapacityLimiter(limits.IMPORTS_AT_ONCE.value)
        with alongside or nullcontext():
            yield
        await service.answers.close()
        if log:
            log.close()

    handlers = dict.fromkeys((Problem, HTTPException, Exception), problems.respond)
    app = Starlette(routes=ROUTES, exception_handlers=handlers, lifespan=lifespan)
    app.router.redirect_slashes = False  # behind a proxy, the address that it would give may be wrong
    app.state.service, app.state.collector, app.state.gate = service, collector, Gate(service)
    origins = [origin.rstrip("/").lower() for origin in settings.cors_origins]
    direct = Direct(app, _REPORT_ROUTES, settings.root_path)
    shared = CORSMiddleware(direct, origins, ["*"], ["*"], expose_headers=_READABLE_HEADERS) if origins else direct
    return Instrumentation(shared, settings.root_path, service.meters, log)
