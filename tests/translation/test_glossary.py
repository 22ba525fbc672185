import re
from pathlib import Path

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from nmt import Translator, UserError
from nmt.engines import torch_engine
from nmt.search.query import Hypothesis
from nmt.translation.terms import glossary, placement
from nmt.translation.terms.glossary import Glossary
from tests.helpers import demo_lines
from tests.translation.engines import Echo, Rewriting, opened, scripted

TERMS = {"Hund": "hound", "Königin": "Queen of Hearts", "sieht": "观察"}
LINES = [line for line in demo_lines("test.de") if re.search(r"\b(Hund|Königin|sieht)\b", line)][
    :12
]


@pytest.mark.parametrize("term", ["a", "a a", "aB", ".a", "a.", "中", "ßa"])
@given(st.lists(st.sampled_from([*"aaAB _.„中ß", "Ss"])).map("".join))
def test_a_term_is_found_where_its_pattern_matches(term, text):
    written, opening = map(glossary._whole_word, (term, glossary.capitalised(term)))
    plain = regex.finditer(rf"{written}|(?<=^\W*){opening}", text)
    assert glossary.occurrences(term, text) == [slice(*each.span()) for each in plain]


def found_in(sentence, entries):
    terms = Glossary(entries.items()).terms_in(sentence)
    return sorted((sentence[term.place], term.translation) for term in terms)


def test_terms_match_as_whole_words_in_any_case_and_the_longest_wins():
    entries = {"Face Mask": "A", "mask": "B", "WHO": "C", "Bill": "D", "bill": "E", "don't": "F"}
    sentence = "Who sent WHO a face mask, masks, a MASK, a bill? Don’t, Bill."
    assert found_in(sentence, entries) == [
        ("Bill", "D"),
        ("Don’t", "F"),
        ("MASK", "B"),
        ("WHO", "C"),
        ("bill", "E"),
        ("face mask", "A"),
    ]


@pytest.mark.parametrize("text", ["_Save File", "Sa_ve File", "&Save File", "S~ave File"])
def test_a_shortcuts_mark_does_not_hide_a_term(text):
    assert [translation for _, translation in found_in(text, {"save": "sichern"})] == ["sichern"]
    assert not found_in("auto_save_file", {"save": "sichern"})


def test_a_term_replaces_the_models_own_word_inside_a_compound(tokenizer):
    translator = scripted(tokenizer, {"a file name": "ein Dateiname", "file": "Datei"})
    translator._model.engine.can_force_phrases = True
    assert translator.translate(["a file name"], glossary={"file": "Akte"}) == ["ein Akte-Name"]


def test_a_forced_term_is_refused_beside_the_models_own_word(tokenizer, monkeypatch):
    translator = scripted(tokenizer, {"a file": "eine Datei", "file": "Datei"})
    engine = translator._model.engine
    free = translator._model.engine.search
    beside = [[Hypothesis(tokenizer.encode(["eine Akte Datei"])[0], 0, 0)]]
    engine.can_force_phrases = True
    engine.search = lambda queries, options: (
        beside if queries[0].phrases else free(queries, options)
    )
    monkeypatch.setattr(placement, "_unspellable", lambda *_: set())
    assert translator.translate(["a file"], glossary={"file": "Akte"}) == ["eine Akte"]


def test_terms_match_inside_text_without_spaces():
    entries = {"病毒": "virus", "冠状病毒": "coronavirus", "RNA": "RNA"}
    assert [term for term, _ in found_in("冠状病毒是RNA病毒", entries)] == [
        "RNA",
        "冠状病毒",
        "病毒",
    ]


@pytest.mark.parametrize("greatest_cost", [0, 1e9], ids=["substituted", "forced"])
def test_every_matched_term_appears(trained, monkeypatch, greatest_cost):
    monkeypatch.setattr(placement, "_GREATEST_COST", greatest_cost)
    if greatest_cost:
        monkeypatch.setattr(placement, "_unspellable", lambda *_: set())
        monkeypatch.setattr(placement, "_count_outside_terms", lambda *_, terms: 0)
        monkeypatch.delattr(placement, "_rewritten")
    terms = TERMS if not greatest_cost else {"Hund": "hound", "Königin": "Queen of Hearts"}
    translator = Translator.load(trained)
    lines = [*LINES, "Der Hund sieht den Hund."]
    for line, some in zip(lines, translator.n_best(lines, 2, glossary=terms), strict=True):
        for each in some:
            assert not each.missing
            for term, translation in terms.items():
                count = len(re.findall(rf"\b{term}\b", line))
                assert each.text.lower().count(translation.lower()) >= count


def test_a_term_that_the_model_cannot_spell_is_not_searched_for(trained, monkeypatch):
    monkeypatch.delattr(torch_engine, "Constrained")
    assert "观察" in Translator.load(trained).translate(["Er sieht sie."], glossary=TERMS)[0]


def test_a_substituted_translation_has_its_own_score(trained, monkeypatch):
    monkeypatch.setattr(placement, "_GREATEST_COST", -1e9)
    translator = Translator.load(trained)
    found = [best for (best,) in translator.n_best(LINES, 1, glossary=TERMS)]
    scored = translator.score(LINES, [each.text for each in found])
    assert [each.score for each in found] == pytest.approx(
        [each.score for each in scored], abs=1e-3
    )


def test_a_line_that_needs_no_forcing_stays_as_it_is(trained):
    translator = Translator.load(trained)
    lines = demo_lines("test.de", 8)
    plain = translator.translate(lines, protect=False)
    for line, translation in zip(lines, plain, strict=True):
        glossary = {line: translation.split()[1], "Zebra": "zebra"}
        assert translator.translate([line], glossary=glossary, protect=False) == [translation]


def test_a_term_takes_the_place_of_the_models_word_or_fills_a_gap(tokenizer):
    engine = Rewriting(tokenizer, lambda text: text.replace("old ", ""))
    translator = Translator(opened(tokenizer, engine))
    glossary = {"dog": "hound", "old": "aged", "www": "web"}
    assert translator.translate(["dog sees the old king at www.a.org"], glossary=glossary) == [
        "Hound sees the aged king at www.a.org"
    ]


def test_a_model_of_small_letters_writes_a_term_in_its_own_case(tokenizer):
    translator = Translator(opened(tokenizer, Echo(), preprocessing="lowercase-tokenized"))
    assert translator.translate(["The who sings."], glossary={"who": "WHO"}) == ["The WHO sings."]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.tsv", "Hund\thound\nKönigin\tQueen of Hearts\nsieht\t观察\n"),
        (
            "terms.csv",
            "\ufeffOur terms;;\r\n\r\nEnglish;Note;German\r\nhound;;Hund\r\n"
            "Queen of Hearts;a card;Königin\r\n观察;;sieht",
        ),
        (
            "TERMS.CSV",
            "Term,Translation\nHUND ,hound\nHund, hound\nkönigin,Queen of Hearts\nsieht,观察\n",
        ),
        (
            "terms.txt",
            "Target term\tSource term\nhound\tHund\nQueen of Hearts\tKönigin\n观察\tsieht\n",
        ),
    ],
)
def test_a_table_gives_what_a_mapping_gives(nmt, trained, name, content):
    Path(name).write_bytes(content.encode())
    lines = [*LINES[:4], "Der Term"]
    Path("in.txt").write_bytes("\n".join(lines).encode())
    outcome = nmt("translate", trained, "-i", "in.txt", "--glossary", name)
    assert outcome.out.splitlines() == Translator.load(trained).translate(lines, glossary=TERMS)
    assert "glossary" not in outcome.err


def test_a_glossary_that_matches_nothing_is_reported_everywhere(nmt, trained, caplog):
    Translator.load(trained).translate(["Der Hund singt."], glossary={"dog": "Hund"})
    assert "No term of the glossary occurs" in caplog.text
    for name, text in {"de": "Der Hund singt.", "en": "The dog.", "t.tsv": "dog\tHund"}.items():
        Path(name).write_text(text)
    files = "--source", "de", "--reference", "en", "--glossary", "t.tsv"
    assert "No term of the glossary occurs" in nmt("evaluate", "--model", trained, *files).err


def test_doubtful_rows_are_reported(trained, caplog):
    Path("terms.tsv").write_text("Hund\thound\nHund\tcur\nKatze\t\nMaus\tmouse\nHaus\ta\tb\n")
    assert (
        "hound"
        in Translator.load(trained).translate(["Der Hund."], glossary="terms.tsv")[0].lower()
    )
    for notice in ("several translations", "empty side", "Katze", "line 5"):
        assert notice in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no terms"),
        (b"fr\tes\nchien\tperro\n", "headed fr, es.*languages de and en"),
        (b"Hund = hound\n", "tab-separated"),
        (b"K\xf6nigin\tqueen\n", "glossary_encoding"),
        (None, "cannot read terms.tsv"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(trained, content, cause):
    if content is not None:
        Path("terms.tsv").write_bytes(content)
    with pytest.raises(UserError, match=cause) as refusal:
        Translator.load(trained).translate(["Hund"], glossary="terms.tsv")
    assert "data." not in str(refusal.value)


def test_a_glossary_may_have_another_encoding_than_the_text(nmt, trained):
    Path("terms.csv").write_bytes("de;en\nKönigin;café\n".encode("cp1252"))
    Path("in.txt").write_bytes("Er hört die Königin.".encode())
    command = ["translate", trained, "-i", "in.txt", "--glossary", "terms.csv"]
    assert "--glossary-encoding" in nmt(*command, status=2).err
    assert "café" in nmt(*command, "--glossary-encoding", "cp1252").out.lower()


def test_swapped_columns_are_noticed(nmt, trained):
    Path("terms.tsv").write_text("hound\tHund\n")
    Path("in.txt").write_text("Der Hund lacht.\n")
    assert (
        "should be de" in nmt("translate", trained, "-i", "in.txt", "--glossary", "terms.tsv").err
    )


@pytest.mark.parametrize(
    ("line", "glossary", "expected"),
    [
        ("a man of Xy. Zoo sings", {"Xy. Zoo": "Bosch"}, "a man of Bosch sings"),
        ("a dog and a king", {"dog": "hat", "king": "red hat"}, "a hat and a red hat"),
        ("a cat and a red hat", {"cat": "hat", "red hat": "red hat"}, "a hat and a red hat"),
    ],
)
def test_a_term_is_neither_cut_nor_taken_for_part_of_another(tokenizer, line, glossary, expected):
    assert Translator(opened(tokenizer, Echo())).translate([line], glossary=glossary) == [expected]


def test_no_placeholder_is_a_number_that_a_term_holds(trained):
    every_number = " ".join(map(str, range(13, 100)))
    (text,) = Translator.load(trained).translate(
        ["Der Hund sieht {n}."], glossary={"Hund": every_number}
    )
    assert every_number in text
    assert "{n}" in text


def test_several_files_add_up_and_none_is_overwritten(nmt, trained):
    Path("a.csv").write_text("Hund,hound\nde,en\nMann,fellow\n")
    Path("b.csv").write_text("de,en\nKatze,puss\n")
    Path("in.txt").write_text("Er sieht den Mann und die Katze.\n")
    command = ["translate", trained, "-i", "in.txt", "--glossary", "a.csv", "--glossary", "b.csv"]
    outcome = nmt(*command)
    assert "fellow" in outcome.out.lower()
    assert "puss" in outcome.out.lower()
    assert "Skipped 1 in a.csv" in outcome.err
    assert "would overwrite" in nmt(*command, "-o", "b.csv", status=2).err
