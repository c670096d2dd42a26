"""The Starlette application."""

from collections.abc import AsyncGenerator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext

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
from ..service.notices import Notifier
from ..service.service import Service
from . import pages, subscriptions
from .auth.access import Gate, service_of
from .http import problems
from .http.bodies import json_response
from .http.instrumentation import Instrumentation
from .http.operations import routes_of
from .http.request_log import RequestLog
from .http.turns import Turns
from .rest import endpoints, openapi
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


# Starlette tries them in turn, so the one that is asked most comes first.
_REPORTS = sorted(REPORTS, key=lambda report: report.name != "usage")
ROUTES = [
    *(Route(report.path, endpoints.endpoint(report)) for report in _REPORTS),
    *routes_of(openapi.ENDPOINTS),
    Route("/", _index),
    *pages.ROUTES,
]


def application(
    service: Service,
    collector: Collector,
    logged: bool,
    alongside: AbstractContextManager[object] | None = None,
    notifier: Notifier | None = None,
) -> ASGIApp:
    """`alongside` is entered for as long as it serves."""
    settings, log = service.settings, RequestLog() if logged else None

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncGenerator[None]:
        # Each report and import takes a thread and a connection; further ones wait their turn.
        app.state.questions, app.state.open_metrics = Turns(settings.max_queries_at_once), Turns(2)
        app.state.imports, app.state.upkeep = Turns(limits.IMPORTS_AT_ONCE.value), Turns(limits.IMPORTS_AT_ONCE.value)
        # An upload that waits for its client has no turn among the imports, but it keeps a thread and memory.
        app.state.uploads = Turns(limits.CONNECTIONS.value, limits.UPLOADS.value)
        app.state.notices = Turns(1)
        app.state.sockets = subscriptions.Sockets()
        with alongside or nullcontext():
            yield
        await service.answers.close()
        if log:
            log.close()

    handlers = dict.fromkeys((Problem, HTTPException, Exception), problems.respond)
    app = Starlette(routes=[*ROUTES, subscriptions.ROUTE], exception_handlers=handlers, lifespan=lifespan)
    app.router.redirect_slashes = False  # behind a proxy, the address that it would give may be wrong
    app.state.service, app.state.collector, app.state.gate = service, collector, Gate(service)
    app.state.notifier = notifier or Notifier(service)
    origins = [origin.rstrip("/").lower() for origin in settings.cors_origins]
    shared = CORSMiddleware(app, origins, ["*"], ["*"], expose_headers=_READABLE_HEADERS) if origins else app
    return Instrumentation(shared, settings.root_path, service.meters, log)
