import json
from pathlib import Path

import pytest

from nmt.corpus.readers import read_lines
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile
from tests.corpus.reading import read


def write(name, *documents):
    parts = [
        f'<DOC docid="{docid}&co"><title>T</title><p>'
        + "".join(f'<seg id="{number}"> {text} </seg>\n' for number, text in enumerate(texts, 1))
        + "</p></DOC>"
        for docid, *texts in documents
    ]
    Path(name).write_text(f"<set>{''.join(parts)}</set>", encoding="utf-8")


def test_wmt_files_are_found_by_their_roles_and_decoded():
    write("news-src.de.sgm", ["a", "AT&T &amp; Co", "1 < 2\nx"], ["b", ""])
    write("news-ref.en.sgm", ["a", "&quot;R&D&#33;&quot;", "a&#x1F;b"], ["b", "c"])
    assert read("news") == [("AT&T & Co", '"R&D!"'), ("1 < 2 x", "a b"), ("", "c")]
    assert read("news", source_lang="en", target_lang="de")[2] == ("c", "")
    write("news-ref.de.sgm", ["a", "other"])
    assert len(read("news")) == 3


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([["a", "x"]], r"talks\.de\.xml has 2 segments, and talks\.en\.xml has 1"),
        ([["b", "x"], ["a", "y"]], "first has segment 1 of document a&co, the second has .* b&co"),
        ([], "no <seg>"),
    ],
)
def test_sides_that_do_not_match_are_refused(documents, message):
    write("talks.de.xml", ["a", "x"], ["b", "y"])
    write("talks.en.xml", *documents)
    with pytest.raises(UserError, match=message):
        read("talks")


def test_the_real_test_sets(corpora):
    news = read(corpora / "newstest2014/newstest2014-deen", source_lang="en", target_lang="de")
    assert (len(news), news[0][0]) == (3003, "Gutach: Increased safety for pedestrians")
    names = ["TED.dev2010", "TEDX.dev2012", "TED.tst2010", "TED.tst2011", "TED.tst2012"]
    assert sum(len(read(corpora / f"iwslt14/IWSLT14.{name}.de-en")) for name in names) == 6750


@pytest.mark.slow
def test_evaluate_takes_wmts_reference_as_it_is(nmt, corpora):
    folder = corpora / "newstest2014"
    files = ["--hypotheses", folder / "system.de.gz", "--reference", *folder.glob("*-ref.de.sgm")]
    scores = json.loads(nmt("evaluate", *files, "--json").out)
    assert scores["bleu"] == pytest.approx(23.82, abs=0.005)


def test_a_file_with_both_languages_is_not_read_as_one():
    Path("new.xml").write_text('<doc><src lang="de"><seg/></src><ref lang="en"><seg/></ref></doc>')
    with pytest.raises(UserError, match="several languages"):
        list(read_lines(TextFile("new.xml")))
