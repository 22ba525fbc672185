"""Reading a request's fields from its query and its body, and checking them."""

import asyncio
import json
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from python_multipart import create_form_parser
from python_multipart.multipart import Field, File
from starlette.requests import Request

from nmt.server import Refusal
from nmt.system.text_file import is_encodable

MAX_BODY_BYTES = 2_000_000  # in JSON or a form, one character can take twelve bytes
MAX_UPLOAD_BYTES = 20_000_000
MAX_CHARACTERS = 100_000
MAX_TEXTS = 2000
MAX_ALTERNATIVES = 10
UPLOAD_SECONDS = 30.0
_MAX_FIELDS = 100
_FORM_BYTES = 10_000  # what a form adds to its file

Fields = dict[str, Any]


class Upload(NamedTuple):
    name: str
    content: bytes


async def read_fields(request: Request, takes_file: bool = False) -> Fields:
    """The body's fields win over the query's."""
    if takes_file:
        too_large = (
            f"The file is larger than the limit of {MAX_UPLOAD_BYTES / 1e6:g} MB. "
            "Remove its pictures, or split it into smaller files."
        )
        body = await _body(request, MAX_UPLOAD_BYTES + _FORM_BYTES, too_large)
    else:
        too_large = f"The request is over the limit of {MAX_BODY_BYTES:,} bytes."
        body = await _body(request, MAX_BODY_BYTES, too_large)
    kind = request.headers.get("content-type", "").strip()
    try:
        fields = _form(request.scope["query_string"])
        if kind.lower().startswith("multipart/"):
            return fields | _multipart(body, kind, takes_file)
        # `curl -d` labels JSON as a form.
        if body and ("json" in kind.lower() or body.lstrip().startswith(b"{")):
            return fields | _json(body)
        return fields | _form(body)
    except UnicodeError:
        raise Refusal("The request is not in UTF-8.") from None


async def _body(request: Request, limit: int, too_large: str) -> bytes:
    if int(request.headers.get("content-length", 0)) > limit:
        raise Refusal(too_large)
    body = bytearray()
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):  # a stalled upload must not hold up a stop
            async for chunk in request.stream():
                body += chunk
                if len(body) > limit:
                    raise Refusal(too_large)
    except TimeoutError:
        raise Refusal(f"The request did not arrive within {UPLOAD_SECONDS:g} seconds.") from None
    return bytes(body)


def _json(body: bytes) -> Fields:
    text = body.decode("utf-8-sig")
    try:
        fields = json.loads(text)
    except json.JSONDecodeError as error:
        raise Refusal(f"The request is not valid JSON, at character {error.pos + 1}.") from None
    except (RecursionError, ValueError):
        raise Refusal("The request's JSON is nested too deeply, or has a huge number.") from None
    if not isinstance(fields, dict):
        raise Refusal("The request's JSON should be an object, with a field q.")
    return fields


def _form(encoded: bytes) -> Fields:
    if encoded.count(b"&") >= _MAX_FIELDS:
        raise Refusal(f"The form has more than {_MAX_FIELDS} fields. Write & in a text as %26.")
    return _unique(parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict"))


def _multipart(body: bytes, kind: str, takes_file: bool) -> Fields:
    """Starlette's parser would read text that is not UTF-8 as Latin-1, without a word."""
    parts: list[Field] = []
    files: list[File] = []

    def add(part: Field) -> None:
        parts.append(part)
        if len(parts) > _MAX_FIELDS:
            raise Refusal(f"The form has more than {_MAX_FIELDS} fields.")

    def add_file(file: File) -> None:
        if not takes_file:
            raise Refusal("This route takes no file. Send the text in the field q.")
        if files:
            raise Refusal("Send one file at a time.")
        files.append(file)

    headers = {"Content-Type": kind.encode("latin-1")}
    try:
        # A larger file would be written to the disk.
        parser = create_form_parser(headers, add, add_file, {"MAX_MEMORY_FILE_SIZE": len(body)})
        parser.write(body)
        parser.finalize()
    except (ValueError, LookupError):
        raise Refusal("The request is not a valid multipart form.") from None
    fields = _unique([((e.field_name or b"").decode(), (e.value or b"").decode()) for e in parts])
    for file in files:
        file.file_object.seek(0)
        name = (file.file_name or b"").decode(errors="replace")
        fields[(file.field_name or b"").decode()] = Upload(name, file.file_object.read())
    return fields


def _unique(pairs: list[tuple[str, str]]) -> Fields:
    if sum(name == "q" for name, _ in pairs) > 1:  # or all but one would be lost unnoticed
        raise Refusal("A form takes one q. Send several texts as a list, in JSON.")
    return dict(pairs)


def texts(fields: Fields) -> list[str]:
    """`q` as a list."""
    if (q := fields.get("q")) is None:
        raise Refusal("The field q is missing.")
    given = q if isinstance(q, list) else [q]
    if len(given) > MAX_TEXTS:
        raise Refusal(f"q has {len(given):,} texts, over the limit of {MAX_TEXTS:,}.")
    if not all(isinstance(text, str) for text in given):
        raise Refusal("q should be a string, or a list of strings.")
    if (size := sum(map(len, given))) > MAX_CHARACTERS:
        raise Refusal(f"The text has {size:,} characters, over the limit of {MAX_CHARACTERS:,}.")
    if not all(map(is_encodable, given)):
        raise Refusal("q is not valid Unicode: it holds half of a surrogate pair.")
    return given


def language(fields: Fields, name: str) -> str:
    if (code := fields.get(name)) in (None, ""):
        raise Refusal(f"The field {name} is missing.")
    if not (isinstance(code, str) and len(code) < 40 and is_encodable(code)):
        raise Refusal(f"{name} should be a language's code.")
    return code.strip()


def is_html(fields: Fields) -> bool:
    if (name := fields.get("format")) not in (None, "", "text", "html"):
        raise Refusal("format should be text or html.")
    return name == "html"


def is_set(fields: Fields, name: str) -> bool:
    value = str(fields.get(name) or "").lower()
    if value not in ("", "false", "0", "true", "1"):
        raise Refusal(f"{name} should be true or false.")
    return value in ("true", "1")


def alternatives(fields: Fields) -> int:
    if (count := fields.get("alternatives")) in (None, ""):
        return 0
    allowed = map(str, range(MAX_ALTERNATIVES + 1))
    if not isinstance(count, int | str) or str(count) not in allowed:
        raise Refusal(f"alternatives should be a whole number from 0 to {MAX_ALTERNATIVES}.")
    return int(count)
