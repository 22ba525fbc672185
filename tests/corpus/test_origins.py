"""What the report says about where pairs came from, and what an older run does with them."""

import json
import shutil
from pathlib import Path

import pytest

from nmt.job import prepare
from tests.helpers import TINY_RUN, demo_lines, write_sides

SOURCES = demo_lines("train.de", 300)
TARGETS = demo_lines("train.en", 300)
LANGUAGES = "data.source_lang=de", "data.target_lang=en"


def test_nothing_is_held_out_from_a_corpus_that_is_for_training_only(nmt):
    write_sides("real", SOURCES[:100], TARGETS[:100])
    write_sides("made", SOURCES, [f"{line} Yes." for line in TARGETS])
    command = "prepare", *LANGUAGES, "data.train=[real,made]"
    report = nmt(*command, "data.train_only=made").err
    assert "held out: 5 for valid, 5 for test" in report
    assert "held out: 0 for valid, 0 for test" in report
    assert "0 of 5 test sentences are in train" in report
    assert "nothing to hold out" in nmt(*command, "data.train_only=[real,made]", status=2).err
    assert "not in data.train" in nmt(*command, "data.train_only=other", status=2).err


def test_swapped_sides_and_segment_tags_are_warnings(nmt):
    write_sides("swapped", TARGETS, SOURCES)
    assert "looks swapped" in nmt("prepare", *LANGUAGES, "data.train=swapped").err
    write_sides("tagged", *([f'<seg id="1">{t}</seg>' for t in s] for s in (SOURCES, TARGETS)))
    assert "end both names in .sgm" in nmt("prepare", *LANGUAGES, "data.train=tagged").err


def test_repeats_in_a_translation_memory_are_only_counted(nmt):
    unit = '<tu><tuv lang="de"><seg>{}</seg></tuv><tuv lang="en"><seg>{}</seg></tuv></tu>'
    Path("a.tmx").write_text(f"<tmx>{2 * ''.join(map(unit.format, SOURCES, TARGETS))}</tmx>")
    report = nmt("prepare", *LANGUAGES, "data.train=a.tmx").err
    assert ("dropped: duplicate" in report, "warning" in report) == (True, False)


@pytest.mark.parametrize("first_row", ["Hund\tdog", "Original\ttranslation"])
def test_an_older_run_resumes_on_its_old_pairs_or_says_why_it_cannot(nmt, first_row, monkeypatch):
    Path("a.tsv").write_text(
        "\n".join(["de\ten", first_row, *map("{}\t{}".format, SOURCES, TARGETS)])
    )
    command = "train", *TINY_RUN, "data.train=a.tsv", "data.cache_dir=cache", "run_dir=run"
    with monkeypatch.context() as earlier:  # as the first release stored it

        def values_that(*arguments, real=prepare.values_that):
            later = prepare._CLEANING_KEY_SINCE
            return {k: v for k, v in real(*arguments).items() if k not in later}

        earlier.setattr(prepare, "values_that", values_that)
        nmt(*command, "train.max_steps=1", "data.drop_misaligned=false")
    command += ("data.drop_misaligned=false",)
    origin = json.loads(Path("run/origin.json").read_text())
    del origin["readers"]
    Path("run/origin.json").write_text(json.dumps(origin))
    Path("run/checksums.json").unlink()

    assert "Reading and cleaning" not in nmt(*command, "train.max_steps=2").err
    shutil.rmtree("cache")
    is_misread = first_row.startswith("Original")
    notices = nmt(*command, "train.max_steps=3", status=2 * is_misread).err
    assert ("Now the first header is used" if is_misread else "Resuming from step 2") in notices
