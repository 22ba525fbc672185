"""What each route of LibreTranslate's protocol does."""

import asyncio
import hmac
import re
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from starlette.requests import ClientDisconnect, Request

from nmt.config.settings import Direction
from nmt.server import Refusal, description, fields, uploads
from nmt.server.batching import Batcher, Item
from nmt.server.directions import Directions, Search
from nmt.server.files import Results, in_parts, report
from nmt.server.hosts import client_url
from nmt.server.languages import Guess
from nmt.server.logs import collected_warnings
from nmt.system.errors import UserError
from nmt.text.languages import english_name
from nmt.translation.documents import DocumentJob
from nmt.translation.result import NBest, Translation, joined

# A line without its outer space. It ends where `str.splitlines` would end it.
_LINE = re.compile(r"(\S(?:[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]*\S)?)")
_WHOLE = re.compile(r"(\S(?:.*\S)?)", re.DOTALL)
_MANY_LINES = 100


class _Translated(NamedTuple):
    """One text of a request."""

    n_best: NBest
    lines: list[NBest]
    gaps: list[str]  # the space before each line, and after the last


class Api:
    def __init__(self, directions: Directions, key: str, batcher: Batcher) -> None:
        self._directions = directions
        self._key = _as_bytes(key)
        self._batcher = batcher
        self._results = Results()
        self._languages = [
            {"code": code, "name": english_name(code), "targets": targets}
            for code, targets in directions.targets.items()
        ]

    async def translate(self, request: Request) -> object:
        directions = self._directions
        given = await self._fields(request)
        texts = fields.texts(given)
        is_html = fields.is_html(given)
        lists_lines = fields.is_set(given, "flagged_lines")
        source = fields.language(given, "source")
        target = fields.language(given, "target")
        count = 1 + fields.alternatives(given)
        answer: dict[str, list[Any]] = {}
        if source.lower() == "auto":
            target = directions.target(target)
            detection = directions.detection(target)
            ranked = await self._in_batches(request, [(detection, text) for text in texts])
            guesses: list[Guess] = [best for best, *_ in ranked]
            answer["detectedLanguage"] = [guess._asdict() for guess in guesses]
            wanted = [(guess.language, target) for guess in guesses]
        else:
            wanted = [directions.find(source, target)] * len(texts)
        searches = [
            directions.search(direction, count, is_html) if direction in directions else None
            for direction in wanted
        ]
        translated = await self._translated(request, texts, searches)
        best = [text.n_best[0] for text in translated]
        answer["translatedText"] = [translation.text for translation in best]
        if count > 1:
            answer["alternatives"] = [
                [other.text for other in text.n_best[1:]] for text in translated
            ]
        answer["flags"] = [translation.flags for translation in best]
        answer["reasons"] = list(map(_reasons, best))
        if lists_lines:
            answer["flaggedLines"] = list(map(_flagged_lines, translated))
        if isinstance(given["q"], list):
            return answer
        return {name: only for name, (only,) in answer.items()}

    async def translate_file(self, request: Request) -> object:
        with self._results.room_for_one(), collected_warnings() as warnings:
            given = await self._fields(request, takes_file=True)
            try:
                return await self._translated_file(request, given, warnings)
            except UserError as error:
                raise Refusal(str(error)) from None

    async def _translated_file(
        self, request: Request, given: fields.Fields, warnings: list[str]
    ) -> object:
        directions = self._directions
        file, format = uploads.uploaded(given)
        source = fields.language(given, "source")
        target = fields.language(given, "target")
        is_whole = fields.is_set(given, "whole_review")
        is_detected = source.lower() == "auto"
        target = directions.target(target) if is_detected else directions.find(source, target)[1]
        document = await asyncio.to_thread(uploads.opened, file, format, target)
        samples = await asyncio.to_thread(uploads.samples_of, document)
        if is_detected:
            source = await self._likeliest_source(request, samples, target)
        if (direction := directions.find(source, target)) not in directions:
            raise Refusal("source and target are the same language.")
        if not fields.is_set(given, "ignore_languages"):
            doubts = await asyncio.to_thread(uploads.check_direction, document, samples, direction)
            warnings += doubts
        job = await asyncio.to_thread(DocumentJob, document, direction[0])
        translations = await self._translations(request, job, direction)
        content = await asyncio.to_thread(job.finish, translations)
        path = self._results.keep(str(file), target, content)
        return {"translatedFileUrl": client_url(request) + path} | report(job, warnings, is_whole)

    async def _likeliest_source(self, request: Request, samples: list[str], target: str) -> str:
        detection = self._directions.detection(target)
        rankings = await self._in_batches(request, [(detection, sample) for sample in samples])
        sources = [
            next(guess.language for guess in ranking if guess.language != target)
            for ranking in rankings
        ]
        return max(sources, key=sources.count)

    async def _translations(
        self, request: Request, job: DocumentJob, direction: Direction
    ) -> dict[str, Translation]:
        search = self._directions.search(direction)
        translations: dict[str, Translation] = {}
        for lines in in_parts(job.lines, self._batcher.sizes.file_characters):
            results = await self._in_batches(request, [(search, line) for line in lines])
            translations |= {line: best for line, (best,) in zip(lines, results, strict=True)}
        return translations

    async def download_file(self, request: Request) -> object:
        return self._results.response(request.path_params["token"])

    async def detect(self, request: Request) -> object:
        text = " ".join(fields.texts(await self._fields(request)))
        ((best, *others),) = await self._in_batches(request, [(self._directions.detection(), text)])
        return [
            guess._asdict() for guess in (best, *(other for other in others if other.confidence))
        ]

    async def languages(self, request: Request) -> object:
        return self._languages

    async def settings(self, request: Request) -> object:
        return description.settings(self._directions, bool(self._key))

    async def spec(self, request: Request) -> object:
        return description.spec()

    async def health(self, request: Request) -> object:
        return {"status": "ok"}

    async def _fields(self, request: Request, takes_file: bool = False) -> fields.Fields:
        given = await fields.read_fields(request, takes_file)
        if self._key:
            if not (key := given.get("api_key")):
                raise Refusal("This server needs a key, in the field api_key.", 403)
            if not (isinstance(key, str) and hmac.compare_digest(_as_bytes(key), self._key)):
                raise Refusal("Invalid API key", 403)  # clients look for these very words
        return given

    async def _translated(
        self, request: Request, texts: list[str], searches: Sequence[Search | None]
    ) -> list[_Translated]:
        """Translate each text line by line, or HTML as a whole. One without a search is copied."""
        # Space and lines alternate in these lists, starting and ending with space.
        parts = [
            (_WHOLE if search.is_html else _LINE).split(text) if search else [text]
            for text, search in zip(texts, searches, strict=True)
        ]
        items: list[Item] = [
            (search, line)
            for search, pieces in zip(searches, parts, strict=True)
            if search
            for line in pieces[1::2]
        ]
        results = iter(await self._in_batches(request, items))
        wholes = (
            _rejoined(list(islice(results, len(pieces) // 2)), pieces[::2], search)
            for search, pieces in zip(searches, parts, strict=True)
        )
        # Ranking the alternatives of many lines would hold up the event loop.
        return await asyncio.to_thread(list, wholes) if len(items) > _MANY_LINES else list(wholes)

    async def _in_batches(self, request: Request, items: Sequence[Item]) -> list[Any]:
        """The work is dropped if the client hangs up, as the page does when its text changes."""
        answer = self._batcher.submit(items)
        hang_up = asyncio.create_task(_hang_up(request))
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


def _rejoined(lines: list[NBest], gaps: list[str], search: Search | None) -> _Translated:
    def join(texts: list[str]) -> str:
        return "".join(chain.from_iterable(zip(gaps, [*texts, ""], strict=True)))

    n_best = joined(lines, join, search.options.n_best if search else 1, sampled=False)
    return _Translated(n_best, lines, gaps)


def _flagged_lines(text: _Translated) -> list[dict[str, object]]:
    """Each with its number in the translation, counted from 1 by line feeds."""
    flagged: list[dict[str, object]] = []
    number = 1
    for gap, (best, *_) in zip(text.gaps, text.lines, strict=False):
        number += gap.count("\n")
        if best.flags:
            flagged.append({"line": number, "reasons": _reasons(best)})
        number += best.text.count("\n")
    return flagged


def _reasons(translation: Translation) -> dict[str, str]:
    return {flag: flag.reason for flag in translation.flags}


def _as_bytes(key: str) -> bytes:
    return key.encode(errors="surrogatepass")
