"""Completing a new run's settings by the recipe, and refusing what would only fail later."""

import textwrap
from dataclasses import replace
from pathlib import Path

from nmt.config.request import check, is_argument, uses_plugins
from nmt.config.settings import Settings
from nmt.engines.conversion import check_expressible
from nmt.job import recipe
from nmt.job.budget import Budget, Facts
from nmt.job.plugin_settings import default_arguments
from nmt.job.prospects import why_hopeless
from nmt.job.stage import Job, Stage
from nmt.job.teachers import check_directions, read_teachers
from nmt.store.run_dir import StoredPlan
from nmt.store.stored_model import StoredModel
from nmt.system.console import log
from nmt.text.tokenizer import RESERVED_PIECES


class Plan(Stage):
    def is_due(self, job: Job) -> bool:
        return not job.is_trained

    def run(self, job: Job) -> None:
        if not job.is_resumed:
            _plan(job)
            _check(job)
        elif job.is_prepared:
            _suggest_larger_model(job)


def _plan(job: Job) -> None:
    from nmt.job.planning import ASSUMED_PAIRS, timed_recipe

    if not (job.is_prepared or job.settings.experiment):
        log.info(f"The corpus is not downloaded, so this assumes {ASSUMED_PAIRS:,} pairs.")
    facts = _facts(job)
    planned = recipe.complete(job.request, facts)
    if not facts.fits_in_memory:
        _explain_memory(planned, facts)
    if job.is_prepared:
        _try_plugins(job, _with_arguments(job, planned))
    if job.is_prepared and not job.settings.experiment:
        planned = timed_recipe(job.request, facts, job.prepared.train)
        job.plan = _stored(planned.budget)
    if planned.chosen:
        listed = " ".join(f"{key}={value}" for key, value in planned.chosen.items())
        log.info("Chosen from the corpus, the budget and the device:")
        log.info(textwrap.indent(textwrap.fill(listed, width=96), "  "))
    if job.plan:
        log.info(
            f"The plan is about {job.plan.target_tokens:,} target tokens: "
            f"{job.plan.steps:,} steps, or {planned.budget.epochs:.2g} epochs."
        )
    job.settings = _with_arguments(job, planned)
    if not job.settings.train.has_parents:
        directions = job.prepared.directions if job.is_prepared else []
        for reason in why_hopeless(planned.budget, directions):
            log.warning(reason)
    warmup = job.settings.optim.warmup_steps or 0
    if warmup > planned.budget.steps:
        log.warning(
            f"optim.warmup_steps={warmup} is longer than the run, which has about "
            f"{planned.budget.steps:,} steps. The learning rate will not reach its peak."
        )


def _explain_memory(planned: recipe.Recipe, facts: Facts) -> None:
    from nmt.job.planning import missing_bytes

    train = planned.settings.train
    if "train.lora_rank" in planned.chosen:
        log.info("There is too little memory to train all weights, so LoRA is used.")
    if (missing := missing_bytes(planned.settings, facts.vocab_size)) > 0:
        least = f"train.lora_rank={train.lora_rank or recipe.LORA_RANK} train.freeze=[embedding]"
        log.warning(
            f"The run may need {missing / 1e9:.1f} GB more memory than is free. If it is killed, "
            f"free some, or start a new one with {least}, or from a smaller model."
        )


def _with_arguments(job: Job, planned: recipe.Recipe) -> Settings:
    given = replace(job.request, settings=planned.settings).given
    return check(given | default_arguments(planned.settings))


def _stored(budget: Budget) -> StoredPlan:
    is_timed = bool(budget.given.get("train.max_minutes"))
    return StoredPlan(
        target_tokens=round(budget.tokens),
        steps=budget.steps,
        speed_factor=round(budget.facts.speed_factor, 3) if is_timed else None,
    )


def _try_plugins(job: Job, settings: Settings) -> None:
    from nmt.training.trial import try_parts

    if uses_plugins(settings) or any(map(is_argument, job.request.named)):
        try_parts(settings, job.request.named, len(job.prepared.tokenizer))


def _facts(job: Job) -> Facts:
    from nmt.job.planning import facts_of

    share = 1 - sum(stage.budget_share(job.settings) for stage in job.stages)
    return facts_of(job.settings, job.prepared if job.is_prepared else None, share)


def _check(job: Job) -> None:
    from nmt.models import build_model
    from nmt.store.weights import load_network
    from nmt.training.freezing import choose_trained

    settings = job.settings
    parents = read_teachers(settings)
    if parents and job.is_prepared:
        check_directions(parents[0].config, job.prepared.languages)
    if settings.train.init_from:
        parents.append(StoredModel.read(Path(settings.train.init_from)))
    for parent in parents:  # a damaged one is refused before the run copies it
        load_network(parent)
    if settings.train.freeze:
        choose_trained(build_model(settings.model, RESERVED_PIECES), settings.train)
    if settings.search.engine == "ctranslate2":  # or only the test would say so
        check_expressible(settings.model)


def _suggest_larger_model(job: Job) -> None:
    """Say so if an extended run's budget suits a larger model. A run keeps its shape."""
    stored = job.run.read_settings()
    if stored.train.budget == job.settings.train.budget or stored.train.has_parents:
        return
    plan = job.run.read_origin().plan
    facts = replace(_facts(job), speed_factor=(plan and plan.speed_factor) or 1.0)
    fresh = recipe.complete(job.request, facts).settings.model
    if fresh.d_model > stored.model.d_model:
        log.info(
            f"This budget would suit a larger model (model.d_model={fresh.d_model}), but a run "
            "keeps its shape. To start afresh, set a new run_dir."
        )
