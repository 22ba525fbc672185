"""Cutting a line into the segments that a model can translate, and joining them again."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

import sentencex

from nmt.languages import base_language, is_written_without_spaces
from nmt.tokenizer import Tokenizer


def sentence_starts(line: str, language: str) -> list[int]:
    """Places rather than texts, so that nothing between two sentences can go missing."""
    starts, end = [], 0
    for sentence in filter(None, map(str.strip, sentencex.segment(base_language(language), line))):
        starts.append(line.index(sentence, end))
        end = starts[-1] + len(sentence)
    return [0, *starts[1:]]


def cut_between_words(ids: list[int], limit: int, tokenizer: Tokenizer) -> Iterator[list[int]]:
    """Yield parts of at most `limit` tokens. Text without spaces is cut between characters."""
    start = 0
    while len(ids) - start > limit:
        places = range(start + limit, start, -1)
        between_words = (place for place in places if tokenizer.starts_word(ids[place]))
        between_characters = (place for place in places if tokenizer.starts_character(ids[place]))
        end = next(between_words, None) or next(between_characters, start + limit)
        yield ids[start:end]
        start = end
    if start < len(ids):
        yield ids[start:]


def join_sentences(sentences: Iterable[str], language: str, gaps: Sequence[str | None] = ()) -> str:
    """`gaps` may say what stands before each."""
    usual = "" if is_written_without_spaces(language) else " "
    parts = zip_longest(gaps, sentences)
    return "".join((usual if gap is None else gap) + text for gap, text in parts).lstrip(" ")
