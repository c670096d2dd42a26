"""Takes a report's request straight to its endpoint. Starlette's layers would cost a fifth of a cached answer."""

from collections.abc import Iterable

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from ...model.errors import Problem
from . import problems


class Direct:
    def __init__(self, app: Starlette, routes: Iterable[Route], root_path: str) -> None:
        """The routes are the app's too, which handles all other methods and paths."""
        self._app = app
        self._routes = {prefix + route.path: route for route in routes for prefix in ("", root_path.rstrip("/"))}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or (route := self._routes.get(scope["path"])) is None:
            return await self._app(scope, receive, send)
        scope["app"], scope["route"] = self._app, route
        request = Request(scope, receive)
        try:
            response = await route.endpoint(request)
        except Problem as problem:
            response = problems.respond(request, problem)
        except Exception as error:
            await problems.respond(request, error)(scope, receive, send)
            raise  # for the log
        return await response(scope, receive, send)
