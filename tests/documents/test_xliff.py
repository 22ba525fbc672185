import re
from pathlib import Path

import pytest

from nmt import UserError
from nmt.translation.documents import check_languages
from nmt.translation.result import Flag, Translation
from tests.documents.translating import finished, job_for, translated

ONE = (
    '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2">'
    '<file source-language="de" target-language="en"><body>{}</body></file></xliff>\n'
)
TWO = (
    '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="de" trgLang="en">'
    '<file id="f">{}</file></xliff>\n'
)
UNIT = '<trans-unit id="1">{}</trans-unit>'
NEW = '<target state="needs-review-translation" state-qualifier="mt-suggestion">{}</target>'
ODD = Translation("Dog", 0, 0, 1, flags=[Flag("unsure", "It is <odd>.")])


def test_native_codes_are_copied_and_keep_their_order():
    codes = '<bpt id="1">&lt;b&gt;</bpt>{}<ept id="1">&lt;/b&gt;</ept>'
    source = f"<source>Ein {codes.format('roter')} Hund rennt.</source>"
    given = ONE.format(UNIT.format(source))
    line = "Ein <x1>roter</x1> Hund rennt."
    target = NEW.format(f"A {codes.format('red')} dog &amp; cat.")
    right = translated("a.xlf", given, {line: "A <x1>red</x1> dog & cat."})
    assert right == ONE.format(UNIT.format(source + target))
    for broken in ("A </x1>red<x1> dog.", "A red dog.", "<x1>A</x1> <x1>red</x1> dog."):
        result = translated("a.xlf", given, {line: broken})
        assert "<target" not in result and '<note from="nmt">missing: ' in result


@pytest.mark.parametrize(
    ("content", "is_filled"),
    [
        ("<target>Mine</target>", False),
        ("<target>Hund</target>", False),
        ('<target state="new">Mine</target>', False),
        ('<target state="new">Hund</target>', True),
        ("<target> </target>", True),
        ('<target><g id="1"/></target>', True),
    ],
)
def test_a_translation_stays_but_a_new_copy_of_the_source_does_not(content, is_filled):
    job = job_for("a.xlf", given := ONE.format(UNIT.format(f"<source>Hund</source>{content}")))
    result = finished(job, lambda _: "Dog").decode()
    assert result == (given.replace(content, NEW.format("Dog")) if is_filled else given)
    assert job.counts["kept"] == (not is_filled)


def test_what_must_not_be_translated_is_left():
    given = ONE.format(f'<group translate="no">{UNIT.format("<source>Hund</source>")}</group>')
    assert translated("a.xlf", given, {}) == given


def test_marked_segments_are_filled_one_by_one():
    marks = '<mrk mtype="seg" mid="1">{}</mrk> <mrk mtype="seg" mid="2">{}</mrk>'
    source = f"<source>Ja. Nein.</source><seg-source>{marks.format('Ja.', 'Nein.')}</seg-source>"
    whole = ONE.format(UNIT.format(source + NEW.format(marks.format("Yes.", "No."))))
    given = ONE.format(UNIT.format(source))
    assert translated("a.xlf", given, {"Ja.": "Yes.", "Nein.": "No."}) == whole
    given = ONE.format(UNIT.format(f"{source}<target>{marks.format('Yes.', '')}</target>"))
    assert translated("a.xlf", given, {"Nein.": "No."}) == whole


def test_version_2_gets_a_state_a_note_and_its_language():
    given = TWO.format('<unit id="1"><segment><source>Hund</source></segment></unit>')
    assert translated("a.xlf", given.replace(' trgLang="en"', ""), {"Hund": ODD}) == TWO.format(
        '<unit id="1"><notes><note category="nmt">unsure: It is &lt;odd&gt;.</note></notes>'
        '<segment state="translated" subState="nmt:needs-review">'
        "<source>Hund</source><target>Dog</target></segment></unit>"
    )


def test_codes_that_may_not_move_keep_their_order():
    source = (
        '<source>Von <ph id="1" canReorder="firstNo"/> an <ph id="2" canReorder="no"/></source>'
    )
    given = TWO.format(f'<unit id="1"><segment>{source}</segment></unit>')
    assert "<target>" in translated("a.xlf", given, {"Von {x1} an {x2}": "From {x1} to {x2}"})
    assert "<target>" not in translated("a.xlf", given, {"Von {x1} an {x2}": "To {x2} from {x1}"})


def test_text_that_looks_like_our_tags_stays_text():
    given = ONE.format(UNIT.format('<source>Nimm {x1} und <x id="1"/> mit</source>'))
    result = translated("a.xlf", given, {"Nimm {x1} und {xx1} mit": "Take {xx1} and {x1}"})
    assert NEW.format('Take <x id="1"/> and {x1}') in result


@pytest.mark.parametrize(("language", "count"), [("en", 2), ("pl", 3)])
def test_a_group_of_plurals_gets_a_unit_for_each_form(language, count):
    units = '<trans-unit id="a[{}]"><source>%d {}</source></trans-unit>'
    forms = units.format(0, "Hund") + units.format(1, "Hunde")
    given = ONE.format(f'<group restype="x-gettext-plurals">{forms}</group>')
    result = translated("a.xlf", given, str, languages=("de", language))
    assert result.count("<target") == count and f'id="a[{count - 1}]"' in result


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1252"])
def test_a_declared_encoding_is_read(encoding):
    given = f'<?xml version="1.0" encoding="{encoding}"?>\n' + ONE.format(
        UNIT.format("<source>Tür</source>")
    )
    result = translated("a.xlf", given.encode(encoding), {"Tür": "Door"})
    assert result.startswith('<?xml version="1.0" encoding="UTF-8"?>\n') and "Tür" in result


def test_an_outside_entity_is_never_read():
    Path("secret").write_text("Geheimnis")
    doctype = f'<!DOCTYPE xliff [<!ENTITY e SYSTEM "{Path("secret").absolute().as_uri()}">]>'
    given = doctype + ONE.format(UNIT.format("<source>Ein &e; Hund</source>"))
    result = translated("a.xlf", given, {"Ein {x1} Hund": "A {x1} dog"})
    assert NEW.format("A &e; dog") in result and "Geheimnis" not in result


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("<tmx/>", "its root is not <xliff>"),
        ("<xliff>\n<file>", "line 2, cannot be read as XML"),
        (ONE.format("<group>" * 300 + "</group>" * 300), "deeper than the limit of 256"),
        ("", "cannot be read as XML"),
    ],
)
def test_other_files_are_refused(content, cause):
    with pytest.raises(UserError, match=cause):
        job_for("a.xlf", content)


SLR = 'xmlns:slr="urn:oasis:names:tc:xliff:sizerestriction:2.0" slr:'
DOOR = "<source>Tür auf</source>"
SEGMENT = f"<segment>{DOOR}</segment>"
INLINE = '<unit><segment><source>Die <pc id="1" {}>Tür auf</pc></source></segment></unit>'


@pytest.mark.parametrize(
    ("content", "limit", "size"),
    [
        (ONE.format(f"<trans-unit {{}}>{DOOR}</trans-unit>"), 'maxwidth="{}" size-unit="char"', 9),
        (ONE.format(f"<group {{}}>{UNIT.format(DOOR)}</group>"), 'maxwidth="{}"', 9),
        (ONE.format(f"<trans-unit {{}}>{DOOR}</trans-unit>"), 'maxbytes="{}"', 10),
        (TWO.format(f"<unit {{}}>{SEGMENT * 2}</unit>"), SLR + 'sizeRestriction="2,{}"', 18),
        (
            TWO.format(f"<group {{}}><unit>{SEGMENT}</unit></group>"),
            SLR + 'sizeRestriction="{}"',
            9,
        ),
        (TWO.format(f"<unit {{}}>{SEGMENT}</unit>"), SLR + 'storageRestriction="{}"', 10),
        (TWO.format(INLINE), SLR + 'sizeRestriction="{}"', 9),
    ],
    ids=range(7),
)
def test_a_translation_over_a_limit_is_written_and_flagged(content, limit, size):
    for most in (size - 1, size):
        given = content.format(limit.format(most))
        result = translated("a.xlf", given, lambda line: line.replace("Tür auf", "Open café"))
        assert "Open café" in result
        assert (f"length: It has {size} " in result) == ("<note" in result) == (most < size)


@pytest.mark.parametrize(("translation", "is_flagged"), [("Open", False), ("Open the door", True)])
def test_pixels_are_judged_by_the_source(translation, is_flagged):
    given = ONE.format(f'<trans-unit maxwidth="80" size-unit="pixel">{DOOR}</trans-unit>')
    assert ("Check that it fits" in translated("a.xlf", given, lambda _: translation)) == is_flagged


@pytest.mark.parametrize(
    ("sources", "lines"),
    [
        (["Der [Hund] Hund"], ["Der {x1} Hund"]),
        (['Der [<pc id="p">Hund</pc>] Hund'], ["Der {x1} Hund"]),
        (["Hund [Hund", "Hund", "Hund] Hund"], ["Hund {x1}", "{x1} Hund"]),
        (['Hund <pc id="p">a [Hund</pc> Hund] Hund'], None),
    ],
)
def test_text_between_markers_that_forbid_it_is_not_translated(sources, lines):
    def marked(text):
        return text.replace("[", '<sm id="m" translate="no"/>').replace("]", '<em startRef="m"/>')

    segments = "".join(f"<segment><source>{marked(text)}</source></segment>" for text in sources)
    job = job_for("a.xlf", TWO.format(f'<unit id="1">{segments}</unit>'))
    result = finished(job, lambda line: line.replace("Hund", "dog")).decode()
    before, inside, after = re.split(r"(\[.*\])", "|".join(sources))
    wanted = before.replace("Hund", "dog") + inside + after.replace("Hund", "dog")
    assert "|".join(re.findall("<target>(.*?)</target>", result)) == marked(wanted)
    assert lines is None or list(job.lines) == lines


@pytest.mark.parametrize("declared", ["de", "de-DE"])
@pytest.mark.parametrize(
    "target",
    [
        "",
        "<target>%@ Hund</target>",
        '<target state="translated" xml:lang="de">%1$@ Hund</target>',
    ],
)
def test_a_template_is_filled_and_declared(declared, target):
    given = ONE.format(UNIT.format(f"<source>%@ Hund</source>{target}"))
    job = job_for("a.xlf", given.replace('"en"', f'"{declared}"'))
    check_languages(job.document, ("de", "en"), "")
    wanted = ONE.format(UNIT.format(f"<source>%@ Hund</source>{NEW.format('%@ dog')}"))
    assert finished(job, {"%@ Hund": "%@ dog"}).decode() == wanted


def test_other_text_in_a_template_is_kept_and_flagged():
    given = ONE.format(UNIT.format("<source>Hund</source><target>Mine</target>"))
    job = job_for("a.xlf", given.replace('"en"', '"de"'))
    assert b">Mine<" in finished(job, {}) and job.counts["flagged"] == 1


@pytest.mark.parametrize(("target", "declared"), [("", "en"), ("<target>Chien</target>", "fr")])
def test_another_language_is_refused_and_if_forced_stays_only_with_its_text(target, declared):
    given = ONE.format(UNIT.format(f"<source>Hund</source>{target}")).replace('"en"', '"fr"')
    with pytest.raises(UserError, match="target language fr"):
        check_languages(job_for("a.xlf", given).document, ("de", "en"), "")
    assert f'target-language="{declared}"' in translated("a.xlf", given, str)


@pytest.mark.parametrize(
    "unit",
    [
        '<trans-unit xmlns:mq="MQXliff" mq:locked="locked"><source>Hund</source></trans-unit>',
        '<trans-unit><source>Hund</source><seg-source><mrk mtype="seg" mid="1">Hund</mrk>'
        '</seg-source><seg-defs><seg id="1" locked="true"/></seg-defs></trans-unit>',
    ],
)
def test_a_locked_segment_is_left(unit):
    assert translated("a.sdlxliff", ONE.format(unit), {}) == ONE.format(unit)


@pytest.mark.parametrize(
    ("content", "context"),
    [
        (ONE.format(f'<trans-unit id="1" resname="menu">{DOOR}</trans-unit>'), "menu"),
        (TWO.format(f'<unit id="1" name="menu">{SEGMENT}</unit>'), "menu"),
        (ONE.format(UNIT.format(DOOR)), None),
    ],
)
def test_a_unit_s_name_is_its_context(content, context):
    assert [unit.context for unit in job_for("a.xlf", content).document.units] == [context]
