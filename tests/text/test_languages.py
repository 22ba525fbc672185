import pytest

from nmt.text import languages
from nmt.text.languages import find_words, words_of


@pytest.mark.parametrize("block", [range(0x400), range(0x1D00, 0x2100)])
def test_the_quick_pattern_for_latin_text_finds_the_same_words(block):
    for text in (f"a{chr(point)}b" for point in block):
        plain = list(languages._LETTERS.finditer(text))
        assert words_of(text) == [word[0] for word in plain]
        assert [word.span() for word in find_words(text)] == [word.span() for word in plain]
