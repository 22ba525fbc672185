import pytest

from nmt.translation.number_check import NumberCheck


def unmatched(source, translation, languages="de en"):
    found = NumberCheck(*languages.split()).unmatched(source, translation)
    return [[number.text for number in side] for side in found]


@pytest.mark.parametrize(
    ("source", "translation", "languages"),
    [
        ("1.250,50 Euro", "1,250.5 euros", "de en"),
        ("1 250 000", "1250000", "fr en"),
        ("Version 1.2.3", "version 1.2.3", "de en"),
        ("47 Hunde, 100 Katzen", "forty-seven dogs, a hundred cats", "de en"),
        ("der zwölfte, zweijährig", "the 12th, 2-year-old", "de en"),
        ("1 Hund", "a dog", "de en"),
        ("am 24.12.2020 um 20:00", "on December 24, 2020 at 8 p.m.", "de en"),
        ("9 billion", "9 Mrd.", "en de"),
        ("9 billion in September", "9月90亿", "en zh"),
        ("23 dogs", "二十三只狗", "en zh"),
        ("47", "٤٧", "en ar"),
        ("47", "47", "en qqq"),
    ],
)
def test_a_number_in_the_targets_own_way_is_no_change(source, translation, languages):
    assert unmatched(source, translation, languages) == [[], []]


@pytest.mark.parametrize(
    ("source", "translation", "lost", "invented"),
    [
        ("Nummer 47", "number 49", ["47"], ["49"]),
        ("3,5 Meter", "35 metres", ["3,5"], ["35"]),
        ("100 Hunde", "1000 dogs", ["100"], ["1000"]),
        ("7 Hunde", "seventy dogs", ["7"], []),
        ("9 Milliarden", "9 million", ["9"], ["9"]),
        ("42", "42 42", [], ["42"]),
        ("1.500 Euro", "1.500 euros", ["1.500"], ["1.500"]),
        ("Nummer 007", "number 07", ["007"], ["07"]),
        ("10 Männer, 5 Hunde", "men may play tennis", ["10", "5"], []),
        ("Gleis 1.", "platform two.", ["1"], []),
        ("9" * 5000, "9" * 4999, ["9" * 5000], ["9" * 4999]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_changed_lost_or_invented_number_is_found(source, translation, lost, invented):
    assert unmatched(source, translation) == [lost, invented]
