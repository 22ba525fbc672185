"""Which format and which encoding a file is read in."""

from pathlib import Path

import pytest

from nmt import UserError
from nmt.documents import format_of, open_document
from nmt.documents.document import plain
from nmt.documents.source import Source
from nmt.documents.structure import check_is_plain
from nmt.system.text_file import TextFile
from tests.documents.test_merging import EN, unit
from tests.documents.test_xliff import ONE
from tests.documents.translating import translated

SRT = "1\n00:00:01,000 --> 00:00:02,000\nTür\n"
XLIFF = ONE.format(unit(1, "Tür"))
PO = f'{EN}msgid "Tür"\nmsgstr ""\n'


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("app_de.arb", "json"),
        ("a.markdown", "markdown"),
        ("a.XHTML", "html"),
        ("a.docx.sdlxliff", "xliff"),
        ("a.mqxliff", "xliff"),
        ("a.xml", "xliff"),
        ("a.po.gz", "po"),
        ("a.de.gz", "lines"),
    ],
)
def test_the_name_tells_the_format(name, format):
    assert format_of(TextFile(name), XLIFF.encode()) == format


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("de.yml", "gruss: Hallo\n"),
        ("a.properties", "a=Hallo\n"),
        ("a.csv", "a,b\n"),
        ("de.ts", '<?xml version="1.0"?><TS/>'),
        ("a.xml", "<book><p>Hallo</p></book>"),
        ("a.data", '<texts lang="de">\n  <text>Hallo</text>\n</texts>'),
        ("a.i18n", '{\n  "a": "Hallo"\n}'),
        ("a.lang", "# Menü\nmenu.a=Auf\nmenu.b=Zu\nmenu.c=Aus\n"),
        ("a.locale", "de:\n  gruss: Hallo\n"),
        ("a.txt", SRT),
        ("messages", PO),
    ],
)
def test_other_structured_text_is_refused(name, content):
    Path(name).write_text(content)
    with pytest.raises(UserError, match=f"{name} looks like .* --format"):
        check_is_plain(TextFile(name), "--format")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("news.ts", "Avuxeni.\n"),
        ("a.de", "<b>Hund</b>\n<i>Katze</i>\n"),
        ("a.de", "{name} rennt.\n[1] Hund\n"),
        ("a.de", "fehler: Hund\nwarnung: Katze\nhinweis: Maus\n"),
        ("a.de", "x = 1\n"),
        ("a.de", ""),
        ("tst.de.xml", '<?xml version="1.0"?><mteval><seg id="1">Hund</seg></mteval>'),
    ],
)
def test_plain_text_and_test_sets_are_not(name, content):
    Path(name).write_text(content)
    assert check_is_plain(TextFile(name), "--format") is None


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    ("name", "text"), [("a.srt", SRT), ("a.po", PO), ("a.json", '["Tür"]'), ("a.xlf", XLIFF)]
)
def test_a_byte_order_mark_declares_utf_16(name, text, encoding):
    assert "Door" in translated(name, f"\ufeff{text}".encode(encoding), {"Tür": "Door"})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.po", PO.replace("UTF-8", "ISO-8859-1")),
        ("a.po", PO.replace("UTF-8", "unknown")),
        ("a.xlf", f'<?xml version="1.0" encoding="windows-1252"?>{XLIFF}'),
        ("a.html", '<meta charset="iso-8859-1"><p>Tür'),
    ],
)
def test_a_named_encoding_wins_over_a_wrong_declaration(name, text):
    source = Source(TextFile.given(name, "utf-8"), text.encode())
    document = open_document(source, format_of(source.file), "en")
    assert [plain(unit.text) for unit in document.units] == ["Tür"]
    assert b"utf-8" in document.write().lower()
