import pytest

from nmt import Translator
from nmt.store.stored_model import StoredModel
from nmt.text.tokenizer import UNKNOWN
from nmt.text.unknown import spell_unknown


@pytest.fixture
def lacking(oracle):
    """A tokenizer that has only German's and English's commonest characters."""
    return StoredModel.read(oracle("t5").folder).tokenizer


@pytest.mark.parametrize(
    ("source", "written", "spelt"),
    [
        ("Er sah Łukas.", "He saw _ukas.", "He saw Łukas."),
        ("Er sah 中文 und 😀.", "He saw _ and _.", "He saw 中文 and 😀."),
        ("Šimon sieht Čeda.", "_eda is seen of _imon.", "Čeda is seen of Šimon."),
        ("Hallo {name}.", "Hello _name_.", "Hello {name}."),
    ],
)
def test_a_copied_unknown_token_becomes_the_sources_characters(lacking, source, written, spelt):
    assert spell_unknown(written.replace("_", UNKNOWN), source, lacking, "en") == (spelt, [])


def test_another_unknown_token_becomes_a_letter_of_the_language_and_is_reported(lacking):
    written = f"Il a pr{UNKNOWN}vu le reste, dit {UNKNOWN}ukas."
    spelt = spell_unknown(written, "He saw the rest coming, said Łukas.", lacking, "fr")
    assert spelt == ("Il a prévu le reste, dit Łukas.", ["prévu"])


def test_in_an_unknown_language_the_gap_is_reported(lacking):
    assert spell_unknown(f"ab{UNKNOWN}c", "", lacking, "tgt") == ("abc", ["ab_c"])


@pytest.mark.parametrize("name", ["marian", "t5"])
@pytest.mark.parametrize("text", ["Łukas", "中文", "😀", "m²", "H₂O", "{name}", "~"])
def test_no_character_vanishes_without_a_flag(oracle, name, text):
    """The tiny models copy nothing."""
    translator = Translator.load(oracle(name).folder)
    ((result,),) = translator.n_best([f"Der Hund sieht {text} und die Katze."], 1)
    assert UNKNOWN not in result.text
    assert text in result.text or any(text in missing for missing in result.missing)
