from pathlib import Path

import pytest

from nmt.system.errors import UserError
from tests.corpus.reading import PAIRS, read_as


def unit(attribute="xml:lang", **texts):
    variants = (
        f'<tuv {attribute}="{code.replace("_", "-")}"><note>n</note><seg>{text}</seg></tuv>'
        for code, text in texts.items()
    )
    return f'<tu><prop type="x">p</prop>{"".join(variants)}</tu>'


def tmx(*units, start=""):
    return f'{start}<tmx version="1.4"><header/><body>{"".join(units)}</body></tmx>'


def read_tmx(*units, start="", skipped=None, **settings):
    return read_as("memory.tmx", tmx(*units, start=start), skipped, **settings)


UNITS = [unit(fr="chien", EN_us="dog", de_DE="Hund"), unit("lang", de="Katze", en="cat")]


@pytest.mark.parametrize(
    "start",
    ["", '\ufeff\n<?xml version="1.0"?>\r\n<!DOCTYPE tmx SYSTEM "tmx14.dtd"><!-- a & b -->'],
)
def test_several_languages_either_attribute_and_region_codes(start):
    assert read_tmx(*UNITS, start=start) == PAIRS


@pytest.mark.parametrize(
    ("declared", "actual"),
    [("UTF-16", "utf-16"), ("windows-1252", "cp1252"), ("GB18030", "gb18030"), ("UTF-16", "utf-8")],
)
def test_the_files_own_declaration_names_its_encoding(declared, actual):
    text = tmx(unit(de="Bär", en="bear"), start=f'<?xml version="1.0" encoding="{declared}"?>')
    text = text.replace("<header/>", '<header creationtool="A & B"/>')
    assert read_as("memory.tmx", text.encode(actual)) == [("Bär", "bear")]


def test_a_byte_order_mark_declares_utf_16():
    text = tmx(unit(de="Bär", en="bear"), start='<?xml version="1.0" ?>')
    assert read_as("memory.tmx", text.encode("utf-16")) == [("Bär", "bear")]


def test_regions_are_read_together_with_a_notice():
    skipped = []
    units = [unit(de="Farbe", en_US="color", en_GB="colour"), unit(de="a", en_GB="b")]
    found = read_tmx(*units, skipped=skipped)
    assert sorted(found) == [("Farbe", "color"), ("Farbe", "colour"), ("a", "b")]
    assert skipped == [("en-GB and en-US are read as one language", "")]


def test_codes_match_by_their_likely_script_and_with_a_sort_order():
    both = unit(de="Katze", zh_CN="猫", zh_TW="貓")
    assert read_tmx(both, target_lang="zh-Hans") == [("Katze", "猫")]
    assert read_tmx(unit(de="a", zh_Hant="貓"), target_lang="zh-TW") == [("a", "貓")]
    spanish = unit(de="a", es="b").replace('"es"', '"es-ES_tradnl"')
    assert read_tmx(spanish, target_lang="es") == [("a", "b")]


def test_a_unit_with_very_many_codes_is_read():
    assert read_tmx(unit(de="a" + ".<ph/>" * 99_999, en="b")) == [("a" + "." * 99_999, "b")]


def test_scripts_of_a_language_are_never_mixed():
    simple = unit(de="Katze", zh_CN="猫")
    traditional = unit(de="Katze", zh_TW="貓")
    for units in ([simple, traditional], [unit(de="Katze", zh_CN="猫", zh_TW="貓")]):
        with pytest.raises(UserError, match="zh-CN, zh-TW"):
            read_tmx(*units, target_lang="zh")
        assert read_tmx(*units, target_lang="zh-TW") == [("Katze", "貓")]


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ("Press <bpt>&lt;b></bpt>Save<ept>&lt;/b></ept>.", "Press Save."),
        ("one<ph>&lt;br/><sub>alt</sub></ph>two.<it>x</it><ut>y</ut>Three", "one two. Three"),
        ("„<bpt/>Hund“<ph/>50%<ph/>E-<bpt/>Mail", "„Hund“ 50% E-Mail"),
        ("CO<bpt/>2<ept/>, 1<bpt/>st<ept/> <bpt/>M<ept/>ai<bpt/>Tag<ept/>", "CO2, 1st Mai Tag"),
        ("Q&A; AT&T;", "Q&A; AT&T;"),
        ("un<hi>believ<hi>ab</hi></hi>le", "unbelievable"),
        ("点击<bpt>b</bpt>保存<ept>b</ept>。", "点击保存。"),
        ("&lt;a&gt; &amp;amp; &#228;&#xE4;&auml; R&D 1 < 2", "<a> &amp; äää R&D 1 < 2"),
        ("<![CDATA[a & <b> &amp;]]>", "a & <b> &amp;"),
    ],
)
def test_inline_tags_and_entities(segment, text):
    assert read_tmx(unit(de=segment, en="x")) == [(text, "x")]


def test_flawed_units_are_counted_and_harm_no_other():
    skipped = []
    flawed = [unit(de="allein"), unit(de="a&#x1F;b", en="c"), unit(de="a", en="\x0b")]
    assert read_tmx(*flawed, unit(de="a &amp; b", en="c"), skipped=skipped) == [("a & b", "c")]
    assert skipped == [
        ("lacks a language", "unit 1"),
        ("holds an invalid character", "unit 2"),
        ("holds an invalid character", "unit 3"),
    ]


def test_a_memory_on_one_long_line_is_read():
    assert len(read_tmx(*[unit(de="ä &amp; &#246; " * 50, en="b")] * 2000)) == 2000


def test_an_external_entity_is_never_opened():
    Path("secret").write_text("hidden")
    start = f'<!DOCTYPE tmx [<!ENTITY own "Hund"><!ENTITY x SYSTEM "{Path("secret").absolute()}">]>'
    assert read_tmx(unit(de="&own;", en="dog"), start=start) == PAIRS[:1]
    with pytest.raises(UserError, match="Entity 'x'"):
        read_tmx(unit(de="&x;", en="dog"), start=start)


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            tmx(unit(de="&e12;", en="x"), start=f'<!DOCTYPE tmx [<!ENTITY e0 "ha">{LAUGHS}]>'),
            "ntit",
        ),
        (tmx(unit(de="<hi>" * 100_000 + "</hi>" * 100_000, en="x")), "depth"),
        ("<tmx><tu><tuv><seg>" + "a" * 9_000_000, "limit of 1,000,000"),
        (tmx(*UNITS, "\n\n<tu><seg></tu>"), "line 3"),
        ("<html/>", "no TMX units"),
        ("", "cannot be read as XML"),
    ],
    ids=["entities", "depth", "endless", "broken", "other XML", "empty"],
)
def test_xml_without_bounds_or_units_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        read_as("memory.tmx", text)
