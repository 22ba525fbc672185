"""Synthetic files: the identity gives each back, and any translation gives a valid one."""

import json
import subprocess
from pathlib import Path
from xml.sax.saxutils import escape

from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from nmt.documents.document import plain
from nmt.documents.po_catalogue import Catalogue, quoted
from nmt.documents.source import Source
from nmt.documents.xliff_file import XliffFile, content_of
from nmt.system.text_file import TextFile
from tests.documents.test_merging import EN, segments, unit
from tests.documents.test_messages import resources
from tests.documents.test_xliff import ONE
from tests.documents.translating import finished, job_for, translated
from tests.programs import program

few = settings(max_examples=40)
WORDS = ["Hund", " ", " ", "für", "犬", "😀", "'", '"', "\\", "&", "<", "]]>", "@", "\t", "#", "."]


def texts(*more):
    return st.lists(st.sampled_from([*WORDS, *more]), max_size=6).map("".join)


messages = st.lists(
    texts("\n", "%s", "{0}").map("Ein {}".format), min_size=1, max_size=3, unique=True
)
# A translator adds these to a line, or answers with them alone.
rewrites = st.builds(
    lambda before, after, keeps: lambda line: before + line * keeps + after,
    *[texts("\n", "\0", "\r", "%d", "%", "{", "}", "{x1}", "</x1>", "\u2028")] * 2,
    st.sampled_from([1, 1, 1, 0]),
)


def source_of(text):
    return Source(TextFile("a"), text.encode())


def po(messages, flag):
    if flag == "java-format":
        messages = [message.replace("'", "''") + " '{'" for message in messages]
    return EN + "\n".join(f'#, {flag}\nmsgid {quoted(text)}\nmsgstr ""\n' for text in messages)


@few
@given(messages, st.sampled_from(["c-format", "java-format"]), rewrites)
def test_po(messages, flag, rewrite):
    source = po(messages, flag)
    same = Catalogue(source_of(translated("a.po", source, str)))
    assert all(entry.forms == entry.sources for entry in same.entries)
    assert translated("a.po", same.file.text, {}) == same.file.text
    result = translated("a.po", source, rewrite)
    Path("a.po").write_bytes(result.encode())
    subprocess.run([program("msgfmt"), "--check-format", "--use-fuzzy", "a.po"], check=True)
    assert finished(job_for("a.po", source, earlier=result), rewrite).decode() == result


@few
@given(messages, st.booleans(), rewrites)
def test_xliff(messages, is_version_2, rewrite):
    codes = '{} <pc id="1">rot</pc> <ph id="2"/>' if is_version_2 else '{} <g id="1">rot</g> <x/>'
    sources = [codes.format(escape(message)) for message in messages]
    source = ONE.format("".join(unit(number, text) for number, text in enumerate(sources)))
    if is_version_2:
        source = segments(*((text, "", "") for text in sources))
    same = XliffFile(source_of(translated("a.xlf", source, str)))
    for segment in same.segments(same.root):
        assert plain(content_of(segment.target)) == plain(content_of(segment.source))
    result = translated("a.xlf", source, rewrite)
    for target in etree.fromstring(result).iter("{*}target"):
        assert sorted(code.tag for code in target) == sorted(e.tag for e in target.getprevious())
    assert job_for("a.xlf", source, earlier=result).document.merge.is_whole


def shape(tree):
    if isinstance(tree, dict):
        return {key: shape(value) for key, value in tree.items()}
    if isinstance(tree, list):
        return list(map(shape, tree))
    return (tree.count("%s"), tree.count("{0}")) if isinstance(tree, str) else tree


trees = st.recursive(
    texts("\n", "%s", "{0}", " | ") | st.sampled_from([None, 1.5, True]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts(), inner, max_size=3),
    max_leaves=6,
)


@few
@given(trees, st.booleans(), st.sampled_from([None, 2]), rewrites)
def test_json(tree, is_escaped, indent, rewrite):
    source = json.dumps(tree, ensure_ascii=is_escaped, indent=indent)
    assert translated("a.json", source, str) == source
    assert shape(json.loads(translated("a.json", source, rewrite))) == shape(tree)


@few
@given(messages, rewrites)
def test_android(messages, rewrite):
    strings = (escape(json.dumps(message, ensure_ascii=False)) for message in messages)
    source = resources("".join(f'<string name="a">{string}</string>' for string in strings))
    assert translated("a.xml", source, str) == source
    job = job_for("a.xml", source)
    result = finished(job, rewrite)
    wanted = [plain(unit.translation or unit.text) for unit in job.document.units]
    assert [plain(unit.text) for _, unit in job_for("a.xml", result).document._strings] == wanted


@few
@given(st.lists(texts("%s", "\u2028")), st.sampled_from(["\n", "\r\n"]), rewrites)
def test_lines(lines, end, rewrite):
    source = end.join(lines)
    assert translated("a.txt", source, str) == source
    result = translated("a.txt", source, rewrite)
    assert result.count(end) == result.count("\n") == source.count("\n")
