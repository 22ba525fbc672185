"""Uploaded documents and their translations. Both are held in memory alone."""

import asyncio
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import PureWindowsPath
from typing import NamedTuple
from urllib.parse import quote

from starlette.responses import Response

from nmt.config.options import ReadOptions, checked
from nmt.documents import FORMATS, format_of
from nmt.documents.source import Source
from nmt.server import Refusal
from nmt.server.fields import Fields, Upload
from nmt.system.text_file import TextFile
from nmt.translation.documents import COUNTS, DocumentJob

KEPT_SECONDS = 600.0
MAX_FILES_AT_ONCE, MAX_KEPT_BYTES, MAX_KEPT_FILES = 4, 200_000_000, 1000
MAX_FILE_CHARACTERS = 2_000_000
_PART_CHARACTERS = 20_000  # of a file's text wait for a batch at once
_LISTED_SEGMENTS = 100
ENDINGS = [".txt", ".xml", *(ending for each in FORMATS.values() for ending in each.endings)]


def uploaded(fields: Fields) -> tuple[Source, str]:
    """The file, and its format. Its name is only ever shown, and never opened."""
    if not isinstance(upload := fields.get("file"), Upload):
        raise Refusal("The field file is missing. Send it in a multipart form.")
    name = "".join(filter(str.isprintable, PureWindowsPath(upload.name).name))[-200:]
    encoding = checked(ReadOptions, {"encoding": fields.get("encoding") or None}).encoding
    file = TextFile(name, encoding, "the field encoding")
    if (format := format_of(file, upload.content)) == "lines" and not name.lower().endswith(".txt"):
        raise Refusal(f"The file's name should end in {', '.join(ENDINGS)}. XML must be Android's.")
    return Source(file, upload.content), format


def in_parts(lines: Mapping[str, int]) -> Iterator[list[str]]:
    """A file enters the queue bit by bit, so that it never fills it."""
    if (size := sum(map(len, lines))) > MAX_FILE_CHARACTERS:
        raise Refusal(
            f"The file has {size:,} characters, over the limit of {MAX_FILE_CHARACTERS:,}."
        )
    part, size = list[str](), 0
    for line in lines:
        if part and size + len(line) > _PART_CHARACTERS:
            yield part
            part, size = [], 0
        part.append(line)
        size += len(line)
    yield part


def report(job: DocumentJob) -> dict[str, object]:
    worst = job.flagged.worst_first()[:_LISTED_SEGMENTS]
    return {
        "keptSeconds": KEPT_SECONDS,
        "counts": {name: job.counts[name] for name in COUNTS},
        "summary": job.summary(),
        "review": [
            {
                "place": f"{job.document.place} {each.number}",
                "source": each.source,
                "translatedText": each.translation.text,
                "reasons": {flag: flag.reason for flag in each.translation.flags},
            }
            for each in worst
        ],
    }


class _Result(NamedTuple):
    name: str
    content: bytes


class Results:
    def __init__(self) -> None:
        self._kept, self._in_hand = dict[str, _Result](), 0

    @contextmanager
    def room_for_one(self) -> Iterator[None]:
        size = sum(len(each.content) for each in self._kept.values())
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
            raise Refusal(f"There is no such file. Each is kept for {KEPT_SECONDS:g} seconds.", 404)
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(result.name, safe='')}",
            "Content-Security-Policy": "sandbox",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
        }
        return Response(result.content, headers=headers, media_type="application/octet-stream")
