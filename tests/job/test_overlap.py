"""A test set is unseen by the model, its parents and its teachers, or the score says otherwise."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from nmt.cli import main
from nmt.corpus.overlap import ScoredSet, SeenText, columns_of, hashes_of_sets
from nmt.job.compose import compose_request
from nmt.job.lineage import seen_by, seen_in_run
from nmt.job.preparation import find_files, prepare_corpus
from nmt.store.run_dir import RunDir
from nmt.store.scores import Overlap
from tests.helpers import TINY_RUN, demo_lines, write_sides

PAIRS = list(zip(demo_lines("train.de", 700), demo_lines("train.en", 700), strict=True))
OLD = PAIRS[:300]
NEW = PAIRS[300:500]
OTHER = PAIRS[500:]


def written(name, pairs):
    return write_sides(name, *zip(*pairs, strict=True))


def prepared(*overrides, inherited=None):
    settings = compose_request([*TINY_RUN, *overrides]).settings
    with find_files(settings.data, inherited) as files:
        return prepare_corpus(files, settings)


def splits(corpus):
    scored = (set(corpus.text.evaluation_pairs(split)) for split in ("valid", "test"))
    return set(corpus.text.training_pairs()), *scored


def overlap(corpus):
    return Overlap.of(columns_of(corpus.text.evaluation_pairs("test")), seen_in_run(corpus))


@pytest.mark.parametrize(
    ("disguise", "more"),
    [
        (lambda source, target: (source, target), []),
        (lambda source, target: (f" {source.upper()}!", "Other words."), []),
        (lambda source, target: ("Andere Worte.", f"Another reference.\t{target}"), []),
        (
            lambda source, target: (f'"{source}"', "It's"),
            ["data.preprocessing=lowercase-tokenized"],
        ),
    ],
    ids=["same", "case and punctuation", "second reference", "tokenised"],
)
def test_the_recipe_drops_what_a_preset_keeps_and_counts(disguise, more):
    test = [disguise(*pair) for pair in OLD[:8]] + [disguise(*pair) for pair in OTHER[:2]]
    corpus = f"data.train={written('train', OLD)}", f"data.test={written('test', test)}", *more
    corpus += (f"data.valid={written('valid', OTHER[-5:])}",)
    by_recipe = prepared(*corpus)
    by_preset = prepared(*corpus, "experiment=multi30k_de_en")
    assert (len(by_recipe.train), overlap(by_recipe).in_training) == (292, 0)
    assert (len(by_preset.train), overlap(by_preset).in_training) == (300, 8)


def test_tabs_in_both_sides_are_text_and_not_further_references():
    assert columns_of([("a\tb", "c\td")]) == [["a\tb"], ["c\td"]]
    assert columns_of([("a b", "c\td")]) == [["a b"], ["c"], ["d"]]


def test_other_numbers_make_another_sentence():
    pairs = [(f"{n} {n + 1}", f"{n + 1} {n}") for n in range(100, 140)]
    sets = f"data.valid={written('valid', pairs[:5])}", f"data.test={written('test', pairs[5:10])}"
    assert splits(prepared(f"data.train={written('train', pairs)}", *sets))[0] == set(pairs[10:])


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    """A run whose validation and test sets were held out of its corpus."""
    folder = tmp_path_factory.mktemp("parent")
    corpus = f"data.train={written(folder / 'old', OLD)}"
    assert main(["train", *TINY_RUN, corpus, "train.max_steps=1", f"run_dir={folder}/run"]) == 0
    return folder / "run"


def sets_of(seen):
    return [set(scored.pairs) for scored in seen.sets]


@pytest.mark.parametrize(
    ("pairs", "drops"),
    [(OLD, True), (OLD[:120], True), (OLD + NEW[:30], True), (OLD[:120], False)],
    ids=["all", "part", "more", "without drop_overlap"],
)
def test_on_an_old_corpus_the_parents_own_sets_are_used(parent, pairs, drops):
    seen = seen_by(parent)
    settings = f"data.train={written('train', pairs)}", f"data.drop_overlap={drops}"
    corpus = prepared(*settings, inherited=seen)
    train, valid, test = splits(corpus)
    assert [valid, test] == sets_of(seen)
    assert train == set(pairs) - valid - test
    assert corpus.directions[0].is_inherited("test")


def test_the_parents_sets_serve_the_reverse_direction_too(parent):
    seen = seen_by(parent)
    reverse = "data.source_lang=en", "data.target_lang=de"
    _, _, test = splits(prepared(f"data.train={written('train', OLD)}", *reverse, inherited=seen))
    assert {pair[::-1] for pair in test} == sets_of(seen)[1]


def test_in_a_mix_only_new_pairs_are_held_out_and_the_parents_sets_are_dropped(parent):
    seen = seen_by(parent)
    mix = f"data.train=[{written('new', NEW[:100])},{written('old', OLD)}]"
    train, valid, test = splits(prepared(mix, inherited=seen))
    assert len(valid) == len(test) == 5
    assert valid | test < set(NEW)
    assert train & set(OLD) == set(OLD).difference(*sets_of(seen))


def test_one_teachers_test_set_loses_what_another_has_learnt():
    first = SeenText(
        hashes_of_sets([OLD]), [ScoredSet(direction=("de", "en"), split="test", pairs=NEW)]
    )
    both = SeenText.joined([first, SeenText(hashes_of_sets([NEW[10:]]))])
    assert splits(prepared(f"data.train={written('train', OLD)}", inherited=both))[2] == set(
        NEW[:10]
    )


def without_its_record(run):
    """As the release before the record stored it."""
    for folder in run.glob("seen*"):
        shutil.rmtree(folder)
    origin = json.loads((run / "origin.json").read_text())
    origin.pop("inherited", None)
    (run / "origin.json").write_text(json.dumps(origin | {"readers": 2}))
    (run / "checksums.json").unlink()


def test_a_chain_of_models_is_known_from_its_records_or_its_corpora(nmt, parent):
    shutil.copytree(parent, "first")
    tuning = "train", *TINY_RUN, "train.max_steps=1", "train.init_from=first", "run_dir=second"
    nmt(*tuning, f"data.train={written('new', NEW)}")
    columns = columns_of(OLD + NEW + OTHER)
    expected = Overlap(pairs=700, in_training=450, in_validation=25, is_complete=True)
    assert Overlap.of(columns, seen_by(Path("second"))) == expected
    assert not any("seen" in path.name for path in Path("second/model").iterdir())

    Path("second/seen-by-parents").rename("aside")
    assert "seen-by-parents is missing" in nmt(*tuning, "data.train=new", status=2).err
    for run in ("first", "second"):
        without_its_record(Path(run))
    assert Overlap.of(columns, seen_by(Path("second"))) == expected

    written("new", NEW[1:])
    changed = seen_by(Path("second"))
    assert not changed.is_complete
    assert sets_of(changed)[0] <= set(NEW)  # its test files are still there


def test_what_remains_stands_beside_the_score_everywhere(nmt, trained):
    corpus = written("corpus", OLD[:20])
    sets = [f"data.{split}={corpus}" for split in ("train", "valid", "test")]
    sentence = "20 of 20 pairs (100.0%) were seen in training"
    report = nmt("train", *TINY_RUN, *sets, "train.max_steps=1", "search.beam=2", "run_dir=run").out
    files = "--source", "corpus.de", "--reference", "corpus.en"
    texts = [report, Path("run/model/README.md").read_text(), nmt("report", trained, "run").out]
    texts.append(nmt("evaluate", "--model", "run", *files).out)
    for name in ("report.md", "report.tex", "report.csv"):
        nmt("report", "run", "-o", name)
    texts += [Path(name).read_text() for name in ("report.md", "report.tex")]
    assert all(sentence in text and "beam 2" in text for text in texts)
    assert r"100.0\% in training" in texts[-1]
    (row,) = csv.DictReader(Path("report.csv").read_text().splitlines())
    assert (row["seen_in_training"], row["search"][:6]) == ("20", "beam 2")
    results = json.loads(Path("run/results.json").read_text())
    for split, beam, repair in (("valid", 1, False), ("test", 2, True)):
        assert results[split]["overlap"]["in_training"] == 20
        assert [results[split]["search"][key] for key in ("beam", "repair")] == [beam, repair]

    shutil.copytree("run/model", "alone")
    assert "Overlap: unknown" in nmt("evaluate", "--model", "alone", *files).out


@pytest.mark.parametrize("valid", [[], ["data.valid=valid"]], ids=["held out", "given"])
def test_a_row_of_table_3_is_tested_on_the_validation_set_of_local_files(valid):
    written("valid", OTHER[:9])
    row = "experiment=wmt14_en_de_base", "table3=B_d_k_16", f"data.train={written('train', OLD)}"
    corpus = prepared(*row, *valid)
    _, validation, test = splits(corpus)
    assert validation == test
    assert overlap(corpus).in_validation == len(test)


@pytest.mark.parametrize("folder", ["teacher", "reverse/checkpoints", "reverse", "."])
def test_what_a_kill_left_half_written_is_removed(folder):
    leftover = Path("run", folder, ".partial-7-1")
    (leftover / "inside").mkdir(parents=True)
    Path("run/origin.json").touch()
    with RunDir(Path("run")).locked():
        assert not leftover.exists()
