import json
from pathlib import Path

import pytest

from tests.helpers import AWKWARD_TEXT

SENTENCE = "Der Hund sieht die Katze."


def opened(nmt, open_page, model, *arguments):
    for name in ("page.html", "data.json"):
        nmt("attention", model, *arguments, "-o", name)
    return open_page("page.html"), json.loads(Path("data.json").read_bytes())


def shown_column(page, column):
    return page.locator(f"#steps tbody td:nth-child({column + 1})").all_inner_texts()


def head_of(data, kind, number):
    return next(each for each in data["heads"] if (each["kind"], each["head"]) == (kind, number))


def test_pointing_at_a_word_shows_its_steps(nmt, open_page, trained):
    page, data = opened(nmt, open_page, trained, SENTENCE)
    page.check("input[name=head][value='3']")
    page.hover("#queries button:nth-child(2)")
    head = head_of(data, "cross", 3)
    for column, step in enumerate(("products", "scores", "weights"), start=1):
        shown = list(map(float, shown_column(page, column)))
        assert shown == pytest.approx(head[step][1], abs=0.006)
    lines = page.eval_on_selector_all("line", "all => all.map(x => +x.getAttribute('opacity'))")
    assert lines == head["weights"][1]
    assert page.locator("#maps canvas").count() == 4
    likeliest = page.locator("#predictions .chosen td bdi").all_inner_texts()
    assert likeliest == [each["token"] for each in data["predictions"][1]["likeliest"]]


def test_a_chosen_word_stays_until_escape(nmt, open_page, trained):
    page, _ = opened(nmt, open_page, trained, SENTENCE, "--target", "The dog sees the cat.")
    words = page.locator("#queries button")
    chosen = page.locator("#queries [aria-pressed=true]")
    heat_map = page.locator("#maps canvas").first
    for choose in words.nth(3).click, lambda: words.first.press("End"), heat_map.click:
        choose()
        word = chosen.inner_text()
        heat_map.hover(position={"x": 1, "y": 1})
        words.first.hover()
        page.check("input[name=head][value='2']")
        assert chosen.inner_text() == word != words.first.inner_text()
        page.keyboard.press("Escape")
        words.first.hover()
        assert chosen.inner_text() == words.first.inner_text()


def test_the_keyboard_reaches_every_choice(nmt, open_page, trained):
    page, data = opened(nmt, open_page, trained, SENTENCE, "--target", "The dog sees the cat.")
    for key in ("Tab", "ArrowLeft", "Tab", "Tab", "ArrowRight", "Tab", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    shown = list(map(float, shown_column(page, 3)))
    assert shown == pytest.approx(head_of(data, "decoder", 2)["weights"][2], abs=0.001)
    assert set(shown_column(page, 2)[3:]) == {"masked"}
    page.keyboard.press("End")
    assert "masked" not in shown_column(page, 2)


def test_all_heads_show_beside_their_mean(nmt, open_page, trained):
    page, data = opened(nmt, open_page, trained, SENTENCE)
    page.check("input[value=encoder]")
    page.check("input[value=all]")
    mean = sum(head_of(data, "encoder", n)["weights"][0][0] for n in range(1, 5)) / 4
    assert float(shown_column(page, 5)[0]) == pytest.approx(mean, abs=0.001)
    page.locator("#maps canvas").nth(1).click()
    assert page.is_checked("input[name=head][value='2']")


def test_text_stays_text_in_any_script(nmt, open_page, trained):
    page, data = opened(nmt, open_page, trained, AWKWARD_TEXT, "--target", AWKWARD_TEXT)
    assert page.inner_text("#source") == page.inner_text("#target") == AWKWARD_TEXT
    assert page.locator("#queries button").all_inner_texts() == data["tokens"]["cross"]["queries"]
    assert page.locator("script").count() == 2
    assert page.locator("img").count() == 0


def test_the_recurrent_models_have_a_page_too(nmt, open_page, recurrent_runs):
    page, data = opened(nmt, open_page, recurrent_runs["rnn_attention"], SENTENCE)
    assert page.locator("input[name=kind]").count() == page.locator("#maps canvas").count() == 1
    assert "tanh" in page.inner_text("#steps thead")
    shown = list(map(float, shown_column(page, 2)))
    assert shown == pytest.approx(data["heads"][0]["weights"][0], abs=0.001)

    page, data = opened(nmt, open_page, recurrent_runs["rnn"], SENTENCE)
    assert page.is_visible("#no-attention")
    assert page.locator("#predictions tbody tr").count() == len(data["predictions"])
