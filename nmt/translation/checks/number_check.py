"""Whether a translation has the numbers of its source, however each language writes them."""

from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal

import regex
from babel.numbers import is_currency

from nmt.text.languages import UNSPACED_LETTER, words_of
from nmt.text.numbers import Conventions, Number, conventions_of, is_time
from nmt.text.spans import Span
from nmt.translation.result import Flag, listed

_DIGIT = regex.compile(r"\d")
_WORD_BEFORE = regex.compile(r"(?<=(?P<start>(?:^|[.!?:])\s*)?(?P<word>\p{L}++) )")
_WORD_AFTER = regex.compile(rf"[\s-]?(?:(?P<unspaced>[{UNSPACED_LETTER}])|(?P<word>\p{{L}}++))")
_DOTTED = regex.compile(r"\d++(?:\.\d++)++")
_GROUPED = regex.compile(r"[1-9]\d{0,2}(?:\.\d{3})++")
_VERSION = regex.compile(r"(?i)v|ver[sszš].{1,4}|release")
_PERCENT = regex.compile(r"\d\s?[%％]")
_CURRENCY = regex.compile(r"\p{Sc}")
_MOST_NUMBERS = 100


class NumberCheck:
    def __init__(
        self,
        source_lang: str,
        target_lang: str,
        is_function_word: Callable[[str], bool] = lambda _: False,
        is_usually_lower_case: Callable[[str], bool] = lambda _: True,
    ) -> None:
        """The two functions tell what the corpus shows about a word of the source."""
        self.ours = conventions_of(source_lang)
        self.theirs = conventions_of(target_lang)
        self.is_function_word = is_function_word
        self.is_usually_lower_case = is_usually_lower_case

    def flags(self, source: str, translation: str) -> list[Flag]:
        lost, invented = self.unmatched(source, translation)
        if lost or invented:
            copies = [Span(*number[:2], self._copy(number, source)) for number in lost]
            return [Flag("number", _reason(lost, invented), copies)]
        reason = self._changed_unit(source, translation) or self._changed_word(source, translation)
        return [Flag("number", reason)] if reason else []

    def unmatched(self, source: str, translation: str) -> tuple[list[Number], list[Number]]:
        """The source's numbers that the translation lacks, and the ones that it invents."""
        if not (_DIGIT.search(source) or _DIGIT.search(translation)):
            return [], []
        given = [
            number._replace(readings=frozenset([number.text]), parts=())
            if self._is_version(number, source)
            else number
            for number in self.ours.numbers(source)
        ]
        written = self.theirs.numbers(translation)
        unused = _without(written, given)
        ones = [
            number for number in _without(given, written) if number.text == "1" and not number.scale
        ]
        others = [number for number in _without(given, written) if number not in ones]
        lost = _unexplained(others, unused, translation, self.theirs)
        if ones and not (self.theirs.names_one(translation) or any(1 in n.parts for n in unused)):
            lost = sorted([*lost, *(one for one in ones if not self._is_count(one, source))])
        return lost, _unexplained(unused, [*others, *ones], source, self.ours)

    def _is_version(self, number: Number, source: str) -> bool:
        """A number that names something, as in "Python 3.10" or "Figure 2.1", is no decimal."""
        before = _WORD_BEFORE.match(source, number.start)
        if not (before and _DOTTED.fullmatch(number.text)) or number.scale:
            return False
        word = before["word"]
        if _VERSION.fullmatch(word):
            return True
        is_amount = is_currency(word) or _PERCENT.match(source, number.end - 1)
        is_name = not word.islower() and not (
            before["start"] is not None and self.is_usually_lower_case(word)
        )
        return (
            self.ours.point == "."
            and is_name
            and not (is_amount or _GROUPED.fullmatch(number.text))
        )

    def _is_count(self, one: Number, source: str) -> bool:
        """The 1 of "with 1 dog" may become an article, but not that of "argument 1 is"."""
        before = _WORD_BEFORE.match(source, one.start)
        after = _WORD_AFTER.match(source, one.end)
        if not after or source[one.start - 1 : one.start] in ("$", "#"):
            return False
        if after["unspaced"]:
            return True
        return not self.is_function_word(after["word"]) and (
            not before or self.is_function_word(before["word"])
        )

    def _copy(self, number: Number, source: str) -> str:
        if self._is_version(number, source) or is_time(source, number.start):
            return number.text
        return self.ours.localised(number.text, self.theirs)

    def _changed_unit(self, source: str, translation: str) -> str:
        if _PERCENT.search(source) and not self.theirs.says_percent(translation):
            return "It lacks the percent sign."
        if not (written := set(_CURRENCY.findall(translation))):
            return ""
        given = set(_CURRENCY.findall(source))
        if given - written and written - given:
            return f"“{min(given - written)}” has become “{min(written - given)}”."
        return ""

    def _changed_word(self, source: str, translation: str) -> str:
        """A number in words has changed if each side has one that the other has nowhere."""
        if not (given := _cardinals(source, self.ours)):
            return ""
        written = _cardinals(translation, self.theirs)
        if not (given - written and written - given):
            return ""
        lost = given - _small_numbers(translation, self.theirs)
        invented = written - _small_numbers(source, self.ours)
        return f"{min(lost)} has become {min(invented)}." if lost and invented else ""


def _cardinals(text: str, conventions: Conventions) -> set[int]:
    cardinals = conventions.cardinals
    return {cardinals[word] for word in words_of(text.casefold()) if word in cardinals}


def _small_numbers(text: str, conventions: Conventions) -> set[int]:
    return {*conventions.spelt(text), *map(int, regex.findall(r"\d{1,2}", text))}


def _reason(lost: Sequence[Number], invented: Sequence[Number]) -> str:
    old = list(dict.fromkeys(number.text + number.scale for number in lost))
    new = list(dict.fromkeys(number.text + number.scale for number in invented))
    if [number.text for number in lost] == [number.text for number in invented]:
        if old != new and all(number.scale for number in invented):
            return f"{listed(old)} has become {listed(new)}."
        return f"The digits of {listed(old)} are there, but they now read as another amount."
    reasons = [f"It lacks {listed(old)}."] if old else []
    return " ".join(reasons + [f"The source has no {listed(new)}."] * bool(new))


def _without(numbers: list[Number], others: list[Number]) -> list[Number]:
    """The numbers that remain when each of the others has cancelled an equal one."""
    holders: dict[Hashable, list[int]] = {}
    for place, other in enumerate(others):
        for reading in other.readings:
            holders.setdefault(reading, []).append(place)
    used: set[int] = set()
    remaining = []
    for number in numbers:
        for places in (holders.get(reading, []) for reading in number.readings):
            while places and places[-1] in used:
                places.pop()
            if places:
                used.add(places.pop())
                break
        else:
            remaining.append(number)
    return remaining


def _unexplained(
    numbers: list[Number], others: list[Number], text: str, conventions: Conventions
) -> list[Number]:
    """The numbers that the other text neither spells out nor has in parts."""
    if not numbers:
        return []
    in_text: set[Hashable] = {*conventions.spelt(text)}
    in_text.update(value for other in others for value in (*other.readings, *other.parts))

    def is_explained(number: Number) -> bool:
        values = (value for value in number.readings if isinstance(value, Decimal))
        return (
            not in_text.isdisjoint(number.readings)
            or bool(number.parts and in_text.issuperset(number.parts))
            or any(value == int(value) and conventions.spells(int(value), text) for value in values)
        )

    return [number for number in numbers[:_MOST_NUMBERS] if not is_explained(number)]
