"""Making synthetic pairs with a model. They are stored part by part, so a stop loses little."""

import math
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, zip_longest
from typing import Any

from nmt.config.settings import Direction, Settings
from nmt.job.back_translation import BackTranslation
from nmt.job.distillation import Distillation
from nmt.job.stage import Job, Stage
from nmt.job.synthetic_method import SyntheticMethod
from nmt.store.run_dir import SyntheticPart
from nmt.system.console import log
from nmt.system.progress_bar import progress_bar
from nmt.system.workers import chunked

METHODS: list[type[SyntheticMethod]] = [Distillation, BackTranslation]

_LINES_IN_A_PART = 2000


def method_for(settings: Settings) -> type[SyntheticMethod] | None:
    return next((method for method in METHODS if method.is_asked_for(settings)), None)


class Synthetic(Stage):
    def is_due(self, job: Job) -> bool:
        return method_for(job.settings) is not None and not job.is_trained

    def budget_share(self, settings: Settings) -> float:
        method = method_for(settings)
        return method.budget_share if method else 0.0

    def run(self, job: Job) -> None:
        kind = method_for(job.settings)
        assert kind
        method = kind(job)
        parts = job.run.read_synthetic()
        if not (parts and parts[-1].is_last):
            _add_missing_parts(job, method, parts)
        translated = Counter[Direction]()
        for direction, inputs in islice(_in_parts(method.inputs), len(parts)):
            translated[direction] += len(inputs)
        job.synthetic = [
            method.encode(
                direction, SyntheticPart.pairs_of(parts, direction), translated[direction]
            )
            for direction in job.prepared.languages
        ]
        job.spent_seconds = parts[-1].seconds
        job.initial_weights = method.initial_weights
        count = sum(map(len, job.synthetic))
        log.info(f"Training on {count:,} synthetic pairs too. They are in {job.run.synthetic}.")

    def report(self, job: Job) -> list[str]:
        method = method_for(job.settings)
        count = sum(len(part.pairs) for part in job.run.read_synthetic())
        return [f"Synthetic pairs: {count:,}, {method.description}."] if method else []


def _in_parts(inputs: Mapping[Direction, Sequence[Any]]) -> Iterator[tuple[Direction, list[Any]]]:
    """The directions take turns, so that each gets text even if the time runs out."""
    for turn in zip_longest(*(chunked(items, _LINES_IN_A_PART) for items in inputs.values())):
        yield from ((direction, part) for direction, part in zip(inputs, turn, strict=True) if part)


def _add_missing_parts(job: Job, method: SyntheticMethod, parts: list[SyntheticPart]) -> None:
    """Translate until the inputs end, or the method's share of the budget does."""
    seconds = parts[-1].seconds if parts else method.make_model()
    model = method.open_model()
    limit = 60 * method.budget_share * (job.settings.train.max_minutes or math.inf)
    missing = list(_in_parts(method.inputs))[len(parts) :]
    left = sum(len(inputs) for _, inputs in missing)
    log.info(f"Translating {left:,} {method.inputs_name}.")
    first = seconds
    with progress_bar("Making synthetic pairs", total := left) as bar:
        for direction, inputs in missing:
            started = time.monotonic()
            pairs = method.translate(model, direction, inputs)
            seconds += time.monotonic() - started
            left -= len(inputs)
            is_last = not left or seconds >= limit
            parts.append(
                SyntheticPart(direction=direction, seconds=seconds, is_last=is_last, pairs=pairs)
            )
            job.run.write_synthetic(len(parts), parts[-1])
            if is_last:
                break
            bar.done = max(total - left, total * (seconds - first) / (limit - first))
    if left:
        log.info(f"The budget leaves no time for the last {left:,} of them.")
