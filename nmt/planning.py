"""Apply the recipe to a prepared corpus on this device, and tell the user what came of it."""

import logging
import textwrap
from pathlib import Path
from typing import Any

import torch

from nmt import recipe
from nmt.config.settings import Settings
from nmt.config.values import Request
from nmt.data.held_out import MAX_PAIRS
from nmt.device import Runtime
from nmt.model_dir import StoredModel
from nmt.models import build_model
from nmt.preparation import Prepared
from nmt.training.launch import count_processes

log = logging.getLogger(__name__)


# What a dry run takes a corpus to be, since it may not download it.
_ASSUMED_PAIRS, _ASSUMED_LENGTH, _ASSUMED_VOCABULARY = 1_000_000, 25, 32_000


def plan(request: Request, prepared: Prepared | None) -> Settings:
    if prepared is None and not request.settings.experiment:
        log.info(f"The corpus is not downloaded, so this assumes {_ASSUMED_PAIRS:,} pairs.")
    chosen = recipe.complete(request, _facts(request.settings, prepared))
    if chosen.choices:
        listed = " ".join(f"{key}={value}" for key, value in chosen.choices.items())
        log.info("Chosen from the corpus, the budget and the device:")
        log.info(textwrap.indent(textwrap.fill(listed, width=96), "  "))
    if request.settings.train.init_from:
        _check_parent(request.settings)
    warmup = chosen.settings.optim.warmup_steps or 0
    if warmup > chosen.steps:
        log.warning(
            f"optim.warmup_steps={warmup} is longer than the run, which has about "
            f"{chosen.steps:,} steps. The learning rate will not reach its peak."
        )
    return chosen.settings


def _check_parent(settings: Settings) -> None:
    """Before the run starts, since it keeps a copy."""
    StoredModel.load(Path(str(settings.train.init_from)))
    if len(settings.data.train) > 1 and not (settings.data.valid and settings.data.test):
        log.warning(
            "Pairs are held out from all of data.train, and the parent may have learnt some of "
            "them. To measure the new field, give data.valid and data.test."
        )


def suggest_larger_model(
    request: Request, stored: Settings, settings: Settings, prepared: Prepared
) -> None:
    """A run keeps its shape, even when its budget has outgrown it."""
    budgets = {(each.train.max_steps, each.train.max_minutes) for each in (stored, settings)}
    if len(budgets) == 1 or settings.train.init_from:
        return
    fresh = recipe.complete(request, _facts(settings, prepared)).settings.model
    if fresh.d_model > stored.model.d_model:
        log.info(
            f"This budget would suit a larger model (model.d_model={fresh.d_model}), but a run "
            "keeps its shape. To start afresh, set a new run_dir."
        )


def count_parameters(settings: Settings, vocab_size: int) -> int:
    with torch.device("meta"):
        return build_model(settings.model, vocab_size).count_parameters()


def _facts(settings: Settings, prepared: Prepared | None) -> recipe.Facts:
    runtime = Runtime.for_training(settings.device, settings.precision)
    processes = count_processes(settings)
    # More GPUs get through more in a given time. They change no other plan.
    gpus = processes if settings.train.max_minutes and not runtime.is_cpu else 1
    device: dict[str, Any] = {"flops": runtime.nominal_flops * gpus, "on_cpu": runtime.is_cpu}
    if prepared is None:
        tokens = _ASSUMED_PAIRS * _ASSUMED_LENGTH
        size = settings.tokenizer.vocab_size or _ASSUMED_VOCABULARY
        return recipe.Facts(_ASSUMED_PAIRS, tokens, tokens, size, size, MAX_PAIRS, **device)
    return recipe.Facts(
        pairs=len(prepared.train),
        source_tokens=len(prepared.train.source.ids),
        target_tokens=len(prepared.train.target.ids),
        vocab_size=len(prepared.tokenizer),
        vocab_limit=prepared.vocab_limit,
        valid_pairs=prepared.valid_pairs,
        **device,
    )
