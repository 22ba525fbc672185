"""Limits for a weak model's search, chosen on the validation set.

Where a model is unsure, every token costs much, and the likeliest translation is a stub or a loop
(Stahlberg and Byrne, 2019). A minimum length and a ban on repeats rule both out.
"""

from collections.abc import Sequence
from statistics import median

from nmt.config.options import Options, SearchLimits
from nmt.search.query import Hypothesis, Query
from nmt.system.console import log
from nmt.text.metrics import Scorer
from nmt.translation.loaded_model import LoadedModel

_TOO_SHORT = 0.9  # of the reference's length, in the median
_WEAK_BLEU = 10  # stubs and loops together can have the right median length
# The share of the usual length to reach, and the size of the n-grams that may not repeat.
_CANDIDATES = [(0.8, 3), (1.0, 2)]
_LEAST_GAIN = 1.0  # in BLEU plus chrF, since a weak model's BLEU alone is mostly noise

Found = list[list[Hypothesis]]


def choose_limits(
    model: LoadedModel, queries: Sequence[Query], references: Sequence[str], plain: Found
) -> tuple[SearchLimits | None, Found]:
    """The best limits, or None if `plain` search is as good, and the translations that follow."""
    encoded = model.encode_targets(references)
    references = list(map(model.decode, encoded))  # or a lower-cased model would look weak
    scorer = Scorer([references], model.config.target_lang)
    search = model.config.search

    def texts(results: Found) -> list[str]:
        return [model.decode(n_best[0].ids) if n_best else "" for n_best in results]

    def quality(results: Found) -> float:
        return scorer.bleu(lines := texts(results)) + scorer.chrf(lines)

    length = median(len(a) / max(len(b), 1) for a, b in zip(texts(plain), references, strict=True))
    if length >= _TOO_SHORT and scorer.bleu(texts(plain)) >= _WEAK_BLEU:
        return None, plain
    usual = sum(map(len, encoded)) / sum(len(q.source) for q in queries)
    best: tuple[float, SearchLimits | None, Found] = quality(plain) + _LEAST_GAIN, None, plain
    for share, size in _CANDIDATES:
        limits = SearchLimits(min_length_ratio=round(share * usual, 2), no_repeat_ngram=size)
        searched = model.engine.search(queries, Options().over(search, limits))
        best = max(best, (quality(searched), limits, searched), key=lambda candidate: candidate[0])
    _, chosen, searched = best
    if chosen:
        log.info(
            f"Translations from {model.config.source_lang} into {model.config.target_lang} stop "
            "early or repeat themselves, so they now get --min-length-ratio "
            f"{chosen.min_length_ratio} --no-repeat-ngram {chosen.no_repeat_ngram}."
        )
    return chosen, searched
