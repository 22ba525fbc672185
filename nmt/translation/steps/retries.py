"""Repairs that translate a sentence again in another way."""

from collections.abc import Sequence
from dataclasses import replace

from nmt.text.languages import words_of
from nmt.text.segments import Segment
from nmt.text.sentences import opening_quotes
from nmt.translation.result import NBest, Translate, faults
from nmt.translation.steps.search import search_and_check
from nmt.translation.task import Task


def retry_without_quotes(
    sentences: Sequence[Segment], task: Task, proceed: Translate
) -> list[NBest]:
    """After a quotation mark, a word has other tokens than after a space. Some models copy it."""
    n_bests = proceed(sentences)
    if not task.options.protect or task.options.sample:
        return n_bests
    masked = {
        n: sentence.protecting(marks)
        for n, sentence in enumerate(sentences)
        if (marks := opening_quotes(sentence))
        and _copies_first_word(task, sentence.text, n_bests[n][0].text)
    }
    for n, new in zip(masked, proceed(list(masked.values())) if masked else [], strict=True):
        is_mended = not _copies_first_word(task, sentences[n].text, new[0].text)
        if is_mended and faults(new[0]) <= faults(n_bests[n][0]):
            n_bests[n] = new
    return n_bests


def _copies_first_word(task: Task, source: str, translation: str) -> bool:
    first = words_of(source)[:1]
    is_copy = first and first == words_of(translation)[:1]
    return bool(is_copy) and task.checker.known.is_usually_translated(first[0])


def retry_greedily(sentences: Sequence[Segment], task: Task, proceed: Translate) -> list[NBest]:
    """A wider beam finds likelier translations, and the likeliest may stop after one clause."""
    n_bests = proceed(sentences)
    if not task.options.protect or task.options.beam == 1:
        return n_bests
    places = [n for n, n_best in enumerate(n_bests) if n_best and "length" in n_best[0].flags]
    if not places:
        return n_bests
    greedy = replace(task, options=task.options.model_copy(update={"beam": 1, "n_best": 1}))
    results = search_and_check([sentences[n] for n in places], greedy)
    for n, (new,) in zip(places, results, strict=True):
        old = n_bests[n][0]
        is_whole = len(new.text) > len(old.text) and {"length", "cut", "repeats"}.isdisjoint(
            new.flags
        )
        if is_whole and faults(new) <= faults(old):
            rest = (other for other in n_bests[n][1:] if other.score < new.score)
            n_bests[n] = [new, *(other for other in rest if other.text != new.text)]
    return n_bests
