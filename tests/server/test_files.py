import time
from urllib.parse import urlsplit

import pytest

from nmt.server import fields, files
from tests.documents.test_docx import run
from tests.documents.translating import members_of, word_file
from tests.server.serving import DE_EN, PATIENCE, model, running

FRENCH = b'msgid ""\nmsgstr "Language: fr"\n\nmsgid "Ein Hund."\nmsgstr ""\n'


@pytest.fixture(scope="module")
def server(tokenizer):
    with running(model(tokenizer, {"Ein Hund.": "A dog.", "Viele Hunde.": "7 dogs."})) as address:
        yield address


def upload(server, name, content, **given):
    head = '--edge\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n'
    parts = [f"{head.format(key, '')}{value}".encode() for key, value in (DE_EN | given).items()]
    parts += head.format("file", f'; filename="{name}"').encode() + content, b"--edge--\r\n"
    kind = "multipart/form-data; boundary=edge"
    return server.ask("POST", "/translate_file", b"\r\n".join(parts), Content_Type=kind)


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
        ("a.pdf", b"%PDF-", {}, "should end in .txt"),
        ("a.json", b"{", {}, "cannot be read as JSON"),
        ("a.txt", b"T\xfcr", {}, "name it with the field encoding"),
        ("a.txt", b"Hund", {"encoding": "none"}, "encoding"),
        ("a.txt", b"Hund", {"target": "fr"}, "is not served"),
        ("a.txt", b"Hund", {"target": "de"}, "the same language"),
        ("a.po", FRENCH, {}, "ignore_languages=true"),
        ("a.txt", b"Hund " * 30, {}, "limit of 100"),
        ("a.txt", b" " * 2000, {}, "limit of 1,000 bytes"),
    ],
    ids=range(9),
)
def test_a_wrong_upload_is_refused(server, monkeypatch, name, content, given, cause):
    monkeypatch.setattr(fields, "MAX_UPLOAD_BYTES", 1000)
    monkeypatch.setattr(files, "MAX_FILE_CHARACTERS", 100)
    answer = upload(server, name, content, **given)
    assert answer.status == 400 and cause in answer.json["error"]


def test_the_fields_overrule_the_languages_and_the_encoding(server):
    assert b"A dog." in fetch(server, upload(server, "a.po", FRENCH, ignore_languages="true")).json
    assert (
        fetch(server, upload(server, "a.txt", b"T\xfcr", encoding="cp1252")).json == "Tür".encode()
    )
    assert "field file is missing" in server.post("/translate_file", **DE_EN).json["error"]


def test_a_result_is_forgotten_in_time(server, monkeypatch):
    monkeypatch.setattr(files, "KEPT_SECONDS", 0.05)
    answer, deadline = upload(server, "a.txt", b"Ein Hund."), time.monotonic() + PATIENCE
    while fetch(server, answer).status != 404:
        assert time.monotonic() < deadline


def test_a_full_server_refuses_more(tokenizer, monkeypatch):
    monkeypatch.setattr(files, "MAX_KEPT_FILES", 1)
    with running(model(tokenizer, {}), key="k") as server:
        statuses = [upload(server, "a.txt", b"Hund", api_key=key).status for key in "xkk"]
    assert statuses == [403, 200, 429]
