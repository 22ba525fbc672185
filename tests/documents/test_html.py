import pytest

from nmt import UserError
from tests.documents.translating import finished, job_for, translated


@pytest.mark.parametrize(
    "page",
    [
        "<!DOCTYPE html><TITLE>@</TITLE><!-- Hund --><P class=Hund>\n  @\n<p>@<ul><li>@<li>@</ul>",
        "<script>if (a<b) 'Hund'</script><style>Hund{}</style><pre>Hund <b>Hund</b></pre>@",
        '<p>Ein <a href="Hund" title=\'@\'>@ <img alt="@" src=Hund></a> <code>Hund</code><br>@</p>',
        '<p translate="no">Hund<p>@ <span class="notranslate"><b>Hund</b></span></p>',
        "<div><p translate=no>Hund</div>@<svg><text>Hund</text></svg>",
        '<meta name="description" content="@"><input type=submit value="@"><input value="Hund">',
        "<p>@</p><a Hund <a Hund",
        '{% if a<b %}@ <%= Hund %> <?php $a->Hund ?><img alt="{{ a|Hund:"b" }} @">',
        '<textarea placeholder="@">title="Hund"</textarea><optgroup label="@">',
        "<p>@ &amp; &lt;b&gt; &copy; {{ Hund && x }}</p><b><i>@</b> @</i>",
    ],
)
def test_only_what_a_reader_sees_changes(page):
    result = translated("a.html", page.replace("@", "Hund"), lambda s: s.replace("Hund", "dog"))
    assert result == page.replace("@", "dog")


def test_a_wrapped_sentence_is_translated_whole():
    table = {"Ein Mann hat einen roten Hut für sich.": "A man has a red hat."}
    result = translated("a.htm", "<p>\n Ein Mann hat einen roten\n Hut f&uuml;r sich.\n</p>", table)
    assert result == "<p>\n A man has a red hat.\n</p>"


def test_a_translation_stays_text():
    result = translated("a.html", "<p title=Hund>Hund</p>", {"Hund": '"><script> a'})
    assert result == '<p title="&quot;&gt;&lt;script&gt; a">"&gt;&lt;script&gt; a</p>'


def test_the_language_and_the_charset_are_those_of_the_translation():
    page = '<html lang="{}"><meta charset="{}"><p>{}'
    given = page.format("de-AT", "ISO-8859-1", "„Tür“").encode("cp1252")
    assert job_for("a.html", given).document.languages == [("source", "de-AT")]
    assert translated("a.html", given, {"„Tür“": "“Door”"}) == page.format("en", "utf-8", "“Door”")


def test_deep_nesting_is_refused_but_unclosed_items_are_not():
    assert list(job_for("a.html", "<table>" + "<tr><td>Hund<td><p>Hund" * 300).lines) == ["Hund"]
    with pytest.raises(UserError, match="limit of 256 levels"):
        job_for("a.html", "<div>" * 300)


def test_a_footnote_and_an_index_stay_with_their_words():
    page = '<p>{} CO<sub>2</sub> {}<sup><a href="#a">[1]</a></sup> <sup>{}</sup>.</p>'
    line = "{} CO<sup x1/> {}<sup x2/> <x3>{}</x3>."
    german, english = ("Viel", "steigt", "hoch"), ("Much", "rises", "high")
    table = {line.format(*german): line.format(*english)}
    assert translated("a.html", page.format(*german), table) == page.format(*english)


def test_a_byte_order_mark_counts_more_than_an_old_declaration():
    assert list(job_for("a.html", '\ufeff<meta charset="windows-1252">Tür').lines) == ["Tür"]


@pytest.mark.parametrize(("name", "wanted"), [("b", "A <b></b> dog"), ("a", "A <a>roter</a> dog")])
def test_an_emptied_pair_is_flagged_and_a_link_keeps_its_words(name, wanted):
    job = job_for("a.html", f"Ein <{name}>roter</{name}> Hund")
    assert finished(job, lambda _: "A <x1></x1> dog").decode() == wanted
    assert (job.counts["flagged"], job.counts["failed"]) == (1, 0)
