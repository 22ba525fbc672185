"""The routes, who may use them, and the page's files."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib.resources import files

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from nmt.server import Refusal, failure
from nmt.server.api import Api
from nmt.server.batching import CPU_BATCHES, Batcher, BatchSizes
from nmt.server.directions import Directions
from nmt.server.hosts import Hosts

Endpoint = Callable[[Request], Awaitable[Response]]

_SCRIPTS = ("page.js", "server.js", "elements.js", "directions.js", "text.js", "file.js")
_PAGE = {"": "text/html", "page.css": "text/css"} | dict.fromkeys(_SCRIPTS, "text/javascript")
_PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def build_app(
    directions: Directions,
    key: str,
    batches_at_once: int,
    sizes: BatchSizes = CPU_BATCHES,
    hosts: Hosts | None = None,
) -> Starlette:
    """With an empty key, none is asked for. By default it answers only under loopback's names."""
    api = Api(directions, key, Batcher(batches_at_once, sizes))
    routes = [
        Route("/translate", _answering(api.translate), methods=["POST"]),
        Route("/translate_file", _answering(api.translate_file), methods=["POST"]),
        Route("/download_file/{token}/{name}", _answering(api.download_file)),
        Route("/detect", _answering(api.detect), methods=["POST"]),
        # Older clients ask for the languages with POST.
        Route("/languages", _answering(api.languages), methods=["GET", "POST"]),
        Route("/frontend/settings", _answering(api.settings)),
        Route("/spec", _answering(api.spec)),
        Route("/health", _answering(api.health)),
        *(Route(f"/{name}", _page_file(name or "index.html", _PAGE[name])) for name in _PAGE),
    ]
    middleware = [
        Middleware(_Guard, hosts or Hosts("127.0.0.1", has_key=bool(key))),
        # Every origin that gets past the guard may read its answer.
        Middleware(
            _Origins, allow_origin_regex=".*", allow_methods=["GET", "POST"], allow_headers=["*"]
        ),
    ]
    return Starlette(
        routes=routes, middleware=middleware, exception_handlers={HTTPException: _no_such_route}
    )


class _Guard:
    def __init__(self, app: ASGIApp, hosts: Hosts) -> None:
        self._app = app
        self._hosts = hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            self._hosts.check(HTTPConnection(scope))
        except Refusal as refusal:
            await error_response(refusal)(scope, receive, send)
        else:
            await self._app(scope, receive, send)


class _Origins(CORSMiddleware):
    def preflight_response(self, request_headers: Headers) -> Response:
        if (response := super().preflight_response(request_headers)).status_code == 200:
            return response
        return error_response(Refusal("Other sites may only GET and POST."))


def _answering(route: Callable[[Request], Awaitable[object]]) -> Endpoint:
    """No exception gets past this, since uvicorn would log its message."""

    async def endpoint(request: Request) -> Response:
        try:
            answer = await route(request)
            return answer if isinstance(answer, Response) else JSONResponse(answer)
        except Refusal as refusal:
            return error_response(refusal)
        except ClientDisconnect:
            return error_response(Refusal("The request was broken off."))
        except asyncio.CancelledError:  # by a second Ctrl-C
            return error_response(Refusal("The server was stopped.", 503))
        except Exception as error:
            return error_response(failure(error))

    return endpoint


def error_response(refusal: Refusal) -> Response:
    headers = {"Retry-After": "1"} if refusal.status == 429 else None
    remedy = {"field": refusal.field} if refusal.field else {}
    return JSONResponse({"error": str(refusal)} | remedy, refusal.status, headers)


async def _no_such_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    allowed = (error.headers or {}).get("Allow")
    message = f"This route takes {allowed}." if allowed else "There is no such route."
    return JSONResponse({"error": message}, error.status_code, error.headers)


def _page_file(name: str, media_type: str) -> Endpoint:
    content = (files("nmt.server") / "page" / name).read_bytes()

    async def endpoint(request: Request) -> Response:
        return Response(content, headers=_PAGE_HEADERS, media_type=media_type)

    return endpoint
