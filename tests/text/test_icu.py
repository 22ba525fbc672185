import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.text.icu import Message, has_quotes

NESTED = "Von {name}: {g, select, f {{n, plural, offset:1 =0 {keiner} other {# Hunde}}} other {#}}!"


def written(text, rewrite=str, language="en"):
    message = Message(text)
    return message.written((rewrite(each.line) for each in message.messages()), language)


def test_each_branch_is_a_line():
    lines = [each.line for each in Message(NESTED).messages()]
    assert lines == ["Von {name}: {#0}!", "{#0}", "keiner", "{#0} Hunde", "#"]
    assert written(NESTED, language="ja") == NESTED


def test_a_lacking_plural_form_repeats_the_general_one():
    result = written("{n, plural, one {a} other {b}}", language="pl")
    assert result == "{n, plural, one {a} few {b} many {b} other {b}}"
    assert not Message("{n, plural, =1 {a} other {b}}").doubts("fr")


def test_an_apostrophe_quotes_nothing():
    result = written("{g, select, other {von {a} '{'}}", lambda line: line.replace("von ", "d'"))
    assert result == "{g, select, other {d''{a} '{'}}"


@pytest.mark.parametrize(
    "text",
    ["{n, plural, one {a}", "{n, plural,}", "{n, select, a {b}}}", "{n, select, a {" * 2000],
    ids=range(4),
)
def test_a_malformed_message_is_refused(text):
    with pytest.raises(ValueError, match=r"brace|closed"):
        Message(text)


@pytest.mark.parametrize(
    ("text", "translation", "wanted"),
    [
        ("Datei ''{0}''", "Woman's '{0}'", "Woman''s ''{0}''"),
        ("'{'{a}'}'", "{#0}{#1}'s {a}", "'{}'''s {a}"),
        ("''{d, date, H 'h'}''", "'{d, date, H 'h'}'!", "''{d, date, H 'h'}''!"),
    ],
)
def test_quoting_is_put_back(text, translation, wanted):
    assert written(text, lambda _: translation) == wanted


@pytest.mark.parametrize(
    ("text", "is_quoted"),
    [
        ("Datei ''{0}''", True),
        ("Gibt''s {name}?", True),
        ("Nimm '{' für {name}", True),
        ("Datei '{name}'", False),
        ("erwarte '{' vor 'x'", False),
        ("``{name}''", False),
        ("Nimm '' für {name}", False),
    ],
)
def test_only_plain_signs_of_quoting_count(text, is_quoted):
    assert has_quotes(text) == is_quoted


def read(text, place=0, in_plural=False):
    """What a reader sees, by ICU's rules, with all branches in turn. Arguments are in <>."""
    seen = ""
    while place < len(text) and text[place] != "}":
        if text.startswith("''", place):
            seen += "'"
            place += 2
        elif quote := re.match(rf"'([{{}}{'#' * in_plural}](?:[^']|'')*+)'?", text[place:]):
            seen += quote[1].replace("''", "'")
            place += quote.end()
        elif choice := re.match(r"\{n, (plural|select),", text[place:]):
            place += choice.end()
            while branch := re.match(r" \w+ \{", text[place:]):
                inside, place = read(text, place + branch.end(), choice[1] == "plural")
                seen += f"[{inside}]"
            place += 1
        elif text.startswith("{a}", place):
            seen += "<a>"
            place += 3
        else:
            assert text[place] != "{"
            seen += "<n>" if text[place] == "#" and in_plural else text[place]
            place += 1
    return seen, place + 1


def words(*choices):
    return st.lists(st.sampled_from(["Hund", " ", *choices]), max_size=5).map("".join)


branches = words("''", "d'x", "{a}", "#", " '{' ", " '}' ")
plurals = st.builds("{{n, plural, one {{{}}} other {{{}}}}}".format, branches, branches)
selects = st.builds("{{n, select, a {{{}}} other {{{}}}}}".format, branches, plurals)


@settings(max_examples=60)
@given(branches, plurals | selects, words("'", "''", "l'"), words("'", "''", "'s"))
def test_any_words_around_the_references_are_read_as_they_were_meant(start, choice, before, after):
    text = start + choice
    assert written(text) == text

    def rewrite(line):
        return before + line.replace(" ", "") + after

    def marked(line):
        return f"‹{line.replace(' ', '')}›"

    wanted = read(written(text, marked))[0].replace("‹", before).replace("›", after)
    assert read(written(text, rewrite))[0] == wanted
