from pathlib import Path

import pytest

from nmt import UserError
from nmt.corpus.finding import find_corpus
from nmt.corpus.pairs import Languages
from tests.corpus.reading import read_as
from tests.documents.test_xliff import ONE, TWO, UNIT

PO = (
    'msgid ""\nmsgstr "Language: {}\\n"\n\nmsgid "dog"\nmsgstr "Hund"\n\nmsgid "cat"\nmsgstr ""\n\n'
    '#, fuzzy\nmsgid "rat"\nmsgstr "Rat"\n\n#~ msgid "old"\n#~ msgstr "alt"\n\n'
    'msgid "%d cow"\nmsgid_plural "%d cows"\nmsgstr[0] "%d Kuh"\nmsgstr[1] "%d Kühe"\n'
)
PAIRS = [("dog", "Hund"), ("%d cow", "%d Kuh"), ("%d cows", "%d Kühe")]


def pairs_of(name, files, languages=("en", "de")):
    for path, text in files.items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text, encoding="utf-8")
    corpus = find_corpus(name, "data.train", Languages(*languages), "utf-8", Path())
    return list(corpus.pairs(lambda *_: None))


def test_a_po_file_gives_its_reviewed_pairs_in_either_direction():
    assert pairs_of("a.po", {"a.po": PO.format("de_DE")}) == PAIRS
    assert pairs_of("a.po", {}, ("de", "en")) == [pair[::-1] for pair in PAIRS]


@pytest.mark.parametrize("languages", [("en", "fr"), ("de", "fr")])
def test_other_languages_are_refused(languages):
    with pytest.raises(UserError, match="po has de and en, not"):
        pairs_of("a.po", {"a.po": PO.format("de")}, languages)


def test_xliff_gives_its_reviewed_pairs_without_codes():
    units = [
        '<source><g id="1">Hund</g> <x id="a"/></source><target><x id="a"/> dog</target>',
        '<source>Ratte</source><target state="needs-review-translation">rat</target>',
        "<source>Katze</source>",
    ]
    segment = '<unit><segment state="{}" subState="nmt:needs-review">'
    segment += "<source>Kuh</source><target>cow</target></segment></unit>"
    files = {
        "all/a.xlf": ONE.format("".join(map(UNIT.format, units))),
        "all/b.XLIFF": TWO.format(segment.format("translated") + segment.format("final")),
    }
    assert pairs_of("all", files) == [("{a} dog", "Hund {a}"), ("cow", "Kuh")]


def test_a_folder_gives_the_files_in_the_two_languages():
    files = {f"po/{code}/app.po": PO.format(code) for code in ("de", "fr")} | {"po/._de.po": "\0"}
    assert pairs_of("po", files) == PAIRS
    with pytest.raises(UserError, match="no file in po has the languages"):
        pairs_of("po", {}, ("en", "it"))
    assert pairs_of("po", {"po.en": "a\n", "po.de": "b\n"}) == [("a", "b")]


def test_a_plural_with_three_forms_is_counted():
    plural = 'msgid "%d cow"\nmsgid_plural "%d cows"\n' + 'msgstr[0] "{0}"\nmsgstr[1] "{0}"\n'
    plural += 'msgstr[2] "{0}"\n'
    text = f'msgid ""\nmsgstr "Language: pl\\n"\n{plural.format("%d krów")}{plural.format("")}'
    skipped = []
    assert read_as("a.po", text, skipped, source_lang="en", target_lang="pl") == []
    assert skipped == [("is a plural with more than two forms", "line 3")]
