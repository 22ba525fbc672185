"""Generated documents come back from the identity, and keep their structure when scrambled.

Another parser than ours reads the structure.
"""

from collections import Counter
from functools import partial

import lxml.html
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from markdown_it import MarkdownIt

from tests.documents.translating import finished, job_for, members_of, word_file

WORDS = st.sampled_from(["Hund", "rennt", "über", "das Feld,", "3 Tage.", "犬", "כלב"])
# A translation may hold any sign that means something in the format.
SIGNS = ["", "", "<b>", "&amp;", "*", "_", "`", "[a](b)", "|", '"', "'", "# ", "1. ", "-->", "\\"]


def joined(parts, separator=" ", most=4):
    return st.lists(parts, min_size=1, max_size=most).map(separator.join)


def inside(templates, content):
    return st.builds(
        lambda outer, inner: outer.replace("@", inner), st.sampled_from(templates), content
    )


def sentences(pairs, lone, words=WORDS, separator=" "):
    piece = words | inside(pairs, joined(words, separator, 2)) | st.sampled_from(lone)
    return st.builds(separator.join, st.tuples(words, joined(piece, separator)))


@st.composite
def subtitles(draw, header, point):
    line = inside(["@", "- @", "<i>@</i>"], sentences(["<b>@</b>"], ["10:30 -> 11:45"]))
    cues = []
    rows = []
    for number in range(1, draw(st.integers(2, 6))):
        is_rolling = draw(st.booleans())
        rows = [*rows[-1:] * is_rolling, draw(line)]
        times = f"00:00:{number:02}{point}000 --> 00:00:{number + 1:02}{point}000"
        cues.append("\n".join([str(number), times, *rows]))
    return header + "\n\n".join(cues) + "\n"


HTML_TEXT = sentences(
    ["<b>@</b>", '<a href="?a=1&amp;b" title="@">@</a>', "<ruby>@<rt>a</rt></ruby>"],
    ["<br>", '<img src="a" alt=Hund>', "<code>a &lt; b</code>", "&nbsp;", "<!-- a -->"],
)
HTML_BLOCK = inside(
    ["<p>@</p>", "<h1>\n  @\n</h1>", "<ul><li>@<li>@</ul>", "<table><tr><td>@</td></tr></table>"],
    HTML_TEXT,
) | inside(['<select><option value="a">@</select>', "<script>a = '@'</script>"], WORDS)
MARKDOWN_TEXT = sentences(
    ["**@**", "*@*", "~~@~~", "[@](a.html)", "![@](a.png)", "<u>@</u>"],
    ["`a_b`", "<http://a.de>", "\\*", "&copy;"],
)
MARKDOWN_BLOCK = inside(
    ["@\n@", "## @", "@\n---", "- @\n  1. @", "> @  \n> @", "| @ | a |\n|---|---|", "```\n@\n```"],
    MARKDOWN_TEXT,
)
RUN = inside(
    [
        f'<w:r>{look}<w:t xml:space="preserve">@ </w:t></w:r>'
        for look in ("", "<w:rPr><w:b/></w:rPr>", '<w:rPr><w:color w:val="FF0000"/></w:rPr>')
    ],
    WORDS,
)
WORD_TEXT = sentences(
    [
        '<w:hyperlink w:anchor="a">@</w:hyperlink>',
        "<w:ins>@</w:ins>",
        "<w:fldSimple>@</w:fldSimple>",
    ],
    ["<w:r><w:tab/></w:r>", '<w:r><w:footnoteReference w:id="1"/></w:r>', "<w:bookmarkStart/>"],
    RUN,
    "",
)
WORD_BLOCK = inside(
    [
        "<w:p><w:pPr><w:jc/></w:pPr>@</w:p>",
        "<w:tbl><w:tr><w:tc><w:p>@</w:p></w:tc></w:tr></w:tbl>",
        "<w:p><w:r><w:txbxContent><w:p>@</w:p></w:txbxContent></w:r>@</w:p>",
    ],
    WORD_TEXT,
)


def as_saved(texts):
    def save(text, mark, line_end):
        return (mark + text.replace("\n", line_end)).encode()

    return st.builds(save, texts, st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n"]))


def cues_of(content):
    """A player ends a cue at a blank line, and starts one at each arrow."""
    text = content.decode().replace("\r", "")
    cues = [block.splitlines() for block in text.split("\n\n")]
    return [(rows[:2], len(rows) > 2) for rows in cues], text.count("-->")


def elements_of(root, ignored):
    """Each element with its attributes. A formatted word may move within its paragraph."""
    return Counter(
        (element.tag, *(item for item in element.items() if item[0] not in ("alt", "title")))
        for element in root.iter()
        if str(element.tag).rpartition("}")[2] not in ignored
    )


def html_structure(content):
    page = lxml.html.document_fromstring(content.decode("utf-8-sig"))
    return elements_of(page, ()), page.xpath("//script/text() | //code/text() | //rt/text()")


def markdown_structure(content):
    blocks = MarkdownIt("js-default", {"html": True}).parse(content.decode("utf-8-sig"))
    inline = (token for block in blocks for token in block.children or ())
    markup = Counter(
        (token.type, token.attrs.get("href"), token.type != "image" and token.content)
        for token in inline
        if token.type not in ("text", "softbreak")
    )
    return [(block.type, block.type == "fence" and block.content) for block in blocks], markup


def word_structure(content):
    """Runs are joined and split, so only their formats count."""
    body = etree.fromstring(members_of(content)["word/document.xml"])
    return elements_of(body, ("r", "t", "rPr", "lang", "b", "color")), set(
        elements_of(body, ("rPr", "lang"))
    )


FORMATS = {
    "a.srt": (as_saved(subtitles("", ",")), cues_of),
    "a.vtt": (as_saved(subtitles("WEBVTT\n\n", ".")), cues_of),
    "a.html": (as_saved(joined(HTML_BLOCK, "\n")), html_structure),
    "a.md": (as_saved(joined(MARKDOWN_BLOCK, "\n\n")), markdown_structure),
    "a.docx": (joined(WORD_BLOCK, "").map(word_file), word_structure),
}


def scrambled(random, line):
    """Shuffle the words and the pairs of tags, and put a sign among them."""
    pieces = [m[0] for m in regex.finditer(r"(?:<(x\d+)>.*?</\1>|<[^<>]+>|\S)+", line)]
    pieces.append(random.choice(SIGNS) + "neu" + random.choice(SIGNS))
    random.shuffle(pieces)
    return " ".join(pieces)


@pytest.mark.parametrize("name", FORMATS)
@settings(max_examples=25)
@given(data=st.data(), random=st.randoms(use_true_random=True))
def test_a_document_keeps_its_structure(name, data, random):
    documents, structure_of = FORMATS[name]
    content = data.draw(documents)
    unpacked = members_of if name == "a.docx" else bytes
    assert unpacked(finished(job_for(name, content), str)) == unpacked(content)
    job = job_for(name, content)
    result = finished(job, partial(scrambled, random))
    assert structure_of(result) == structure_of(content)
    assert (unpacked(result) != unpacked(content)) == bool(job.counts["translated"])
