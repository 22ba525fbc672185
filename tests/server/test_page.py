"""The page, in Chromium."""

import codecs

import pytest

from nmt.server import fields, files, uploads
from tests.helpers import AWKWARD_TEXT
from tests.server.serving import ENGLISH, PATIENCE, model, running

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow

ARABIC = "الكلب يركض في الحديقة."
WESTERN = "Western European (Windows-1252)"
SCRIPT = {"Ein Hund.": "A dog.", "Viele Hunde.": "7 dogs.", "Warte.": "Wait."}


@pytest.fixture(scope="module")
def german(tokenizer):
    return model(tokenizer, SCRIPT)


@pytest.fixture(scope="module")
def server(tokenizer, german):
    back = model(tokenizer, {"A dog.": "Der Hund."}, "en", "de")
    with running(german, back, model(tokenizer, {".*": ARABIC}, "en", "ar")) as address:
        yield address


@pytest.fixture
def visit(browser):
    """A script's error, a breach of the page's policy or a request elsewhere fails the test."""
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    faults = []
    expect.set_options(timeout=PATIENCE * 1000)

    def opened(server):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda each: "Failed to load" in each.text or faults.append(each.text))
        page.on("request", lambda each: server.url in each.url or faults.append(each.url))
        assert "default-src 'none'" in page.goto(server.url).headers["content-security-policy"]
        expect(page.get_by_label("From")).to_have_value("de")
        return page

    yield opened
    context.close()
    assert not faults


def choose_file(page, name, content):
    page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": content})


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    return download.value.path().read_text(encoding="utf-8")


def test_the_keyboard_alone_translates_copies_and_swaps(visit, server):
    page = visit(server)
    page.keyboard.type("Ein Hund.")
    expect(page.locator("#translation")).to_have_text("A dog.")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == "A dog."
    for key in ("Shift+Tab", "Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#translation .line")).to_have_text("Der Hund.")
    assert page.locator("#target option").all_inner_texts() == ["German", "Arabic"]


def test_swapping_loses_nothing_that_was_typed(visit, server):
    page = visit(server)
    text = page.locator("#text")
    text.fill("Ein Hund.")

    def swap():
        expect(page.locator("#copy")).to_be_enabled()
        page.click("#swap")

    bring_back = page.get_by_role("button", name="Bring back")
    for undo in swap, lambda: page.keyboard.press("Control+z"), bring_back.click:
        swap()
        expect(text).to_have_value("A dog.")
        undo()
        expect(text).to_have_value("Ein Hund.")
        expect(page.locator("#source")).to_have_value("de")
    swap()
    text.fill("A dog, corrected.")
    for earlier in "Ein Hund.", "A dog, corrected.":
        bring_back.click()
        expect(text).to_have_value(earlier)


def test_each_flagged_line_is_marked_in_place_and_text_stays_text(visit, server):
    page = visit(server)
    page.fill("#text", "Ein Hund.\n\n" + "Viele Hunde.\n" * 31)
    expect(page.locator("#flag-summary")).to_contain_text("31 of 32 lines")
    last = page.locator("#translation .flagged").last
    assert last.inner_text().startswith("7 dogs.\nLine 33\nnumber")
    page.click("#copy")
    assert page.evaluate("navigator.clipboard.readText()") == "A dog.\n\n" + "7 dogs.\n" * 31
    page.fill("#text", AWKWARD_TEXT)
    expect(page.locator("#translation")).to_contain_text("</script><img src=x>")
    assert page.locator("main img, main script").count() == 0


def test_an_answer_to_an_earlier_text_is_never_shown(visit, server, german):
    page = visit(server)
    with page.expect_request("**/translate"):
        page.fill("#text", "Warte.")
    assert german.engine.reached.wait(PATIENCE)
    with page.expect_event("requestfailed"):
        page.fill("#text", "Ein Hund.")
    german.engine.gate.set()
    expect(page.locator("#translation")).to_have_text("A dog.")
    assert page.inner_text("#error") == ""


def test_a_phone_shows_right_to_left_text_without_scrolling_sideways(visit, server):
    page = visit(server)
    page.set_viewport_size({"width": 320, "height": 640})
    page.select_option("#source", "auto")
    page.select_option("#target", "ar")
    page.fill("#text", f"The dog is running in the garden.\n{'1234567890' * 20}")
    expect(page.locator("#translation .line:dir(rtl)")).to_contain_text(ARABIC)
    expect(page.get_by_role("status")).to_have_text("Detected: English")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_it_asks_for_the_key_at_once_and_goes_on_with_what_waited(visit, german):
    with running(german, key="k") as server:
        page = visit(server)
        key = page.get_by_label("API key")
        expect(key).to_be_focused()
        page.fill("#text", "Ein Hund.")
        choose_file(page, "a.txt", b"Ein Hund.")
        for place in "#error", "#file-error":
            expect(page.locator(place)).to_contain_text("needs an API key")
        for entered, place, shown in ("x", "#key-error", "wrong"), ("k", "#translation", "A dog."):
            key.fill(entered)
            key.press("Enter")
            expect(page.locator(place)).to_contain_text(shown)
        expect(key).to_be_hidden()
        assert downloaded(page) == "A dog."
        assert page.inner_text("#error") == page.inner_text("#file-error") == ""


def test_it_outlives_a_restart_with_other_models(visit, tokenizer, german):
    with running(german) as server:
        page = visit(server)
        choose_file(page, "a.txt", b"Ein Hund.")
        expect(page.locator("#download")).to_be_visible()
    assert downloaded(page) == "A dog."
    page.fill("#text", "Ein Hund.")
    choose_file(page, "a.txt", b"Ein Hund.")
    for place in "#error", "#file-error":
        expect(page.locator(place)).to_contain_text("does not answer")
    with running(model(tokenizer, {".*": "Un chien."}, "de", "fr"), port=server.port):
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("#translation")).to_contain_text("Un chien.")
        expect(page.locator("#notice")).to_contain_text("German to English")
        page.get_by_role("button", name="Try the file again").click()
        assert downloaded(page) == "Un chien."
    with running(german, port=server.port):  # the page has not seen this stop
        page.fill("#text", "Viele Hunde.")
        expect(page.locator("#translation")).to_contain_text("7 dogs.")


def test_it_offers_encodings_that_both_sides_know(visit, server):
    page = visit(server)
    choose_file(page, "a.srt", "1\n00:00:01,000 --> 00:00:02,000\nTür\n".encode("cp1252"))
    expect(page.locator("#file-error")).to_contain_text("Choose the encoding")
    for label, word in ("Cyrillic (Windows-1251)", "Tьr"), (WESTERN, "Tür"):
        page.get_by_label("Encoding").select_option(label=label)
        expect(page.locator("#encoding-sample")).to_contain_text(word)
        assert word in downloaded(page)
    known = "all => all.slice(1).map(({value}) => new TextDecoder(value) && value)"
    assert all(map(codecs.lookup, page.eval_on_selector_all("#encoding option", known)))


def test_it_says_that_a_text_or_a_file_is_in_the_target_language(visit, server):
    page = visit(server)
    page.fill("#text", ENGLISH)
    expect(page.get_by_role("status")).to_have_text("This text seems to be in English, not German.")
    choose_file(page, "a.txt", ENGLISH.encode())
    expect(page.locator("#file-error")).to_have_text("a.txt is in English already.")
    page.select_option("#source", "en")
    expect(page.locator("#download")).to_have_text("Download a.de.txt")


def test_a_file_is_refused_in_a_translators_words(visit, server, monkeypatch):
    monkeypatch.setattr(fields, "MAX_UPLOAD_BYTES", 100_000)
    monkeypatch.setattr(uploads, "MAX_FILE_CHARACTERS", 100)
    page = visit(server)
    for name, content, words in (
        ("a.pdf", b"%PDF-1.7", "PDF files cannot be translated. Open a.pdf in Word"),
        ("a.docx", b"PK", "a.docx is damaged"),
        ("a.txt", b"Hund " * 30, "Split it into smaller files"),
    ):
        choose_file(page, name, content)
        expect(page.locator("#file-error")).to_contain_text(words)
    monkeypatch.setattr(files.Results, "room_for_one", None)  # a large file is never sent
    choose_file(page, "a.txt", b" " * 200_000)
    expect(page.locator("#file-error")).to_contain_text("has 0.2 MB, and the limit is 0.1 MB")


def test_a_long_review_has_two_columns_and_says_that_it_is_cut(visit, server):
    page = visit(server)
    page.set_viewport_size({"width": 320, "height": 640})
    choose_file(page, "a.txt", b"Viele Hunde.\n" * 102)
    expect(page.locator("#review-title")).to_contain_text("100 worst of 102")
    source, translation = (page.locator(".sides p").nth(n).bounding_box() for n in (0, 1))
    assert source["y"] == translation["y"] and source["x"] + source["width"] < translation["x"]
    page.get_by_role("button", name="Show all 102").click()
    expect(page.locator("#review > li")).to_have_count(102)
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_a_dropped_file_is_translated_reviewed_and_downloaded(visit, server):
    page = visit(server)
    drop = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(drop, ["<img src=x>.html", '<html lang="fr"><p>Viele Hunde.'])
    expect(page.locator("#file-error")).to_contain_text("declares the source language fr")
    page.get_by_role("button", name="Translate it anyway").click()
    expect(page.locator("#review")).to_contain_text("7 dogs.")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download <img src=x>.en.html").click()
    assert download.value.path().read_text() == '<html lang="en"><p>7 dogs.'


def test_a_file_is_chosen_by_keyboard(visit, server):
    page = visit(server)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Translate a file").press("Enter")
    chooser.value.set_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"Ein Hund."})
    expect(page.locator("#file-status")).to_contain_text("1 translated")
