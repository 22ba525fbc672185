"""The file formats that translators are given: units of text out, their translations back in.

No module here knows a model. To add a format, subclass `Document`, and list it in `FORMATS`.
"""

import re
from importlib import import_module
from pathlib import PurePath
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
    is_bilingual: bool = False  # it holds sources too, so its reader takes an earlier output


FORMATS = {
    "lines": Format("lines", (), "lines.Lines"),
    "po": Format("gettext PO", (".po", ".pot"), "po.Po", is_bilingual=True),
    "xliff": Format(
        "XLIFF",
        (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"),
        "xliff.Xliff",
        is_bilingual=True,
    ),
    "srt": Format("SubRip", (".srt",), "subtitles.SubRip"),
    "vtt": Format("WebVTT", (".vtt", ".webvtt"), "subtitles.WebVtt"),
    "markdown": Format(
        "Markdown", (".md", ".mdx", ".markdown", ".mdown", ".mkd"), "markdown.Markdown"
    ),
    "html": Format("HTML", (".html", ".htm", ".xhtml"), "html.Html"),
    "json": Format("JSON", (".json", ".arb"), "json.Json"),
    "android": Format("Android strings", (), "android.Android"),
    "docx": Format("Word", (".docx",), "docx.Docx"),
}

_BEFORE_THE_ROOT = 2**16  # bytes, such as those of a licence in a comment
_ROOT = (
    rb"(?s)(?:[^<]++|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\])?\s*+>)*+"
    rb"<(?:\w++:)?(\w++)[\s/>]"
)
_BY_ROOT = {b"resources": "android", b"xliff": "xliff"}


def ending_of(name: str) -> str:
    """In small letters, and without that of a compression."""
    path = PurePath(name.lower())
    return (path.with_suffix("") if path.suffix in (".gz", ".bz2", ".xz", ".zst") else path).suffix


def format_by_name(name: str) -> str:
    return next((key for key in FORMATS if ending_of(name) in FORMATS[key].endings), "lines")


def format_of(file: "TextFile", content: bytes | None = None) -> str:
    """The format that the name tells, or for XML the root. Without NULs, UTF-16 is found too."""
    if ending_of(str(file)) != ".xml":
        return format_by_name(str(file))
    if content is None:
        content = file.head(_BEFORE_THE_ROOT) if file.is_regular else b""
    root = re.match(_ROOT, content[:_BEFORE_THE_ROOT].replace(b"\0", b""))
    return _BY_ROOT.get(root[1], "lines") if root else "lines"


def check_output_name(name: str, format: str) -> None:
    if (other := format_by_name(name)) not in (format, "lines"):
        raise UserError(
            f"the name {name} means {FORMATS[other].title}, but the translation is "
            f"{FORMATS[format].title}, like its source. Formats are not converted."
        )


def open_document(
    source: "Source", format: str, target_lang: str, earlier: "Source | None" = None
) -> "Document":
    """A bilingual format keeps the translations of an `earlier` output."""
    module, _, name = FORMATS[format].reader.partition(".")
    reader = getattr(import_module(f"{__name__}.{module}"), name)
    return reader(source, target_lang, earlier) if earlier else reader(source, target_lang)
