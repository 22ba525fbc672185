"""The second stage: apply the recipe to this corpus and this device, and log what it chose."""

import textwrap
from dataclasses import replace
from pathlib import Path

import torch

from nmt.config.request import Request, check, values_of
from nmt.config.settings import Settings
from nmt.data.cleaning import MAX_HELD_OUT_PAIRS
from nmt.device import Runtime
from nmt.engines.conversion import check_expressible
from nmt.job import recipe
from nmt.job.prepare import Prepared
from nmt.job.teachers import check_directions, read_teachers
from nmt.models import build_model
from nmt.store.model_dir import StoredModel
from nmt.system.console import log
from nmt.training.distributed import count_processes
from nmt.training.validation import MOST_PAIRS

# A dry run downloads nothing, so it assumes a corpus of this size.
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
    if teachers := read_teachers(request.settings):
        check_directions(teachers[0].config, prepared.languages if prepared else [])
        list(map(StoredModel.of, teachers))  # a damaged one is refused before the run copies it
    if chosen.settings.search.engine == "ctranslate2":  # or only the test would say so
        check_expressible(chosen.settings.model)
    warmup = chosen.settings.optim.warmup_steps or 0
    if warmup > chosen.steps:
        log.warning(
            f"optim.warmup_steps={warmup} is longer than the run, which has about "
            f"{chosen.steps:,} steps. The learning rate will not reach its peak."
        )
    return chosen.settings


def plan_reverse(settings: Settings, prepared: Prepared, run_dir: Path) -> Settings:
    """The run's settings turned round, with a share of its budget and regularisers to suit."""
    data, train = settings.data, settings.train
    values = {
        key: value for key, value in values_of(settings).items() if key not in recipe.BY_EPOCHS
    }
    if train.init_from:  # the run's rate is for trained weights, but this model starts afresh
        del values["optim.lr"], values["optim.warmup_steps"]
    values |= {
        "run_dir": str(run_dir),
        "data.source_lang": data.target_lang,
        "data.target_lang": data.source_lang,
        "data.monolingual": [],
        "train.max_minutes": train.max_minutes and recipe.REVERSE_SHARE * train.max_minutes,
        "train.max_steps": train.max_steps and max(1, train.max_steps // 2),
        "train.init_from": None,
        "train.augment": False,
        "train.average_last": 0,
    }
    request = Request(check(values), frozenset())
    facts = _facts(request.settings, prepared)
    facts = replace(facts, source_tokens=facts.target_tokens, target_tokens=facts.source_tokens)
    return recipe.complete(request, facts).settings


def _check_parent(settings: Settings) -> None:
    """Refuse a damaged parent model now, before the run copies it."""
    StoredModel.load(Path(str(settings.train.init_from)))


def suggest_larger_model(
    request: Request, stored: Settings, settings: Settings, prepared: Prepared
) -> None:
    """Say so if an extended run's budget suits a larger model. A run keeps its shape."""
    budgets = {(each.train.max_steps, each.train.max_minutes) for each in (stored, settings)}
    if len(budgets) == 1 or settings.train.init_from or settings.train.teacher:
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


def _valid_pairs(prepared: Prepared) -> int:
    count = sum(len(each.valid) for each in prepared.directions)
    return count if len(prepared.directions) == 1 else min(count, MOST_PAIRS)


def _facts(settings: Settings, prepared: Prepared | None) -> recipe.Facts:
    runtime = Runtime.for_training(settings.device, settings.precision)
    size = settings.tokenizer.vocab_size or _ASSUMED_VOCABULARY
    assumed_tokens = _ASSUMED_PAIRS * _ASSUMED_LENGTH
    facts = recipe.Facts(
        pairs=len(prepared.train) if prepared else _ASSUMED_PAIRS,
        source_tokens=len(prepared.train.source.ids) if prepared else assumed_tokens,
        target_tokens=len(prepared.train.target.ids) if prepared else assumed_tokens,
        vocab_size=len(prepared.tokenizer) if prepared else size,
        vocab_limit=prepared.vocab_limit if prepared else size,
        valid_pairs=_valid_pairs(prepared) if prepared else MAX_HELD_OUT_PAIRS,
        flops=runtime.nominal_flops,
        on_cpu=runtime.is_cpu,
    )
    if prepared and settings.data.monolingual:
        facts = recipe.with_synthetic(facts, sum(len(d.monolingual) for d in prepared.directions))
    if settings.train.teacher:
        facts = replace(facts, flops=facts.flops * (1 - recipe.TEACHER_SHARE))
    is_given = "batch_tokens" in settings.train.model_fields_set
    batch_tokens = settings.train.batch_tokens if is_given else recipe.largest_batch(facts)
    processes = count_processes(settings, batch_tokens)
    # The number of GPUs matters only under a time budget, where more of them do more work.
    gpus = processes if settings.train.max_minutes and not runtime.is_cpu else 1
    return replace(facts, flops=facts.flops * gpus)
