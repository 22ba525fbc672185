"""The routes of LibreTranslate's protocol, and the page."""

import asyncio
import hmac
import re
from collections.abc import Awaitable, Callable, Sequence
from importlib.resources import files
from itertools import chain, islice
from typing import Any

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from nmt.documents import open_document
from nmt.documents.document import plain
from nmt.server import Refusal, failure, fields
from nmt.server.batching import Batcher, Item
from nmt.server.directions import Directions, Search
from nmt.server.files import Results, in_parts, report, uploaded
from nmt.server.languages import Guess, english_name
from nmt.system.errors import UserError
from nmt.translation.documents import DocumentJob, check_languages
from nmt.translation.result import NBest, Translation, joined

Endpoint = Callable[[Request], Awaitable[Response]]

# A line without its outer space. It ends where `str.splitlines` would end it.
_LINE = re.compile(r"(\S(?:[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?)")
_WHOLE = re.compile(r"(\S(?:.*\S)?)", re.DOTALL)
_MANY_LINES = 100
_PAGE = {"": "text/html", "page.css": "text/css", "page.js": "text/javascript"}
_PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}
_NO_WEB_SITE = r"(?!https?:)[a-z][a-z+.-]*://.*"  # a browser's extension, or a desktop program


def build_app(directions: Directions, key: str, batches_at_once: int) -> Starlette:
    """With an empty key, none is asked for."""
    api = _Api(directions, key, Batcher(batches_at_once))
    routes = [
        Route("/translate", _answering(api.translate), methods=["POST"]),
        Route("/translate_file", _answering(api.translate_file), methods=["POST"]),
        Route("/download_file/{token}/{name}", _answering(api.download_file)),
        Route("/detect", _answering(api.detect), methods=["POST"]),
        # Older clients ask for the languages with POST.
        Route("/languages", _answering(api.languages), methods=["GET", "POST"]),
        Route("/health", _answering(api.health)),
        *(Route(f"/{name}", _page_file(name or "index.html", _PAGE[name])) for name in _PAGE),
    ]
    # Without a key, any site that the user visits could use a server on their machine.
    origins = Middleware(
        _Origins,
        allow_origin_regex=".*" if key else _NO_WEB_SITE,
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
    )
    return Starlette(
        routes=routes, middleware=[origins], exception_handlers={HTTPException: _no_such_route}
    )


class _Origins(CORSMiddleware):
    def preflight_response(self, request_headers: Headers) -> Response:
        if (response := super().preflight_response(request_headers)).status_code == 200:
            return response
        return error_response(Refusal("Other sites may GET and POST only if the server has a key."))


class _Api:
    def __init__(self, directions: Directions, key: str, batcher: Batcher) -> None:
        self._directions, self._key, self._batcher = directions, _as_bytes(key), batcher
        self._results = Results()
        self._languages = [
            {"code": code, "name": english_name(code), "targets": targets}
            for code, targets in directions.targets.items()
        ]

    async def translate(self, request: Request) -> object:
        given, directions = await self._fields(request), self._directions
        texts, is_html = fields.texts(given), fields.is_html(given)
        source, target = fields.language(given, "source"), fields.language(given, "target")
        count, answer = 1 + fields.alternatives(given), dict[str, list[Any]]()
        if source.lower() == "auto":
            own_target = directions.target(target)
            detection = directions.detection(own_target)
            ranked = await self._in_batches(request, [(detection, text) for text in texts])
            guesses: list[Guess] = [best for best, *_ in ranked]
            answer["detectedLanguage"] = [guess._asdict() for guess in guesses]
            wanted = [(guess.language, own_target) for guess in guesses]
        else:
            wanted = [directions.find(source, target)] * len(texts)
        searches = [
            directions.search(each, count, is_html) if each in directions else None
            for each in wanted
        ]
        found = await self._translated(request, texts, searches)
        answer["translatedText"] = [best.text for best, *_ in found]
        if count > 1:
            answer["alternatives"] = [[each.text for each in others] for _, *others in found]
        answer["flags"] = [best.flags for best, *_ in found]
        answer["reasons"] = [{flag: flag.reason for flag in best.flags} for best, *_ in found]
        if isinstance(given["q"], list):
            return answer
        return {name: only for name, (only,) in answer.items()}

    async def translate_file(self, request: Request) -> object:
        with self._results.room_for_one():
            try:
                return await self._translated_file(request, await self._fields(request, True))
            except UserError as error:
                raise Refusal(str(error)) from None

    async def _translated_file(self, request: Request, given: fields.Fields) -> object:
        directions, (file, format) = self._directions, uploaded(given)
        source, target = fields.language(given, "source"), fields.language(given, "target")
        is_detected = source.lower() == "auto"
        target = directions.target(target) if is_detected else directions.find(source, target)[1]
        document = await asyncio.to_thread(open_document, file, format, target)
        if is_detected:
            longest = max((plain(unit.text) for unit in document.units), key=len, default="")
            (ranked,) = await self._in_batches(request, [(directions.detection(target), longest)])
            source = next(each.language for each in ranked if each.language != target)
        if (direction := directions.find(source, target)) not in directions:
            raise Refusal("source and target are the same language.")
        if given.get("ignore_languages") not in ("true", "1"):
            check_languages(document, direction, "the field ignore_languages=true")
        job = await asyncio.to_thread(DocumentJob, document, direction[0])
        search, found = directions.search(direction), dict[str, Translation]()
        for lines in in_parts(job.lines):
            results = await self._in_batches(request, [(search, line) for line in lines])
            found |= {line: best for line, (best,) in zip(lines, results, strict=True)}
        path = self._results.keep(str(file), target, await asyncio.to_thread(job.finish, found))
        return {"translatedFileUrl": f"{request.base_url}{path}"} | report(job)

    async def download_file(self, request: Request) -> object:
        return self._results.response(request.path_params["token"])

    async def detect(self, request: Request) -> object:
        text = " ".join(fields.texts(await self._fields(request)))
        ((best, *others),) = await self._in_batches(request, [(self._directions.detection(), text)])
        return [guess._asdict() for guess in (best, *(each for each in others if each.confidence))]

    async def languages(self, request: Request) -> object:
        return self._languages

    async def health(self, request: Request) -> object:
        return {"status": "ok"}

    async def _fields(self, request: Request, takes_file: bool = False) -> fields.Fields:
        given = await fields.read_fields(request, takes_file)
        if self._key:
            if not (key := given.get("api_key")):
                raise Refusal("This server needs a key, in the field api_key.", 403)
            if not (isinstance(key, str) and hmac.compare_digest(_as_bytes(key), self._key)):
                raise Refusal("The API key is wrong.", 403)
        return given

    async def _translated(
        self, request: Request, texts: list[str], searches: Sequence[Search | None]
    ) -> list[NBest]:
        """Translate each text line by line, or HTML as a whole. One without a search is copied."""
        # Space and lines alternate in these lists, starting and ending with space.
        parts = [
            (_WHOLE if search.is_html else _LINE).split(text) if search else [text]
            for text, search in zip(texts, searches, strict=True)
        ]
        items: list[Item] = [
            (search, line)
            for search, own in zip(searches, parts, strict=True)
            if search
            for line in own[1::2]
        ]
        found = iter(await self._in_batches(request, items))
        wholes = (
            _rejoined(list(islice(found, len(own) // 2)), own[::2], search)
            for search, own in zip(searches, parts, strict=True)
        )
        # Ranking the alternatives of many lines would hold up the event loop.
        return await asyncio.to_thread(list, wholes) if len(items) > _MANY_LINES else list(wholes)

    async def _in_batches(self, request: Request, items: Sequence[Item]) -> list[Any]:
        """The work is dropped if the client hangs up, as the page does when its text changes."""
        answer, hang_up = self._batcher.submit(items), asyncio.create_task(_hang_up(request))
        try:
            either: list[asyncio.Future[Any]] = [answer, hang_up]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            hang_up.cancel()
            answer.cancel()
        if answer.cancelled():
            raise ClientDisconnect
        return answer.result()


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _rejoined(lines: list[NBest], gaps: list[str], search: Search | None) -> NBest:
    def join(texts: list[str]) -> str:
        return "".join(chain.from_iterable(zip(gaps, [*texts, ""], strict=True)))

    return joined(lines, join, search.options.n_best if search else 1, sampled=False)


def _as_bytes(key: str) -> bytes:
    return key.encode(errors="surrogatepass")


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
    return JSONResponse({"error": str(refusal)}, refusal.status, headers)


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
