from pathlib import Path

import pytest

from tests.pretrained.test_families import FAMILIES, PAIRS, log_probs, opened
from tests.pretrained.test_fine_tuning import SHORT, corpus

pytestmark = pytest.mark.slow
LANGUAGES = {"m2m100": ("de", "en"), "nllb": ("deu_Latn", "eng_Latn")}


def assert_transformers_agrees(nmt, model, pairs, name="", prefix=""):
    from tests.pretrained.tiny_models import Oracle

    nmt("export", model, "--format", "transformers", "-o", "export")
    languages = dict(zip(("src_lang", "tgt_lang"), LANGUAGES.get(name, ()), strict=False))
    exported = Oracle.load("export", prefix, **languages)
    for pair in pairs:
        expected = log_probs(opened(Path(model)), *pair)
        assert exported.log_probs(*pair) == pytest.approx(expected, abs=1e-3)
        assert log_probs(opened(Path("export")), *pair) == pytest.approx(expected, abs=1e-3)
    return exported


@pytest.mark.parametrize("name", FAMILIES)
def test_an_imported_model_goes_back_to_its_class(nmt, oracle, name):
    original = oracle(name)
    exported = assert_transformers_agrees(nmt, original.folder, PAIRS, name, original.prefix)
    assert type(exported.model) is type(original.model)
    if name != "marian-separate":  # its two vocabularies have become one
        ids = (each.batch(*zip(*PAIRS, strict=True))["input_ids"] for each in (exported, original))
        assert next(ids).equal(next(ids))


@pytest.mark.parametrize("name", ["marian", "m2m100", "nllb", "t5"])
def test_a_fine_tuned_model_goes_with_its_new_pieces(nmt, oracle, name, tmp_path):
    data = corpus(tmp_path, change=lambda line: f"{line} {{ñ}}")
    parent = f"train.init_from={oracle(name).folder}"
    nmt("train", parent, *data, *SHORT, "train.select_by=perplexity", "run_dir=run")
    assert_transformers_agrees(
        nmt, "run", [("Er lacht.", "He laughs. {ñ}")], name, oracle(name).prefix
    )


def test_the_settings_that_a_refusal_names_make_the_papers_model_fit(nmt, trained, tiny_run):
    refusal = nmt("export", trained, "--format", "transformers", "-o", "export", status=2).err
    settings = refusal.partition("trained with: ")[2].split()
    assert "model.norm=post" in settings
    nmt("train", *tiny_run, *settings, "train.max_steps=100", "train.test=false", "run_dir=run")
    exported = assert_transformers_agrees(nmt, "run", PAIRS[:4])
    inputs = exported.tokenizer([PAIRS[0][0]], return_tensors="pt")
    (ids,) = exported.model.generate(**inputs, num_beams=1, max_new_tokens=12)
    Path("in.txt").write_text(PAIRS[0][0])
    ours = nmt("translate", "run", "-i", "in.txt", "--beam=1", "--no-protect").out
    assert ours.startswith(exported.tokenizer.decode(ids, skip_special_tokens=True))
    assert Path("export/README.md").read_text().startswith("---\nlanguage:\n- de\n- en\n")
