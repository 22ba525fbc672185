"""A glossary of terms, and finding those terms in a source and in its translation."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from nmt.corpus.finding import LocalCorpus
from nmt.corpus.pair_files import read_with_warnings
from nmt.corpus.pairs import Languages, Pair
from nmt.corpus.readers.headings import UnclearTable
from nmt.corpus.readers.variants import AmbiguousLanguage
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile
from nmt.text.languages import WORD_CHARACTER, is_word_character, units_of
from nmt.text.segments import Segment, cleaned
from nmt.text.tokenizer import normalise

Words = tuple[str, ...]

_LETTER = rf"(?:(?!_){WORD_CHARACTER})"  # or digit
_WORD_START = regex.compile(f"(?<!{_LETTER}_?)")
_WORD_END = regex.compile(f"(?!{WORD_CHARACTER})")
_IN_A_WORD = regex.compile(r"\w")
_SHORTCUT = regex.compile(r"[_&~](?=\p{L})")
_UNIT_WITH_SHORTCUT = regex.compile(rf"{_LETTER}+(?:{_SHORTCUT.pattern}{_LETTER}+)?|\S")


class Term(NamedTuple):
    place: slice  # in the source
    translation: str


class Glossary:
    def __init__(self, entries: Iterable[Pair]) -> None:
        self._translations: dict[Words, dict[Words, str]] = {}  # in lower case, then as written
        self.matches = 0
        half_empty = []
        contradicted = []
        for term, translation in (map(normalise, map(cleaned, entry)) for entry in entries):
            if term and translation:
                words = _words(_units(term))
                spellings = self._translations.setdefault(_lowered(words), {})
                if spellings.setdefault(words, translation) != translation:
                    contradicted.append(term)
            elif term or translation:
                half_empty.append(term or translation)
        self._lengths = sorted({len(words) for words in self._translations}, reverse=True)
        _warn("rows with an empty side, which are skipped", half_empty)
        _warn("terms with several translations, of which the first is used", contradicted)

    def __contains__(self, word: str) -> bool:
        """Whether this word is a term in exactly this letter case."""
        return (word,) in self._translations.get((word.lower(),), {})

    def __len__(self) -> int:
        return len(self._translations)

    @classmethod
    def read(cls, files: Iterable[TextFile], source_lang: str, target_lang: str) -> "Glossary":
        return cls(entry for file in files for entry in _entries(file, source_lang, target_lang))

    def terms_in(self, sentence: str) -> list[Term]:
        """The terms in a sentence. Of two that overlap, the longer one counts."""
        units = _units(sentence)
        words = _words(units)
        terms = []
        lowered = _lowered(words)
        is_taken = [False] * len(words)
        for length in self._lengths:
            for start in range(len(words) - length + 1):
                run = slice(start, start + length)
                spellings = self._translations.get(lowered[run])
                translation = spellings and _fitting(spellings, words[run])
                if translation and not any(is_taken[run]):
                    place = slice(units[start].start(), units[run.stop - 1].end())
                    terms.append(Term(place, translation))
                    is_taken[run] = [True] * length
        self.matches += len(terms)
        return terms

    def warn_if_unused(self, source_lang: str) -> None:
        """In a table without a header, this is the only sign of swapped columns."""
        if not self.matches:
            log.warning(
                "No term of the glossary occurs in the input. If it has no header, its first "
                f"column should be {source_lang}."
            )


def required_terms(segment: Segment, glossary: Glossary | None) -> list[Term]:
    """What the translation must hold: the placeholders, and the terms outside protected spans."""
    terms = [
        Term(place, word)
        for word in segment.placeholders
        for place in occurrences(word, segment.text)
    ]
    return terms + (glossary.terms_in(segment.blanked()) if glossary else [])


def _entries(file: TextFile, source: str, target: str) -> list[Pair]:
    """Read a glossary, in any format that holds a corpus in one file."""
    try:
        entries = read_with_warnings(file, LocalCorpus((file,), Languages(source, target)).pairs)
    except AmbiguousLanguage as error:
        raise UserError(f"{error.cause} Keep only the one that you want.") from None
    except UnclearTable as error:
        raise UserError(
            f"{error.cause} A glossary for this model has the languages {source} and {target}: "
            "two columns under those headings, in a .tsv, .csv or .xlsx file."
        ) from None
    if not any(all(map(normalise, entry)) for entry in entries):
        raise UserError(f"the glossary {file} holds no terms.")
    return entries


def _fitting(spellings: dict[Words, str], written: Words) -> str | None:
    """The translation for these words. Case is ignored, except that WHO does not match who."""
    others = (text for words, text in spellings.items() if not "".join(words).isupper())
    return spellings.get(written) or next(others, None)


def _units(text: str) -> list[regex.Match[str]]:
    """Words and marks. In a menu's text, one _, & or ~ marks a shortcut, and splits no word."""
    has_shortcut = len(_SHORTCUT.findall(text)) == 1
    return list(_UNIT_WITH_SHORTCUT.finditer(text)) if has_shortcut else units_of(text)


def _words(units: list[regex.Match[str]]) -> Words:
    words = (unit[0].replace("’", "'") for unit in units)
    return tuple(_SHORTCUT.sub("", word) if word.count("_") < 2 else word for word in words)


def _lowered(words: Words) -> Words:
    return tuple(map(str.lower, words))


def _warn(what: str, examples: list[str]) -> None:
    if examples:
        log.warning(f"The glossary has {what}: {len(examples):,}, such as {examples[0]}")


def occurrences(term: str, text: str) -> list[slice]:
    """Find a term as whole words, as written. At the start it may also have a capital."""
    first_word = word.start() if (word := _IN_A_WORD.search(text)) else len(text)
    opening = (place for place in _places(capitalised(term), text) if place.start <= first_word)
    places: list[slice] = []
    for place in sorted([*_places(term, text), *opening], key=lambda place: place.start):
        if not places or places[-1].stop <= place.start:
            places.append(place)
    return places


def _places(term: str, text: str) -> Iterator[slice]:
    """Where `_whole_word(term)` matches. Compiling that for each term would take far longer."""
    start = -1
    while (start := text.find(term, start + 1)) >= 0:
        starts_word = not is_word_character(term[0]) or _WORD_START.match(text, start)
        ends_word = not is_word_character(term[-1]) or _WORD_END.match(text, start + len(term))
        if starts_word and ends_word:
            yield slice(start, start + len(term))


def lacking(text: str, terms: Sequence[Term]) -> Counter[str]:
    """Count the terms that a text lacks. `red shirt` does not also count as `shirt`."""
    owed = Counter(term.translation for term in terms)
    for term in sorted(owed, key=len, reverse=True):
        for place in occurrences(term, text)[: owed[term]]:
            owed[term] -= 1
            text = text[: place.start] + "\0" * len(text[place]) + text[place.stop :]
    return +owed


def with_their_case(text: str, terms: Sequence[Term]) -> str:
    """Restore the terms' letter case, in the output of a lower-cased model."""
    for term in lacking(text, terms):
        text = term.join(regex.split(_whole_word(term), text, flags=regex.IGNORECASE))
    return text


def _whole_word(term: str) -> str:
    """A pattern for the term where it is not part of a longer word."""
    before = _WORD_START.pattern if is_word_character(term[0]) else ""
    after = _WORD_END.pattern if is_word_character(term[-1]) else ""
    return before + regex.escape(term) + after


def capitalised(term: str) -> str:
    """The term with a capital first letter. A name such as iPhone or mRNA stays as it is."""
    return term[0].title() + term[1:] if term.split()[0].islower() else term
