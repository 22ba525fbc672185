import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import sentencepiece
import torch

from nmt import Translator
from nmt.config.options import LoadOptions, Options
from nmt.config.settings import SearchSettings
from nmt.search.query import Query, length_cap
from nmt.store.model_config import ModelConfig
from nmt.store.saving import save_model
from nmt.store.stored_model import StoredModel
from nmt.store.weights import load_network
from nmt.translation.loading import load_models
from tests.helpers import RECIPES_MODEL, demo_lines, forced_score, random_sentences, tiny_model

ctranslate2 = pytest.importorskip("ctranslate2")

SHAPES = [
    *(
        {"norm": norm, "positions": positions}
        for norm in ("pre", "post")
        for positions in ("sinusoidal", "rotary", "learned")
    ),
    {"d_k": 6, "d_v": 6},
    {"norm": "pre", "positions": "rotary", "activation": "swiglu"},
    RECIPES_MODEL,
    RECIPES_MODEL | {"encoder_layers": 1, "decoder_layers": 1},
    {"activation": "swiglu"},
    {"attention": "dot", "positions": "none"},
    {"heads": 1, "norm": "pre", "positions": "rotary"},
]
SEARCH = SearchSettings(max_extra_tokens=6)


def saved(tokenizer, **shape):
    model = tiny_model(len(tokenizer), **shape)
    config = ModelConfig(
        source_lang="de",
        target_lang="en",
        architecture=model.shape,
        preprocessing="none",
        search=SEARCH,
    )
    save_model(Path("model"), config, tokenizer, model.state_dict())
    return model


def opened(path, engine="ctranslate2", precision="fp32"):
    return load_models([Path(path)], LoadOptions(device="cpu", precision=precision, engine=engine))


@pytest.fixture
def source_file():
    Path("source").write_text("\n".join([*demo_lines("test.de", 20), "", "Ein ▁ 猫."]) + "\n")
    return "source"


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_an_export_scores_and_searches_as_the_model_does(nmt, tokenizer, shape):
    model = saved(tokenizer, **shape)
    nmt("export", "model", "-o", "export")
    sources = random_sentences([3, 40, 1, 12, 1024], len(tokenizer))
    targets = random_sentences([5, 2, 30, 9, 1030], len(tokenizer), seed=1)
    pieces = [[tokenizer.pieces_of(each) for each in side] for side in (sources, targets)]
    translator = ctranslate2.Translator("export", intra_threads=torch.get_num_threads())
    scored = translator.score_batch(*pieces, max_input_length=0)
    for source, target, theirs in zip(sources, targets, scored, strict=True):
        assert sum(theirs.log_probs) == pytest.approx(forced_score(model, source, target), rel=1e-5)

    greedy = Options(beam=1).over(SEARCH)
    queries = [Query(each) for each in sources[:4]]
    engines = [opened("model", name).engine for name in ("torch", "ctranslate2")]
    # Random weights write invalid UTF-8, which only our own search can rule out.
    engines[0].rules = replace(engines[0].rules, tokenizer=None)
    ours, theirs = (engine.search(queries, greedy) for engine in engines)
    assert [each[0].ids for each in theirs] == [each[0].ids for each in ours]
    # Random weights run to each sentence's own cap.
    assert [each[0].score for each in theirs] == pytest.approx([e[0].score for e in ours], rel=0.01)


def test_opening_it_leaves_torchs_threads_alone(trained):
    before = torch.get_num_threads()
    opened(trained)
    assert torch.get_num_threads() == before


def test_hypotheses_are_ranked_by_our_length_penalty(trained):
    loaded = opened(trained)
    sources = loaded.encode_sources(demo_lines("test.de", 20))
    model = load_network(StoredModel.read(trained))
    queries = list(map(Query, sources))
    plain, long = (
        loaded.engine.search(queries, Options(length_penalty=a, n_best=4)) for a in (0, 10)
    )
    for source, hypotheses in zip(sources, long, strict=True):
        assert [each.score for each in hypotheses] == sorted(e.score for e in hypotheses)[::-1]
        # It rules tokens out before the softmax, and we after it.
        forced = forced_score(model, source, hypotheses[0].ids)
        assert hypotheses[0].log_probability == pytest.approx(forced, rel=0.01)
    assert sum(len(each[0].ids) for each in long) > sum(len(each[0].ids) for each in plain)


def test_an_export_gives_the_models_lines_without_torch(nmt, trained, source_file):
    nmt("export", trained, "-o", "nested/export")
    code = "import sys; from nmt.cli import main; main(); assert 'torch' not in sys.modules"
    options = ["-i", source_file, "--beam", "1"]
    command = [sys.executable, "-c", code, "translate", "nested/export", *options]
    expected = nmt("translate", trained, *options).out
    assert subprocess.check_output(command, encoding="utf-8") == expected
    assert nmt("translate", trained, *options, "--engine", "ctranslate2").out == expected


def test_an_export_opens_in_ctranslate2_and_takes_plain_pieces(nmt, trained):
    nmt("export", trained, "-o", "export")
    Path("source").write_text(line := demo_lines("test.de")[0])
    pieces = sentencepiece.SentencePieceProcessor("export/tokenizer.model")
    source = pieces.encode(line, out_type=str)
    cap = length_cap(len(source), StoredModel.read(trained).config.search)
    translator = ctranslate2.Translator("export", intra_threads=torch.get_num_threads())
    (result,) = translator.translate_batch([source], beam_size=1, max_decoding_length=cap)
    ours = nmt("translate", trained, "-i", "source", "--beam", "1", "--no-protect").out
    assert pieces.decode(result.hypotheses[0]) + "\n" == ours


def test_int8_is_smaller_and_gives_a_line_for_each_line(nmt, trained, source_file):
    for precision in ("fp32", "int8"):
        nmt("export", trained, "-o", precision, "--precision", precision)
    # The table of positions, which is half of so small a model, stays in fp32.
    assert Path("int8/model.bin").stat().st_size < 0.7 * Path("fp32/model.bin").stat().st_size
    assert opened("int8", precision="auto").engine.translator.compute_type.startswith("int8")
    lines = nmt("translate", "int8", "-i", source_file, "--batch-size", 3).out.splitlines()
    assert [bool(line) for line in lines] == [*[True] * 20, False, True]
    files = ["--source", source_file, "--reference", source_file, "--json"]
    assert "bleu" in json.loads(nmt("evaluate", "--model", "int8", *files).out)


def test_a_model_that_it_cannot_express_is_refused(nmt, tokenizer, source_file):
    saved(tokenizer, d_k=6, d_v=10)
    assert "d_k=6 and d_v=10" in nmt("export", "model", "-o", "export", status=2).err
    assert not Path("export").exists()
    options = ["-i", source_file, "--engine", "ctranslate2"]
    assert "d_k=6 and d_v=10" in nmt("translate", "model", *options, status=2).err


def test_what_cannot_work_is_refused_with_its_cause(nmt, trained, source_file, monkeypatch):
    def refusal(*arguments):
        return nmt(*arguments, status=2).err

    nmt("export", trained, "-o", "export")
    translate = ["translate", "-i", source_file]
    assert "exists already" in refusal("export", trained, "-o", "export")
    assert "is an export" in refusal("export", "export", "-o", "again")
    assert "is an export" in refusal(*translate, "export", "--engine", "torch")
    assert "--engine ctranslate2" in refusal(*translate, trained, "--precision", "int8")
    assert "device mps" in refusal(*translate, "export", "--device", "mps")
    assert "int8" in refusal(*translate, "export", "--device", "cpu", "--precision", "fp16")
    shutil.copytree("export", "cut")
    Path("cut/checksums.json").unlink()  # as in format 1
    Path("cut/model.bin").write_bytes(Path("export/model.bin").read_bytes()[:5000])
    assert "cannot open the export" in refusal(*translate, "cut")
    Path("cut/nmt.json").unlink()
    assert "no nmt.json" in refusal(*translate, "cut")
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    assert "pip install ctranslate2" in refusal(*translate, "export")
    assert "pip install ctranslate2" in refusal("export", trained, "-o", "other")


def test_both_engines_score_pairs_alike_even_blank_ones(trained):
    sources = ["", "Er lacht.", "", *demo_lines("test.de", 9)]
    targets = ["", "", "Hi", *demo_lines("test.en", 9)]
    ours, theirs = (
        [
            each.log_probability
            for each in Translator.load(trained, engine=engine).score(sources, targets)
        ]
        for engine in ("torch", "ctranslate2")
    )
    assert theirs == pytest.approx(ours, abs=1e-3)


def test_it_blocks_ngrams_and_gives_the_models_scores(trained):
    loaded = opened(trained)
    sources = loaded.encode_sources(["der Hund " * 9, "und " * 12])
    model = load_network(StoredModel.read(trained))
    found = loaded.engine.search(list(map(Query, sources)), Options(no_repeat_ngram=1))
    for source, (best,) in zip(sources, found, strict=True):
        assert len(set(best.ids)) == len(best.ids)
        assert best.log_probability == pytest.approx(
            forced_score(model, source, best.ids), abs=1e-3
        )


def test_each_sentence_has_its_own_minimum_length(trained):
    queries = list(map(Query, opened(trained).encode_sources(demo_lines("test.de", 12))))
    options = Options(beam=1, min_length_ratio=1.5)
    ours, theirs = (
        [best.ids for (best,) in opened(trained, name).engine.search(queries, options)]
        for name in ("torch", "ctranslate2")
    )
    assert theirs == ours
    assert all(len(ids) >= len(q.source) * 3 // 2 for q, ids in zip(queries, theirs, strict=True))


def test_what_it_lacks_is_refused(nmt, trained, source_file):
    Path("terms.tsv").write_text("Hund\thound\n")
    command = ["translate", trained, "--engine", "ctranslate2", "-i", source_file]
    for more, named in (
        (["--glossary", "terms.tsv"], "glossary"),
        (["--top-k", 5], "sample"),
        ([trained], "ensemble"),
    ):
        refusal = nmt(*command, *more, status=2)
        assert named in refusal.err
        assert not refusal.out
