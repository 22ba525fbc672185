import gzip
import shutil
from pathlib import Path

import pytest

from nmt.system.errors import UserError
from tests.corpus.reading import PAIRS, read, read_as
from tests.helpers import write_sides


def test_a_prefix_finds_its_sides_compressed_or_not_in_any_letter_case():
    Path("v1.[2].DE").write_text("Hund\nKatze\n")
    Path("v1.[2].en.gz").write_bytes(gzip.compress(b"dog\ncat"))
    assert read("v1.[2]") == PAIRS


def test_a_side_that_is_missing_or_there_twice_is_refused():
    write_sides("train", ["Hund"], ["dog"])
    with pytest.raises(UserError, match=r"no train\.fr.*Nearby: train\.de, train\.en"):
        read("train", target_lang="fr")
    Path("train.en.gz").touch()
    with pytest.raises(UserError, match=r"both train\.en and train\.en\.gz"):
        read("train")


def test_a_last_pair_with_an_empty_side_is_a_pair_like_any_other():
    assert read(write_sides("train", ["a", "b"], ["x", ""])) == [("a", "x"), ("b", "")]


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_is_refused_with_the_prefix_to_give(kind):
    Path("opus").mkdir()
    write_sides("opus/Books.de-en", ["Hund"], ["dog"])
    with pytest.raises(UserError, match=r"Unpack it, and give \S+Books\.de-en\.$"):
        read(shutil.make_archive("de-en", kind, "opus"))


def test_unequal_sides_are_refused_with_both_names_and_counts():
    write_sides("train", ["a", "b", "c", ""], ["x", "y", ""])
    with pytest.raises(UserError, match=r"train\.de has 3 lines, and train\.en has 2"):
        read("train")


def test_blank_lines_count_except_at_the_very_end():
    write_sides("train", ["a", "", "", "c", "", " "], ["x", "", "y", "z"])
    assert read("train") == [("a", "x"), ("", ""), ("", "y"), ("c", "z")]


def test_a_side_may_end_in_txt():
    Path("news.de.txt").write_text("Hund\nKatze\n")
    Path("news.en.TXT").write_text("dog\ncat\n")
    assert read("news") == PAIRS


@pytest.mark.parametrize(
    ("name", "remedy"),
    [("a.XLS", "Save it as XLSX"), ("a.de.sgm", "prefix"), ("a.docx", "not text")],
)
def test_a_file_that_cannot_be_a_corpus_is_refused(name, remedy):
    with pytest.raises(UserError, match=remedy):
        read_as(name, b"PK\x03\x04")
