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
    found = proceed(sentences)
    if not task.options.protect:
        return found
    pieces = {}
    for n, (sentence, n_best) in enumerate(zip(sentences, found, strict=True)):
        if n_best and not any(each.missing for each in n_best):
            continue
        whole = [each for each in n_best if not _breaks_spans(task, sentence, each)]
        if not whole:
            inner = (edge for span in sentence.spans for edge in span[:2])
            edges = pairwise([0, *inner, len(sentence.text)])
            pieces[n] = [part for edge in edges if (part := sentence.part(*edge)).text]
        found[n] = (whole * len(n_best))[: len(n_best)] if task.options.sample else whole
    results = iter(task.search(list(chain(*pieces.values()))) if pieces else ())
    for n, parts in pieces.items():
        found[n] = _joined(task, sentences[n], parts, [next(results) for _ in parts])
    return found


def _breaks_spans(task: Task, sentence: Segment, found: Translation) -> bool:
    spans = find_spans(found.text) if found.missing else None
    return spans is not None and any(task.checker.protection.faults(sentence, found.text, spans))


def _joined(task: Task, sentence: Segment, parts: list[Segment], found: list[Found]) -> NBest:
    starts = [part.offset - sentence.offset for part in parts]
    ends = [0, *(start + len(part.text) for start, part in zip(starts, parts, strict=True))]
    gaps = [sentence.text[end:start] for end, start in zip(ends, starts, strict=False)]
    wholes = task.search.join(
        [list(map(partial(_without_added, task), part.best)) for part in found], gaps
    )
    flags = [Flag("unsure", "It was translated piece by piece, to keep its protected text.")]
    return [flagged(each, flags) for each in checked(task, sentence, None, wholes)]


def _without_added(task: Task, found: Translation) -> Translation:
    if not found.tokens:  # it is a copy
        return found
    added = task.checker.protection.checked(find_spans(found.text), found.text)
    return replace(found, text=normalise(blanked(found.text, added)))
