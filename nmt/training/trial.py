"""Trying a run's plug-ins on a tiny batch, so that a mistake shows before the run starts."""

import torch

from nmt.config.parts import LOSSES, OBJECTIVES, SCHEDULES, is_plugin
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


def try_parts(settings: Settings, vocab_size: int) -> None:
    runtime = Runtime(torch.device("cpu"), torch.float32)
    tokens = range(vocab_size - 7, vocab_size)
    sides = [tokens, tokens[:2], tokens[:4]], [tokens[:3], tokens[:5], tokens[:1]]
    batch = Batch(*map(Packed.from_sentences, sides))
    with torch.random.fork_rng(devices=[]):
        model = build_model(settings.model, vocab_size)
        expected = batch.target_tokens, vocab_size
        meaning = "(target tokens, vocabulary)"
        check_shape(model.logits(batch), expected, f"model.name={settings.model.name}", meaning)
        loss = build_objective(settings.train)(model, batch, runtime).total
        if not loss.requires_grad:
            key = "objective" if settings.train.objective else "loss"
            raise UserError(f"train.{key}={getattr(settings.train, key)} has no gradient.")
        loss.backward()
        learning_rate = Schedule(settings.optim, Phase(max_steps=100)).learning_rate(1)
        Optimisers(model, settings.optim, runtime).step(learning_rate, torch.tensor(True))
    if is_plugin(settings.train.select_by):
        lines = ["A first line.", "Another line."]
        LineMetric(settings.train.select_by, settings.train.select_by_args).mean(*[lines] * 3)
    _name_unused_settings(settings)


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
