import pytest

from nmt.text.icu import Message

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
    assert not Message("{n, plural, =1 {a} other {b}}").lacks_forms("fr")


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
