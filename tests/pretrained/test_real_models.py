from pathlib import Path

import pytest

from nmt import Translator
from nmt.store.finding import find_model_folder
from nmt.system.errors import UserError
from tests.pretrained.test_families import log_probs, opened

pytestmark = pytest.mark.slow
PAIRS = [
    ("The device is switched off.", "L'appareil est éteint."),
    ("Zoë paid 1,200 € for {name}.", "Zoë a payé 1 200 € pour {name}."),
    (" ".join(["The island is far away."] * 30), " ".join(["L'île est loin."] * 30)),
]


def downloaded(name):
    try:
        find_model_folder(Path(f"hf://{name}"))
    except UserError as error:
        if "the Hub answers" in str(error) or "cannot fetch" in str(error):
            pytest.skip(f"needs {name} from the Hub")
        raise
    return Path(f"hf://{name}")


@pytest.mark.parametrize("name", ["google-t5/t5-small", "google/flan-t5-small"])
def test_real_weights_give_transformers_log_probabilities(name):
    from tests.pretrained.tiny_models import Oracle

    model = opened(downloaded(name), languages=("en", "fr"))
    oracle = Oracle.load(name, "translate English to French: ")
    for pair in PAIRS:
        assert log_probs(model, *pair) == pytest.approx(oracle.log_probs(*pair), abs=1e-3)


def test_t5_keeps_the_characters_that_it_lacks():
    lines = {
        "Ms. Łukasiewicz lives in Łódź.": ["Łukasiewicz", "Łódź"],
        "The sign says 中文 in red letters.": ["中文"],
        "The flat has 75 m² and a garden.": ["75 m²"],
        "The owner is naive.": ["naïf"],
    }
    translator = Translator.load(downloaded("google-t5/t5-small"), target_lang="fr")
    for translation, kept in zip(translator.translate(lines), lines.values(), strict=True):
        assert all(text in translation for text in kept), translation
