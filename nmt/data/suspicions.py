"""Signs, in a sample of a corpus, that it is not the text that the user takes it for."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from nmt.config.settings import DataSettings
from nmt.data.pairs import Pair
from nmt.languages import usual_letters

_PROCESSED = {
    "split into subwords with @@": regex.compile(r"\w@@ "),
    "split into SentencePiece pieces": regex.compile(r"(^| )▁"),
    "escaped, with entities such as &apos;": regex.compile(r"&(apos|quot|amp|#\d+);"),
}
_PROCESSED_SHARE = 0.03
_LEAST_SHARE_OF_SCRIPT = 0.15  # a Chinese manual may well have more Latin letters than characters
_ENOUGH_PAIRS = 20
_LETTER = regex.compile(r"\p{L}")
_COLUMNS_REMEDY = "If the columns are swapped, give their order in data.column_langs."


def suspicions(
    sample: Sequence[Pair], first_sample: Sequence[Pair], settings: DataSettings
) -> Iterator[str]:
    """Each completes a sentence about the corpus. `first_sample` is of the first training one."""
    if not sample:
        return
    for state, mark in _PROCESSED.items():
        marked = sum(any(map(mark.search, pair)) for pair in sample)
        if marked >= _PROCESSED_SHARE * len(sample):
            yield f"looks already processed: it is {state}. Give the raw text if you have it."
    languages = settings.source_lang, settings.target_lang
    for language, side in zip(languages, zip(*sample, strict=True), strict=True):
        if len(side) >= _ENOUGH_PAIRS and _is_numbers_or_labels(side):
            yield f"has only numbers or a few labels as its {language}. Is that the right column?"
            return
        if not _is_in_script(" ".join(side), language):
            yield f"has a side that is not in the usual script of {language}. {_COLUMNS_REMEDY}"
            return
    if first_sample and _fits_better_swapped(sample, first_sample):
        yield f"and the first training corpus seem to disagree on the languages. {_COLUMNS_REMEDY}"


def _is_numbers_or_labels(side: Sequence[str]) -> bool:
    return len(set(filter(_LETTER.search, side))) <= len(side) / _ENOUGH_PAIRS


def _is_in_script(text: str, language: str) -> bool:
    if (letter := usual_letters(language)) is None:
        return True
    return len(letter.findall(text)) >= _LEAST_SHARE_OF_SCRIPT * len(_LETTER.findall(text))


def _fits_better_swapped(sample: Sequence[Pair], other: Sequence[Pair]) -> bool:
    """A language shows in its commonest three letters in a row, whatever the subject."""
    source, target = map(_trigrams, zip(*sample, strict=True))
    other_source, other_target = map(_trigrams, zip(*other, strict=True))
    straight = _cosine(source, other_source) + _cosine(target, other_target)
    swapped = _cosine(source, other_target) + _cosine(target, other_source)
    return swapped > 1.2 * straight + 0.1


def _trigrams(sentences: Sequence[str]) -> Counter[str]:
    text = " ".join(sentences).casefold()
    return Counter(text[start : start + 3] for start in range(len(text) - 2))


def _cosine(first: Counter[str], second: Counter[str]) -> float:
    norms = math.hypot(*first.values()) * math.hypot(*second.values())
    return sum(count * second[key] for key, count in first.items()) / (norms or 1)
