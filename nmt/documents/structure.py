"""Recognising structured text that no format here reads. Translating its lines would break it."""

import regex

from nmt.documents import ending_of
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile

_START_BYTES = 2**16
# No ending has two letters, since a corpus's files end in the code of their language.
_ENDINGS = {
    "a table": "csv tsv",
    "a translation memory or a term base": "tmx tbx",
    "JSON of another kind": "jsonl ndjson json5 jsonc ipynb xcstrings",
    "YAML": "yaml yml",
    "a file of keys and values": "properties strings toml ini cfg conf ftl desktop",
    "XML": "xml resx resw plist stringsdict svg xaml dita ditamap fodt opf",
    "subtitles of another kind": "ass ssa sbv ttml dfxp lrc",
    "markup": "rst tex adoc asciidoc org rmd qmd",
    "a program or a template": "php jsx tsx vue css jinja erb hbs",
}
_STARTS = {
    "XML or HTML": r"(?i)<\?xml\s|<!DOCTYPE\s|<html[\s>]|<[\w:]++(?:\s[^<>]*+)?>\s*\n\s*+<",
    "JSON": r'\{\s*+"[^"\n]*+"\s*+:|\[\s*+(?:\{\s*+"|"[^"\n]*+"\s*+[,\]])',
    "gettext PO": r'(?:#.*+\s++)*+msg(?:id|ctxt) ".*+\s++(?:"|msg)',
    "subtitles": r"WEBVTT\b|\[Script Info\]|\d++\s++\d++:\d\d:\d\d[,.]\d++ *+-->",
    "YAML": r"(?:(?:#.*+|---)\s++)*+[a-z][\w.-]*+:[ \r]*+\n +[\w.-]++:\s",
    "LaTeX": r"(?:%.*+\s++)*+\\documentclass\b",
    "a program or a template": r"<\?php\s|#!/",
}
_COMMENT = regex.compile(r"\s*+(?:[#;!]|//|/\*|\[[^\]]++\]\s*+$|$)")
_KEY_AND_VALUE = regex.compile(r'\s*+(?:[A-Za-z_][\w.-]*+|"[^"]++")\s*+=')
_FEWEST_KEYS = 3


def structure_of(name: str, start: bytes) -> str | None:
    """What the file is, if its name or its first bytes show that it is not plain text."""
    for kind, endings in _ENDINGS.items():
        if ending_of(name)[1:] in endings.split():
            return kind
    text = start[:_START_BYTES].decode(errors="ignore").replace("\0", "").lstrip("\ufeff \t\r\n")
    for kind, pattern in _STARTS.items():
        if regex.match(pattern, text):
            return kind
    lines = [line for line in text.split("\n") if not _COMMENT.match(line)]
    keys = sum(_KEY_AND_VALUE.match(line) is not None for line in lines)
    return "a file of keys and values" if keys >= max(_FEWEST_KEYS, 0.8 * len(lines)) else None


def is_test_set(file: TextFile) -> bool:
    """Whether it is WMT's SGML or IWSLT's XML, whose segments are read as lines."""
    if ending_of(str(file)) not in (".xml", ".sgm", ".sgml"):
        return False
    start = _start_of(file).replace(b"\0", b"")
    return not start or regex.search(rb"(?i)<seg[\s>]", start) is not None


def _start_of(file: TextFile) -> bytes:
    """A pipe can be read only once, so it is not looked into."""
    return file.head(_START_BYTES) if file.is_regular else b""


def check_is_plain(file: TextFile, option: str) -> None:
    """`option` is how the user would choose a format."""
    if not is_test_set(file) and (kind := structure_of(str(file), _start_of(file))):
        raise UserError(
            f"{file} looks like {kind}, and translating its lines would break it. Name its format "
            f"with {option}, if it is one that nmt reads. The format `lines` translates each line."
        )
