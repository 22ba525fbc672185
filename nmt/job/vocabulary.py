"""The size of a new vocabulary, which must be chosen before any token can be counted.

It goes by the device's nominal speed and never by a clock. So the same command makes the same
tokenizer, which the members of an ensemble need.
"""

import math
from collections.abc import Sequence

from nmt.config.request import Request
from nmt.config.settings import Settings
from nmt.corpus.text_store import TextSummary
from nmt.job import recipe
from nmt.job.budget import Facts
from nmt.text.tokenizer import RESERVED_PIECES

_MOST_MERGES = 31_000
_MERGES_PER_WIDTH = 80
_CHARACTERS_IN_A_TOKEN = 4
# Longer pieces take a short run through more text. A long run would memorise the rare ones.
_FEW_EPOCHS = 20
_CHARACTERS_PER_MERGE = 600


def merges_for(characters: int) -> float:
    return min(13 * characters**0.4, _MOST_MERGES)


def vocab_size(settings: Settings, texts: Sequence[TextSummary]) -> int:
    from nmt.device import Runtime

    runtime = Runtime.for_training(settings.device, settings.precision)
    return vocab_size_for(settings, texts, runtime.nominal_flops, runtime.is_cpu)


def vocab_size_for(
    settings: Settings, texts: Sequence[TextSummary], flops: float, on_cpu: bool
) -> int:
    """A piece for each character. Merges grow with the text, as far as the model's width allows."""
    characters = sum(text.characters for text in texts)
    alphabet = max(text.alphabet for text in texts)
    merges = merges_for(characters)
    pairs = max(1, sum(sum(text.corpus_sizes) for text in texts))
    tokens = max(pairs, characters // (2 * _CHARACTERS_IN_A_TOKEN))
    size = round(alphabet + merges)
    facts = Facts(pairs, tokens, tokens, size, size, 0, flops, on_cpu)
    budget = recipe.budget_of(Request(settings, frozenset()), facts)
    if budget.epochs < _FEW_EPOCHS:
        merges = max(merges, characters / _CHARACTERS_PER_MERGE)
    merges = min(merges, _MOST_MERGES, _MERGES_PER_WIDTH * budget.size.d_model)
    return 64 * math.ceil((RESERVED_PIECES + alphabet + merges) / 64)
