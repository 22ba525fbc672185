"""Minimum Bayes risk decoding: of several candidates, take the one that the others agree with most.

The candidates are the usual translation, an n-best list and samples. Each is scored with all of
them as its references (Eikema and Aziz, 2020).
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from statistics import fmean

from nmt.config.options import Options
from nmt.system.workers import chunked
from nmt.text.line_metric import LineMetric
from nmt.text.segments import Segment
from nmt.translation.result import NBest, Translate, Translation, faults
from nmt.translation.steps.search import search_and_check
from nmt.translation.task import Task
from nmt.translation.terms.glossary import required_terms

# These were chosen on validation text.
_SAMPLING = {"epsilon": 0.02, "temperature": 0.75}  # unless the user shapes it
_SHARE_OF_N_BEST = 0.25
_CHARACTERS = 4  # in chrF's longest n-gram; so few references estimate longer ones badly
_CANDIDATES_AT_ONCE = 8192


def choose_by_mbr(sentences: Sequence[Segment], task: Task, proceed: Translate) -> list[NBest]:
    """A sentence with a glossary's terms keeps its translation, since only search places those."""
    n_bests = proceed(sentences)
    if not task.options.mbr:
        return n_bests
    places = [
        n
        for n, sentence in enumerate(sentences)
        if n_bests[n] and n_bests[n][0].tokens and not required_terms(sentence, task.glossary)
    ]
    searches = [replace(task, options=each, glossary=None) for each in _searches(task.options)]
    for chunk in chunked(places, _CANDIDATES_AT_ONCE // task.options.mbr):
        found = [search_and_check([sentences[n] for n in chunk], search) for search in searches]
        lists = zip([n_bests[n] for n in chunk], *found, strict=True)
        candidates = [list(chain(*of_sentence)) for of_sentence in lists]
        sources = [sentences[n].text for n in chunk]
        for n, best in zip(chunk, choose(sources, candidates, task.options), strict=True):
            n_bests[n] = [best]
    return n_bests


def _searches(options: Options) -> Iterator[Options]:
    """For all candidates but the first."""
    assert options.mbr
    if listed := int(_SHARE_OF_N_BEST * options.mbr):
        yield options.model_copy(update={"beam": listed, "n_best": listed})
    sampling = {"sample": True, "beam": 1, "n_best": options.mbr - listed - 1}
    yield options.model_copy(update=sampling | ({} if options.shapes_sampling else _SAMPLING))


def choose(sources: Sequence[str], candidates: Sequence[NBest], options: Options) -> NBest:
    """Each sentence's best candidate, among those that have lost the least of its spans."""
    references = [[candidate.text for candidate in of_source] for of_source in candidates]
    eligible = list(map(_most_intact, candidates))
    hypotheses = list(map(list, eligible))
    if options.mbr_metric:
        utilities = _mean_scores(options.mbr_metric, sources, hypotheses, references)
    else:
        import fastchrf

        # It scores against the references' mean n-gram counts (Vamvas and Sennrich, 2024).
        utilities = fastchrf.aggregate_chrf(hypotheses, references, char_order=_CHARACTERS)
    return [
        list(by_text.values())[scores.index(max(scores))]
        for by_text, scores in zip(eligible, utilities, strict=True)
    ]


def _most_intact(candidates: NBest) -> dict[str, Translation]:
    fewest = min(map(faults, candidates))
    by_text = dict[str, Translation]()
    for candidate in candidates:
        if faults(candidate) == fewest:
            by_text.setdefault(candidate.text, candidate)
    return by_text


def _mean_scores(
    name: str, sources: Sequence[str], hypotheses: list[list[str]], references: list[list[str]]
) -> list[list[float]]:
    """A plug-in's metric may be slow, so it gets each different triple once, in one call."""
    triples = [
        (source, hypothesis, reference)
        for source, ours, theirs in zip(sources, hypotheses, references, strict=True)
        for hypothesis in ours
        for reference in theirs
    ]
    different = list(dict.fromkeys(triples))
    scores = LineMetric(name, setting="--mbr-metric").scores(*zip(*different, strict=True))
    in_order = map(dict(zip(different, scores, strict=True)).__getitem__, triples)
    return [
        [fmean(islice(in_order, len(theirs))) for _ in ours]
        for ours, theirs in zip(hypotheses, references, strict=True)
    ]
