"""Terms that a translation must hold: as text to look for, and as tokens to force."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import regex

from nmt.codec import Codec
from nmt.config.settings import MAX_SEGMENT_TOKENS
from nmt.data.pairs import Pair
from nmt.engines.opening import Opened
from nmt.languages import WORD_CHARACTER, is_word_character, is_written_without_spaces
from nmt.search.query import Phrase

_HOPELESS_COST = 12.0  # in log-probability


class Term(NamedTuple):
    place: slice  # in the source
    translation: str


def phrases_of(terms: Sequence[Term], codec: Codec) -> tuple[Phrase, ...]:
    phrases, language = [], codec.config.target_lang
    for text, count in Counter(term.translation for term in terms).items():
        ids, opening_ids = codec.target_ids([text, capitalised(text)])
        if is_written_without_spaces(language):
            ids = codec.tokenizer.encode_unspaced(codec.preprocessed(text, language))
        phrases.append(Phrase(ids, opening_ids, is_word_character(text[-1]), count))
    return tuple(phrases)


def unspellable(model: Opened, entries: Sequence[Pair]) -> set[Pair]:
    """The terms whose translation the model cannot finish even when given its first token."""
    sources, targets = zip(*entries, strict=True)
    pairs = zip(model.codec.source_ids(sources), model.codec.target_ids(targets), strict=True)
    scores = model.engine.score(
        [(a[:MAX_SEGMENT_TOKENS], b[:MAX_SEGMENT_TOKENS]) for a, b in pairs], None
    )
    return {
        entry
        for entry, each in zip(entries, scores, strict=True)
        if -sum(each[1:-1]) > _HOPELESS_COST
    }


def occurrences(term: str, text: str) -> list[regex.Match[str]]:
    """As whole words, and as written, but for a capital at the start of the sentence."""
    return list(regex.finditer(rf"{whole(term)}|(?<=^\W*){whole(capitalised(term))}", text))


def lacking(text: str, terms: Sequence[Term]) -> Counter[str]:
    """A word serves one term: `red shirt` does not also count as `shirt`."""
    owed = Counter(term.translation for term in terms)
    for term in sorted(owed, key=len, reverse=True):
        for found in occurrences(term, text)[: owed[term]]:
            owed[term] -= 1
            text = text[: found.start()] + "\0" * len(found[0]) + text[found.end() :]
    return +owed


def with_their_case(text: str, terms: Sequence[Term]) -> str:
    """For a model that writes only small letters."""
    for term in lacking(text, terms):
        text = term.join(regex.split(whole(term), text, flags=regex.IGNORECASE))
    return text


def whole(term: str) -> str:
    """A pattern for the term where it is not part of a longer word."""
    before = f"(?<!{WORD_CHARACTER})" if is_word_character(term[0]) else ""
    after = f"(?!{WORD_CHARACTER})" if is_word_character(term[-1]) else ""
    return before + regex.escape(term) + after


def capitalised(term: str) -> str:
    """A name such as iPhone or mRNA stays as it is."""
    return term[0].title() + term[1:] if term.split()[0].islower() else term
