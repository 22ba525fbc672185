import json
import time
from urllib.parse import urlsplit

import pytest

from nmt.server import fields, files, uploads
from tests.documents.test_docx import run
from tests.documents.translating import members_of, word_file
from tests.server.serving import DE_EN, ENGLISH, GERMAN, PATIENCE, model, running, upload

FRENCH = b'msgid ""\nmsgstr "Language: fr"\n\nmsgid "Ein Hund."\nmsgstr ""\n'


@pytest.fixture(scope="module")
def server(tokenizer):
    with running(model(tokenizer, {"Ein Hund.": "A dog.", "Viele Hunde.": "7 dogs."})) as address:
        yield address


def fetch(server, answer):
    assert answer.status == 200, answer.json
    assert answer.json["translatedFileUrl"].startswith(server.url)
    return server.ask("GET", urlsplit(answer.json["translatedFileUrl"]).path)


@pytest.mark.parametrize("source", ["de", "auto"])
def test_a_word_file_is_translated_and_fetched(server, source):
    answer = upload(server, "Tür.docx", word_file(f"<w:p>{run('Ein Hund.')}</w:p>"), source=source)
    result = fetch(server, answer)
    assert b">A dog.<" in members_of(result.json)["word/document.xml"]
    assert result.headers["Content-Disposition"] == "attachment; filename*=UTF-8''T%C3%BCr.en.docx"


def test_a_page_comes_back_as_a_download_with_its_flags(server):
    answer = upload(server, "../x/a.html", b"<p>Ein Hund.\n<p>Viele Hunde.")
    result = fetch(server, answer)
    assert result.json == b"<p>A dog.\n<p>7 dogs."
    assert result.headers["Content-Type"] == "application/octet-stream"
    assert answer.json["translatedFileUrl"].endswith("/a.en.html")
    assert answer.json["counts"]["translated"] == 2
    worst = answer.json["review"][0]
    assert worst["place"] == "line 2" and "7" in worst["reasons"]["number"]


@pytest.mark.parametrize(
    ("name", "content", "given", "cause"),
    [
        ("a.pdf", b"%PDF-", {}, "PDF files cannot be translated. Open a.pdf in Word"),
        ("a.docx", b"%PDF-", {}, "PDF files cannot be translated"),
        ("a.DOC", b"\xd0\xcf", {}, "save it as a Word document"),
        ("a.pptx", b"PK", {}, "a kind of file that cannot be translated. These kinds can: "),
        ("a.xml", b"<a/>", {}, "Android strings"),
        ("a.docx", b"PK\3\4", {}, "is damaged"),
        ("a.docx", b"\xd0\xcf\x11\xe0", {}, "has a password"),
        ("a.docx", word_file("<w:p>"), {}, "is damaged"),
        ("a.docx", b"", {}, "a.docx is empty"),
        ("a.txt", b"Hund", {"whole_review": "maybe"}, "true or false"),
        ("a.json", b"{", {}, "cannot be read as JSON"),
        ("a.txt", b"T\xfcr", {}, "name it with the field encoding"),
        ("a.txt", b"Hund", {"encoding": "none"}, "encoding"),
        ("a.txt", b"Hund", {"target": "fr"}, "is not served"),
        ("a.txt", b"Hund", {"target": "de"}, "the same language"),
        ("a.po", FRENCH, {}, "ignore_languages=true"),
        ("a.txt", b"Hund " * 30, {}, "the limit is 100"),
        ("a.txt", b" " * 120_000, {}, "limit of 0.1 MB"),
    ],
    ids=range(18),
)
def test_a_wrong_upload_is_refused(server, monkeypatch, name, content, given, cause):
    monkeypatch.setattr(fields, "MAX_UPLOAD_BYTES", 100_000)
    monkeypatch.setattr(uploads, "MAX_FILE_CHARACTERS", 100)
    answer = upload(server, name, content, **given)
    assert answer.status == 400 and cause in answer.json["error"]


def documents_of(lines):
    cue = "{}\n00:00:01,000 --> 00:00:02,000\n{}\n\n"
    texts = {
        "a.txt": "\n".join(lines),
        "a.md": "\n\n".join(lines),
        "a.html": "".join(f"<p>{line}</p>" for line in lines),
        "a.json": json.dumps(dict(enumerate(lines))),
        "a.srt": "".join(cue.format(*numbered) for numbered in enumerate(lines, 1)),
    }
    word = word_file("".join(f"<w:p>{run(line)}</w:p>" for line in lines))
    return {name: text.encode() for name, text in texts.items()} | {"a.docx": word}


@pytest.mark.parametrize("name", documents_of([]))
def test_a_long_file_is_refused_before_it_is_parsed(server, monkeypatch, name):
    monkeypatch.setattr(uploads, "MAX_FILE_CHARACTERS", 300)
    monkeypatch.setattr(uploads, "open_document", None)
    content = documents_of([f"{GERMAN} {n}" for n in range(9)])[name]
    assert "the limit is 300. Split it" in upload(server, name, content).json["error"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Ein Hund.\n" * 50),
        ("a.html", f"<script>{GERMAN * 9}</script><p class='{GERMAN * 9}'>Ein Hund."),
        ("a.md", f"Ein Hund.\n\n![](data:image/png;base64,{'A' * 400})"),
        ("a.json", json.dumps({f"some.long.key.{n}": "Ein Hund." for n in range(50)})),
        ("a.po", f'msgid "{GERMAN * 9}"\nmsgstr "Done."\n\nmsgid "Ein Hund."\nmsgstr ""\n'),
        ("a.json", json.dumps({"a": "Ein Hund.", "b": "Tür " * 50})),
        ("a.html", "<p>Ein Hund.<p>" + "T&uuml;r " * 50),
    ],
    ids=range(7),
)
def test_only_text_to_translate_counts_towards_the_limit(server, monkeypatch, name, content):
    monkeypatch.setattr(uploads, "MAX_FILE_CHARACTERS", 300)
    assert b"A dog." in fetch(server, upload(server, name, content.encode())).json


@pytest.mark.parametrize("source", ["de", "auto"])
@pytest.mark.parametrize("name", documents_of([]))
def test_a_file_in_the_target_language_is_refused(server, name, source):
    answer = upload(server, name, documents_of([ENGLISH] * 6)[name], source=source)
    assert f"{name} is in English already" in answer.json["error"]
    assert answer.json["field"] == "ignore_languages"


@pytest.mark.parametrize(
    ("text", "given", "warning"),
    [
        (ENGLISH, {"ignore_languages": "true"}, "the same as the original"),
        ("Le petit chien court aujourd'hui dans la prairie.\n" * 6, {}, "seem to be in German"),
        ("12\n", {}, "has no text to translate"),
    ],
    ids=range(3),
)
def test_a_file_that_gains_nothing_gets_a_warning(server, text, given, warning):
    assert warning in upload(server, "a.txt", text.encode(), **given).json["warnings"][0]


def test_a_file_with_some_of_the_target_language_is_translated(server):
    text = f"{ENGLISH}\n" * 4 + f"{GERMAN}\n" * 15 + "Ein Hund."
    assert upload(server, "a.txt", text.encode()).json["warnings"] == []


def test_a_cut_review_says_so(server):
    for is_whole, listed in ("false", 100), ("true", 102):
        answer = upload(server, "a.txt", b"Viele Hunde.\n" * 102, whole_review=is_whole).json
        assert (len(answer["review"]), answer["reviewOmitted"]) == (listed, 102 - listed)


def test_the_fields_overrule_the_languages_and_the_encoding(server):
    assert b"A dog." in fetch(server, upload(server, "a.po", FRENCH, ignore_languages="true")).json
    assert (
        fetch(server, upload(server, "a.txt", b"T\xfcr", encoding="cp1252")).json == "Tür".encode()
    )
    assert "field file is missing" in server.post("/translate_file", **DE_EN).json["error"]


def test_a_result_is_forgotten_in_time(server, monkeypatch):
    monkeypatch.setattr(files, "KEPT_SECONDS", 0.05)
    answer = upload(server, "a.txt", b"Ein Hund.")
    deadline = time.monotonic() + PATIENCE
    while fetch(server, answer).status != 404:
        assert time.monotonic() < deadline
    assert "has expired" in fetch(server, answer).json["error"]


def test_a_full_server_refuses_more(tokenizer, monkeypatch):
    monkeypatch.setattr(files, "MAX_KEPT_FILES", 1)
    with running(model(tokenizer, {}), key="k") as server:
        statuses = [upload(server, "a.txt", b"Hund", api_key=key).status for key in "xkk"]
    assert statuses == [403, 200, 429]
