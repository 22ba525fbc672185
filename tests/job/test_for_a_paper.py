"""chrF++, the choice of the best weights, the user's own tokenizer, and the model's card."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
import sacrebleu
import sentencepiece

from nmt.text.tokenizer import Tokenizer
from nmt.training.progress import Phase, Progress, Validation
from tests.helpers import assert_same_run, demo_lines

LINES = demo_lines("train.de", 300) + demo_lines("train.en", 300)


def test_the_results_hold_sacrebleus_chrf_plus_plus(trained):
    hypotheses, references = (
        (trained / f"test.{name}").read_text().splitlines() for name in ("hyp", "ref")
    )
    expected = sacrebleu.corpus_chrf(hypotheses, [references], word_order=2).score
    assert json.loads((trained / "results.json").read_text())["test"]["chrfpp"] == pytest.approx(
        expected
    )


@pytest.mark.parametrize(("metric", "best"), [("bleu", 1), ("chrf", 2), ("perplexity", 3)])
def test_each_metric_chooses_its_own_best(metric, best):
    progress = Progress(phase=Phase(max_steps=9))
    for step, (bleu, chrf, perplexity) in enumerate([(9, 1, 5), (1, 9, 5), (1, 1, 2)], 1):
        progress.note_validation(
            Validation(step=step, bleu=bleu, chrf=chrf, perplexity=perplexity), metric
        )
    assert progress.best.step == best


def repeat(nmt, card, tiny_run):
    """Give the card's command beside the corpus, whose folder the card must not name."""
    corpus = Path(tiny_run[0].partition("=")[2]).parent
    assert corpus.name not in card
    shutil.copytree(corpus, ".", dirs_exist_ok=True)
    nmt(*shlex.split(card.splitlines()[-1])[1:], "run_dir=again")


def test_the_cards_command_repeats_the_run(nmt, tiny_run):
    nmt(
        "train",
        *tiny_run,
        "train.max_steps=3",
        "train.select_by=chrfpp",
        "optim.clip_norm=null",
        "run_dir=first",
    )
    results = json.loads(Path("first/results.json").read_text())
    card = Path("first/model/README.md").read_text()
    assert "chrF++" in results["weights"]
    assert results["valid"]["chrfpp"] >= 0
    assert all(
        part in card for part in ("de to en", "pairs from", results["test"]["bleu_signature"])
    )
    repeat(nmt, card, tiny_run)
    assert_same_run(Path("first"), Path("again"))


def test_the_cards_command_holds_the_recipes_choices_and_works_after_a_config(
    nmt, trained, tiny_run
):
    assert "optim.lr=" in (trained / "card.md").read_text().splitlines()[-1]
    nmt("train", "--config", trained / "config.yaml", "train.max_steps=2", "run_dir=first")
    repeat(nmt, Path("first/card.md").read_text(), tiny_run)
    assert_same_run(Path("first"), Path("again"))


def test_a_card_is_renewed_unless_the_user_has_edited_it(nmt, tiny_run):
    command = ("train", *tiny_run, "run_dir=run")
    card = Path("run/model/README.md")
    nmt(*command, "train.max_steps=2")
    nmt(*command, "train.max_steps=3")
    assert "3 steps" in card.read_text()
    assert "budget was raised" in card.read_text()
    card.write_text("Ours.")
    assert "card.md" in nmt(*command, "train.max_steps=4").err
    assert card.read_text() == "Ours."
    assert "4 steps" in Path("run/card.md").read_text()


def own_tokenizer(kind, **options):
    with Path("own.model").open("wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(LINES),
            model_writer=file,
            model_type=kind,
            vocab_size=200,
            hard_vocab_limit=False,
            minloglevel=2,
            **options,
        )
    return sentencepiece.SentencePieceProcessor(model_file="own.model")


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_the_users_tokenizer_splits_as_before_and_loses_no_character(kind):
    theirs = own_tokenizer(kind, character_coverage=1.0)
    ours = Tokenizer.adopt(Path("own.model"))
    assert list(map(ours.pieces_of, ours.encode(LINES))) == theirs.encode(LINES, out_type=str)
    assert ours.decode(ours.encode(["龘 Hund"])[0]) == "龘 Hund"


def test_a_run_trains_with_the_users_tokenizer_or_says_why_not(nmt, tiny_run):
    own_tokenizer("unigram")
    command = "train", *tiny_run, "train.max_steps=2", "tokenizer.path=own.model"
    assert "needs a BPE model" in nmt(*command, "tokenizer.dropout=0.1", status=2).err
    assert "vocab_size is 300" in nmt(*command, "tokenizer.vocab_size=300", status=2).err
    nmt(*command, "run_dir=run")
    tuning = "train", *tiny_run, "train.init_from=run", "tokenizer.dropout=0.1"
    assert "the parent's tokenizer is of another kind" in nmt(*tuning, status=2).err
    assert (
        Path("run/model/tokenizer.model").read_bytes() == Tokenizer.adopt(Path("own.model")).model
    )
    own_tokenizer("bpe", add_dummy_prefix=False)
    assert "starts each word" in nmt(*command, status=2).err
    Path("own.model").write_text("text")
    assert "not a SentencePiece model" in nmt(*command, status=2).err
