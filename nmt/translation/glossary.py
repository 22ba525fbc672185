"""A table of terms, and where they occur in a sentence."""

import logging
from collections.abc import Iterable, Sequence

import regex

from nmt.config.settings import DataSettings
from nmt.data.pairs import NOT_IN_TABLE, Pair
from nmt.errors import UnclearTable, UserError
from nmt.languages import units_of
from nmt.model_config import ModelConfig
from nmt.text_file import TextFile
from nmt.tokenizer import normalise
from nmt.translation.terms import Term

log = logging.getLogger(__name__)

Words = tuple[str, ...]


class Glossary:
    def __init__(self, entries: Iterable[Pair]) -> None:
        self._translations: dict[Words, dict[Words, str]] = {}  # in lower case, then as written
        self.matches = 0
        half_empty, contradicted = [], []
        for term, translation in (map(normalise, entry) for entry in entries):
            if term and translation:
                words = _words(units_of(term))
                spellings = self._translations.setdefault(_lowered(words), {})
                if spellings.setdefault(words, translation) != translation:
                    contradicted.append(term)
            elif term or translation:
                half_empty.append(term or translation)
        self._lengths = sorted({len(words) for words in self._translations}, reverse=True)
        _warn("rows with an empty side, which are skipped", half_empty)
        _warn("terms with several translations, of which the first is used", contradicted)

    def __len__(self) -> int:
        return len(self._translations)

    @classmethod
    def read(cls, files: Iterable[TextFile], model: ModelConfig) -> "Glossary":
        return cls(entry for file in files for entry in _entries(file, model))

    def terms_in(self, sentence: str) -> list[Term]:
        """Of two terms that overlap, the longer counts."""
        units = units_of(sentence)
        words, terms = _words(units), []
        lowered, is_taken = _lowered(words), [False] * len(words)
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


def _entries(file: TextFile, model: ModelConfig) -> list[Pair]:
    """From any format that holds a corpus in one file."""
    from nmt.data.readers import read_table

    def skip(reason: str, place: str, cells: Sequence[str]) -> None:
        is_a_title = reason == NOT_IN_TABLE and sum(bool(cell.strip()) for cell in cells) < 2
        if not is_a_title:
            skipped.setdefault(reason, []).append(place)

    source, target, skipped = model.source_lang, model.target_lang, dict[str, list[str]]()
    settings = DataSettings(source_lang=source, target_lang=target, encoding=file.encoding)
    try:
        with file.reading():
            entries = list(read_table(file, settings, skip))
    except UnclearTable as error:
        raise UserError(
            f"{error.cause} A glossary for this model has the languages {source} and {target}: "
            "two columns under those headings, in a .tsv, .csv or .xlsx file."
        ) from None
    for reason, places in skipped.items():
        log.warning(f"Skipped {len(places):,} in {file}, the first at {places[0]}: {reason}.")
    if not any(all(map(normalise, entry)) for entry in entries):
        raise UserError(f"the glossary {file} holds no terms.")
    return entries


def _fitting(spellings: dict[Words, str], found: Words) -> str | None:
    """Any letter case will do, but for an abbreviation: WHO is not who."""
    others = (text for words, text in spellings.items() if not "".join(words).isupper())
    return spellings.get(found) or next(others, None)


def _words(units: list[regex.Match[str]]) -> Words:
    return tuple(unit[0].replace("’", "'") for unit in units)


def _lowered(words: Words) -> Words:
    return tuple(map(str.lower, words))


def _warn(what: str, examples: list[str]) -> None:
    if examples:
        log.warning(f"The glossary has {what}: {len(examples):,}, such as {examples[0]}")
