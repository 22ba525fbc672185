"""The end of the steps: search, check each translation, and try again where one has lost text.

1. A sentence is translated as it is, or with its markup masked if the model has not learnt it.
2. If spans, numbers or names are lost, another hypothesis may have them.
3. If spans are still lost, the sentence is translated again with those masked.

A repair must leave the other words as they were. Only a span is worth more, since a program needs
it, and a line that is reworded for a span is flagged.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from nmt.text.segments import Segment
from nmt.translation.checks.rewording import rewords
from nmt.translation.markup.masking import MaskedSentence, wordless_ends
from nmt.translation.markup.restoring import restore_spans
from nmt.translation.result import Flag, NBest, Translation, faults, flagged, listed, lost_spans
from nmt.translation.task import Task
from nmt.translation.terms.glossary import required_terms

_MOST_MASKED = 24  # tags and placeholders; each pair of tags costs two passes of the model

Masks = dict[int, MaskedSentence | None]  # by the sentence's place; None shows it as it is


def search_and_check(sentences: Sequence[Segment], task: Task) -> list[NBest]:
    """A sentence with too many spans to mask gets no translation here."""
    n_bests = [NBest() for _ in sentences]
    firsts: dict[int, Translation] = {}
    first_masks = {n: _first_mask(task, sentence) for n, sentence in enumerate(sentences)}
    _try(task, sentences, first_masks, n_bests, firsts)
    if not task.options.protect:
        return n_bests
    second_masks = Masks()
    for n, masked in first_masks.items():
        if (
            not masked
            and sentences[n].spans
            and any(translation.missing for translation in n_bests[n])
        ):
            second_masks[n] = _mask(task, sentences[n])
    _try(task, sentences, second_masks, n_bests, firsts)
    for n, first in firsts.items():
        is_free = first.tokens and not first_masks[n]
        flags = _flags_of_forced_copies(task, sentences[n], first if is_free else None)
        n_bests[n] = [flagged(translation, flags) for translation in n_bests[n]]
    return n_bests


def _flags_of_forced_copies(task: Task, sentence: Segment, free: Translation | None) -> list[Flag]:
    """Flag the spans that may be prose, unless the `free` translation copied them too."""
    if not sentence.spans or (free and not free.missing):
        return []
    doubtful = task.checker.protection.may_be_prose(sentence)
    forced = [text for text in dict.fromkeys(doubtful) if not free or text in free.missing]
    reason = f"It copies {listed(forced)}. If that is no code or name, translate it."
    return [Flag("unsure", reason)] if forced else []


def _first_mask(task: Task, sentence: Segment) -> MaskedSentence | None:
    is_shown = task.checker.protection.can_show(sentence) or not sentence.has_words
    return None if is_shown else _mask(task, sentence)


def _mask(task: Task, sentence: Segment) -> MaskedSentence:
    hidden = sentence.protecting(wordless_ends(sentence))
    return MaskedSentence(
        hidden, task.checker.protection.placeholders, required_terms(sentence, task.glossary)
    )


def _try(
    task: Task,
    sentences: Sequence[Segment],
    masks: Masks,
    n_bests: list[NBest],
    firsts: dict[int, Translation],
) -> None:
    """Translate some of the sentences, and keep the best of the new and the earlier results.

    `firsts` collects each sentence's first translation, which its repairs are compared with.
    """
    masks = {n: masked for n, masked in masks.items() if not (masked and _is_crowded(masked))}
    shown = [masked.segment if masked else sentences[n] for n, masked in masks.items()]
    results = task.search(shown) if shown else []
    for (n, masked), new in zip(masks.items(), results, strict=True):
        best = list(checked(task, sentences[n], masked, new.best))
        first = firsts.setdefault(n, best[0])
        if task.options.sample or not task.options.protect:
            draws = zip(*filter(None, (n_bests[n], best)), strict=True)
            n_bests[n] = [min(draw, key=faults) for draw in draws]
        elif n_bests[n] or task.options.n_best > 1 or any(faults(first)):
            others = checked(task, sentences[n], masked, _promising(new.others, best[0], masked))
            n_bests[n] = _best(task, chain(n_bests[n], _harmless(task, first, chain(best, others))))
        else:
            n_bests[n] = best[:1]


def _harmless(
    task: Task, first: Translation, candidates: Iterable[Translation]
) -> Iterator[Translation]:
    """Leave out the repairs that reword the first translation. Those for a span are flagged."""
    lost = [*first.missing, *(span.text for span in lost_spans(first))]
    for candidate in candidates:
        is_repair = faults(candidate) < faults(first)
        if not (is_repair and rewords(first.text, candidate.text, lost, task.checker.known)):
            yield candidate
        elif len(candidate.missing) < len(first.missing) or task.options.n_best > 1:
            reason = f"It was reworded to keep {listed(lost)}. Check that nothing else is lost."
            yield flagged(candidate, [Flag("unsure", reason)])


def checked(
    task: Task,
    sentence: Segment,
    masked: MaskedSentence | None,
    translations: Iterable[Translation],
) -> Iterable[Translation]:
    """Restore and check the translations, but only as far as they are asked for."""
    terms = required_terms(sentence, task.glossary)
    masked_terms = required_terms(masked.segment, task.glossary) if masked else []
    for translation in translations:
        if masked:
            translation = restore_spans(task.search.model, masked, translation, masked_terms)
        is_copy = not (translation.tokens or masked)
        yield (
            translation
            if is_copy
            else task.checker.check(sentence, translation, terms, task.options.protect)
        )


def _best(task: Task, candidates: Iterable[Translation]) -> NBest:
    """The first candidates with the fewest faults, in the order of their scores."""
    count = task.options.n_best
    by_text = dict[str, Translation]()
    faultless = 0
    for candidate in candidates:
        faultless += by_text.setdefault(candidate.text, candidate) is candidate and not any(
            faults(candidate)
        )
        if faultless == count:
            break
    best, *rest = sorted(by_text.values(), key=faults)
    rest = [e for e in rest if faults(e) == faults(best) or e.score <= best.score]
    return sorted([best, *rest][:count], key=lambda translation: -translation.score)


def _promising(
    others: Iterable[Translation], best: Translation, masked: MaskedSentence | None
) -> Iterable[Translation]:
    """Checking is slow, so skip the hypotheses that plainly lack the same names as the best."""
    names = [span.text[:4] for flag in best.flags for span in flag.lost if span.name]
    if masked or not names or best.flags != ["unknown"]:
        return others
    return (other for other in others if any(name in other.text for name in names))


def _is_crowded(masked: MaskedSentence) -> bool:
    return len(masked.placeholders) + sum(span.is_tag for span in masked.spans) > _MOST_MASKED
