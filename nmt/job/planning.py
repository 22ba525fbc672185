"""The facts about the corpus and the device from which the recipe chooses."""

from collections.abc import Hashable
from dataclasses import replace

import torch

from nmt.config.request import Request, uses_plugins
from nmt.config.settings import Settings
from nmt.corpus.cleaning import MAX_HELD_OUT_PAIRS
from nmt.data.id_store import EncodedPairs
from nmt.device import Runtime, is_out_of_memory
from nmt.job import recipe
from nmt.job.budget import Facts, largest_batch, nominal_speed
from nmt.job.preparation import Prepared
from nmt.models import build_model
from nmt.system.errors import RunError
from nmt.system.progress_bar import progress_bar
from nmt.training import memory
from nmt.training.freezing import choose_trained
from nmt.training.launch import count_processes
from nmt.training.speed import tokens_per_second
from nmt.training.validation import MOST_PAIRS

# A dry run downloads nothing, so it assumes a corpus of this size.
ASSUMED_PAIRS = 1_000_000
_ASSUMED_LENGTH = 25
_ASSUMED_VOCABULARY = 32_000
_MOST_SHAPES = 3
_SECONDS_FOR_A_SHAPE = 3.0
_SHARE_OF_THE_BUDGET = 0.01  # for a shape, in a very short run
_LEAST_TIMED_TOKENS = 256

# Each shape is timed once in a process, so that noise gives no run of a sweep other choices.
_speed_factors: dict[Hashable, float] = {}


def count_parameters(settings: Settings, vocab_size: int) -> int:
    with torch.device("cpu" if uses_plugins(settings) else "meta"):
        return build_model(settings.model, vocab_size).count_parameters()


def missing_bytes(settings: Settings, vocab_size: int) -> int:
    """About how much more memory the device would need to train with these settings."""
    with torch.device("cpu" if uses_plugins(settings) else "meta"):
        model = build_model(settings.model, vocab_size)
        choose_trained(model, settings.train)
    runtime = Runtime.for_training(settings.device, settings.precision)
    return memory.missing_bytes(settings.model, model, vocab_size, runtime)


def _valid_pairs(prepared: Prepared) -> int:
    count = sum(len(direction.valid) for direction in prepared.directions)
    return count if len(prepared.directions) == 1 else min(count, MOST_PAIRS)


def facts_of(settings: Settings, prepared: Prepared | None, share: float = 1.0) -> Facts:
    """`share` is the part of the time budget that is left for training."""
    runtime = Runtime.for_training(settings.device, settings.precision)
    size = settings.tokenizer.vocab_size or _ASSUMED_VOCABULARY
    assumed_tokens = ASSUMED_PAIRS * _ASSUMED_LENGTH
    facts = Facts(
        pairs=len(prepared.train) if prepared else ASSUMED_PAIRS,
        source_tokens=len(prepared.train.source.ids) if prepared else assumed_tokens,
        target_tokens=len(prepared.train.target.ids) if prepared else assumed_tokens,
        vocab_size=len(prepared.tokenizer) if prepared else size,
        vocab_limit=prepared.vocab_limit if prepared else size,
        valid_pairs=_valid_pairs(prepared) if prepared else MAX_HELD_OUT_PAIRS,
        flops=runtime.nominal_flops,
        on_cpu=runtime.is_cpu,
        time_share=share,
        is_pretrained=bool(settings.train.init_from and prepared and prepared.tokenizer.imported),
    )
    if facts.is_pretrained:
        facts = replace(facts, fits_in_memory=missing_bytes(settings, facts.vocab_size) <= 0)
    if prepared and settings.data.monolingual:
        facts = facts.with_synthetic(sum(len(d.monolingual) for d in prepared.directions))
    is_given = "batch_tokens" in settings.train.model_fields_set
    batch_tokens = settings.train.batch_tokens if is_given else largest_batch(facts)
    processes = count_processes(settings, batch_tokens)
    # The number of GPUs matters only under a time budget, where more of them do more work.
    return replace(
        facts, gpus=processes if settings.train.max_minutes and not runtime.is_cpu else 1
    )


def timed_recipe(request: Request, facts: Facts, pairs: EncodedPairs) -> recipe.Recipe:
    """Under a time budget, time the recipe's choice and choose again, until the choice stands."""
    planned = recipe.complete(request, facts)
    if not request.settings.train.max_minutes:
        return planned
    timed = set[Hashable]()
    with progress_bar("Timing this machine"):
        while (shape := _shape_of(planned.settings, facts)) not in timed:
            if shape not in _speed_factors:
                _speed_factors[shape] = _speed_factor(planned, facts, pairs)
            timed.add(shape)
            planned = recipe.complete(request, replace(facts, speed_factor=_speed_factors[shape]))
            if len(timed) == _MOST_SHAPES:
                break
    return planned


def _shape_of(settings: Settings, facts: Facts) -> Hashable:
    machine = str(Runtime.for_training(settings.device, settings.precision))
    corpus = facts.target_tokens, facts.vocab_size
    return (
        machine,
        corpus,
        settings.model.name,
        settings.model.size,
        bool(settings.train.consistency),
        (settings.train.lora_rank, *settings.train.freeze),
    )


def _speed_factor(planned: recipe.Recipe, facts: Facts, pairs: EncodedPairs) -> float:
    """The measured speed over the nominal one. An update that would take long is timed in part."""
    settings = planned.settings
    runtime = Runtime.for_training(settings.device, settings.precision)
    train = settings.train
    assert train.max_minutes
    size = planned.budget.size
    options = bool(train.sampled_softmax), bool(train.consistency)
    one_device = replace(facts, gpus=1)
    in_a_second = int(nominal_speed(one_device, size, train.batch_tokens, *options))
    tokens = min(train.batch_tokens // facts.gpus, max(in_a_second, _LEAST_TIMED_TOKENS))
    smaller = settings.model_copy(
        update={"train": train.model_copy(update={"batch_tokens": tokens})}
    )
    seconds = min(_SECONDS_FOR_A_SHAPE, _SHARE_OF_THE_BUDGET * 60 * train.max_minutes)
    try:
        with torch.random.fork_rng(devices=[]):
            speed = tokens_per_second(smaller, pairs, facts.vocab_size, runtime, seconds)
    except (RunError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not is_out_of_memory(error):
            raise
        return 1.0  # training finds a micro-batch that fits, or says why none does
    finally:
        runtime.release_memory()
    return speed / nominal_speed(one_device, size, tokens, *options)
