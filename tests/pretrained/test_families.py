import json

import pytest
import torch

from nmt import Translator
from nmt.config.options import LoadOptions, Options
from nmt.search.query import Query
from nmt.server.directions import Directions
from nmt.text.tokenizer import EOS
from nmt.translation.loading import load_models
from tests.helpers import ROOT, demo_lines

SHARED = ROOT.parent / "shared"
FAMILIES = [
    *("marian", "marian-separate", "marian-unscaled", "marian-tagged", "m2m100", "nllb"),
    *("t5", "flan-t5", "mt5", "madlad"),
]
PAIRS = [
    *zip(demo_lines("test.de", 3), demo_lines("test.en", 3), strict=True),
    (" ".join(demo_lines("test.de", 6)), " ".join(demo_lines("test.en", 6))),
    ("Der Hund 中文 sieht ﬁx ｄie Katze…", "The dog 中文 sees the cat."),
]


def opened(folder, engine="torch", languages=("de", "en")):
    return load_models([folder], LoadOptions(engine=engine)).towards(*languages)


def log_probs(model, source, target):
    (scores,) = model.engine.score(
        [(*model.encode_sources([source]), *model.encode_targets([target]))], None
    )
    return scores


def their_ids(model, ids):
    """Our ids are theirs in the same order, but with four special ones moved to the front."""
    special = model.tokenizer.imported.special_ids
    others = [n for n in range(len(model.tokenizer)) if n not in special]
    return [[*special, *others][token] for token in [*ids, EOS]]


@pytest.mark.parametrize("engine", ["torch", "ctranslate2"])
@pytest.mark.parametrize("name", FAMILIES)
def test_each_token_has_the_log_probability_that_transformers_gives(oracle, name, engine):
    model = opened(oracle(name).folder, engine)
    for pair in PAIRS:
        assert log_probs(model, *pair) == pytest.approx(oracle(name).log_probs(*pair), abs=1e-3)


@pytest.mark.parametrize("name", sorted(set(FAMILIES) - {"marian-separate"}))
def test_token_ids_are_those_of_the_familys_tokenizer(oracle, name):
    model = opened(oracle(name).folder)
    for source, target in PAIRS:
        ours = model.tags.added_to(
            (*model.encode_sources([source]), *model.encode_targets([target]))
        )
        theirs = oracle(name).batch([source], [target])
        assert their_ids(model, ours[0]) == theirs["input_ids"][0].tolist()
        assert their_ids(model, ours[1]) == theirs["labels"][0].tolist()


@pytest.mark.parametrize("name", ["marian", "nllb", "flan-t5"])
def test_both_engines_find_the_same_translations(oracle, name):
    def greedy(engine):
        model = opened(oracle(name).folder, engine)
        queries = list(map(Query, model.encode_sources(source for source, _ in PAIRS)))
        results = model.engine.search(queries, model.with_defaults(Options(beam=1)))
        return [best.ids for (best,) in results]

    assert greedy("torch") == greedy("ctranslate2")


@pytest.mark.parametrize("name", ["marian", "nllb", "t5"])
def test_each_hypothesis_has_its_teacher_forced_score(oracle, name, caplog):
    model = opened(oracle(name).folder)
    sources = model.encode_sources(source for source, _ in PAIRS)
    results = model.engine.search(list(map(Query, sources)), model.with_defaults(Options(n_best=3)))
    for source, n_best in zip(sources, results, strict=True):
        forced = model.engine.score([(source, hypothesis.ids) for hypothesis in n_best], None)
        scores = [hypothesis.log_probability for hypothesis in n_best]
        assert len(n_best) == 3
        assert scores == pytest.approx(list(map(sum, forced)), abs=2e-3)
    assert "differs" not in caplog.text  # so the cache and the fused kernel were used


@pytest.mark.parametrize(
    ("name", "kept"),
    [("t5", "tokenizer.json"), ("t5", "SentencePiece"), ("nllb", "tokenizer.json")],
)
def test_either_kind_of_tokenizer_file_is_enough(oracle, copy_of, name, kept):
    folder = copy_of(name)
    (gone,) = folder.glob("*.model" if kept == "tokenizer.json" else "tokenizer.json")
    gone.unlink()
    model = opened(folder)
    for pair in PAIRS:
        assert log_probs(model, *pair) == pytest.approx(oracle(name).log_probs(*pair), abs=1e-3)


@pytest.mark.parametrize("layout", ["shards", "pickle"])
def test_shards_and_older_weights_give_the_same_model(oracle, copy_of, layout):
    folder = copy_of("marian")
    (folder / "model.safetensors").unlink()
    if layout == "shards":
        oracle("marian").model.save_pretrained(folder, max_shard_size="100KB")
    else:
        torch.save(oracle("marian").model.state_dict(), folder / "pytorch_model.bin")
    expected = oracle("marian").log_probs(*PAIRS[0])
    assert log_probs(opened(folder), *PAIRS[0]) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("code", "tag"),
    [
        ("de", "deu_Latn"),
        ("deu_Latn", "deu_Latn"),
        ("pt-BR", "por_Latn"),
        ("zh", "zho_Hans"),
        ("zh-TW", "zho_Hant"),
        ("ar", "arb_Arab"),
        ("fa", "pes_Arab"),
        ("prs_Arab", "prs_Arab"),
        ("no", "nob_Latn"),
        ("twi_Latn", "twi_Latn"),
        ("aka_Latn", "aka_Latn"),
        ("pes_Arab", "pes_Arab"),
        ("sr", "srp_Cyrl"),
    ],
)
def test_a_usual_code_finds_the_models_tag(oracle, code, tag):
    model = opened(oracle("nllb").folder, languages=("en", code))
    assert model.tokenizer.pieces_of(model.tags.target) == [tag]


def test_a_language_that_the_model_lacks_is_refused(nmt, oracle):
    outcome = nmt("translate", oracle("t5").folder, "--target-lang", "fr", "-i", __file__, status=2)
    assert "fr is not a target language" in outcome.err


def test_checks_that_need_a_corpus_say_that_they_are_off(nmt, oracle, tmp_path):
    (tmp_path / "in.txt").write_text("Der Hund sieht die Katze.\n")
    outcome = nmt("translate", oracle("marian").folder, "-i", "in.txt")
    assert outcome.out.strip()
    assert "unknown words, length and confidence are off" in outcome.err


def test_a_non_commercial_licence_gets_a_notice_and_goes_into_the_card(nmt, copy_of, tmp_path):
    folder = copy_of("nllb")
    (folder / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
    assert "forbids commercial use" in nmt("export", folder, "-o", "export").err
    assert "license: cc-by-nc-4.0" in (tmp_path / "export/README.md").read_text()
    translator = Translator.load("export", source_lang="de", target_lang="en")
    original = Translator.load(folder, source_lang="de", target_lang="en")
    assert translator.translate([PAIRS[0][0]]) == original.translate([PAIRS[0][0]])


@pytest.mark.parametrize("name", ["nllb", "t5"])
def test_attention_shows_the_tags(nmt, oracle, name, tmp_path):
    languages = "--source-lang=de", "--target-lang=en"
    nmt("attention", oracle(name).folder, "Der Hund.", *languages, "-o", "attention.json")
    page = json.loads((tmp_path / "attention.json").read_text())
    assert "".join(page["tokens"]["encoder"]["keys"]).startswith(("deu_Latn", "▁translate"))


@pytest.mark.skipif(not (SHARED / "pretrained").exists(), reason="needs the shared files")
def test_the_real_opus_mt_tokenizer_gives_transformers_ids(tmp_path):
    import shutil

    import transformers

    from tests.pretrained.tiny_models import Oracle

    folder = shutil.copytree(
        SHARED / "pretrained/opus-mt-en-mg", tmp_path / "en-mg", copy_function=shutil.copyfile
    )
    folder.chmod(0o755)
    small = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1}
    config = transformers.MarianConfig.from_pretrained(folder, **small)
    transformers.MarianMTModel(config).save_pretrained(folder)
    real = Oracle.load(folder)
    model = opened(folder, languages=("en", "mg"))
    for line in [*demo_lines("test.en", 20), "Łódź costs 5 € — “ok” 😀", "Tsy misy amin'ny ﬁry"]:
        theirs = real.batch([line], [line])
        assert their_ids(model, *model.encode_sources([line])) == theirs["input_ids"][0].tolist()
        assert their_ids(model, *model.encode_targets([line])) == theirs["labels"][0].tolist()


def test_a_vocabulary_may_lack_a_padding_token_and_start_with_another(oracle, copy_of):
    folder = copy_of("madlad")
    for path in (folder / "spiece.model", folder / "tokenizer_config.json"):
        path.unlink()
    path = folder / "tokenizer.json"
    path.write_text(path.read_text().replace('"<pad>"', '"<s>"'))
    expected = oracle("madlad").log_probs(*PAIRS[0])
    assert log_probs(opened(folder), *PAIRS[0]) == pytest.approx(expected, abs=1e-3)


def test_all_of_nllbs_directions_can_be_served(oracle):
    model = load_models([oracle("nllb").folder], LoadOptions(engine="torch"))
    served = Directions([("nllb", model)], Options())
    assert served.find("prs", "fa") == ("prs", "fa")
    assert served.search(served.find("de", "zh"))(["Er lacht."])[0][0].text
