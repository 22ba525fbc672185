import pytest

from nmt.text.literals import find_literals, is_key
from nmt.text.spans import find_spans


def code_in(text):
    return [span.text for span in find_spans(text)]


@pytest.mark.parametrize(
    "code",
    [
        "no_border_left",
        "-fgo-relative-import-path=",
        "#OpenSource",
        "@someone",
        ":warning:",
        "getElementById",
        "std::vector",
        "print()",
        "a[0]",
        "/usr/share/doc",
        r"C:\Users",
        "x86_64",
        "mp3",
        "key=value",
        "dd/MM/yyyy",
        "<%= name %>",
        "[% name %]",
        "``timeout``",
        ":func:`open`",
    ],
)
def test_a_token_that_is_no_word_is_protected_without_the_punctuation_around_it(code):
    assert code_in(f"Please use {code}, or ({code}).") == [code, code]


@pytest.mark.parametrize("pattern", ["dd/MM/yyyy HH:mm", "EEEE, MMMM d, yyyy", "h:mm a", "M/d/yy"])
def test_a_dates_pattern_is_one_span(pattern):
    assert code_in(pattern) == [pattern]


@pytest.mark.parametrize(
    "text",
    [
        "A well-known man's T-shirt, e.g. the 2nd one, costs 5.50.",
        "Die 12-jährige Läuferin z.B. und die Lehrer*innen...",
        "Delete the file(s)? It's U.S.-made.",
        "L'homme qu'elle a vu à 10h30.",
        "我有3个苹果。",
    ],
)
def test_ordinary_words_are_no_literals(text):
    assert find_literals(text) == []


def test_joined_words_and_access_keys_are_left_to_the_model():
    literals = find_literals("_Open input/output")
    assert [(each.text, each.form) for each in literals] == [
        ("_Open", "access key"),
        ("input/output", "joined words"),
    ]


def test_a_rest_link_is_a_pair_of_tags_around_its_words():
    spans = find_spans("See the `user manual <https://example.org>`_ now.")
    assert [(span.text, span.kind) for span in spans] == [
        ("`", "open"),
        (" <https://example.org>`_", "close"),
    ]


def test_a_key_is_told_from_a_files_name():
    assert all(map(is_key, ["button.save", "menu_file_open", "errors.login.wrongPassword"]))
    assert not any(map(is_key, ["notes.txt", "example.org", "Save", "Sa_ve", "Save it."]))
