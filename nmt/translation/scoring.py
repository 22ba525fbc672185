"""The probability that a model gives to pairs that it did not write."""

from collections.abc import Iterator, Sequence

from nmt.codec import check_fits
from nmt.config.options import Options
from nmt.data.pairs import PAIRS_AT_ONCE
from nmt.engines.opening import Opened
from nmt.search.hypothesis import Hypothesis
from nmt.tokenizer import normalise
from nmt.translation.result import Translation
from nmt.workers import chunked


def scored_pairs(
    model: Opened,
    sources: Sequence[str],
    targets: Sequence[str],
    options: Options,
    names: tuple[str, str],
) -> Iterator[Translation]:
    """All lines are checked first, so that a long job is not refused near its end."""
    codec, alpha = model.codec, options.over(model.codec.config.search).length_penalty
    encoders = codec.source_ids, codec.target_ids
    for name, lines, encode in zip(names, (sources, targets), encoders, strict=True):
        encoded = (ids for chunk in chunked(lines, PAIRS_AT_ONCE) for ids in encode(chunk))
        for number, ids in enumerate(encoded, 1):
            check_fits(ids, f"{name}, line {number},")
    for start in range(0, len(sources), PAIRS_AT_ONCE):
        chunk = slice(start, start + PAIRS_AT_ONCE)
        ids_of_targets = codec.target_ids(targets[chunk])
        pairs = list(zip(codec.source_ids(sources[chunk]), ids_of_targets, strict=True))
        scores = model.engine.score(pairs, options.batch_size)
        for text, ids, log_probs in zip(targets[chunk], ids_of_targets, scores, strict=True):
            scored = Hypothesis.scored(ids, sum(log_probs), alpha)
            yield Translation(normalise(text), scored.score, scored.log_probability, len(ids) + 1)
