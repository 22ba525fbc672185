import pytest
import safetensors.torch
import torch

from nmt import Translator
from nmt.store.run_dir import RunDir
from nmt.store.stored_model import StoredModel
from nmt.text.tags import tags_for
from tests.helpers import demo_lines, write_sides

pytestmark = pytest.mark.slow
SHORT = "train.max_steps=3", "train.batch_tokens=128", "train.test=false", "search.engine=torch"
CYRILLIC = str.maketrans("abdeghilmnorstu", "абдегхилмнорсту")


def corpus(folder, target="en", change=str):
    """Its languages' settings too."""
    settings = ["data.source_lang=de", f"data.target_lang={target}"]
    for split, count in {"train": 200, "valid": 10, "test": 10}.items():
        targets = [change(line) for line in demo_lines(f"{split}.en", count)]
        write_sides(folder / split, demo_lines(f"{split}.de", count), targets)
        (folder / f"{split}.en").rename(folder / f"{split}.{target}")
        settings.append(f"data.{split}={folder / split}")
    return settings


def weights_of(path):
    return safetensors.torch.load(StoredModel.read(path).weights)


@pytest.fixture
def fine_tune(nmt, tmp_path):
    def run(parent, *settings, status=0, **options):
        data = corpus(tmp_path, **options)
        command = "train", f"train.init_from={parent}", *data, *SHORT, "run_dir=run", *settings
        return nmt(*command, status=status)

    return run


@pytest.mark.parametrize("name", ["marian", "nllb", "t5"])
def test_the_vocabulary_grows_to_cover_the_corpus(fine_tune, oracle, name, tmp_path):
    ending = " {0} … <b>ñ²</b>"
    fine_tune(oracle(name).folder, "train.select_by=perplexity", change=lambda line: line + ending)
    old, new = (
        StoredModel.read(path).tokenizer for path in (oracle(name).folder, tmp_path / "run")
    )
    assert old.lacks(ending)
    assert new.decode(*new.encode([ending])) == ending.strip()
    assert new.vocabulary()[: len(old)] == old.vocabulary()
    assert new.encode(demo_lines("train.en", 50)) == old.encode(demo_lines("train.en", 50))


@pytest.mark.parametrize("name", ["marian-tagged", "nllb", "t5", "ours"])
def test_a_new_language_gets_pieces_and_a_tag(fine_tune, oracle, trained, name, tmp_path):
    parent = trained if name == "ours" else oracle(name).folder
    fine_tune(parent, target="xyz", change=lambda line: line.translate(CYRILLIC))
    old, new = (StoredModel.read(path).tokenizer for path in (parent, tmp_path / "run"))
    line = " ".join(demo_lines("train.en", 20)).translate(CYRILLIC)
    (ids,) = new.encode([line])
    assert new.decode(ids) == line
    assert len(ids) < len(line) / 2
    german = demo_lines("train.de", 50)
    assert new.for_sources.encode(german) == old.for_sources.encode(german)
    if name != "ours":
        assert tags_for(new, ("de", "xyz")) not in (tags_for(old, ("de", c)) for c in ("en", "xyz"))
    assert Translator.load("run").translate(german[:1])[0]


def test_a_vocabulary_size_of_the_parents_keeps_its_tokenizer(fine_tune, trained, tmp_path):
    old = StoredModel.read(trained).tokenizer
    fine_tune(trained, f"tokenizer.vocab_size={len(old)}", target="xyz", change=str.upper)
    assert StoredModel.read(tmp_path / "run").tokenizer.model == old.model


def test_the_parent_stays_the_result_if_nothing_beats_it(fine_tune, oracle, tmp_path):
    folder = oracle("t5").folder
    harmful = "optim.lr=3", "train.select_by=perplexity"
    assert "keeps the parent's" in fine_tune(folder, *harmful, change=lambda line: f"{line} ñ").err
    torch.testing.assert_close(weights_of(tmp_path / "run"), weights_of(folder), rtol=0, atol=0)


def test_frozen_weights_stay_and_the_others_move(fine_tune, oracle, tmp_path):
    folder = oracle("marian").folder
    fine_tune(folder, "train.freeze=[encoder,embedding]", "train.select_by=perplexity")
    old, new = map(weights_of, (folder, tmp_path / "run"))
    moved = {name.partition(".")[0] for name in old if not old[name].equal(new[name])}
    assert moved == {"decoder", "output_bias"}


@pytest.mark.parametrize(("patterns", "cause"), [("[encodr]", "has encodr"), ("'*'", "every")])
def test_a_useless_pattern_is_refused_before_the_run_starts(
    fine_tune, trained, patterns, cause, tmp_path
):
    assert cause in fine_tune(trained, f"train.freeze={patterns}", status=2).err
    assert not (tmp_path / "run").exists()


def test_low_rank_updates_are_merged_into_the_saved_model(fine_tune, oracle, tmp_path):
    folder = oracle("t5").folder
    fine_tune(folder, "train.lora_rank=2", "train.select_by=perplexity")
    old, new = map(weights_of, (folder, tmp_path / "run"))
    assert old.keys() == new.keys()
    name = "decoder.0.feed_forward.expand.weight"
    assert torch.linalg.matrix_rank(new[name] - old[name], atol=1e-5) == 2


def test_with_little_memory_the_recipe_takes_lora_and_a_checkpoint_is_not_copied(
    fine_tune, oracle, tmp_path, monkeypatch
):
    folder = oracle("t5").folder
    assert "LoRA" not in fine_tune(folder, "--dry-run").err
    for module in ("memory", "checkpoints"):
        monkeypatch.setattr(f"nmt.training.{module}.available_bytes", lambda: 1000)
    monkeypatch.delattr("nmt.training.checkpoints._on_host")
    assert "lora_rank=16" not in fine_tune(folder, "--dry-run", "train.lora_rank=null").out
    notices = fine_tune(folder).err
    assert "so LoRA is used" in notices
    assert "more memory than is free" in notices
    assert RunDir(tmp_path / "run").read_settings().train.lora_rank == 16


def test_a_frozen_embedding_gets_only_tags_and_they_differ(fine_tune, oracle, tmp_path):
    folder = oracle("marian").folder
    corpus(tmp_path, target="ru", change=lambda line: line.translate(CYRILLIC))
    settings = "train.freeze=[embedding]", "data.target_lang=[en,ru]", "train.select_by=perplexity"
    fine_tune(folder, *settings)
    old, new = (StoredModel.read(path).tokenizer for path in (folder, tmp_path / "run"))
    assert new.vocabulary()[len(old) :] == ["<2en>", "<2ru>"]
    assert not torch.allclose(*weights_of(tmp_path / "run")["embedding.weight"][-2:])


@pytest.mark.parametrize("settings", [[], ["train.lora_rank=2"]])
def test_resuming_gives_the_weights_of_an_unbroken_run(fine_tune, oracle, settings, tmp_path):
    every = *settings, "train.select_by=perplexity", "train.save_every=2", "train.max_steps=4"
    fine_tune(oracle("t5").folder, *every)
    unbroken = weights_of(tmp_path / "run")
    max((tmp_path / "run/checkpoints").glob("*.pt")).unlink()
    (tmp_path / "run/results.json").unlink()
    assert "Resuming from step 2" in fine_tune(oracle("t5").folder, *every).err
    torch.testing.assert_close(weights_of(tmp_path / "run"), unbroken, rtol=0, atol=0)


@pytest.mark.parametrize("name", ["marian", "nllb"])
def test_a_pretrained_model_can_teach(nmt, oracle, name, tmp_path):
    nmt("train", f"train.teacher={oracle(name).folder}", *corpus(tmp_path), *SHORT, "run_dir=run")
    assert Translator.load("run").translate(["Er lacht."])[0]


def test_a_pretrained_parent_can_learn_from_back_translation(fine_tune, oracle, tmp_path):
    (tmp_path / "more.en").write_text("\n".join(demo_lines("train.en", 260)[200:]))
    outcome = fine_tune(oracle("marian").folder, "data.monolingual=more.en")
    assert "Training the reverse model" in outcome.err
    forward, reverse = (StoredModel.read(tmp_path / p).tokenizer for p in ("run", "run/reverse"))
    assert reverse.for_sources.encode(["He laughs."]) == forward.encode(["He laughs."])
