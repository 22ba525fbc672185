"""The last remedy for spans that are lost or out of order: translating the text between them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise

from nmt.text.segments import Segment
from nmt.text.spans import blanked, find_spans
from nmt.text.tokenizer import normalise
from nmt.translation.result import Flag, NBest, Translate, Translation, flagged
from nmt.translation.sentence_search import Found
from nmt.translation.steps.search import checked
from nmt.translation.task import Task


def translate_in_pieces(
    sentences: Sequence[Segment], task: Task, proceed: Translate
) -> list[NBest]:
    n_bests = proceed(sentences)
    if not task.options.protect:
        return n_bests
    pieces = {}
    for n, (sentence, n_best) in enumerate(zip(sentences, n_bests, strict=True)):
        if n_best and not any(translation.missing for translation in n_best):
            continue
        whole = [
            translation for translation in n_best if not _breaks_spans(task, sentence, translation)
        ]
        if not whole:
            inner = (edge for span in sentence.spans for edge in span[:2])
            edges = pairwise([0, *inner, len(sentence.text)])
            pieces[n] = [part for edge in edges if (part := sentence.part(*edge)).text]
        n_bests[n] = (whole * len(n_best))[: len(n_best)] if task.options.sample else whole
    results = iter(task.search(list(chain(*pieces.values()))) if pieces else ())
    for n, parts in pieces.items():
        n_bests[n] = _joined(task, sentences[n], parts, [next(results) for _ in parts])
    return n_bests


def _breaks_spans(task: Task, sentence: Segment, translation: Translation) -> bool:
    spans = find_spans(translation.text) if translation.missing else None
    return spans is not None and any(
        task.checker.protection.faults(sentence, translation.text, spans)
    )


def _joined(task: Task, sentence: Segment, parts: list[Segment], results: list[Found]) -> NBest:
    starts = [part.offset - sentence.offset for part in parts]
    ends = [0, *(start + len(part.text) for start, part in zip(starts, parts, strict=True))]
    gaps = [sentence.text[end:start] for end, start in zip(ends, starts, strict=False)]
    wholes = task.search.join(
        [list(map(partial(_without_added, task), part.best)) for part in results], gaps
    )
    flags = [Flag("unsure", "It was translated piece by piece, to keep its protected text.")]
    return [flagged(whole, flags) for whole in checked(task, sentence, None, wholes)]


def _without_added(task: Task, translation: Translation) -> Translation:
    if not translation.tokens:  # it is a copy
        return translation
    added = task.checker.protection.checked(find_spans(translation.text), translation.text)
    return replace(translation, text=normalise(blanked(translation.text, added)))
