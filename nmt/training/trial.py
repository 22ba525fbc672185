"""Trying a run's plug-ins on a tiny batch, so that a mistake shows before the run starts."""

from collections.abc import Collection
from typing import Any

import torch

from nmt.config.architectures import Architecture
from nmt.config.parts import LOSSES, OBJECTIVES, SCHEDULES, is_plugin, plugin_parts
from nmt.config.request import values_of
from nmt.config.settings import Settings
from nmt.data.batch import Batch, Packed
from nmt.device import Runtime
from nmt.models import build_model
from nmt.models.parts import check_shape
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.text.line_metric import LineMetric
from nmt.training.objectives import build_objective
from nmt.training.optimisers import Optimisers
from nmt.training.progress import Phase, Schedule


def try_parts(settings: Settings, named: Collection[str], vocab_size: int) -> None:
    """`named` are the keys that the user set."""
    runtime = Runtime(torch.device("cpu"), torch.float32)
    tokens = list(range(vocab_size - 7, vocab_size))
    sides = [tokens * 5, tokens[:2], tokens[:4]], [tokens[:3], tokens[:5], tokens[:1]]
    batch = Batch(*map(Packed.from_sentences, sides))
    with torch.random.fork_rng(devices=[]):
        read: set[str] = set()
        model = build_model(_noting_reads(settings.model, read), vocab_size)
        expected = batch.target_tokens, vocab_size
        meaning = "(target tokens, vocabulary)"
        check_shape(model.logits(batch), expected, f"model.name={settings.model.name}", meaning)
        loss = build_objective(settings.train)(model, batch, runtime).total
        if not loss.requires_grad:
            key = "objective" if settings.train.objective else "loss"
            raise UserError(f"train.{key}={getattr(settings.train, key)} has no gradient.")
        loss.backward()
        gradients = [weight.grad for weight in model.parameters() if weight.grad is not None]
        if not all(value.isfinite().all() for value in (loss, *gradients)):
            parts = plugin_parts(values_of(settings)).items()
            listed = " ".join(f"{kind.setting}={name}" for kind, name in parts)
            raise UserError(f"with {listed}, the first loss or its gradient is not finite.")
        learning_rate = Schedule(settings.optim, Phase(max_steps=100)).learning_rate(1)
        Optimisers(model, settings.optim, runtime).step(learning_rate, torch.tensor(True))
    if is_plugin(settings.train.select_by):
        lines = ["A first line.", "Another line."]
        LineMetric(settings.train.select_by, settings.train.select_by_args).mean(*[lines] * 3)
    _name_unused_settings(settings)
    unread = {f"model.{key}" for key in type(settings.model).model_fields.keys() - read}
    if is_plugin(settings.model.name) and (unused := sorted(unread.intersection(named))):
        log.warning(f"{settings.model.name} does not read {', '.join(unused)}: it has no effect.")


def _noting_reads(shape: Architecture, read: set[str]) -> Architecture:
    """A copy of the settings, which adds each name that is looked up to `read`."""

    class Noting(type(shape)):  # type: ignore[misc]
        def __getattribute__(self, name: str) -> Any:
            read.add(name)
            return super().__getattribute__(name)

    return Noting.model_construct(**dict(shape))


def _name_unused_settings(settings: Settings) -> None:
    train = settings.train
    optim = settings.optim
    if train.objective and not OBJECTIVES.takes(train.objective, "loss"):
        log.info(f"{train.objective} takes no `loss`, so train.loss and its smoothing are unused.")
    elif train.label_smoothing and not LOSSES.takes(train.loss, "label_smoothing"):
        log.info(f"{train.loss} takes no `label_smoothing`, so train.label_smoothing is unused.")
    if optim.warmup_steps is not None and not SCHEDULES.takes(optim.schedule, "warmup_steps"):
        log.warning(f"{optim.schedule} takes no `warmup_steps`, so optim.warmup_steps is unused.")
    for key in ("betas", "eps") if is_plugin(optim.name) else ():
        if getattr(optim, key) != type(optim).model_fields[key].default:
            log.warning(f"optim.{key} is for Adam. For {optim.name}, set optim.args.{key}.")
