import pytest
import regex

from nmt import UserError
from nmt.documents import docx_package
from tests.documents.translating import (
    finished,
    job_for,
    members_of,
    relationships,
    word_file,
    word_part,
)

BOLD = "<w:rPr><w:b/></w:rPr>"
ENGLISH = '<w:lang w:val="en-US"/>'
RELATED = "word/_rels/document.xml.rels"


def run(text, properties=""):
    return f'<w:r>{properties}<w:t xml:space="preserve">{text}</w:t></w:r>'


def field(order, result):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{each}"/></w:r>' for each in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>{order}</w:instrText></w:r>{separate}{run(result)}{end}"


def paragraph(*content, table):
    given = word_file(f"<w:p><w:pPr/>{''.join(content)}</w:p>")
    body = members_of(finished(job_for("a.docx", given), table))["word/document.xml"].decode()
    body = body.replace(ENGLISH, "").replace("<w:rPr></w:rPr>", "")
    return regex.search("<w:p><w:pPr/>(.*)</w:p>", body)[1]


@pytest.mark.parametrize(
    ("between", "stays"),
    [
        ('<w:proofErr w:type="spellStart"/>', False),
        ('<w:bookmarkStart w:id="0"/>', True),
        ("<w:del><w:r><w:delText>x</w:delText></w:r></w:del>", True),
    ],
)
def test_runs_that_split_a_word_are_joined(between, stays):
    other_language = '<w:rPr><w:lang w:val="en"/></w:rPr>'
    result = paragraph(run("Hu"), between, run("nd", other_language), table={"Hund": "dog"})
    assert result == run("dog") + between * stays


def test_formats_links_and_footnotes_go_with_their_words():
    link = "<w:hyperlink>{}</w:hyperlink>"
    note = '<w:r><w:footnoteReference w:id="2"/></w:r>'
    given = run("Ein "), run("roter ", BOLD), link.format(run("Hund")), note, run(" rennt dort.")
    line = "Ein <x1>roter</x1> <x2>Hund</x2><sup x3/> rennt dort."
    result = paragraph(*given, table={line: "A <x2>dog</x2><sup x3/> runs, <x1>red</x1>."})
    wanted = run("A "), link.format(run("dog")), note, run(" runs, "), run("red", BOLD), run(".")
    assert result == "".join(wanted)


def test_a_field_is_copied_but_a_link_s_text_is_translated():
    given = run("Seite "), field("PAGE", "vier"), run(" von "), field('HYPERLINK "a"', "Hund")
    table = {"Seite {x1} von <x2>Hund</x2>": "<x2>dog</x2> page {x1}"}
    assert paragraph(*given, table=table) == (
        field('HYPERLINK "a"', "dog") + run(" page ") + field("PAGE", "vier")
    )


def test_a_text_box_is_translated_inside_its_paragraph():
    box = "<w:r><w:pict><w:txbxContent><w:p>{}</w:p></w:txbxContent></w:pict></w:r>"
    result = paragraph(box.format(run("Katze")), run("Hund"), table={"Hund": "dog", "Katze": "cat"})
    assert result == box.format(run("cat")) + run("dog")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"Ein Hund", "cannot read a.docx as a Word file"),
        (b"\xd0\xcf\x11\xe0", "has a password"),
        (word_file("", **{"_rels/.rels": relationships()}), "no main document"),
        (word_file("", **{"word/document.xml": "<workbook/>"}), "no main document"),
        (word_file("", **{RELATED: relationships(header="a.xml")}), "lacks /word/a.xml"),
        (word_file("<w:p>"), "word/document.xml in a.docx, line 1, cannot be read as XML"),
        (word_file("<w:sdt>" * 300 + "</w:sdt>" * 300), "limit of 256 levels"),
        (word_file("", picture="0" * 20_000), "limit of 10,000 unpacked bytes"),
    ],
    ids=range(8),
)
def test_other_files_are_refused(content, cause, monkeypatch):
    monkeypatch.setattr(docx_package, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(UserError, match=cause):
        job_for("a.docx", content)


def test_an_index_stays_with_its_word():
    index = run("2", '<w:rPr><w:vertAlign w:val="subscript"/></w:rPr>')
    table = {"CO<sup x1/> steigt": "CO<sup x1/> rises"}
    assert paragraph(run("CO"), index, run(" steigt"), table=table) == run("CO") + index + run(
        " rises"
    )


def with_parts(body, **parts):
    related = relationships(**{kind: f"{kind}.xml" for kind in parts})
    files = {f"word/{kind}.xml": word_part(kind, content) for kind, content in parts.items()}
    return word_file(body, **files, **{RELATED: related})


def parts_after(content, rewrite, target="en"):
    result = finished(job_for("a.docx", content, ("de", target)), rewrite)
    return {name: part.decode() for name, part in members_of(result).items()}


@pytest.mark.parametrize("target", ["/a/Text 2.xml", "a/text%202.xml", "./b/../a/Text 2.xml"])
def test_parts_are_found_through_their_relationships(target):
    parts = {
        "_rels/.rels": relationships(officeDocument=target),
        "a/Text 2.xml": word_part("document", f"<w:p>{run('Hund')}</w:p>"),
        "a/_rels/Text 2.xml.rels": relationships(header="../top.part"),
        "top.part": word_part("hdr", f"<w:p>{run('Katze')}</w:p>"),
    }
    given = word_file(f"<w:p>{run('Unbenutzt')}</w:p>", **parts)
    result = parts_after(given, {"Hund": "dog", "Katze": "cat"})
    assert ">dog<" in result["a/Text 2.xml"] and ">cat<" in result["top.part"]


def test_all_text_is_translated_and_its_place_is_named():
    def p(text, more=""):
        return f"<w:p>{run(text)}{more}</w:p>"

    box = f'<w:r><w:drawing><docPr name="Bild" descr="Tier"/>{p("Kasten")}</w:drawing></w:r>'
    given = with_parts(
        f"{p('Eins', box)}<w:p/><w:tbl><w:tr><w:tc>{p('Zelle')}</w:tc></w:tr></w:tbl>",
        footnotes=f'<w:footnote w:type="separator"/><w:footnote>{p("Note")}</w:footnote>',
        comments=f'<w:comment/><w:comment w:author="Jo">{p("Frage")}</w:comment>',
        footer=p("Unten"),
    )
    job = job_for("a.docx", given)
    assert {line: job.document.place_of(number) for line, number in job.lines.items()} == {
        "Eins": "paragraph 1",
        "Kasten": "text box in paragraph 1",
        "Tier": "picture in paragraph 1",
        "Zelle": "paragraph 3",
        "Note": "footnote 1",
        "Frage": "comment 2",
        "Unten": "footer 1",
    }
    again = job_for("a.docx", finished(job, str.upper))
    assert list(again.lines) == [line.upper() for line in job.lines]


@pytest.mark.parametrize("kind", ["chart", "diagramData", "diagramDrawing"])
def test_the_text_of_a_drawing_is_translated(kind):
    drawn = (
        '<p xmlns="http://schemas.openxmlformats.org/drawingml/2006/main">'
        '<r><rPr lang="{0}"/><t>{1} </t></r><r><rPr lang="{0}" b="1"/><t>{2}</t></r>'
        "<endParaRPr/></p>"
    )
    given = with_parts("", **{kind: drawn.format("de-DE", "Ein", "Hund")})
    result = parts_after(given, {"Ein <x1>Hund</x1>": "A <x1>dog</x1>"})
    assert drawn.format("en-US", "A", "dog") in result[f"word/{kind}.xml"]


@pytest.mark.parametrize(
    ("target", "wanted"),
    [
        ("en", 'w:val="en-US"'),
        ("pt_PT", 'w:val="pt-PT"'),
        ("sr-Latn", 'w:val="sr-Latn-RS"'),
        ("zh-Hant", 'w:val="de-DE" w:eastAsia="zh-TW"'),
        ("hi", 'w:val="de-DE" w:bidi="hi-IN"'),
        ("tgt", 'w:val="de-DE"'),
    ],
)
def test_the_proofing_language_is_the_target(target, wanted):
    german = '<w:rPr><w:lang w:val="de-DE"/></w:rPr>'
    body = f"<w:p>{run('Hund', german)}</w:p><w:p>{run('Bleibt', german)}</w:p>"
    given = with_parts(body, styles=german)
    result = parts_after(given, {"Hund": "dog", "Bleibt": "Bleibt"}, target)
    assert regex.findall("<w:lang (.*?)/>", result["word/document.xml"]) == [
        wanted,
        'w:val="de-DE"',
    ]
    assert f"<w:lang {wanted}/>" in result["word/styles.xml"]


def test_the_direction_is_that_of_the_target():
    table = "<w:tbl><w:tblPr>{}<w:tblW/></w:tblPr><w:tr><w:tc>{}</w:tc></w:tr></w:tbl>"
    cell = "<w:p><w:pPr><w:pStyle/>{}<w:jc/></w:pPr>{}</w:p>"
    given = word_file(table.format("", cell.format("", run("Hund", BOLD))))
    hebrew = finished(job_for("a.docx", given, ("de", "he")), {"Hund": "כלב New York!"})
    look = '<w:rPr><w:b/><w:bCs/>{}<w:lang w:bidi="he-IL"/></w:rPr>'
    rtl = look.format("<w:rtl/>")
    runs = run("כלב ", rtl) + run("New York", look.format("")) + run("!", rtl)
    wanted = table.format("<w:bidiVisual/>", cell.format("<w:bidi/>", runs))
    assert wanted in members_of(hebrew)["word/document.xml"].decode()
    english = parts_after(hebrew, {"כלב New York!": "dog"})["word/document.xml"]
    assert not regex.search("<w:(bidi|rtl)", english)
