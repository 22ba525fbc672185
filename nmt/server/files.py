"""The translations of uploaded documents, which are held in memory alone."""

import asyncio
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import quote

from starlette.responses import Response

from nmt.server import Refusal
from nmt.translation.documents import COUNTS, DocumentJob

KEPT_SECONDS = 600.0
MAX_FILES_AT_ONCE = 4
MAX_KEPT_BYTES = 200_000_000
MAX_KEPT_FILES = 1000
_LISTED_SEGMENTS = 100


def in_parts(lines: Iterable[str], characters: int) -> Iterator[list[str]]:
    """A file enters the queue bit by bit, so that it never fills it."""
    part: list[str] = []
    size = 0
    for line in lines:
        if part and size + len(line) > characters:
            yield part
            part = []
            size = 0
        part.append(line)
        size += len(line)
    yield part


def report(job: DocumentJob, warnings: list[str], is_whole: bool) -> dict[str, object]:
    worst = job.flagged.worst_first()[: None if is_whole else _LISTED_SEGMENTS]
    if job.counts["translated"] and not any(unit.changed for unit in job.document.units):
        warnings = [*warnings, "The translation is the same as the original."]
    return {
        "keptSeconds": KEPT_SECONDS,
        "counts": {name: job.counts[name] for name in COUNTS},
        "summary": f"{job.summary()} {job.flagged.warning}".rstrip(),
        "warnings": warnings,
        "review": [
            {
                "place": line.place,
                "source": line.source,
                "translatedText": line.translation.text,
                "reasons": {flag: flag.reason for flag in line.translation.flags},
            }
            for line in worst
        ],
        "reviewOmitted": job.flagged.count - len(worst),
    }


class _Result(NamedTuple):
    name: str
    content: bytes


class Results:
    def __init__(self) -> None:
        self._kept: dict[str, _Result] = {}
        self._in_hand = 0

    @contextmanager
    def room_for_one(self) -> Iterator[None]:
        size = sum(len(result.content) for result in self._kept.values())
        is_full = size > MAX_KEPT_BYTES or len(self._kept) >= MAX_KEPT_FILES
        if is_full or self._in_hand >= MAX_FILES_AT_ONCE:
            raise Refusal("The server has too many files. Try again shortly.", 429)
        self._in_hand += 1
        try:
            yield
        finally:
            self._in_hand -= 1

    def keep(self, name: str, language: str, content: bytes) -> str:
        """Return the path to fetch it from. Whoever knows that may do so."""
        stem, _, ending = name.rpartition(".")
        name = f"{stem}.{language}.{'po' if ending.lower() == 'pot' else ending}"
        self._kept[token := secrets.token_urlsafe(24)] = _Result(name, content)
        asyncio.get_running_loop().call_later(KEPT_SECONDS, self._kept.pop, token)
        return f"download_file/{token}/{quote(name, safe='')}"

    def response(self, token: str) -> Response:
        """A page that was uploaded must never be shown as one of the server's own."""
        if not (result := self._kept.get(token)):
            raise Refusal(
                f"This link has expired. A translation is kept for {KEPT_SECONDS / 60:g} minutes, "
                "or until the server stops. Translate the file again.",
                404,
            )
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(result.name, safe='')}",
            "Content-Security-Policy": "sandbox",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }
        return Response(result.content, headers=headers, media_type="application/octet-stream")
