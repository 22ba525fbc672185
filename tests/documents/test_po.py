import subprocess
from pathlib import Path

import pytest

from nmt import UserError
from nmt.translation.documents import check_languages
from nmt.translation.result import Flag, Translation
from tests.documents.translating import finished, job_for, translated
from tests.programs import program

HEADER = 'msgid ""\nmsgstr ""\n"Language: {}\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n\n'
PLURAL = 'msgid "Ein Hund"\nmsgid_plural "%d Hunde"\nmsgstr[0] ""\nmsgstr[1] ""\n'
DOGS = {"Ein Hund": "A dog", "%d Hunde": "%d dogs"}


def entries(text, rewrite, language="en"):
    result = translated("a.po", HEADER.format(language) + text, rewrite, languages=("de", language))
    return result.partition("\n\n")[2]


def test_only_empty_entries_are_filled_and_they_are_marked():
    kept = '#, fuzzy\nmsgid "Katze"\nmsgstr   "old"\n\n#~ msgid "Maus"\n#~ msgstr ""\n\n'
    given = '# mine\n#: a.c:1\n#, c-format\nmsgctxt "pet"\nmsgid "%s "\n"bellt\\n"\nmsgstr ""\n'
    found = Translation('"%s" barks', 0, 0, 1, flags=[Flag("unsure", "It is\nodd.")])
    assert entries(kept + given, {"%s bellt": found}) == kept + (
        "# nmt: unsure: It is odd.\n# mine\n#: a.c:1\n#, fuzzy, c-format\n"
        'msgctxt "pet"\nmsgid "%s "\n"bellt\\n"\nmsgstr "\\"%s\\" barks\\n"\n'
    )


def test_the_flag_stands_before_a_previous_msgid():
    given = '#| msgid "alt"\nmsgid "Hund"\nmsgstr ""\n'
    assert entries(given, {"Hund": "Dog"}) == "#, fuzzy\n" + given.replace('""', '"Dog"')


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("en", ["A dog", "%d dogs"]),
        ("ln", ["%d dogs"] * 2),  # 0 takes the first form
        ("ja", ["%d dogs"]),
        ("pl", ["A dog", "%d dogs", "%d dogs"]),
        ("ru", ["%d dogs"] * 3),  # 21 takes the first form, which therefore needs its number
    ],
)
def test_a_plural_gets_the_forms_of_the_target_language(language, forms):
    result = translated("a.pot", PLURAL, DOGS.get, languages=("de", language))
    assert result.endswith("".join(f'msgstr[{n}] "{text}"\n' for n, text in enumerate(forms)))
    assert f"Plural-Forms: nplurals={len(forms)};" in result
    assert ("more plural forms" in result) == (len(forms) > 2)
    Path("a.po").write_text(result.replace("#, fuzzy", "#, c-format"))
    subprocess.run([program("msgfmt"), "--check", "a.po"], check=True)


def test_a_form_that_is_translated_stays():
    result = entries(PLURAL.replace('[0] ""', '[0] "Mine"'), {"%d Hunde": "%d dogs"})
    assert result.endswith('msgstr[0] "Mine"\nmsgstr[1] "%d dogs"\n')


@pytest.mark.parametrize("broken", ["dogs", "%s dogs", "%d dogs 5 % more", "%d {dogs", "%d\a"])
def test_a_broken_translation_leaves_the_whole_entry_empty_with_one_note(broken):
    rewrite = DOGS | {"%d Hunde": broken}
    result = entries(entries(PLURAL, rewrite), rewrite)
    note, _, rest = result.partition("\n")
    assert note.startswith("# nmt: missing: It is not translated") and rest == PLURAL


def test_numbered_placeholders_may_move_and_others_may_not():
    given = 'msgid "%s hat %d"\nmsgstr ""\n'
    assert '"%2$d of %1$s"' in entries(given, {"%s hat %d": "%2$d of %1$s"})
    assert entries(given, {"%s hat %d": "%d of %s"}).endswith(given)


def test_a_wrapped_sentence_is_translated_whole_and_wrapped_again():
    given = 'msgid "Ein Mann hat einen roten\\nHut auf dem Kopf.\\nEnde"\nmsgstr ""\n'
    table = {
        "Ein Mann hat einen roten Hut auf dem Kopf.\nEnde": "A man has a red hat on his head.\nEnd"
    }
    assert entries(given, table).endswith('"A man has a red hat\\n"\n"on his head.\\n"\n"End"\n')


def test_a_declared_charset_is_read_and_the_result_is_utf_8():
    given = HEADER.format("en").replace("UTF-8", "ISO-8859-1") + 'msgid "Tür\\033"\nmsgstr ""\n'
    job = job_for("a.po", given.replace("\n", "\r\n").encode("latin-1"))
    result = finished(job, {"Tür\x1b": "Door “1”\x1b"}).decode()
    assert "charset=UTF-8" in result and 'msgstr "Door “1”\\033"\r\n' in result
    assert "\n" not in result.replace("\r\n", "")


@pytest.mark.parametrize("wrong", ['msgstr "open', 'msgstr "a "b" c"', 'msgtxt ""', 'msgstr "\\q"'])
def test_a_malformed_file_is_refused_with_its_line(wrong):
    with pytest.raises(UserError, match=r"a\.po, line 5, cannot be read as PO"):
        job_for("a.po", f'msgid "a"\nmsgstr ""\n\nmsgid "b"\n{wrong}\n')


def test_a_wrong_plural_rule_is_refused():
    header = 'msgid ""\nmsgstr "Plural-Forms: nplurals=2; plural=open(n);"\n'
    with pytest.raises(UserError, match="wrong rule in its Plural-Forms"):
        job_for("a.po", header + PLURAL)


def test_numbered_escapes_are_bytes_and_a_list_is_not_unwrapped():
    job = job_for("a.po", 'msgid "Ein Gr\\303\\274ner rennt\\nEine Frau singt"\nmsgstr ""\n')
    assert list(job.lines) == ["Ein Grüner rennt\nEine Frau singt"]


@pytest.mark.parametrize(
    ("label", "line", "translation", "wanted"),
    [
        ("Datei _speichern", "Datei speichern", "Save file", "_Save file"),
        ("Sp&eichern %s", "Speichern %s", "%s save", "%s sav&e"),
        ("_Öffnen…", "Öffnen…", "Open…", "_Open…"),
        ("_Neu…", "Neu…", "新建…", "新建(_N)…"),
        ("Der datei_name", "Der datei_name", "The name", "The name"),
        ("F&E", "F&E", "R&D", "R&D"),
    ],
)
def test_an_access_key_is_hidden_and_put_back(label, line, translation, wanted):
    assert entries(f'msgid "{label}"\nmsgstr ""\n', {line: translation}).endswith(f'"{wanted}"\n')


@pytest.mark.parametrize("copy", ["", "Dog"])
def test_an_english_template_is_filled_and_declared(copy):
    given = f'{HEADER.format("en_US")}msgid "Dog"\nmsgstr "{copy}"\n'
    job = job_for("a.po", given, ("en", "pl"))
    check_languages(job.document, ("en", "pl"), "")
    result = finished(job, {"Dog": "Pies"}).decode()
    assert "Language: pl" in result and "nplurals=3" in result and result.endswith('"Pies"\n')
    with pytest.raises(UserError, match="source language en"):
        check_languages(job.document, ("de", "pl"), "")


def test_a_limit_on_the_length_is_checked():
    given = '#, max-length:4\nmsgid "Hund"\nmsgstr ""\n'
    assert "length: It has 5 characters" in entries(given, {"Hund": "Hound"})
    assert "nmt" not in entries(given, {"Hund": "Dogs"})
