"""Spelling the characters that a pretrained model's vocabulary lacks, where it has written UNK.

Mostly the model has copied an UNK, and the source tells what that stood for. Otherwise the target
language has a letter that the vocabulary lacks, such as French ï in T5's.
"""

from collections import Counter
from functools import cache, lru_cache
from itertools import groupby, product, takewhile
from operator import eq
from typing import NamedTuple

import regex

from nmt.text.identification import fit, is_identifiable
from nmt.text.languages import capitalises_nouns, locale_of, usual_letters
from nmt.text.tokenizer import UNKNOWN, Tokenizer, normalise

_CONTEXT = 8  # characters on each side
_SURE = 3  # matching characters
_START = regex.compile(r"(?r)(^|[.!?])\W*$")  # of a sentence


class Spelt(NamedTuple):
    text: str
    guessed: list[str]  # the words with a character that the source did not have


class _Run(NamedTuple):
    """Unknown characters in a row."""

    start: int
    text: str
    before: str
    after: str

    @classmethod
    def at(cls, text: str, start: int, end: int) -> "_Run":
        before = text[max(0, start - _CONTEXT) : start]
        return cls(start, text[start:end], before.lower(), text[end : end + _CONTEXT].lower())

    @property
    def is_in_a_word(self) -> bool:
        return self.before[-1:].isalpha() or self.after[:1].isalpha()

    def likeness(self, other: "_Run") -> int:
        """How many of the characters next to the two runs agree."""
        sides = (self.before[::-1], other.before[::-1]), (self.after, other.after)
        return sum(sum(takewhile(bool, map(eq, *side))) for side in sides)


def spell_unknown(text: str, source: str, tokenizer: Tokenizer, language: str) -> Spelt:
    if UNKNOWN not in text:
        return Spelt(text, [])
    holes = [_Run.at(text, *match.span()) for match in regex.finditer(f"{UNKNOWN}+", text)]
    copies = _copies(holes, _unknown_runs(source, tokenizer))
    guessed = []
    for hole in reversed(holes):
        before = text[: hole.start]
        after = text[hole.start + len(hole.text) :]
        filling = copies.get(hole) or _guess(before, after, tokenizer, language)
        text = before + filling + after
        if hole not in copies:
            word = before.rpartition(" ")[2] + (filling or "_") + after.partition(" ")[0]
            word = word.strip('.,;:!?()"')
            guessed.append(word.replace(UNKNOWN, "_"))
    return Spelt(normalise(text), guessed[::-1])


@lru_cache(10_000)
def is_unknown(character: str, tokenizer: Tokenizer) -> bool:
    return not all(map(tokenizer.is_learnt, tokenizer.encode([character])[0]))


def _unknown_runs(text: str, tokenizer: Tokenizer) -> list[_Run]:
    runs = []
    end = 0
    sides = tokenizer, tokenizer.for_sources
    for are_unknown, characters in groupby(text, lambda c: any(is_unknown(c, s) for s in sides)):
        start = end
        end += len(list(characters))
        if are_unknown:
            runs.append(_Run.at(text, start, end))
    return runs


def _copies(holes: list[_Run], runs: list[_Run]) -> dict[_Run, str]:
    """Match the holes with the source's runs, starting with those whose neighbours agree most."""
    copies = dict[_Run, str]()
    unused = set(runs)
    for hole, run in sorted(product(holes, runs), key=lambda pair: -pair[0].likeness(pair[1])):
        is_letter_in_a_word = run.text.isalpha() and (hole.is_in_a_word or run.is_in_a_word)
        is_likely = run in unused and not is_letter_in_a_word
        if hole not in copies and (is_likely or hole.likeness(run) >= _SURE):
            copies[hole] = run.text
            unused.discard(run)
    return copies


def _guess(before: str, after: str, tokenizer: Tokenizer, language: str) -> str:
    """The unknown letter, if any, that makes the text most like the language."""
    letters = _unknown_letters(tokenizer, language)
    is_alone = not (before[-1:].isalpha() or after[:1].isalpha())
    starts_a_noun = capitalises_nouns(language) and not before[-1:].isalpha()
    is_capital = bool(is_alone or starts_a_noun or after[:2].isupper() or _START.search(before))
    fitting = [letter for letter in letters if letter.isupper() == is_capital] or letters
    if not (fitting and is_identifiable(language)):
        return "".join(fitting[:1])
    context = before[-_CONTEXT:].lower(), after[:_CONTEXT].lower()
    return max(fitting, key=lambda letter: fit(letter.lower().join(context), language))


@cache
def _unknown_letters(tokenizer: Tokenizer, language: str) -> list[str]:
    """The letters that the language uses and the vocabulary lacks, starting with the commonest.

    They are counted in what CLDR calls the languages, countries and units in that language.
    """
    locale = locale_of(language)
    names = [*locale.languages.values(), *locale.territories.values(), *locale.currencies.values()]
    names += [name for unit in locale.unit_display_names.values() for name in unit.values()]
    script = usual_letters(language)
    counts = Counter(script.findall(" ".join(names).lower()) if script else [])
    letters = (form for letter, _ in counts.most_common() for form in (letter, letter.upper()))
    return [letter for letter in letters if len(letter) == 1 and is_unknown(letter, tokenizer)]
