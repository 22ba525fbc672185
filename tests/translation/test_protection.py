import re
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt import Translator
from nmt.text.segments import Segment
from nmt.text.spans import Span, count_spans, find_spans
from nmt.translation.markup.protection import Protection
from tests.translation.engines import Echo, Rewriting, opened, scripted

SPANS = [
    "https://example.org/a_(b)?x=1&y=2#c",
    "HTTP://example.org/Übung/{id}",
    "https://example.org/a?ids[]=1&x=a|b",
    "http://[2001:db8::1]:8080/a",
    "<https://example.org>",
    "o'brien@example.org",
    "{0, number}",
    "{n, plural, one {# dog} other {# dogs}}",
    "{% if user %}",
    "<!-- a note -->",
    "`make test`",
    "%%",
    "%*d",
    "www.example.org",
    "first.last+news@example.co.uk",
    "{name}",
    "{}",
    "{0:.2f}",
    "{{ user.name }}",
    "${x}",
    "%s",
    "%1$d",
    "%(name)s",
    "%.2f",
    "<br/>",
    "<br />",
    '<img alt="a > b. C" src=x>',
    "</g>",
    "<0>",
    "%1",
    "%qs",
    "$(ARG1)",
    "$file$",
    "%NAME",
    "&amp;",
    "/usr/share/doc",
    "C:\\Users\\a.txt",
    "--force",
    "https://example.org/日本語",
    "`a  b`",
    '<img alt="a  b" hidden>',
    "<code>git <b>status</b></code>",
    '<span translate="no">the dog</span>',
    "<!DOCTYPE html>",
    "<!-- a <b>note</b> -->",
    "👩‍👩‍👧",
    "<video muted>",
    "<td NOWRAP>",
    "<Icon small/>",
    '<Button isDisabled size="s">',
    '<a href="x"title="y">',
    "/home/jürgen/Bücher",
    "src/main.py",
    "example.org",
    "--dryRun=yes",
    "%I64d",
]


WITHOUT_WORDS = ["<hr> {a}: %s", "42", "---", "<td>19,99</td>", "😀", "(%d/%d): %s"]
WITHOUT_WORDS += ['<script>if (a<b) say("the dog")</script>', "<style>p { a: b }</style>"]


def clumsy(tokenizer, rewrite=str):
    """It garbles all but words and numbers."""
    engine = Rewriting(tokenizer, lambda text: rewrite(re.sub(r"[^\w .]|(?<=\w)\.\b", "x", text)))
    return Translator(opened(tokenizer, engine))


@pytest.mark.parametrize("span", [*SPANS, "LD_LIBRARY_PATH"])
def test_a_span_is_found_without_its_surroundings(span):
    for text in (span, f"See {span}.", f"(see {span}), then", f"请看{span}。谢谢", f"“{span}”"):
        assert [found.text for found in find_spans(text)] == [span]


@pytest.mark.parametrize(
    "text",
    [
        "eine 5%ige Lösung",
        "50 % sind",
        "Kinder <5 Jahre und Männer >65 Jahre",
        "und/oder, ein/aus/an",
        "so--ja, 5 $ oder $5",
        "2 * 3 * 4",
        "z.b. spielen.Eine E_xit",
        "3 < 4 > 2",
        "I <3 you",
        "20 %ige",
        "[1] (see)",
        "``so'' and ``so''",
    ],
)
def test_ordinary_text_holds_no_span(text):
    assert not find_spans(text)


@pytest.mark.parametrize("text", ["p<0.05 and n>30", "a<b and c>d", "snake_case_name __init__"])
def test_a_comparison_or_an_identifier_is_no_tag(text):
    assert not any(span.is_tag for span in find_spans(text))


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "a.",
        "a@",
        "<a ",
        '<a "',
        "{",
        "{{a",
        "%(",
        "www.",
        "www.(",
        "[",
        "[a](",
        "<!--",
        "`",
        "<script>",
        "<a b=",
        "/a",
        "*a",
        "_a ",
        "&a",
        "$(",
        "<![",
        "<a b>",
        "a/",
        "AA_",
        "-",
        "a-",
        "-Aa",
        "d ",
        "a)",
        ":a:",
        "<% ",
        "[[",
        "`a <",
        "aB",
        "1",
    ],
)
def test_a_long_line_of_near_misses_is_searched_to_its_end(unit):
    assert find_spans(unit * (200_000 // len(unit)) + " %s")[-1].text == "%s"


@pytest.mark.parametrize("span", SPANS)
def test_a_span_comes_through_a_model_that_garbles_it(tokenizer, span):
    line = f"the dog {span} sees 13 cats. The king sleeps."
    assert clumsy(tokenizer).translate([line]) == [line]
    assert span not in clumsy(tokenizer).translate([line], protect=False)[0]


def test_a_model_that_copies_spans_sees_them_as_they_are(tokenizer):
    engine = Echo()
    line = "Hello <b>{name}</b>."
    assert Translator(opened(tokenizer, engine)).translate([line]) == [line]
    assert list(map(tokenizer.decode, engine.sources)) == [line]


def test_a_listed_span_comes_through_although_no_pattern_finds_it(tokenizer):
    translator = clumsy(tokenizer)
    line = "It sings. Press ⌘+S or ⟦the dog⟧ now."
    spans = Span(16, 19, "⌘+S"), Span(23, 24, "⟦", "open"), Span(31, 32, "⟧", "close")
    pipeline = translator._towards(None, None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Protection, "segments", lambda *_: [Segment(line, spans)])
        ((best,),) = pipeline.translate([line])
    assert (best.text, best.missing) == (line, ())
    assert "⟦" not in translator.translate([line], protect=False)[0]


def test_text_without_words_is_copied(tokenizer):
    assert clumsy(tokenizer).translate(WITHOUT_WORDS) == WITHOUT_WORDS


def test_tags_follow_their_words_when_those_change_places(tokenizer):
    translator = clumsy(tokenizer, lambda text: " ".join(reversed(text.split())))
    assert translator.translate(["<p><b>the <i>old</i> dog</b> sees <u>a cat</u></p>"]) == [
        "<p><u>cat a</u> sees <b>dog <i>old</i> the</b></p>"
    ]


@pytest.mark.parametrize(
    "line",
    [
        "at %02d:%02d the dog has %d%% of {folder}/{name}.txt.",
        "the king sees [a dog. A cat](https://example.org/a_(b)) and ![a bird](b.png).",
        "[![dog](a.png)](https://example.org) runs.",
        "## the dog runs.",
        "the <note hidden>dog</note> runs.[1]",
        "★ the dog eats ½ cat for 5 € at 20 °C → 5–12 days.",
        "  - the **old** dog runs _far_.",
        "1. the dog runs. 😀",
        "\tthe dog\t\tthe cat \n\nthe king\r\n",
        "he says „The dog runs. The cat (it sings. It eats.) sleeps.“",
    ],
)
def test_joined_placeholders_and_markdown_links_stay_whole(tokenizer, line):
    assert clumsy(tokenizer).translate([line]) == [line]


def test_each_block_of_html_is_translated_apart(tokenizer):
    translator = clumsy(tokenizer, lambda text: " ".join(reversed(text.split())))
    assert translator.translate(["<H1>old dog</H1><p> a cat<br/>the <b>king</b></p> it sings"]) == [
        "<H1>dog old</H1><p> cat a<br/><b>king</b> the</p> sings it"
    ]


def test_an_opening_tag_stays_with_its_sentence(tokenizer):
    line = "<i>The dog sleeps.</i> <b>The king</b> sings."
    assert clumsy(tokenizer).translate([line]) == [line]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("", "the dog www.a.org sees"),
        (r"\1 \1 \g<1>7", "the dog www.a.org sees"),
        (r"\1-fold", "the dog www.a.org -fold sees"),
    ],
)
def test_a_placeholder_that_is_dropped_repeated_or_lengthened(tokenizer, fault, expected):
    translator = clumsy(tokenizer, lambda text: re.sub(r"(\d+)", fault, text))
    assert translator.translate(["the dog www.a.org sees"]) == [expected]


def test_what_is_lost_is_reported_with_its_line(tokenizer, caplog):
    lines = ["the cat", "the dog " + "sees " * 1100]
    results = clumsy(tokenizer, lambda text: f"{text} x").n_best(
        lines, 1, glossary={"dog": "hound"}
    )
    assert [best.missing for (best,) in results] == [(), ("hound",)]
    assert "missing" in results[1][0].flags
    assert "Line 2: the translation lacks hound" in caplog.text


@pytest.mark.parametrize(
    "line",
    [
        "the " + "<b>" * 2000 + "dog" + "</b>" * 2000 + " runs",
        "<b>the " * 300 + "dog" + "</b>" * 300,
        f'the dog <img src="data:image/png;base64,{"Ab1+/" * 5000}"> runs',
        "write to " + ", ".join(f"user{n}@example.org" for n in range(300)),
        "the dog<br>" * 1000,
        "<i>" * 3000 + "the dog" + "</b>" * 3000,
        "the <b>dog</b> " + "sees " * 1100 + "it",
    ],
    ids=lambda line: line[:20],
)
def test_extreme_markup_stays_whole_and_never_reaches_the_model(tokenizer, line):
    translator = clumsy(tokenizer)
    assert translator.translate([line]) == [line]
    assert not re.search("[<@]", "".join(map(tokenizer.decode, translator._model.engine.sources)))


def test_unnumbered_placeholders_keep_their_order_and_numbered_ones_need_not(tokenizer):
    translator = clumsy(tokenizer, lambda text: " ".join(reversed(text.split())))
    (unnumbered,), (numbered,) = translator.n_best(["%s has %d dogs", "%1 has %2 dogs"], 1)
    assert (unnumbered.text, "unsure" in unnumbered.flags) == ("%s has %d dogs", True)
    assert numbered.text == "dogs %2 has %1"


def test_a_number_beside_an_unknown_sign_gets_the_targets_separators(tokenizer):
    translator = scripted(tokenizer, {r"Es kostet (\d\d)": r"It costs \1", ".*": "It costs"})
    assert translator.translate(["Es kostet 1.500,50 €"]) == ["It costs 1,500.50 €"]


def test_no_placeholder_is_added(tokenizer):
    assert scripted(tokenizer, {"Hund": "%s dog"}).translate(["Hund"]) == ["dog"]
    turkish = scripted(tokenizer, {"5 % mehr": "%5 daha"}, target_lang="tr")
    assert turkish.translate(["5 % mehr"]) == ["%5 daha"]


@pytest.mark.parametrize(
    ("line", "shown", "expected"),
    [
        ("the <b>d</b>og runs", "the dog runs", "runs <b>dog</b> the"),
        ("the dog<sup>1</sup> runs far", "the dog runs far", "far runs dog<sup>1</sup> the"),
        ("the K&ouml;nig runs", "the König runs", "runs König the"),
    ],
)
def test_markup_inside_a_word_does_not_split_it(tokenizer, line, shown, expected):
    translator = clumsy(tokenizer, lambda text: " ".join(reversed(text.split())))
    assert translator.translate([line]) == [expected]
    assert tokenizer.decode(translator._model.engine.sources[-1]) == shown


def test_of_two_pairs_of_tags_in_one_word_the_first_takes_the_word(tokenizer):
    (found,) = clumsy(tokenizer).translate(["the <b>k</b>i<i>ng</i> runs"])
    assert "<i></i>" in found
    assert found.replace("<i></i>", "").split() == ["the", "<b>king</b>", "runs"]


def test_tags_go_around_a_term(tokenizer):
    found = clumsy(tokenizer).translate(["the old <b>dog</b> runs."], glossary={"dog": "hound"})
    assert found == ["the old <b>hound</b> runs."]


def test_what_the_corpus_does_not_copy_is_not_protected(tokenizer):
    pair = "<2de> <news> it &apos;s a &#91; dog", "es ist ein Hund"
    ((found,),) = scripted(tokenizer, dict([pair]), 5 * [pair]).n_best([pair[0]], 1)
    assert (found.text, found.flags) == (pair[1], [])


def test_an_n_best_list_of_masked_text_has_different_lines(tokenizer):
    answers = [r"\1 runs", r"\1 \1 runs", r"\1 runs \1", r"\1 jogs", r"\1 races"]
    translator = scripted(tokenizer, {r"(\d+) rennt": answers, ".*": "it runs"})
    found = [each.text for each in translator.n_best(["{name} rennt"], 3)[0]]
    assert found == ["{name} runs", "{name} jogs", "{name} races"]


WORDS = st.sampled_from(
    ["der", "Hund", "sieht", "Königin", "lacht.", "7", "{n}", "%s", "<br/>", ","]
)
MARKUP = st.recursive(
    WORDS,
    lambda inner: st.tuples(st.sampled_from("bi"), st.lists(inner, max_size=4)).map(
        lambda made: f"<{made[0]}>{' '.join(made[1])}</{made[0]}>"
    ),
    max_leaves=6,
)


@pytest.fixture(scope="module", params=["torch", "ctranslate2"])
def real(request, trained):
    return Translator.load(trained, engine=request.param)


@pytest.mark.slow
@settings(max_examples=60)
@given(st.lists(MARKUP, min_size=1, max_size=4).map(" ".join))
def test_markup_stays_whole_and_well_formed_on_either_engine(real, line):
    for each in real.n_best([line], 2)[0]:
        # A weak model's word such as "ss" counts as a date's pattern.
        assert all(span.isalpha() for span in count_spans(each.text) - count_spans(line))
        assert count_spans(line) <= count_spans(each.text)
        assert not each.missing
        ElementTree.fromstring(f"<line>{each.text}</line>")
