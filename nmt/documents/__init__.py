"""The file formats that translators are given: units of text out, their translations back in.

No module here knows a model. To add a format, subclass `Document`, and list it in `FORMATS`.
"""

import re
from importlib import import_module
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple

from nmt.system.errors import UserError

if TYPE_CHECKING:
    from nmt.documents.document import Document
    from nmt.documents.source import Source
    from nmt.system.text_file import TextFile


class Format(NamedTuple):
    title: str
    endings: tuple[str, ...]
    reader: str  # a module here and its class, imported late so that the command starts sooner


FORMATS = {
    "lines": Format("lines", (), "lines.Lines"),
    "po": Format("gettext PO", (".po", ".pot"), "po.Po"),
    "xliff": Format("XLIFF", (".xlf", ".xliff"), "xliff.Xliff"),
    "srt": Format("SubRip", (".srt",), "subtitles.SubRip"),
    "vtt": Format("WebVTT", (".vtt",), "subtitles.WebVtt"),
    "markdown": Format("Markdown", (".md", ".mdx"), "markdown.Markdown"),
    "html": Format("HTML", (".html", ".htm"), "html.Html"),
    "json": Format("JSON", (".json",), "json.Json"),
    "android": Format("Android strings", (), "android.Android"),
    "docx": Format("Word", (".docx",), "docx.Docx"),
}

_BEFORE_THE_ROOT = 2**16  # bytes, such as those of a licence in a comment
_ANDROID = (
    rb"(?s)(?:[^<]++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\])?\s*+>)*+<resources[\s/>]"
)


def format_by_name(name: str) -> str:
    ending = PurePath(name).suffix.lower()
    return next((key for key, each in FORMATS.items() if ending in each.endings), "lines")


def format_of(file: "TextFile", content: bytes | None = None) -> str:
    """The format that the name tells, or for XML the root. Without NULs, UTF-16 is found too."""
    if not str(file).lower().endswith(".xml"):
        return format_by_name(str(file))
    if content is None:
        content = file.head(_BEFORE_THE_ROOT) if Path(file.path).is_file() else b""
    start = content[:_BEFORE_THE_ROOT].replace(b"\0", b"")
    return "android" if re.match(_ANDROID, start) else "lines"


def check_output_name(name: str, format: str) -> None:
    if (other := format_by_name(name)) not in (format, "lines"):
        raise UserError(
            f"the name {name} means {FORMATS[other].title}, but the translation is "
            f"{FORMATS[format].title}, like its source. Formats are not converted."
        )


def open_document(source: "Source", format: str, target_lang: str) -> "Document":
    module, _, reader = FORMATS[format].reader.partition(".")
    return getattr(import_module(f"{__name__}.{module}"), reader)(source, target_lang)
