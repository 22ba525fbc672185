from dataclasses import replace
from pathlib import Path

import pytest

from nmt.server import Refusal
from nmt.server.languages import Detection, matching
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile
from nmt.text.languages import base_language, english_name
from tests.server.serving import directions_of, model


def glossary(text):
    Path("terms.csv").write_text(text)
    return [TextFile("terms.csv")]


def test_a_multilingual_model_adds_each_of_its_directions(tokenizer):
    one = model(tokenizer, {})
    several = [("de", "en"), ("de", "fr"), ("fr", "en")]
    multilingual = replace(one, config=one.config.model_copy(update={"directions": several}))
    directions = directions_of(multilingual, model(tokenizer, {}, "EN", "deu"))
    assert directions.targets == {"de": ["en", "fr"], "en": ["de"], "fr": ["en"]}
    assert directions.search(directions.find("de", "fra")).pipeline.direction[1] == "fr"
    assert directions.search(directions.find("en", "de")).pipeline.direction[1] == "deu"


def test_one_direction_has_one_model_but_variants_are_directions_of_their_own(tokenizer):
    with pytest.raises(UserError, match="model 1 and model 2 both translate deu-EN"):
        directions_of(model(tokenizer, {}), model(tokenizer, {}, "deu", "EN"))
    variants = directions_of(*(model(tokenizer, {}, "de", code) for code in ("pt-BR", "pt-PT")))
    assert variants.find("de", "pt_pt") == ("de", "pt-PT")


def test_alternatives_widen_a_beam_that_the_user_set(tokenizer):
    directions = directions_of(model(tokenizer, {}), beam=2)
    assert [directions.search(("de", "en"), n).options.beam for n in (1, 3)] == [2, 3]


def test_a_glossary_serves_the_directions_that_it_names(tokenizer):
    pairs = ("de", "en"), ("en", "de"), ("en", "fr")
    models = [model(tokenizer, {}, *each) for each in pairs]
    for each in models:
        each.engine.can_force_phrases = True
    directions = directions_of(*models, glossaries=glossary("de,en\nHund,hound\n"))
    forward, backward, other = (directions.search(each).pipeline.task.glossary for each in pairs)
    assert ("Hund" in forward, "hound" in backward, other) == (True, True, None)
    headless = glossary("Hund,hound\n")
    assert (
        "Hund"
        in directions_of(models[0], glossaries=headless).search(pairs[0]).pipeline.task.glossary
    )
    with pytest.raises(UserError, match="does not name its languages"):
        directions_of(*models, glossaries=headless)


@pytest.mark.parametrize(
    ("code", "served", "expected"),
    [
        ("zt", "zh zh-TW", "zh-TW"),
        ("zh-HK", "zh zh-Hant", "zh-Hant"),
        ("zh", "zh-CN zh-TW", "zh-CN"),
        ("zh-Hans", "zh", "zh"),
        ("pb", "pt pt_BR", "pt_BR"),
        ("pb", "pt", "pt"),
        ("zh-Hant", "zh", None),
        ("zh_TW", "zh-CN", None),
        ("zt", "zh", None),
        ("zh", "zh-Hant", None),
        ("sr-Latn", "sr-Cyrl", None),
    ],
)
def test_a_code_finds_the_closest_variant_but_never_another_script(code, served, expected):
    assert matching(code, served.split()) == expected


def test_another_script_is_neither_translated_nor_copied(tokenizer):
    directions = directions_of(model(tokenizer, {}, "en", "zh"), model(tokenizer, {}, "zh", "en"))
    for source, target in ("en", "zh-Hant"), ("zt", "en"), ("zh", "zt"):
        with pytest.raises(Refusal, match="is not served"):
            directions.find(source, target)


def test_made_up_codes_cannot_fill_the_memory():
    assert {matching(f"de-{n}", ["de"]) or matching(f"x{n}", ["de"]) for n in range(99)} == {"de"}
    assert matching("x1", ["de"]) is None
    assert base_language.cache_info().maxsize


def test_a_language_that_the_identifier_lacks_is_chosen_when_the_others_fit_badly():
    texts = ["El perro pequeño corre por el prado.", "Ye' shkèxnã bua'ë, ìs be' shkèxnã ĩñe?"]
    assert [best.language for best, _ in Detection(("bzd", "es"))(texts)] == ["es", "bzd"]


def test_a_language_without_a_name_is_shown_by_its_code():
    assert list(map(english_name, ["deu", "qqq", "qqq-XY"])) == ["German", "qqq", "qqq-XY"]
