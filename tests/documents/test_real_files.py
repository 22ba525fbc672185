"""Real files, through translators that change nothing, and that change only their vowels."""

import pytest
import regex
from lxml import etree

from nmt.documents import FORMATS
from tests.documents.translating import finished, job_for, members_of, shifted
from tests.helpers import ROOT

FOLDER = ROOT.parent / "shared" / "documents"
ENDINGS = {".xml", *(ending for each in FORMATS.values() for ending in each.endings)}
FILES = [path for path in sorted(FOLDER.glob("*.*")) if path.suffix in ENDINGS]
SIDES = "source", "target"
pytestmark = [
    pytest.mark.skipif(not FILES, reason="the real documents are not beside the checkout"),
    pytest.mark.parametrize("path", FILES, ids=lambda path: path.name),
]


def job_of(path, content=None):
    return job_for(path.name, content or path.read_bytes(), ("en", "de"))


def tree_of(content, filled):
    """The XML without what was added to an XLIFF file."""
    root = etree.fromstring(content)
    for target in list(root.iter("{*}target")) if filled else ():
        parent = target.getparent()
        if parent.get("subState") == "nmt:needs-review":
            assert "".join(target.itertext()).split() == "".join(parent[0].itertext()).split()
            del parent.attrib["state"], parent.attrib["subState"]
            parent[0].tail = target.tail
            parent.remove(target)
    root.attrib.pop("trgLang", None)
    return etree.tostring(root)


def test_an_unchanged_text_gives_the_same_file(path):
    given = path.read_bytes()
    result = finished(job_of(path), str)
    if path.suffix == ".docx":
        assert members_of(result) == members_of(given)
    elif path.name == "focus-ios.en.xliff":  # a template, whose targets are replaced
        sources, targets = (etree.fromstring(result).findall(f".//{{*}}{side}") for side in SIDES)
        assert [source.text for source in sources] == [target.text for target in targets]
    elif path.suffix in (".xml", ".xlf", ".xliff"):
        assert tree_of(result, True) == tree_of(given, False)
    else:
        assert result == given


def test_the_changed_text_is_read_back_with_the_same_codes(path):
    if path.suffix in (".po", ".xlf", ".xliff"):
        pytest.skip("its source stays beside the translation")
    job = job_of(path)
    again = job_of(path, finished(job, shifted))
    assert job.lines and not job.counts["failed"]

    def words(lines):
        return regex.findall(r"<[^<>]+>|\w+", " ".join(lines))

    assert words(again.lines) == words(map(shifted, job.lines))
