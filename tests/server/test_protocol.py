import logging
from urllib.error import HTTPError

import pytest
from libretranslatepy import LibreTranslateAPI

from nmt.server import batching, fields
from scripts.bench.serving_clients import post, post_json, wrong_requests
from tests.server.serving import DE_EN, ENGLISH, GERMAN, PATIENCE, answer_on, model, running

SCRIPT = {
    "Ein Hund.": ["A dog.", "One dog.", "A hound."],
    "Eine Katze.": ["A cat.", "One cat."],
    "Viele Hunde.": "7 dogs.",
    "Ich sehe (.*) Hunde.": "I see dogs.",
    "Ein Zeichen.": "A sign <img src=x & more.",
    GERMAN: ENGLISH,
}
WRONG = wrong_requests("de", "en")


@pytest.fixture(scope="module")
def german(tokenizer):
    return model(tokenizer, SCRIPT)


@pytest.fixture(scope="module")
def server(tokenizer, german):
    with running(german, model(tokenizer, {".*": "Olá."}, "eng", "pt-BR")) as address:
        yield address


@pytest.fixture(scope="module")
def locked(german):
    with running(german, key="clé") as address:
        yield address


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


def test_libretranslates_client_works(server):
    client = LibreTranslateAPI(server.url)
    assert client.translate(GERMAN, "de", "en") == client.translate(GERMAN, "auto", "en") == ENGLISH
    assert client.detect(GERMAN) == [{"language": "de", "confidence": 100}]
    assert client.languages() == [
        {"code": "de", "name": "German", "targets": ["en"]},
        {"code": "en", "name": "English", "targets": ["pt-BR"]},
        {"code": "pt-BR", "name": "Portuguese (Brazil)", "targets": []},
    ]


def test_clients_learn_the_protocol_the_limits_and_the_need_for_a_key(server, locked):
    settings = server.ask("GET", "/frontend/settings").json
    assert settings["language"]["source"] == {"code": "de", "name": "German"}
    assert (settings["charLimit"], settings["keyRequired"]) == (100_000, False)
    assert ".docx" in settings["supportedFilesFormat"]
    assert locked.ask("GET", "/frontend/settings").json["keyRequired"]
    spec = locked.ask("GET", "/spec").json
    assert spec["info"]["title"] == "LibreTranslate"
    for path, (method,) in spec["paths"].items():
        assert server.ask(method.upper(), path).status == {"get": 200, "post": 400}[method]


def test_each_flagged_line_is_named_on_request(server):
    text = "\nEin Hund.\r\n\n" + "Viele Hunde.\n" * 31
    flagged = server.translate(text, flagged_lines=True)["flaggedLines"]
    assert [line["line"] for line in flagged] == list(range(4, 35))
    assert all("7" in line["reasons"]["number"] for line in flagged)


def test_fields_come_as_json_a_form_a_query_or_parts(server):
    form = "q=Ein+Hund.&source=de&target=en"
    given = {"q": "Ein Hund."} | DE_EN
    part = '--b\r\nContent-Disposition: form-data; name="{}"\r\n\r\n{}\r\n'
    parts = "".join(part.format(*each) for each in given.items()) + "--b--\r\n"
    for request in (
        post_json(given),
        post_json(given).replace(b"application/json", b"text/plain"),
        post_json(given).replace(b"Host", b"Connection: Upgrade\r\nUpgrade: h2c\r\nHost"),
        post(form.encode(), "application/x-www-form-urlencoded"),
        post(b"", path=f"/translate?{form}"),
        post(parts.encode(), "multipart/form-data; boundary=b"),
    ):
        assert server.send(request).json == {"translatedText": "A dog.", "flags": [], "reasons": {}}


def test_a_list_gets_lists(server):
    answer = server.translate(["Ein Hund.", "", "Viele Hunde."], alternatives=1)
    assert answer["translatedText"] == ["A dog.", "", "7 dogs."]
    assert answer["alternatives"] == [["One dog."], [], []]
    assert answer["flags"] == [[], [], ["number"]]
    assert "7" in answer["reasons"][2]["number"]
    assert server.translate([])["translatedText"] == []


def test_line_breaks_and_indentation_are_kept(server):
    shape = "\n  {}\r\n\r\n\t{} \u2028{}\r \n"
    answer = server.translate(shape.format("Ein Hund.", "Eine Katze.", "12"), alternatives="2")
    assert answer["translatedText"] == shape.format("A dog.", "A cat.", "12")
    assert len({answer["translatedText"], *answer["alternatives"]}) == 3
    assert server.translate("Ein Hund.\n" * 101)["translatedText"] == "A dog.\n" * 101


def test_codes_are_matched_loosely_and_equal_languages_copy(server):
    assert server.translate("Ein Hund.", source="DEU", target="en_US")["translatedText"] == "A dog."
    assert server.translate("Hello.", source="en", target="pt")["translatedText"] == "Olá."
    assert server.translate("Ein Hund.", target="de-AT")["translatedText"] == "Ein Hund."
    assert "de-en, en-pt-BR" in server.post(q="Hund", source="de", target="pt").json["error"]


def test_auto_detects_each_text_and_copies_the_target_language(server):
    answer = server.translate([GERMAN, ENGLISH, "Ein Hund.", "12"], source="auto")
    assert answer["translatedText"] == [ENGLISH, ENGLISH, "A dog.", "12"]
    assert [each["language"] for each in answer["detectedLanguage"]] == ["de", "en", "de", "de"]
    french = "Le petit chien court aujourd'hui dans la grande prairie."
    assert server.post("/detect", q=french).json[0]["confidence"] < 1
    assert server.translate(french, source="auto")["detectedLanguage"]["language"] == "de"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ('<p title="a\nb">\n  Ein Hund.\n</p>\n', '<p title="a\nb">\n  A dog.\n</p>\n'),
        ("<p>Ein\n  Hund.</p><pre>Ein\nHund.</pre>", "<p>A dog.</p><pre>Ein\nHund.</pre>"),
        ("<p>Ein Zeichen.</p>", "<p>A sign &lt;img src=x &amp; more.</p>"),
        ("<script>a < b && c</script>Ein Hund.", "<script>a < b && c</script>A dog."),
    ],
)
def test_html_keeps_its_markup_and_gains_none(server, given, expected):
    assert server.translate(given, format="html")["translatedText"] == expected


@pytest.mark.parametrize("markup", ["<my-tag hidden>", "&lt;", "&amp;", "<a b='&quot;' c>"])
def test_html_keeps_markup_that_the_model_would_drop(server, markup):
    assert markup in server.translate(f"Ich sehe {markup} Hunde.", format="html")["translatedText"]


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_request_gets_an_error_and_is_not_logged(server, name, caplog):
    caplog.set_level(logging.INFO)
    request, status = WRONG[name]
    answer = server.send(request)
    assert answer.status == status
    assert name in ("no HTTP", "endless headers") or list(answer.json) == ["error"]
    assert not caplog.text


def test_neither_a_warning_nor_a_failure_logs_text(server, caplog):
    assert server.translate("Secret " * 400)["translatedText"]  # it is cut, with a warning
    assert not caplog.text
    assert server.post(q="Secret Gift", **DE_EN).status == 503
    assert "ValueError" in caplog.text
    assert "Secret" not in caplog.text


def test_an_oversized_request_is_refused_before_its_body_and_the_client_hears_it(server):
    head, _ = post(b"x" * 3_000_000).split(b"\r\n\r\n")
    assert "2,000,000 bytes" in server.send(head + b"\r\n\r\n").json["error"]
    assert server.ask("POST", "/translate", b"x" * 30_000_000, Connection="close").status == 400


def test_a_stalled_upload_is_refused(server, monkeypatch):
    monkeypatch.setattr(fields, "UPLOAD_SECONDS", 0.01)
    assert "did not arrive" in server.send(post(b"{}")[:-1]).json["error"]


def test_a_full_queue_refuses_at_once_and_a_hang_up_makes_room(server, german, monkeypatch):
    monkeypatch.setattr(batching, "MAX_WAITING_REQUESTS", 1)
    with server.connect() as waiting:
        waiting.sendall(post_json({"q": "Warte."} | DE_EN))
        assert german.engine.reached.wait(PATIENCE)
        refused = server.post(q="Ein Hund.", **DE_EN)
        assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
    assert any(server.post(q="Ein Hund.", **DE_EN).status == 200 for _ in range(100))
    german.engine.gate.set()


def test_clients_that_ask_together_get_their_own_answers(server):
    connections = [server.connect() for _ in range(20)]
    for number, connection in enumerate(connections):
        connection.sendall(post_json({"q": f"Nummer {number}"} | DE_EN))
    for number, connection in enumerate(connections):
        with connection:
            assert answer_on(connection).json["translatedText"] == f"Nummer {number}"


def test_the_key_guards_translating_and_detecting(locked):
    assert LibreTranslateAPI(locked.url, "clé").translate("Ein Hund.", "de", "en") == "A dog."
    with pytest.raises(HTTPError, match="403"):
        LibreTranslateAPI(locked.url).detect("Ein Hund.")
    for key in ("cl", "", None, ["clé"], "\ud800"):
        assert locked.post(q="Ein Hund.", api_key=key, **DE_EN).status == 403
    assert locked.ask("POST", "/languages").status == 200


def test_other_web_sites_may_read_answers_only_with_a_key(server, locked):
    def allows(address, origin):
        asked = {"Origin": origin, "Access_Control_Request_Method": "POST"}
        answers = [address.ask(method, "/translate", **asked) for method in ("OPTIONS", "POST")]
        (allowed,) = {each.headers["Access-Control-Allow-Origin"] for each in answers}
        assert answers[0].status == 200 or "error" in answers[0].json
        return allowed == origin

    origins = "https://site.example", "null", "moz-extension://1234"
    assert [allows(server, each) for each in origins] == [False, False, True]
    assert [allows(locked, each) for each in origins] == [True, True, True]
