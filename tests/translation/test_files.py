"""Documents, memories and ICU messages, through the translator and the command."""

import json
from pathlib import Path

import pytest
import regex

from nmt import UserError
from nmt.system.text_file import TextFile
from nmt.translation.terms.glossary import Glossary
from tests.documents.test_subtitles import srt
from tests.documents.test_xliff import ONE, UNIT
from tests.translation.engines import scripted

SCRIPT = {
    "Ein Hund rennt.": "A dog runs.",
    r"(\d+) Hunde rennen.": r"\1 dogs run.",
    "Ein Mann hat einen roten Hut auf dem Kopf.": "A man has a red hat on his head.",
    "Viele Hunde.": "7 dogs.",
    "Ein roter Hund.": "A red dog.",
}
ICU = "{n, plural, one {Ein Hund rennt.} other {# Hunde rennen.}}"


@pytest.fixture
def translator(tokenizer, monkeypatch):
    translator = scripted(tokenizer, SCRIPT | {r"\{#0\} Hunde rennen.": "{#0} dogs run."})
    monkeypatch.setattr("nmt.translation.loading.load_models", lambda *_, **__: translator._model)
    return translator


def po(language, *pairs):
    entries = [("", f"Language: {language}\\n"), *pairs]
    return "\n".join(f'msgid "{source}"\nmsgstr "{target}"\n' for source, target in entries)


def test_the_branches_of_a_message_are_translated_in_a_line_and_in_a_document(translator):
    wanted = "{n, plural, one {A dog runs.} other {# dogs run.}}"
    assert translator.translate([ICU, "Ein Hund rennt."]) == [wanted, "A dog runs."]
    Path("de.json").write_text(json.dumps({"a": ICU}))
    assert translator.translate_file("de.json", "en.json")["translated"] == 1
    assert json.loads(Path("en.json").read_text()) == {"a": wanted}


def test_a_malformed_message_is_copied_with_a_flag(translator):
    ((found,),) = translator.n_best([ICU[:-1]], 1)
    assert (found.text, found.flags) == (ICU[:-1], ["untranslated"])


def test_the_command_names_the_format_and_counts_and_reviews(translator, nmt):
    pairs = ("Ein Hund rennt.", ""), ("Viele Hunde.", ""), ("Katze", ""), ("Maus", "Mine")
    Path("a.PO").write_text(po("en_GB", *pairs))
    Path("memory.csv").write_text("en;de\nPuss;Katze\nMouse;Maus\n")
    more = "--memory", "memory.csv", "--review", "review.tsv", "--strict"
    err = nmt("translate", "model", "-i", "a.PO", "-o", "a.PO", *more, status=3).err
    assert "as gettext PO. --format lines" in err
    assert "2 translated, 1 reused from a memory, 1 kept" in err and "0 failed. 1 flagged" in err
    result = Path("a.PO").read_text()
    assert all(f'msgstr "{each}"' in result for each in ("A dog runs.", "Puss", "Mine"))
    assert result.count("#, fuzzy") == 3 and result.count("# nmt: number: ") == 1
    assert Path("review.tsv").read_text().split("\n")[1].startswith("7\tViele Hunde.\t7 dogs.")


def test_the_format_follows_the_name_unless_it_is_given(translator, nmt):
    given = srt("Ein Mann hat einen roten", "Hut auf dem Kopf.")
    wanted = srt("A man has a red hat", "on his head.")
    for name in ("a.srt", "a.txt"):
        Path(name).write_text(given)
    assert nmt("translate", "model", "-i", "a.srt").out == wanted
    assert nmt("translate", "model", "-i", "a.txt", "--format", "srt").out == wanted
    for option in ("--format=lines", "--json", "--n-best=1"):
        assert "Hut auf dem Kopf." in nmt("translate", "model", "-i", "a.srt", option).out
    for wrong in (["--format=srt", "--json"], ["-o", "a.vtt"]):
        nmt("translate", "model", "-i", "a.srt", *wrong, status=2)


def test_other_languages_are_refused_unless_overruled(translator, nmt):
    Path("a.po").write_text(po("fr", ("Ein Hund rennt.", "")))
    Path("b.po").write_text("old")
    err = nmt("translate", "model", "-i", "a.po", "-o", "b.po", status=2).err
    assert "declares the target language fr" in err and Path("b.po").read_text() == "old"
    with pytest.raises(UserError, match="ignore_languages=True"):
        translator.translate_file("a.po", "b.po")
    assert "A dog runs." in nmt("translate", "model", "-i", "a.po", "--ignore-languages").out


def test_a_file_over_the_limit_is_refused(translator, monkeypatch):
    monkeypatch.setattr("nmt.documents.source.MAX_BYTES", 5)
    Path("a.md").write_text("Ein Hund rennt.")
    with pytest.raises(UserError, match="limit of 5 bytes"):
        translator.translate_file("a.md", "b.md")
    assert not Path("b.md").exists()


def test_codes_come_through_the_translator(translator):
    codes = '<bpt id="1">&lt;b&gt;</bpt>{}<ept id="1">&lt;/b&gt;</ept>'
    Path("a.xlf").write_text(
        ONE.format(UNIT.format(f"<source>Ein {codes.format('roter')} Hund.</source>"))
    )
    assert translator.translate_file("a.xlf", "b.xlf", beam=2)["failed"] == 0
    assert Path("b.xlf").read_text().count(codes.partition("{}")[0]) == 2


def test_a_memory_serves_lines_and_sentences(translator, nmt):
    rows = "de\ten", "Die  Katze.\tPuss.", "Die Katze.\tCat.", "%d Mäuse\tMice", "Ja. Nein.\tWell."
    Path("first.tsv").write_text("\n".join(rows))
    Path("memories").mkdir()
    Path("memories/en.po").write_text(po("en", ("Die Katze.", "Other."), ("Vogel", "Bird")))
    Path("a.de").write_text("Ein Hund rennt. Die Katze.\n%d Mäuse\n Ja. Nein.\nVogel\nvogel\n")
    memories = "--memory=first.tsv", "--memory=memories"
    out, err = nmt("translate", "model", "-i", "a.de", *memories)[1:]
    assert out == "A dog runs. Puss.\n%d Mäuse\n Well.\nBird\nvogel\n"
    assert "The memory also has “Cat.”" in err
    counts = translator.translate_file("a.de", "a.en", memory=["first.tsv", "memories"])
    assert Path("a.en").read_text() == out and counts["reused"] == 2
    nmt("translate", "model", "-i", "a.de", "-o", "first.tsv", *memories, status=2)
    with pytest.raises(UserError, match="would overwrite"):
        translator.translate_file("a.de", "first.tsv", memory="first.tsv")


@pytest.mark.parametrize(
    "names",
    [("martif", "termEntry", "langSet", "tig"), ("tbx", "conceptEntry", "langSec", "termSec")],
)
def test_a_term_base_is_a_glossary(names):
    root, entry, language, group = names

    def term(text, status=""):
        note = f'<termNote type="administrativeStatus">{status}Term-admn-sts</termNote>'
        return f"<{group}><term>{text}</term>{note * bool(status)}</{group}>"

    english = term("cur", "deprecated") + term("hound", "admitted") + term("dog", "preferred")
    sides = {"en-US": english, "de": term("Köter") + term("Töle"), "fr": term("chien")}
    content = "".join(f'<{language} xml:lang="{k}">{v}</{language}>' for k, v in sides.items())
    Path("a.tbx").write_text(f"<{root}><body><{entry}>{content}</{entry}></body></{root}>")
    glossary = Glossary.read([TextFile("a.tbx")], "de", "en")
    assert [term.translation for term in glossary.terms_in("Köter, Töle, chien")] == ["dog"] * 2


@pytest.mark.parametrize(
    ("name", "text", "sentences"),
    [
        ("a.md", "[Hund](a) [Frau](b) | [Mann](c)", ["Hund", "Frau", "Mann"]),
        ("a.md", "**Mann:** Ein Hund bellt.", ["Mann:", "Ein Hund bellt."]),
        ("a.json", '["Hund | Hunde", "Nummer %<PRIu64>"]', ["Hund", "Hunde", "Nummer"]),
    ],
)
def test_items_and_labels_are_sentences_of_their_own(translator, name, text, sentences):
    Path(name).write_text(text)
    translator.translate_file(name, "out")
    seen = (regex.sub(r"</?x\d>| %.*| \d+", "", each) for each in translator._model.engine.seen)
    assert set(seen) == set(sentences) and Path("out").read_text() == text


def test_a_memory_has_its_own_encoding(translator):
    Path("a.md").write_bytes("Tür".encode("cp1252"))
    Path("memory.tsv").write_bytes("de\ten\nTür\tcafé\n".encode())
    translator.translate_file("a.md", "b.md", encoding="cp1252", memory="memory.tsv")
    assert Path("b.md").read_bytes() == "café".encode()
