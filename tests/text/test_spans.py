from hypothesis import given
from hypothesis import strategies as st

from nmt.text import spans

PARTS = [
    *" a1.,:/\\<>[]()!`~$%#{}&;-*@_😀🇩ü",
    *[
        "<b>",
        "</b>",
        "<!--",
        "-->",
        "[1]",
        "![a](b)",
        "%s",
        "${x}",
        "&amp;",
        "--all",
        "../",
        "/usr",
    ],
    *["http://", "WWW.", "mailto:", "C:\\", ".txt", "@b.DE", "AB_CD"],
]


@given(st.lists(st.sampled_from(PARTS)).map("".join))
def test_trying_the_pattern_only_at_signs_finds_the_same_spans(text):
    plain = spans._span_pattern().finditer(text)
    assert [each.span() for each in spans._matches(text)] == [each.span() for each in plain]
