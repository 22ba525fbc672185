import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nmt.system.errors import UserError
from nmt.text.tokenizer import EOS, Tokenizer, normalise

awkward = st.sampled_from(
    [*"▁▅ \t\r\0\ufeff\xa0\u200d\u0301⁇", "<s>", "</s>", "<unk>", "<0x41>", "der", "Hund"]
)
any_text = st.lists(awkward | st.text(st.characters(codec="utf-8"), max_size=4)).map("".join)


@given(any_text)
@example("你好，好吗？")
@example("👨‍👩‍👧 می‌خواهم क्‍ष ﬁ ①")
@example("a <s>b</s> <unk>")
@example("▁un ▁ do▁")
def test_no_character_is_lost(tokenizer, text):
    (ids,) = tokenizer.encode([text])
    assert tokenizer.decode(ids) == normalise(text)
    assert not {EOS, *tokenizer.banned_ids} & set(ids)


@given(any_text)
def test_normalising_twice_changes_nothing(text):
    assert normalise(normalise(text)) == normalise(text)


def test_what_normalise_changes():
    assert normalise("\ufeff Cafe\u0301\xa0\t au\u2028lait \0") == "Café au lait"
    assert normalise("Ａ，ﬁ\u200d") == "Ａ，ﬁ\u200d"


@given(st.lists(st.integers(0, 599)))
def test_any_ids_decode_to_one_line(tokenizer, ids):
    assert len(tokenizer.decode(ids).encode().decode().splitlines()) <= 1


def test_the_size_is_an_upper_bound():
    assert len(Tokenizer.learn(["ein Hund", "a dog"], 32_000)) < 400


@pytest.mark.parametrize("size", [3, 300])
def test_too_small_a_vocabulary_is_refused_with_the_minimum(size):
    sentences = [chr(0x4E00 + index) * 3 for index in range(1000)]
    with pytest.raises(UserError, match=rf"tokenizer\.vocab_size={size} ") as refusal:
        Tokenizer.learn(sentences, size)
    minimum = int(re.search(r"minimum is (\d+)", str(refusal.value))[1])
    assert len(Tokenizer.learn(sentences, minimum)) == minimum


def test_it_learns_from_very_long_lines():
    assert len(Tokenizer.learn(["ein langer Satz " * 500], 400).encode(["langer"])[0]) == 1


def test_no_piece_gives_away_an_address_or_a_rare_word():
    common = 20 * ["Der Hund schreibt an zwirbel@moosbank.org und https://quellix.org/?key=s3cr3t"]
    tokenizer = Tokenizer.learn([*common, "Frau Pfefferkorn", "Ms Pfefferkorn"], 2000)
    assert b"schreibt" in tokenizer.model
    for private in (b"zwir", b"moos", b"quell", b"s3cr", b"feff", b"korn"):
        assert private not in tokenizer.model
