"""What a browser gets: the page, the widgets, Swagger UI and the explorer."""

from pathlib import Path

from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

_FILES = StaticFiles(
    directory=Path(__file__).with_name("page"), packages=[("plotly", "package_data"), ("swagger_ui", "static")]
)
_HEADERS = {
    # Plotly writes styles into the page, and draws heat maps and downloads as images.
    "content-security-policy": "default-src 'none'; script-src 'self'; connect-src 'self'; base-uri 'none'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; form-action 'self'; frame-ancestors 'self'",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    # Else a browser could run old and new modules together after an upgrade.
    "cache-control": "no-cache",
    "vary": "Accept",
}


def from_browser(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")


async def file(request: Request, name: str) -> Response:
    response = await _FILES.get_response(name, request.scope)
    response.headers.update(_HEADERS)
    if name == "widgets.js":
        # It holds no data. On a page that `cors_origins` leaves out, it must load to be able to say so.
        response.headers["access-control-allow-origin"] = "*"
    return response


async def _docs(request: Request) -> Response:
    return await file(request, "docs.html")


async def _part(request: Request) -> Response:
    return await file(request, request.path_params["name"])


ROUTES = [
    Route("/docs", _docs),
    Route("/page/{name:path}", _part, middleware=[Middleware(GZipMiddleware, compresslevel=4)]),
]
