from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt.text.segments import Segment, cleaned
from nmt.text.sentences import Splitter, cut_between_words, join_sentences


@given(st.text(st.sampled_from("aB3.?!。 \"'()[]…@:/\n你")), st.sampled_from(["de", "zh", "x"]))
def test_sentences_start_in_order_and_none_is_blank(line, language):
    places = [*Splitter(language).sentence_starts(line), len(line)]
    assert places[0] == 0
    assert all(line[start:end].strip() for start, end in pairwise(places)) or not line.strip()


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de-AT", "Am 3. Mai kam Dr. Müller.|Es regnet!"),
        ("de", "Er feiert seinen 80. Geburtstag im 19. Jahrhundert, am 7. September, mit ASP.NET."),
        ("de", "Er trägt die Nummer 47.|Eine Frau liest.|Es war 1990.|Hunde bellen."),
        ("de", "Er hat die Nummer 47.|Kinder spielen am Samstag 7. Mai."),
        ("de", "3. Mai ist schön."),
        ("de", "Achtung:|Ein Hund rennt."),
        ("pl", "Jan III. Sobieski"),
        ("ko", '"고양이다." 라고 그가 말했다.'),
        ("da", "Den 3. Verdenskrig kom ikke."),
        ("en", "He is 47.|Dogs bark."),
        ("en", "Ask Ms. Lee at Ft. Meade (est. 1917) for Vol. 3.|It weighs 5 Kg.|Why not?"),
        ("en", "It starts at 7 p.m. ET, or 4 p.m. Pacific time, and ends at 9 a.m. Sunday."),
        ("en", 'Why? she asked.|What can it "bring"? asks Lee.|"So?" - he said.'),
        ("en", "why not?|dogs bark."),
        ("de", "Er sagt:|„Ein Hund rennt.|Eine Frau liest.|Zwei Kinder spielen.“|Dann geht er."),
        ("de", "„Halt!“, rief er (z. B. laut.|Sehr laut)."),
        ("fr", "Il dit :|« Il pleut.|Je reste. »|Elle part."),
        ("km", "ខ្ញុំទៅផ្សារ។|គាត់នៅផ្ទះ។"),
        ("ja", "「猫だ。」と彼は言った。|雨です。"),
        ("zh", "他说：|“下雨了。|我们回家。”|她走了。"),
        ("hi", "वह घर गया।|वह सो गया।"),
    ],
)
def test_where_sentences_end(language, text):
    splitter = Splitter(language, is_usually_lower_case={"Eine"}.__contains__)
    line = text.replace("|", "" if language in ("zh", "ja") else " ")
    assert "|".join(sentence.text for _, sentence in splitter.split(Segment(line))) == text


def test_a_long_chinese_line_is_split_to_its_end():
    parts = list(Splitter("zh").split(Segment("下雨了。" * 20_000)))
    assert (len(parts), parts[-1][1].offset) == (20_000, 79_996)


def test_invisible_characters_go_unless_a_script_needs_them():
    assert cleaned("Mäd\u00adchen Mäd\u200bchen Auf\u200clage") == "Mädchen Mädchen Auflage"
    assert cleaned(needed := "می\u200cخواهم क्\u200dष ខ្ញុំ\u200bទៅ") == needed


def test_long_segments_are_cut_between_words_or_else_characters(tokenizer):
    for text, joint in (("Zwiebelkuchen schmeckt " * 20, " "), ("你好" * 40, "")):
        parts = list(cut_between_words(tokenizer.encode([text])[0], 20, tokenizer))
        assert max(map(len, parts)) <= 20
        assert joint.join(map(tokenizer.decode, parts)) == text.strip()


def test_chinese_is_joined_without_spaces():
    assert join_sentences(["好。", "不。"], "zh-TW") == "好。不。"
    assert join_sentences(["Yes.", "No."], "en") == "Yes. No."
