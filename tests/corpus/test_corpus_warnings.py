import pytest

from nmt.config.settings import DataSettings
from nmt.corpus.corpus_warnings import language_warnings, text_warnings
from nmt.corpus.pairs import Languages
from nmt.corpus.text_store import CorpusSummary
from tests.helpers import demo_lines

SOURCES = demo_lines("train.de", 30)
TARGETS = demo_lines("train.en", 30)


def warnings_of(sources, targets=TARGETS, **settings):
    sample = list(zip(sources, targets, strict=True))
    summary = CorpusSummary(sample=sample)
    about_text = text_warnings(sample, DataSettings(**settings), is_cleaned=True)
    about_languages = language_warnings(summary, [], Languages("de", "en"), is_cleaned=True)
    return " ".join([*about_text, *about_languages])


@pytest.mark.parametrize(
    "key", ["button.save{}", "MENU_OPEN_{}", "errors:notFound{}", "saveButton{}", "app/title{}"]
)
def test_keys_are_a_warning_on_either_side(key):
    keys = [key.format(n) for n in range(30)]
    assert f"keys such as {keys[0]} as its de" in warnings_of(keys[:15] + SOURCES[15:])
    assert "as its en" in warnings_of(SOURCES, keys)


@pytest.mark.parametrize(
    "text", ["Speichern", "E-Mail", "z.B.", "Ja, gut ?", "Laden ...", "ca. .5"]
)
def test_short_messages_are_neither_keys_nor_tokenised(text):
    assert warnings_of([f"{letter}{text}" for letter in "ABCDEFGHIJ"] * 3) == ""


@pytest.mark.parametrize("ending", [" .", " , ja", ' " .', " ( so ) .", " 。"])
def test_tokenised_text_is_a_warning_unless_the_model_is_to_read_it(ending):
    sources = [line.rstrip(".?!").replace(",", "") + ending for line in SOURCES]
    assert "tokenised" in warnings_of(sources)
    assert warnings_of(sources, preprocessing="lowercase-tokenized") == ""
