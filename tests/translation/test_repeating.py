"""No translation destroys an earlier one, or a file that it reads."""

import gzip
import shutil
from pathlib import Path

import pytest

from nmt import UserError
from tests.documents.test_merging import unit
from tests.documents.test_xliff import ONE
from tests.helpers import ROOT
from tests.translation.test_files import po, translator  # noqa: F401

pytestmark = pytest.mark.usefixtures("translator")
DOG = "Ein Hund rennt."
SOURCES = {
    "po": po("en", (DOG, "")),
    "xlf": ONE.format(unit(1, DOG)),
    "md": f"# {DOG}\n",
    "json": f'["{DOG}"]',
    "txt": f"{DOG}\n",
}


@pytest.fixture(params=["command", "python"])
def translate(request, nmt, translator):  # noqa: F811
    if request.param == "python":
        return translator.translate_file
    return lambda source, target: nmt("translate", "model", "-i", source, "-o", target)


def correct(name):
    Path(name).write_text(Path(name).read_text().replace("A dog runs.", "A hound runs."))


def holding(text):
    return sorted(path.name for path in Path().iterdir() if text in path.read_text())


@pytest.mark.parametrize("ending", SOURCES)
def test_a_correction_survives(translate, ending, caplog):
    Path(source := f"a.{ending}").write_text(SOURCES[ending])
    translate(source, target := f"b.{ending}")
    correct(target)
    translate(source, target)
    translate(source, target)
    place = target if ending in ("po", "xlf") else f"{target}.~1~"
    assert holding("hound") == [place] and holding("") == sorted({source, target, place})
    assert ("is kept as" in caplog.text) == (place != target)


@pytest.mark.parametrize("ending", ["po", "xlf"])
@pytest.mark.parametrize("changed", ["a", "b"])
def test_a_correction_survives_a_new_source_and_a_damaged_file(translate, ending, changed):
    Path(f"a.{ending}").write_text(SOURCES[ending])
    translate(f"a.{ending}", f"b.{ending}")
    correct(f"b.{ending}")
    path = Path(f"{changed}.{ending}")
    path.write_text(path.read_text().replace(DOG, "Viele Hunde." if changed == "a" else '"<'))
    translate(f"a.{ending}", f"b.{ending}")
    assert holding("hound") == [f"b.{ending}.~1~"]


def test_a_correction_that_is_saved_meanwhile_survives(translate, monkeypatch):
    def saving(self, job):
        correct("b.po")
        return job.finish({})

    Path("a.po").write_text(SOURCES["po"])
    translate("a.po", "b.po")
    monkeypatch.setattr("nmt.translation.files.translate_document", saving)
    translate("a.po", "b.po")
    assert holding("hound") == ["b.po.~1~"]


@pytest.mark.parametrize(("name", "backups"), [("a.po", []), ("a.txt", ["a.txt.~1~"])])
def test_the_source_of_a_translation_in_place_survives(translate, name, backups):
    Path(name).write_text(SOURCES[name[2:]])
    translate(name, name)
    assert holding("A dog") == [name] and holding("") == [name, *backups]


def test_a_compressed_file_is_merged_too(translate):
    Path("a.po").write_text(SOURCES["po"])
    Path("b.po.gz").write_bytes(gzip.compress(po("en", (DOG, "Mine")).encode()))
    translate("a.po", "b.po.gz")
    assert b"Mine" in gzip.decompress(Path("b.po.gz").read_bytes())


def test_the_review_is_backed_up_and_strict_fails_again(nmt):
    Path("a.po").write_text(po("en", ("Viele Hunde.", "")))
    command = "translate", "model", "-i", "a.po", "-o", "b.po", "--review", "r.tsv", "--strict"
    nmt(*command, status=3)
    review = Path("r.tsv").read_text()
    Path("r.tsv").write_text("Mine")
    assert "kept as r.tsv.~1~" in nmt(*command, status=3).err
    assert holding("Mine") == ["r.tsv.~1~"] and Path("r.tsv").read_text() == review


@pytest.mark.parametrize(
    "target", ["memory/deep/approved.po", "link.po", "terms.csv", "model/model.safetensors"]
)
def test_nothing_that_is_read_is_overwritten(nmt, translator, target):  # noqa: F811
    shutil.copytree(ROOT / "tests" / "stored" / "v1" / "model", "model")
    Path("memory/deep").mkdir(parents=True)
    Path("memory/deep/approved.po").write_text(po("en", (DOG, "Mine")))
    Path("link.po").hardlink_to("memory/deep/approved.po")
    Path("review.tsv").symlink_to(target)
    Path("terms.csv").write_text("Hund,hound\n")
    Path("a.po").write_text(SOURCES["po"])
    command = "translate", "model", "-i", "a.po", "--memory", "memory", "--glossary", "terms.csv"
    for output in (["-o", target], ["--review", "review.tsv"]):
        assert "would overwrite" in nmt(*command, *output, status=2).err
    if target != "terms.csv":
        with pytest.raises(UserError, match="would overwrite"):
            translator.translate_file("a.po", target, memory="memory")


def test_the_input_may_be_filled_in_a_memory_s_folder(nmt):
    Path("a.po").write_text(po("en", (DOG, ""), ("Katze", "Mine")))
    nmt("translate", "model", "-i", "a.po", "-o", "a.po", "--memory", ".")
    assert holding("Mine") == holding("A dog") == ["a.po"]


def test_structured_text_is_refused_unless_lines_are_asked_for(nmt, translator):  # noqa: F811
    Path("a.xml").write_text(f"<book>\n<p/>\n{DOG}\n</book>\n")
    assert "--format" in nmt("translate", "model", "-i", "a.xml", status=2).err
    with pytest.raises(UserError, match="format="):
        translator.translate_file("a.xml", "b.xml")
    assert "A dog runs." in nmt("translate", "model", "-i", "a.xml", "--format", "lines").out


def test_the_command_s_encoding_wins_over_a_declaration(nmt):
    Path("a.po").write_text(po("en\\nContent-Type: text/plain; charset=latin1", ("Tür", "")))
    assert 'msgid "Tür"' in nmt("translate", "model", "-i", "a.po", "--encoding", "utf-8").out
    assert 'msgid "TÃ¼r"' in nmt("translate", "model", "-i", "a.po").out


@pytest.mark.parametrize("ending", ["txt", "po"])
@pytest.mark.parametrize(("row", "warns"), [(f"Mine\t{DOG}", True), (f"{DOG}\tMine", False)])
def test_a_memory_that_matches_nothing_is_named(nmt, ending, row, warns):
    Path(f"a.{ending}").write_text(SOURCES[ending])
    Path("memory.tsv").write_text(f"{row}\n")
    result = nmt("translate", "model", "-i", f"a.{ending}", "--memory", "memory.tsv")
    assert ("No text of the memory" in result.err) == warns
