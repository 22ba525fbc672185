"""How each language writes numbers, and what each number in a text may mean.

Separators, words such as "million", the months and the spelling of numbers come from CLDR.
"""

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cache, cached_property
from typing import NamedTuple

import regex
from babel.units import get_unit_name
from unicode_rbnf import FormatPurpose, RbnfEngine

from nmt.text.languages import WORD_CHARACTER, base_language, locale_of, month_names, words_of

_NUMBER = regex.compile(
    r"(?P<time>\d\d?\s?h\s?\d\d(?!\d))|\d++(?:[.,:：'’٫٬]\d++|[ \u00a0\u2009\u202f]\d{3}(?!\d))*+"
)
_TIME = regex.compile(r"(?i)\d\d?(?:[:：]\d\d|\.\d\d\s?(?:[ap]\.?m|uhr|uur|h|o['’]clock)\b)")
# Up to 39, for centuries and rulers: XIXe, Ier. A lone I is a word of several languages.
_ROMAN = regex.compile(
    r"\b(?=[IVX]{2}|[VX]|Ier)(X{0,3})(IX|IV|V?I{0,3})(?<=[IVX])(?:e|[èe]me|º|(?<=\bI)er)?\b"
)
_ROMAN_ONES = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
_DIGITS = regex.compile(r"\d+")
_AMBIGUOUS = regex.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # a thousand times more in another language
_CODE = regex.compile(r"00\d+")  # such as 007
# A dash after a word or a number may also be a hyphen, or the middle of a range.
_MINUS = regex.compile(r"(?<=(?<![\w%°)\]\0-]|[\d%°] )[-−–]\p{Sc}?)")
_DASH = regex.compile(r"(?<=[-−–]\s?\p{Sc}?)")
_SHORTEST_PREFIX = 4  # "zwei" starts "zweijährig", but "ten" does not start "tennis"
_AFTERNOON = regex.compile(r"\s?p\.?m\b", regex.IGNORECASE)
_JOINTS = regex.compile(r"[\s\u00ad-]+")
_SHORT_SCALES = {"k": 10**3, "m": 10**6, "bn": 10**9}  # usual in news, but not in CLDR
_MOST_DIGITS = 30
_LARGEST_SPELT = 10**12


class Number(NamedTuple):
    start: int
    end: int
    text: str
    readings: frozenset[Hashable]  # two numbers are equal if they share one
    parts: tuple[int, ...]  # of a date, a time or a list, which a translation may take apart
    scale: str = ""  # such as " million"


class Conventions:
    """How one language writes numbers."""

    def __init__(self, language: str) -> None:
        self.language = base_language(language)
        self.locale = locale_of(language)

    @cached_property
    def point(self) -> str:
        """Babel reads a locale's data on first use, so text without numbers never waits for it."""
        return str(self.locale.number_symbols["latn"]["decimal"])

    @cached_property
    def group(self) -> str:
        return str(self.locale.number_symbols["latn"]["group"])

    def numbers(self, text: str) -> list[Number]:
        return [self._signed(self._number(match, text), text) for match in _NUMBER.finditer(text)]

    def names_one(self, text: str) -> bool:
        """Whether the text has 1 as a word that cannot be an article: "eins", but not "ein"."""
        return not self._ones.isdisjoint(words_of(text.casefold()))

    def says_percent(self, text: str) -> bool:
        """Whether the text has the sign or the word. Without a known word, any text may."""
        folded = _folded(text.casefold())
        return not self._percent_words or any(
            word in folded for word in ["%", "％", "٪", *self._percent_words]
        )

    def spelt(self, text: str) -> Counter[int]:
        """The numbers up to a hundred that the text has as words, Roman numerals or months."""
        pattern, values = self._words
        if self.language == "en":
            text = regex.sub(r"\bmay\b", "", text)
        roman = (10 * len(tens) + _ROMAN_ONES.index(ones) for tens, ones in _ROMAN.findall(text))
        return Counter([*roman, *(values[_folded(w)] for w in pattern.findall(text.casefold()))])

    def spells(self, value: int, text: str) -> bool:
        """Whether the text spells out this larger number."""
        if not 100 <= value < _LARGEST_SPELT:
            return False
        forms = list(self._spellings(value))
        # English says "a hundred" for "one hundred".
        short = (form.removeprefix(one) for one in ["", *self._spellings(1)] for form in forms)
        folded = _folded(text.casefold())
        return any(_folded(form) in folded for form in short)

    def value(self, text: str) -> Decimal | None:
        """The value by this language's separators, or else by the other usual ones."""
        for point in (self.point, "," if self.point == "." else ".", "٫"):
            whole, _, fraction = text.partition(point)
            groups = _DIGITS.findall(whole)
            is_grouped = len(groups[0]) <= 3 and len(groups[-1]) == 3 and ":" not in whole
            if (len(groups) == 1 or is_grouped) and (not fraction or fraction.isdecimal()):
                return Decimal(f"{''.join(groups)}.{fraction}")
        return None

    def localised(self, text: str, target: "Conventions") -> str:
        """With the target's separators, if the number plainly has this language's."""
        point, group = map(regex.escape, (self.point, self.group))
        if not regex.fullmatch(rf"[-−–]?(?:\d+|\d{{1,3}}(?:{group}\d{{3}})+)(?:{point}\d+)?", text):
            return text
        return text.translate({ord(self.point): target.point, ord(self.group): target.group})

    @cached_property
    def cardinals(self) -> dict[str, int]:
        """The words for 2 to 20 and the tens. "One" is left out, since it is often an article."""
        values = [*range(2, 20), *range(20, 100, 10)]
        return {word: n for n in values for word in self._spellings(n, FormatPurpose.CARDINAL)}

    @cached_property
    def _ones(self) -> set[str]:
        ones = set(self._spellings(1, FormatPurpose.ORDINAL))
        with suppress(Exception):
            ones.add(self._engine.format_number(1).text.casefold())
        ones.update(name for name, month in month_names(self.language).items() if month == 1)
        return {word for one in ones for word in words_of(one)[-1:]}

    @cached_property
    def _percent_words(self) -> set[str]:
        name = get_unit_name("concentr-percent", locale=self.locale) or ""
        return {_folded(name.casefold())[:6]} - {"", "%"}

    @cached_property
    def _minus_word(self) -> regex.Pattern[str]:
        words = {"minus", "negative", *(form.split()[0] for form in self._spellings(-1))}
        return regex.compile(rf"(?i)(?<=(?:{'|'.join(map(regex.escape, words))})\s?)")

    def _signed(self, number: Number, text: str) -> Number:
        negative = frozenset(("-", reading) for reading in number.readings)
        if _MINUS.match(text, number.start):
            start = number.start - (text[number.start - 1] in "-−–")
            signed = text[start : number.end]
            return Number(start, number.end, signed, negative, (), number.scale)
        if _DASH.match(text, number.start) or self._minus_word.match(text, number.start):
            return number._replace(readings=number.readings | negative)
        return number

    def _number(self, match: regex.Match[str], text: str) -> Number:
        if len(match[0]) > _MOST_DIGITS:
            return Number(*match.span(), match[0], frozenset([match[0]]), ())
        digits = _DIGITS.findall(match[0])
        value = self.value(match[0])
        runs = tuple(map(int, digits))
        # A number that is copied with its separators is unchanged. 8:00 is 8.
        # But 23h55 is never 23.55, unless that is a time too.
        written = "time" if match["time"] else tuple(map(len, digits[1:])), runs
        readings: set[Hashable] = {match[0], written, value if value is not None else written}
        if _AMBIGUOUS.fullmatch(match[0]):
            readings = {value}
        elif _CODE.fullmatch(match[0]):
            readings = {match[0]}
        parts = runs if value is None or " " in match[0] else ()
        if value is None and not any(runs[1:]):
            readings.add(runs[0])
        if is_time(text, match.start()):
            readings.add(("time", runs))
        if runs[0] < 12 and _AFTERNOON.match(text, match.end()):
            later = runs[0] + 12, *runs[1:]
            readings |= {(written[0], later), ("time", later)}
            readings.update([] if any(runs[1:]) else later[:1])
        pattern, scales = self._scales
        scale_word = ""
        if value is not None and (word := pattern.match(text, match.end())):
            scale, is_sure = scales[word[1].casefold()]
            readings = {value * scale} | (set() if is_sure else readings)
            scale_word = word[0]
        parts = tuple(filter(None, parts))
        return Number(*match.span(), match[0], frozenset(readings), parts, scale_word)

    @cached_property
    def _scales(self) -> tuple[regex.Pattern[str], dict[str, tuple[int, bool]]]:
        """Words such as "million", "Mio." and 万. An abbreviation may also be a unit."""
        scales = {word: (scale, False) for word, scale in _SHORT_SCALES.items()}
        for length in ("short", "long"):
            for patterns in self.locale.compact_decimal_formats[length].values():
                for size, of_size in patterns.items():
                    word = regex.sub(r"[0'.\s]|;.*", "", of_size.pattern).casefold()
                    scale = int(size) // 10 ** (of_size.pattern.partition(";")[0].count("0") - 1)
                    if word and "0" in of_size.pattern:
                        scales[word] = scale, length == "long" and len(word) > 3
        words = "|".join(map(regex.escape, sorted(scales, key=len, reverse=True)))
        return regex.compile(rf"(?i)[\s-]?({words})(?!{WORD_CHARACTER})"), scales

    @cached_property
    def _words(self) -> tuple[regex.Pattern[str], dict[str, int]]:
        words = {word: n for n in range(101) for word in self._spellings(n)}
        words = month_names(self.language) | words
        forms = sorted(words, key=len, reverse=True)
        choices = (
            "[\\s-]?".join(map(regex.escape, _JOINTS.split(form)))
            + r"(?!\p{Latin})" * (len(form) < _SHORTEST_PREFIX and form.isascii())
            for form in forms
        )
        pattern = regex.compile(rf"(?<!{WORD_CHARACTER})(?:{'|'.join(choices) or '(?!)'})")
        return pattern, {_folded(word): n for word, n in words.items()}

    def _spellings(self, value: int, *purposes: FormatPurpose) -> Iterator[str]:
        for purpose in purposes or (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL):
            with suppress(Exception):  # the library lacks some languages, and some of their rules
                forms = self._engine.format_number(value, purpose).text_by_ruleset.values()
                yield from (form.casefold() for form in forms if not _DIGITS.search(form))

    @cached_property
    def _engine(self) -> RbnfEngine:
        return RbnfEngine.for_language(self.language)


conventions_of = cache(Conventions)


def is_time(text: str, start: int) -> bool:
    """Whether the number at this place is a time of day, as in "6.30 p.m.", and no decimal."""
    return bool(_TIME.match(text, start))


def _folded(text: str) -> str:
    return _JOINTS.sub("", text)
