"""The Starlette application."""

from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager

from anyio import CapacityLimiter
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from .. import __version__
from ..model.errors import Problem
from ..service.collection import Collector
from ..service.service import Service
from . import collections, imports, openapi, problems, rest, tokens
from .access import service_of
from .bodies import json_response
from .catalog import CATALOG
from .graphql import graphql
from .routes import REPORTS

# Each takes a thread and a connection; further ones wait their turn.
_REPORTS_AT_ONCE = 8
_IMPORTS_AT_ONCE = 4


async def _index(request: Request) -> Response:
    links = ["/graphql", *(report.path for report in REPORTS), "/v1/catalog", "/openapi.json"]
    synthetic = service_of(request).synthetic
    return json_response({"name": "corehours", "version": __version__, "synthetic": synthetic, "routes": links})


async def _catalog(_: Request) -> Response:
    return json_response(CATALOG)


async def _openapi(_: Request) -> Response:
    return json_response(openapi.document())


async def _health(_: Request) -> Response:
    return json_response({"status": "ok"})


async def _readiness(request: Request) -> Response:
    await service_of(request).pulse.current()
    return json_response({"status": "ok"})


def application(service: Service, collector: Collector) -> Starlette:
    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncGenerator[None]:
        app.state.reports_at_once = CapacityLimiter(_REPORTS_AT_ONCE)
        app.state.imports_at_once = CapacityLimiter(_IMPORTS_AT_ONCE)
        yield
        await service.answers.close()

    routes = [
        Route("/graphql", graphql, methods=["GET", "POST"]),
        *(Route(report.path, rest.endpoint(report)) for report in REPORTS),
        Route("/v1/clusters/{name}/imports", imports.upload, methods=["POST"]),
        Route("/v1/collections", collections.collect, methods=["POST"]),
        Route("/v1/tokens", tokens.collection, methods=["GET", "POST"]),
        Route("/v1/tokens/{name}", tokens.revoke, methods=["DELETE"]),
        Route("/v1/catalog", _catalog),
        Route("/openapi.json", _openapi),
        Route("/healthz", _health),
        Route("/readyz", _readiness),
        Route("/", _index),
    ]
    handlers = dict.fromkeys((Problem, HTTPException, Exception), problems.respond)
    app = Starlette(routes=routes, exception_handlers=handlers, lifespan=lifespan)
    app.state.service, app.state.collector = service, collector
    return app
