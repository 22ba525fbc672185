"""The page, in Chromium."""

import pytest

from tests.helpers import AWKWARD_TEXT
from tests.server.serving import PATIENCE, model, running

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow

ARABIC = "الكلب يركض في الحديقة."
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
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    expect.set_options(timeout=PATIENCE * 1000)

    def opened(server):
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda each: "Failed to load" in each.text or faults.append(each.text))
        page.on("request", lambda each: each.url.startswith(server.url) or faults.append(each.url))
        assert "default-src 'none'" in page.goto(server.url).headers["content-security-policy"]
        expect(page.get_by_label("From")).to_have_value("de")
        return page

    yield opened
    context.close()
    assert not faults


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
    expect(page.locator("#translation")).to_have_text("Der Hund.")
    assert page.locator("#target option").all_inner_texts() == ["German", "Arabic"]


def test_flags_have_reasons_and_text_stays_text(visit, server):
    page = visit(server)
    page.fill("#text", f"Viele Hunde.\n{AWKWARD_TEXT}")
    expect(page.locator("#flags li", has_text="number")).to_contain_text("7")
    assert "</script><img src=x>" in page.inner_text("#translation")
    assert page.locator("#translation *, main img").count() == 0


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
    expect(page.locator("#translation:dir(rtl)")).to_contain_text(ARABIC)
    expect(page.get_by_role("status")).to_have_text("Detected: English")
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_it_asks_for_the_key_and_shows_errors(visit, german):
    with running(german, key="k") as server:
        page = visit(server)
        page.fill("#text", "Ein Hund.")
        expect(page.get_by_role("alert")).to_contain_text("needs an API key")
        for key, place, shown in (("x", "#error", "wrong"), ("k", "#translation", "A dog.")):
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.locator(place)).to_contain_text(shown)
        expect(page.get_by_label("API key")).to_be_hidden()
    page.keyboard.type("x")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    assert page.inner_text("#translation") == ""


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
