"""Repairs that edit a few words of a translation, and leave the rest as the model wrote it."""

import operator
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import regex

from nmt.text.languages import words_of
from nmt.text.segments import Segment
from nmt.text.spans import Span
from nmt.translation.alignment import SentencePair
from nmt.translation.checks.known_words import KnownWords
from nmt.translation.checks.rewording import rewords
from nmt.translation.result import (
    Flag,
    NBest,
    Translate,
    Translation,
    faults,
    flagged,
    listed,
    lost_spans,
)
from nmt.translation.sentence_search import SentenceSearch
from nmt.translation.task import Task
from nmt.translation.terms.glossary import Term, lacking, required_terms


def respell(sentences: Sequence[Segment], task: Task, proceed: Translate) -> list[NBest]:
    """Mend a number that has only the wrong separators, and a name in the wrong letter case."""

    def edit(sentence: Segment, old: Translation) -> str:
        text = old.text
        for span in lost_spans(old):
            if len(places := _misspellings(span, sentence.text, text)) == 1:
                text = text[: places[0].start] + span.text + text[places[0].stop :]
        return text

    return _edited(sentences, task, proceed(sentences), edit, operator.lt)


def _misspellings(lost: Span, source: str, text: str) -> list[slice]:
    if lost.name:
        pattern = rf"(?i)(?<!\w){regex.escape(lost.text)}(?!\w)"
    elif len(runs := regex.findall(r"\d+", lost.text)) > 1 and lost.text[0].isdigit():
        pattern = rf"(?<!\d[.,]?){r'(?:[.,] ?| |h|)'.join(runs)}(?![.,]?\d)"
    else:
        return []
    # The source may have that number too: 3.8 beside 38.
    return [slice(*m.span()) for m in regex.finditer(pattern, text) if m[0] not in source]


def put_back_lost(sentences: Sequence[Segment], task: Task, proceed: Translate) -> list[NBest]:
    """Write each lost number and name over the model's own words for it."""
    n_bests = proceed(sentences)
    if not task.options.protect:
        return n_bests
    search = task.search
    known = search.checker.known
    faulty = [
        (n, old, spans)
        for n, n_best in enumerate(n_bests)
        for old in n_best
        if (spans := [s for s in lost_spans(old) if known.copies_names_exactly or not s.name])
    ]
    if not faulty:
        return n_bests
    owed = [
        (sentences[n], old, [Term(slice(*span[:2]), span.text) for span in spans])
        for n, old, spans in faulty
    ]
    for (n, old, spans), edited in zip(faulty, search.with_terms(owed), strict=True):
        new = _checked(search, sentences[n], old, edited)
        restored = [span.text for span in spans]
        if faults(new) >= faults(old) or rewords(old.text, new.text, restored, known):
            continue
        new = flagged(new, _doubts(old, new, spans, known))
        n_bests[n] = _replaced(search, n_bests[n], old, new)
    return n_bests


def _doubts(old: Translation, new: Translation, spans: list[Span], known: KnownWords) -> list[Flag]:
    """The model may have been right: a name may be a noun, or have a translation."""
    guesses = [span.text for span in spans if span.name == "perhaps a name"]
    if guesses:
        return [Flag("unknown", f"It copies {listed(guesses)}. If that is no name, translate it.")]
    restored = [span.text for span in spans]
    dropped = Counter(words_of(old.text)) - Counter(words_of(new.text))
    if words := list(filter(known.is_target_word, dropped)):
        return [Flag("unsure", f"{listed(restored)} stands where the model wrote {listed(words)}.")]
    return []


def drop_echoes(sentences: Sequence[Segment], task: Task, proceed: Translate) -> list[NBest]:
    """Write "a toy toy" as "a toy"."""

    def edit(sentence: Segment, old: Translation) -> str:
        has_echoes = "repeats" in old.flags and "cut" not in old.flags
        return task.checker.without_echoes(sentence, old.text) if has_echoes else old.text

    return _edited(sentences, task, proceed(sentences), edit, operator.le)


def _edited(
    sentences: Sequence[Segment],
    task: Task,
    n_bests: list[NBest],
    edit: Callable[[Segment, Translation], str],
    is_better: Callable[[tuple[int, int], tuple[int, int]], bool],
) -> list[NBest]:
    """Edit each flagged translation. `is_better` compares the new one's faults with the old."""
    if not task.options.protect:
        return n_bests
    search = task.search
    faulty = [
        (n, old, text)
        for n, n_best in enumerate(n_bests)
        for old in n_best
        if old.flags and (text := edit(sentences[n], old)) != old.text
        if SentencePair(search.model, sentences[n].text, text).can_be_scored
    ]
    if not faulty:
        return n_bests
    scored = search.scored([(sentences[n], text) for n, _, text in faulty])
    for (n, old, _), edited in zip(faulty, scored, strict=True):
        new = _checked(search, sentences[n], old, edited)
        if is_better(faults(new), faults(old)):
            n_bests[n] = _replaced(search, n_bests[n], old, new)
    return n_bests


def _checked(
    search: SentenceSearch, sentence: Segment, old: Translation, edited: Translation
) -> Translation:
    """What the search showed of the old translation still holds."""
    terms = required_terms(sentence, search.glossary)
    edited = replace(edited, missing=tuple(lacking(edited.text, terms)))
    kept = [flag for flag in old.flags if flag in ("cut", "unsure")]
    return flagged(search.checker.check(sentence, edited, terms, protect=True), kept)


def _replaced(search: SentenceSearch, n_best: NBest, old: Translation, new: Translation) -> NBest:
    n_best = [new if translation is old else translation for translation in n_best]
    if search.options.sample:
        return n_best
    return sorted(
        {translation.text: translation for translation in n_best}.values(),
        key=lambda translation: -translation.score,
    )
