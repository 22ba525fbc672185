"""What the report says about where pairs came from."""

from pathlib import Path

from tests.helpers import demo_lines, write_sides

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
