"""Translating into a PO or XLIFF file that holds a person's corrections."""

import subprocess
from pathlib import Path

import pytest

from nmt import UserError
from nmt.documents.document import Merge
from tests.documents.test_po import HEADER, PLURAL
from tests.documents.test_xliff import NEW, ODD, ONE, TWO
from tests.documents.translating import finished, job_for, translated
from tests.programs import program

EN = HEADER.format("en")
DOG = '#: a.c:1\nmsgid "Hund"\nmsgstr ""\n'
CAT = 'msgid "Katze"\nmsgstr ""\n'
MINE = '# Ask Kim.\n#: a.c:1\nmsgid "Hund"\nmsgstr "Hound"\n'


def again(name, source, earlier, rewrite=str.upper):
    job = job_for(name, source, earlier=earlier)
    return finished(job, rewrite).decode(), job.document.merge


def unit(name, source, rest=""):
    return f'<trans-unit id="{name}"><source>{source}</source>{rest}</trans-unit>'


def segments(*pairs, notes=""):
    inside = (f"<segment{state}><source>{a}</source>{b}</segment>" for a, b, state in pairs)
    return TWO.format(f'<unit id="1">{notes}{"".join(inside)}</unit>')


@pytest.mark.parametrize(
    "entry",
    [
        MINE,
        MINE.replace("msgid", '#, fuzzy\n#| msgid "Hunde"\nmsgid'),  # corrected, but not approved
        MINE + '\n#~ msgid "Maus"\n#~ msgstr "Mouse"\n',
    ],
)
def test_a_correction_stays_with_its_comments_and_the_header(entry):
    earlier = (
        "# By Kim.\n" + EN.replace('"Language', '"Last-Translator: Kim\\n"\n"Language') + entry
    )
    assert again("a.po", EN + DOG, earlier, {}) == (earlier, Merge(1, 0, 0, True))


def test_the_source_gives_the_references_the_order_and_the_lines():
    job = job_for("a.po", f"{EN}{CAT}\n{DOG.replace(':1', ':9')}", earlier=f"#\n#\n{EN}{MINE}")
    assert job.lines == {"Katze": 6}
    assert finished(job, str.upper).decode().endswith(f'"KATZE"\n\n{MINE.replace(":1", ":9")}')


@pytest.mark.parametrize(
    "changed", ["", DOG.replace("Hund", "Hunde"), DOG.replace("msgid", 'msgctxt "pet"\nmsgid')]
)
def test_a_correction_whose_source_has_changed_is_obsolete_until_that_returns(changed):
    earlier = f"{EN}{CAT}\n{MINE}"
    result, merge = again("a.po", f"{EN}{CAT}\n{changed}", earlier)
    assert '# Ask Kim.\n#~ msgid "Hund"\n#~ msgstr "Hound"\n' in result
    assert result.count("Hound") == 1 and merge == Merge(0, 0, 1, True)
    Path("a.po").write_text(result)
    subprocess.run([program("msgfmt"), "a.po"], check=True)
    assert again("a.po", f"{EN}{CAT}\n{changed}", result, {})[0] == result
    assert MINE in again("a.po", f"{EN}{CAT}\n{DOG}", result, {})[0]


def test_plurals_contexts_and_credits_are_kept_apart():
    source = (
        f'{PLURAL}\nmsgctxt "a"\n{CAT}\nmsgctxt "b"\n{CAT}\nmsgid "translator-credits"\nmsgstr ""\n'
    )
    earlier = translated("a.pot", source, str.upper).replace("KATZE", "Puss", 1)
    earlier = earlier.replace("%D HUNDE", "%d hounds").removesuffix('""\n') + '"Kim"\n'
    assert again("a.pot", source, earlier, lambda line: line)[0].count("Puss") == 1
    assert '"Kim"' in again("a.pot", source, earlier)[0]


@pytest.mark.parametrize(
    ("source", "earlier", "wanted", "merge"),
    [
        (DOG.replace('""', '"Dog"'), MINE, "Hound", Merge(1, 1, 0, True)),
        (DOG.replace('""', '"Dog"'), f"#, fuzzy\n{MINE}", '"Dog"', Merge(0, 0, 0, False)),
        (DOG, MINE.replace("Hound", ""), "# Ask Kim.", Merge(0, 0, 0, True)),
        (DOG, f"{MINE}\n# To do.\n", "Hound", Merge(1, 0, 0, False)),
        (
            f"{CAT}\n{PLURAL}",
            f'{CAT}\nmsgid "Ein Hund"\nmsgstr "Mine"\n',
            "msgstr[1]",
            Merge(0, 0, 1, False),
        ),
    ],
    ids=["both", "approved in the source", "emptied", "stray comment", "became a plural"],
)
def test_it_is_known_whether_anything_of_a_po_file_is_left_behind(source, earlier, wanted, merge):
    result, outcome = again("a.po", EN + source, EN + earlier, str.lower)
    assert wanted in result and outcome == merge


@pytest.mark.parametrize(
    ("name", "source", "earlier", "cause"),
    [
        ("a.po", EN + DOG, HEADER.format("fr") + MINE, "into fr, not en"),
        ("a.po", EN + CAT, EN + MINE, "none of the entries"),
        ("a.xlf", ONE.format(""), ONE.format("").replace('"en"', '"fr"'), "into fr, not en"),
        ("a.xlf", ONE.format(""), TWO.format(""), "another version"),
    ],
)
def test_another_job_s_file_is_not_merged(name, source, earlier, cause):
    with pytest.raises(UserError, match=cause):
        job_for(name, source, earlier=earlier)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.po", EN + DOG),
        ("a.xlf", ONE.format(unit(1, "Hund", "\n <note>Pet</note>\n"))),
        ("a.xlf", segments(("Hund", "", ""))),
    ],
)
def test_a_draft_stays_flagged_and_the_file_stays_the_same(name, source):
    first = translated(name, source, {"Hund": ODD})
    job = job_for(name, source, earlier=first)
    assert finished(job, {}).decode() == first and job.document.merge.is_whole
    assert [line.reasons for line in job.flagged.worst_first()] == ["It is <odd>."]


def test_xliff_keeps_a_target_with_its_state_and_notes_although_the_ids_have_moved():
    mine = '<target state="final">Hound</target><note from="Kim">Sure?</note>'
    earlier = ONE.format(unit(1, "Hund", mine).replace('"1"', '"1" approved="yes"'))
    result, merge = again("a.xlf", ONE.format(unit(1, "Katze") + unit(2, "Hund")), earlier)
    dog = unit(2, "Hund", mine).replace('"2"', '"2" approved="yes"')
    assert result == ONE.format(unit(1, "Katze", NEW.format("KATZE")) + dog)
    assert merge == Merge(1, 0, 0, True)


def test_equal_sources_keep_their_own_targets():
    earlier = unit("a", "Auf", "<target>Open</target>") + unit("b", "Auf", "<target>Up</target>")
    result, _ = again("a.xlf", ONE.format(unit("b", "Auf") + unit("a", "Auf")), ONE.format(earlier))
    assert unit("b", "Auf", "<target>Up</target>") in result and "Open" in result


def test_xliff_2_keeps_each_segment_by_itself():
    notes = "<notes><note>Sure?</note></notes>"
    mine = ("Ja.", "<target>Aye.</target>", ' state="final"')
    source = segments(("Ja.", "", ""), ("Nein.", "", ""))
    result, merge = again("a.xlf", source, segments(mine, ("Nein.", "", ""), notes=notes))
    draft = ("Nein.", "<target>NEIN.</target>", ' state="translated" subState="nmt:needs-review"')
    assert (result, merge) == (segments(mine, draft, notes=notes), Merge(1, 0, 0, True))


@pytest.mark.parametrize(
    ("source", "rest", "outdated"),
    [
        (unit(1, "Hunde"), "", 1),
        (unit(1, '<g id="1">Hund</g>'), "", 1),
        ("", "", 1),
        (unit(1, "Hund"), "<!-- Ask Kim. -->", 0),
    ],
)
def test_it_is_known_whether_anything_of_an_xliff_file_is_left_behind(source, rest, outdated):
    earlier = ONE.format(unit(1, "Hund", f"<target>Hound</target>{rest}"))
    result, merge = again("a.xlf", ONE.format(source), earlier)
    assert merge == Merge(1 - outdated, 0, outdated, False)
    assert ("Hound" in result) == (not outdated)
