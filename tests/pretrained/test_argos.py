import json
import zipfile
from pathlib import Path

import pytest
import sentencepiece

from nmt import Translator
from nmt.text.languages import argos_code
from nmt.text.tokenizer import PAD
from tests.helpers import demo_lines
from tests.pretrained.test_families import PAIRS, opened


def installed(nmt, model, *languages):
    """What Argos 1.11 opens: the metadata, SentencePiece and CTranslate2."""
    import ctranslate2

    nmt("export", model, "-o", "de-en.argosmodel", *languages)
    with zipfile.ZipFile("de-en.argosmodel") as package:
        package.extractall("installed")
    (root,) = Path("installed").iterdir()
    metadata = json.loads((root / "metadata.json").read_text(encoding="ascii"))
    names = [metadata[key] for key in ("from_code", "from_name", "to_code", "to_name")]
    assert names == ["de", "German", "en", "English"]
    pieces = sentencepiece.SentencePieceProcessor(str(root / "sentencepiece.model"))
    return metadata, pieces, ctranslate2.Translator(str(root / "model"))


@pytest.mark.slow
def test_a_package_translates_as_its_model_does(nmt, trained):
    _, pieces, translator = installed(nmt, trained)
    sources = demo_lines("test.de", 6)
    results = translator.translate_batch(pieces.encode(sources, out_type=str), beam_size=1)
    ours = Translator.load(trained).translate(sources, beam=1, protect=False, split=False)
    theirs = [pieces.decode_pieces(each.hypotheses[0]) for each in results]
    assert [line[:40] for line in theirs] == [line[:40] for line in ours]  # the length caps differ
    assert next(Path("installed").glob("*/README.md")).read_text().startswith("---")
    assert "exists already" in nmt("export", trained, "-o", "de-en.argosmodel", status=2).err


@pytest.mark.slow
@pytest.mark.parametrize("name", ["marian", "marian-separate", "marian-tagged", "m2m100", "nllb"])
def test_a_package_has_the_tags_of_its_direction_and_never_writes_padding(nmt, oracle, name):
    folder = oracle(name).folder
    metadata, pieces, translator = installed(nmt, folder, "--source-lang=de", "--target-lang=en")
    model = opened(folder)
    prefix = metadata["target_prefix"].split()
    source, target = PAIRS[0]
    target_pieces = model.tokenizer.pieces_of(*model.encode_targets([target]))
    assert pieces.decode_pieces(prefix + target_pieces).strip() == target

    def theirs(piece):
        (scores,) = translator.score_batch(
            [pieces.encode(source, out_type=str)], [[*prefix, piece]]
        )
        return scores.log_probs[len(prefix)]

    def ours(piece):
        pair = *model.encode_sources([source]), model.tokenizer.ids_of([piece])
        return model.engine.score([pair], None)[0][0]

    # Without the banned tokens, all others gain alike.
    gains = [theirs(piece) - ours(piece) for piece in target_pieces]
    assert max(gains) - min(gains) < 1e-4
    assert theirs(*model.tokenizer.pieces_of([PAD])) < -1000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cause"), [("t5", "only one token"), ("nllb", "--source-lang"), ("mt5", "one token")]
)
def test_a_model_that_argos_would_run_wrongly_is_refused(nmt, oracle, name, cause):
    assert cause in nmt("export", oracle(name).folder, "-o", "a.argosmodel", status=2).err
    assert not Path("a.argosmodel").exists()


def test_languages_get_the_codes_that_argos_knows():
    codes = ["deu_Latn", "zh-TW", "zh-Hant", "zh-CN", "pt-BR", "pt", "hsb"]
    assert list(map(argos_code, codes)) == ["de", "zt", "zt", "zh", "pb", "pt", "hsb"]
