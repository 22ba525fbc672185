import pytest
from lxml import etree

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
    german = ("Viel", "steigt", "hoch")
    english = ("Much", "rises", "high")
    table = {line.format(*german): line.format(*english)}
    assert translated("a.html", page.format(*german), table) == page.format(*english)


def test_a_byte_order_mark_counts_more_than_an_old_declaration():
    assert list(job_for("a.html", '\ufeff<meta charset="windows-1252">Tür').lines) == ["Tür"]


@pytest.mark.parametrize(("name", "wanted"), [("b", "A <b></b> dog"), ("a", "A <a>roter</a> dog")])
def test_an_emptied_pair_is_flagged_and_a_link_keeps_its_words(name, wanted):
    job = job_for("a.html", f"Ein <{name}>roter</{name}> Hund")
    assert finished(job, lambda _: "A <x1></x1> dog").decode() == wanted
    assert (job.counts["flagged"], job.counts["failed"]) == (1, 0)


def dog(line):
    return line.replace("Hund", "dog")


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("<option>Hund</option>", '<option value="Hund">dog</option>'),
        (
            '<select><option selected>\n "Hund"\n &amp; Co<option>7<option>Hund</select>Hund',
            '<select><option selected value="&quot;Hund&quot; &amp; Co">\n "dog" &amp; Co'
            '<option>7<option value="Hund">dog</select>dog',
        ),
        ('<option>Hund {{ a["b"] }}', '<option value="Hund {{ a["b"] }}">dog {{ a["b"] }}'),
        ("<option value>Hund<option :value=a>Hund", "<option value>dog<option :value=a>dog"),
        ("<input type=SUBMIT name=a value=Hund>", "<input type=SUBMIT name=a value=Hund>"),
        ('<input type=reset name=a value="Hund">', '<input type=reset name=a value="dog">'),
        ("<button name=a value=Hund>Hund</button>", "<button name=a value=Hund>dog</button>"),
        (
            "<meta charset=latin1><form>Hund",
            '<meta charset=utf-8><form accept-charset="latin1">dog',
        ),
    ],
)
def test_a_form_submits_what_it_did(given, wanted, caplog):
    assert translated("a.html", given, dog) == wanted
    assert ("line 1: the text of a submit button" in caplog.text) == (given == wanted)


@pytest.mark.parametrize(
    ("target", "given", "wanted"),
    [
        ("ar", '<html lang="de"><p>Hund', '<html lang="ar" dir="rtl"><p>dog'),
        ("he", "<html lang=de dir=LTR><p dir=ltr>Hund", "<html lang=he dir=rtl><p dir=rtl>dog"),
        ("pa_Arab", "<html lang=de>Hund", '<html lang=pa-Arab dir="rtl">dog'),
        ("fa", "<html><body dir=ltr lang=de>Hund", "<html><body dir=rtl lang=fa>dog"),
        (
            "ur",
            "<h1>Hund</h1><ul><li>Hund</ul>",
            '<h1 dir="rtl">dog</h1><ul dir="rtl"><li>dog</ul>',
        ),
        (
            "ar",
            "<p>Hund <code>f()</code> <span dir=ltr>+49 1</span></p>",
            '<p dir="rtl">dog <code dir="ltr">f()</code> <span dir=ltr>+49 1</span></p>',
        ),
        ("en", '<html lang="ar" dir="rtl">Hund', '<html lang="en" dir="ltr">dog'),
        ("en", "<html dir=auto>Hund", "<html dir=auto>dog"),
        ("en", "<body>Hund<p dir=rtl>כלב", "<body>dog<p dir=rtl>כלב"),
        (
            "en",
            "<html lang=de><p lang=de-AT>Hund <i lang=fr>chien</i>",
            "<html lang=en><p lang=en>dog <i lang=fr>chien</i>",
        ),
    ],
)
def test_the_direction_is_that_of_the_target(target, given, wanted):
    assert translated("a.html", given, dog, languages=("de", target)) == wanted


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("Hund<rt>hunt</rt>", "dog<rt>hunt</rt>"),
        ("Hund<rp>(</rp><rt>hunt</rt><rp>)</rp>", "dog<rp>(</rp><rt>hunt</rt><rp>)</rp>"),
        ("<rb>Hund</rb> <rt>hunt", "<rb>dog</rb><rt>hunt"),
        ("Hu<rt>hu</rt>nd<rt>nt</rt>", "dog<rt>hu</rt><rt>nt</rt>"),
    ],
)
def test_a_ruby_s_word_is_translated_outside_of_its_reading(given, wanted):
    table = {"Ein <x1>Hund</x1> rennt.": "A <x1>dog</x1> runs."}
    result = translated("a.html", f"Ein <ruby>{given}</ruby> rennt.", table)
    assert result == f"A <ruby>{wanted}</ruby> runs."


def test_xhtml_stays_well_formed():
    page = (
        '<?xml version="1.0" encoding="{}"?>\n<!DOCTYPE html [<!ENTITY it "<b>Hund</b>">]>\n'
        '<html xmlns="http://www.w3.org/1999/xhtml" xml:lang="{}"{}><script src="a"/>'
        "<p>Tür {dog}<br></br> &it; <a id='b'/>{dog}<![CDATA[ < ]]></p>"
        "<option{}>{dog}</option></html>"
    )
    given = page.format("ISO-8859-1", "de", "", "", dog="Hund").encode("latin-1")
    result = translated("a.html", given, dog, languages=("de", "ar"))
    assert result == page.format("utf-8", "ar", ' dir="rtl"', ' value="Hund"', dog="dog")
    assert "Tür dog" in "".join(etree.fromstring(result.encode()).itertext())


@pytest.mark.parametrize(
    ("page", "translation"),
    [
        ("Ein <a>Hund</a> und <a>Tier</a>", "A <x1>dog and <x2>animal</x2></x1>"),
        ("Ein <i>Hund</i> und <b>Tier<div></div></b>", "A <x1>dog and <x2/>animal</x1>"),
    ],
)
def test_a_translation_that_nests_tags_wrongly_keeps_the_source(page, translation):
    assert translated("a.html", page, lambda _: translation) == page
