"""Signs that a corpus is not what the user thinks. Each warning follows the corpus's name."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from nmt.config.settings import DataSettings
from nmt.corpus.noise import MOST_IN_OTHER_SCRIPT, is_garbled, share_in_other_script
from nmt.corpus.pairs import Languages, Pair
from nmt.corpus.text_store import CorpusSummary
from nmt.text.languages import usual_letters
from nmt.text.literals import is_key

_SUBWORDS = {
    "split into subwords with @@": regex.compile(r"\w@@ "),
    "split into SentencePiece pieces": regex.compile(r"(^| )▁"),
}
_PROCESSED = _SUBWORDS | {
    "escaped, with entities such as &apos;": regex.compile(r"&(apos|quot|amp|#\d+);"),
}
_SEGMENT_TAG = regex.compile(r"<seg\b[^<>]*>|</doc>|<(url|talkid)>", regex.IGNORECASE)
_PROCESSED_SHARE = 0.03
_LEAST_SHARE_OF_SCRIPT = 0.15  # a Chinese manual may well have more Latin letters than characters
_ENOUGH_PAIRS = 20
_LETTER = regex.compile(r"\p{L}")
_COLUMNS_REMEDY = "If the columns are swapped, give their order in data.column_langs."
# French has a space before ? and !, so only commas and full stops tell.
_MARK = regex.compile(r"(?<=[^\s.,])( ?)(?:[,.](?= |$)|[，。、])")
_TOKENISED_SHARE = 0.25
_KEYS_SHARE = 0.25
_FEWEST_SIGNS = 3
# One `app/title`, `saveButton`, `nav-home` or `error.404` may be a message, but many are keys.
_OTHER_KEY = regex.compile(
    r"[A-Za-z][\w.-]*+(?:[:/][A-Za-z0-9][\w.-]*+)++|[a-z]{2,}+[A-Z][a-z][A-Za-z0-9]*+"
    r"|[a-z]++(?:-[a-z]++)++|[A-Za-z][\w.]*[._]\d++"
)
_FOREIGN_SHARE = 0.1


def text_warnings(sample: Sequence[Pair], data: DataSettings, is_cleaned: bool) -> Iterator[str]:
    """`is_cleaned` tells that noisy pairs are dropped from this corpus, and counted there."""
    if not sample:
        return
    least = _PROCESSED_SHARE * len(sample)
    states = [state for state, mark in _PROCESSED.items() if _count(mark, sample) >= least]
    if data.preprocessing == "none" and any(map(_is_tokenised, zip(*sample, strict=True))):
        states.append("tokenised, with spaces before its punctuation")
    if states:
        how = ", and ".join(states)
        yield f"looks already processed: it is {how}. Give the raw text if you have it."
    if _count(_SEGMENT_TAG, sample) >= least:
        yield "has the markup of WMT or IWSLT. To read only its <seg> text, end both names in .sgm."
    if not is_cleaned:
        garbled = [text for pair in sample for text in pair if is_garbled(text)]
        if len(garbled) >= least:
            yield f"is garbled by a wrong encoding, as in “{garbled[0]}”. Check how it was saved."


def language_warnings(
    summary: CorpusSummary, first_sample: list[Pair], languages: Languages, is_cleaned: bool
) -> Iterator[str]:
    """At most one, since each of these faults also looks like the later ones."""
    if not (sample := summary.sample):
        return
    views = list(zip(languages.both, (sample, [pair[::-1] for pair in sample]), strict=True))
    most_foreign = MOST_IN_OTHER_SCRIPT if is_cleaned else _FOREIGN_SHARE
    for language, pairs in views:
        side = [text for text, _ in pairs]
        keys = [text for text, other in pairs if text != other and _looks_like_a_key(text.strip())]
        if len(keys) >= max(_FEWEST_SIGNS, _KEYS_SHARE * len(side)):
            yield (
                f"has keys such as {keys[0].strip()} as its {language}, not text. Pair the "
                "translations with the texts that these keys stand for."
            )
            return
        if len(side) >= _ENOUGH_PAIRS and _is_numbers_or_labels(side):
            yield f"has only numbers or a few labels as its {language}. Is that the right column?"
            return
        is_foreign = share_in_other_script(pairs, language) > most_foreign
        if is_foreign or not _is_in_script(" ".join(side), language):
            yield f"has a side that is not in the usual script of {language}. {_COLUMNS_REMEDY}"
            return
    if first_sample and _fits_better_swapped(sample, first_sample):
        yield f"and the first training corpus seem to disagree on the languages. {_COLUMNS_REMEDY}"
    elif summary.looks_swapped:
        yield f"looks swapped, as {languages.target} to {languages.source}. {_COLUMNS_REMEDY}"


def _count(mark: regex.Pattern[str], sample: Sequence[Pair]) -> int:
    return sum(any(map(mark.search, pair)) for pair in sample)


def _looks_like_a_key(text: str) -> bool:
    return is_key(text) or bool(_OTHER_KEY.fullmatch(text))


def _is_tokenised(side: Sequence[str]) -> bool:
    gaps = [gaps for text in side if (gaps := _MARK.findall(text))]
    return sum(map(all, gaps)) >= max(_FEWEST_SIGNS, _TOKENISED_SHARE * len(gaps))


def subword_marks(lines: Sequence[str]) -> list[str]:
    """How the text is split into subwords, in words. Empty for ordinary text."""
    least = max(1, _PROCESSED_SHARE * len(lines))
    return [how for how, mark in _SUBWORDS.items() if len([*filter(mark.search, lines)]) >= least]


def _is_numbers_or_labels(side: Sequence[str]) -> bool:
    return len(set(filter(_LETTER.search, side))) <= len(side) / _ENOUGH_PAIRS


def _is_in_script(text: str, language: str) -> bool:
    if (letter := usual_letters(language)) is None:
        return True
    return len(letter.findall(text)) >= _LEAST_SHARE_OF_SCRIPT * len(_LETTER.findall(text))


def _fits_better_swapped(sample: Sequence[Pair], other: Sequence[Pair]) -> bool:
    """Compare two corpora's sides by character trigrams, which mostly show the language."""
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
