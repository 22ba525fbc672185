import pytest

from nmt.text import languages
from nmt.text.languages import closest_language, closest_languages, find_words, words_of


@pytest.mark.parametrize("block", [range(0x400), range(0x1D00, 0x2100)])
def test_the_quick_pattern_for_latin_text_finds_the_same_words(block):
    for text in (f"a{chr(point)}b" for point in block):
        plain = list(languages._LETTERS.finditer(text))
        assert words_of(text) == [word[0] for word in plain]
        assert [word.span() for word in find_words(text)] == [word.span() for word in plain]


@pytest.mark.parametrize(
    ("code", "known", "closest"),
    [
        ("pt-BR", "pt pt_BR pt_PT", "pt_BR"),
        ("pt-BR", "pt pt_PT es", "pt"),
        ("pt-BR", "pt_PT", "pt_PT"),
        ("pt", "pt_BR pt_PT", "pt_BR pt_PT"),
        ("deu", "de_CH DE de@hebrew", "DE"),
        ("de-DE", "de de_DE.UTF-8@euro", "de_DE.UTF-8@euro"),
        ("zh", "zh_CN zh_TW zh-Hant", "zh_CN zh_TW zh-Hant"),
        ("zh-Hant", "zh zh_CN zh_TW", "zh_TW"),
        ("zh-TW", "zh zh-Hant zh-HK", "zh-Hant"),
        ("zh-Hant", "zh zh-Hans", ""),
        ("sr", "sr sr@latin sr@ijekavian", "sr"),
        ("sr-Latn", "sr sr@latin sr@ijekavianlatin", "sr@latin"),
        ("sr@latin", "sr sr-Latn", "sr-Latn"),
        ("uz-Cyrl", "uz uz@cyrillic", "uz@cyrillic"),
        ("ca-valencia", "ca ca@valencia", "ca@valencia"),
    ],
)
def test_the_closest_codes(code, known, closest):
    assert closest_languages(code, known.split()) == closest.split()


@pytest.mark.parametrize(
    ("code", "known", "closest"),
    [
        ("zt", "zh zh-TW", "zh-TW"),
        ("zt", "zh en", None),
        ("zh-Hant", "zh zt", "zt"),
        ("pb", "pt en", "pt"),
        ("pb", "pt pt-BR", "pt-BR"),
        ("zh", "zh-Hant zh-Hans", "zh-Hans"),
        ("en", "en-US en-GB", None),
    ],
)
def test_the_one_closest_code(code, known, closest):
    assert closest_language(code, known.split()) == closest
