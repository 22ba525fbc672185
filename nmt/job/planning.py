"""The facts about the corpus and the device from which the recipe chooses."""

from dataclasses import replace

import torch

from nmt.config.request import uses_plugins
from nmt.config.settings import Settings
from nmt.corpus.cleaning import MAX_HELD_OUT_PAIRS
from nmt.device import Runtime
from nmt.job import recipe
from nmt.job.preparation import Prepared
from nmt.models import build_model
from nmt.training.launch import count_processes
from nmt.training.validation import MOST_PAIRS

# A dry run downloads nothing, so it assumes a corpus of this size.
ASSUMED_PAIRS = 1_000_000
_ASSUMED_LENGTH = 25
_ASSUMED_VOCABULARY = 32_000


def count_parameters(settings: Settings, vocab_size: int) -> int:
    with torch.device("cpu" if uses_plugins(settings) else "meta"):
        return build_model(settings.model, vocab_size).count_parameters()


def _valid_pairs(prepared: Prepared) -> int:
    count = sum(len(direction.valid) for direction in prepared.directions)
    return count if len(prepared.directions) == 1 else min(count, MOST_PAIRS)


def facts_of(settings: Settings, prepared: Prepared | None, share: float = 1.0) -> recipe.Facts:
    """`share` is the part of the time budget that is left for training."""
    runtime = Runtime.for_training(settings.device, settings.precision)
    size = settings.tokenizer.vocab_size or _ASSUMED_VOCABULARY
    assumed_tokens = ASSUMED_PAIRS * _ASSUMED_LENGTH
    facts = recipe.Facts(
        pairs=len(prepared.train) if prepared else ASSUMED_PAIRS,
        source_tokens=len(prepared.train.source.ids) if prepared else assumed_tokens,
        target_tokens=len(prepared.train.target.ids) if prepared else assumed_tokens,
        vocab_size=len(prepared.tokenizer) if prepared else size,
        vocab_limit=prepared.vocab_limit if prepared else size,
        valid_pairs=_valid_pairs(prepared) if prepared else MAX_HELD_OUT_PAIRS,
        flops=runtime.nominal_flops * share,
        on_cpu=runtime.is_cpu,
    )
    if prepared and settings.data.monolingual:
        facts = recipe.with_synthetic(facts, sum(len(d.monolingual) for d in prepared.directions))
    is_given = "batch_tokens" in settings.train.model_fields_set
    batch_tokens = settings.train.batch_tokens if is_given else recipe.largest_batch(facts)
    processes = count_processes(settings, batch_tokens)
    # The number of GPUs matters only under a time budget, where more of them do more work.
    gpus = processes if settings.train.max_minutes and not runtime.is_cpu else 1
    return replace(facts, flops=facts.flops * gpus)
