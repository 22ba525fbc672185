import pytest
import regex

from nmt import UserError
from nmt.documents import docx
from tests.documents.translating import finished, job_for, members_of, word_file

BOLD = "<w:rPr><w:b/></w:rPr>"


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
    link, note = "<w:hyperlink>{}</w:hyperlink>", '<w:r><w:footnoteReference w:id="2"/></w:r>'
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
        (word_file("", **{"[Content_Types].xml": "<Types/>"}), "no main document"),
        (word_file("<w:p>"), "word/document.xml in a.docx, line 1, cannot be read as XML"),
        (word_file("<w:sdt>" * 300 + "</w:sdt>" * 300), "limit of 256 levels"),
        (word_file("", picture="0" * 20_000), "limit of 10,000 unpacked bytes"),
    ],
    ids=range(6),
)
def test_other_files_are_refused(content, cause, monkeypatch):
    monkeypatch.setattr(docx, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(UserError, match=cause):
        job_for("a.docx", content)


def test_an_index_stays_with_its_word():
    index = run("2", '<w:rPr><w:vertAlign w:val="subscript"/></w:rPr>')
    table = {"CO<sup x1/> steigt": "CO<sup x1/> rises"}
    assert paragraph(run("CO"), index, run(" steigt"), table=table) == run("CO") + index + run(
        " rises"
    )
