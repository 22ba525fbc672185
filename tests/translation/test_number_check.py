import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from nmt.translation.checks.number_check import NumberCheck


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
        ("the 19th century, Louis 14", "le XIXe siècle, Louis XIV", "en fr"),
        ("el siglo XX", "the 20th century", "es en"),
        ("at 6.30 p.m., 9.15 am or 10:45", "à 18h30, 9 h 15 ou 10h45", "en fr"),
        ("à 18h00", "at 6 p.m.", "fr en"),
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
        ("23,55 Meter", "23h55 metres", ["23,55"], ["23h55"]),
        ("im 19. Jahrhundert", "in the XVIII century", ["19"], []),
        ("0 Hunde", "Very many dogs", ["0"], []),
        ("0 Hunde", "Xavier's dogs", ["0"], []),
        ("5 Hunde", "Ver dogs", ["5"], []),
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


def flags(source, translation):
    check = NumberCheck("en", "de", is_function_word={"to", "is", "with", "the"}.__contains__)
    return check.flags(source, translation)


@pytest.mark.parametrize(
    ("source", "wrong", "right"),
    [
        ("Set it to -1 to stop.", "Zum Beenden setzen.", "Zum Beenden auf -1 setzen."),
        ("argument 1 is unclear", "ein Argument ist unklar", "Argument 1 ist unklar"),
        ("It is -250 now.", "Es ist 250.", "Es ist −250."),
        ("It is 250 now.", "Es ist -250.", "Es ist 250."),
        ("Install Quellix 0.65 now.", "Quellix 0,65 installieren.", "Quellix 0.65 installieren."),
        ("See version 2.10.", "Siehe Version 2,1.", "Siehe Version 2.10."),
        ("It grew by 5%.", "Es wuchs um 5.", "Es wuchs um 5 Prozent."),
        ("It costs $5.", "Es kostet 5 €.", "Es kostet 5 $."),
        ("A man with 1 dog.", "Ein Mann mit 2 Hunden.", "Ein Mann mit einem Hund."),
        ("pages 10-12", "Seiten 10 bis 21", "Seiten 10 bis 12"),
    ],
)
def test_a_sign_a_one_a_version_and_a_unit_must_stay(source, wrong, right):
    assert flags(source, wrong) == ["number"]
    assert flags(source, right) == []


LANGUAGES = st.sampled_from(["en", "de", "fr", "es", "pl", "ru", "sv", "de-CH", "hi", "zh"])
NUMBERS = st.integers(2, 10**10) | st.decimals(-(10**6), 10**6, places=2).filter(
    lambda number: abs(number) > 1
)


def written(number, language):
    return f"({format_decimal(number, locale=language.replace('-', '_'))})"


@given(NUMBERS, LANGUAGES, LANGUAGES)
def test_any_number_survives_its_own_formatting_and_no_other_does(number, source, target):
    check = NumberCheck(source, target)
    assert not check.flags(written(number, source), written(number, target))
    for other in (number * 10, -number, number * 3 + 1):
        assert check.flags(written(number, source), written(other, target))
