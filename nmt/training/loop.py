"""The training loop: update, validate, log and save, until the budget is spent.

Every process runs this loop. All of them use the clock of rank 0, so they make the same decisions.
"""

import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from nmt.config.request import uses_plugins
from nmt.config.settings import Direction, Settings
from nmt.corpus.pairs import Pair
from nmt.data.batching import DataLoader, Position, Shard
from nmt.data.id_store import EncodedPairs, Transform
from nmt.device import Runtime
from nmt.models.base import TranslationModel
from nmt.store.model_config import ModelConfig
from nmt.store.run_dir import RunDir
from nmt.store.saving import save_model
from nmt.system.console import log
from nmt.system.errors import Stopped
from nmt.system.progress_bar import Bar, progress_bar
from nmt.system.signals import StopSignals
from nmt.text.tokenizer import Tokenizer
from nmt.training import memory
from nmt.training.checkpoints import Checkpointer
from nmt.training.distributed import ProcessGroup
from nmt.training.logging import MetricsLog, RecentUpdates, Row
from nmt.training.objectives import Objective
from nmt.training.progress import Progress, Schedule
from nmt.training.self_check import SelfCheck
from nmt.training.update import Updater
from nmt.training.validation import ChunkResult, Validator

_MAX_MINUTES_BETWEEN_SAVES = 15


@dataclass
class Trainer:
    settings: Settings
    run: RunDir
    model: TranslationModel  # already on the device
    tokenizer: Tokenizer
    objective: Objective
    train_pairs: EncodedPairs
    valid_pairs: dict[Direction, list[Pair]]
    metrics: MetricsLog
    runtime: Runtime
    group: ProcessGroup
    weights: list[float] | None = None  # of the corpora in `train_pairs`
    transform: Transform | None = None
    spent_seconds: float = 0.0  # of the time budget, before the first step
    validates_first: bool = False  # whether the initial weights are validated, as step 0

    def __post_init__(self) -> None:
        settings = self.settings
        group = self.group
        model = self.model
        config = ModelConfig.of(settings, list(self.valid_pairs))
        check = SelfCheck(model, self.objective, self.train_pairs, settings.train, group)
        runtime, micro_batch_tokens = check.choose(self.runtime, self._micro_batch_tokens())
        log.info(
            f"Training {model.count_parameters(trained=True):,} parameters on {runtime}"
            + (f", in each of {group.world_size} processes." if group.world_size > 1 else ".")
        )
        self.loader = DataLoader(
            self.train_pairs,
            settings.train.batch_tokens,
            micro_batch_tokens,
            settings.seed,
            runtime,
            self.weights,
            group.rank,
            group.world_size,
            self.transform,
            settings.train.regroup,
        )
        self.updater = Updater(
            model, self.objective, settings.optim, runtime, group, uses_plugins(settings)
        )
        self.validator = Validator(
            model,
            config,
            self.tokenizer,
            self.valid_pairs,
            runtime.uncompiled,
            group,
            settings.train,
            micro_batch_tokens,
        )
        save = partial(save_model, self.run.model, config, self.tokenizer)
        self.checkpointer = Checkpointer(self.run, settings.train, save, self.updater, group)
        self.progress = self.checkpointer.restore(self.spent_seconds)
        if self.validates_first and not self.progress.resumed_from:
            self.progress.validated_step = -1
        self.schedule = Schedule(settings.optim, self.progress.phase)
        self.recent = RecentUpdates()
        self.signals = StopSignals(deferred=True)
        self.stop_signal = 0  # set once all processes know of it
        self.saved_at = self.progress.seconds

    def train(self) -> Progress:
        progress = self.progress
        # True for a parent model, and for a run that was stopped during a validation.
        validates_first = self._validation_is_due()
        self.metrics.start(first_step=progress.step + (0 if validates_first else 1))
        self.clock_origin = time.monotonic() - progress.seconds
        with self.signals, ExitStack() as stack:
            stack.callback(self.checkpointer.finish_writing)
            bar = stack.enter_context(progress_bar("Training", 1, done=progress.fraction_done))
            if validates_first:
                self._validate_log_and_save()
            while not self._is_done() and not self.stop_signal:
                try:
                    self._take_steps(bar)
                except memory.OutOfMemory as error:
                    self._shrink_micro_batches(error)
                except Stopped:
                    self._synchronise()
            self.checkpointer.finish_writing()
            self.runtime.wait()  # a rank that left sooner would abort an update still in flight
            _, self.stop_signal = self.group.synchronise(0, self.signals.received)
            self.group.finish_training()
            if self.stop_signal:
                self.checkpointer.save(progress)
                self.checkpointer.finish_writing()
                log.info(f"Saved at step {progress.step:,}.")
                raise Stopped(self.stop_signal)
        self.runtime.release_memory()  # the test may run on CTranslate2
        if progress.fraction_done < 1:
            log.info(f"Stopped early: {progress.stale_validations} validations brought no gain.")
        return progress

    def _take_steps(self, bar: Bar) -> None:
        with closing(self.loader.shards(self.progress.position)) as shards:
            while not self._is_done() and not self.stop_signal:
                started = time.monotonic()
                self._update(*next(shards), started)
                self._show_progress(bar)
                self._validate_log_and_save()

    def _show_progress(self, bar: Bar) -> None:
        bar.done = self.progress.fraction_done
        if "loss" in (recent := self.recent.summary()):
            figures = "loss {loss:.2f}  {tokens_per_second:,.0f} tokens/s".format(**recent)
            bar.label = f"step {self.progress.step:,}  {figures}"

    def _update(self, shard: Shard, position: Position, started: float) -> None:
        progress = self.progress
        step = self.progress.step + 1
        # Dropout's seed comes from the step's number, so a checkpoint needs no random state.
        seeds = np.random.SeedSequence([self.settings.seed, step, self.group.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        epochs = (progress.position.epochs + position.epochs) / 2
        lr = self.schedule.learning_rate(step, progress.committed_seconds, epochs)
        # An update can take minutes on a CPU, so a single process abandons it at a stop signal.
        check_stop = self.signals.check if self.group.world_size == 1 else lambda: None
        with self.updater.runtime.without_compiling():  # a new graph would not have been checked
            self.updater.update(shard, lr, check_stop)
        progress.step = step
        progress.position = position
        progress.learning_rate = lr
        self._synchronise()
        results = self.updater.results(wait=self._validation_is_due() or self._log_is_due())
        seconds = time.monotonic() - started
        progress.target_tokens += shard.update_tokens
        progress.train_seconds += seconds
        progress.skipped_updates += sum(result.was_skipped for result in results)
        self.recent.add(results, shard.update_tokens, seconds)

    def _validate_log_and_save(self) -> None:
        """Do each of the three if it is due at this step."""
        progress = self.progress
        scores = Row()
        if self._validation_is_due() and not (scores := self._validate()):
            return  # a stop signal came, so the resumed run does this step's validation
        if scores or self._log_is_due():
            state = {"learning_rate": progress.learning_rate, "seconds": progress.seconds}
            self.metrics.write(progress.step, self.recent.summary() | state | scores)
            self.recent = RecentUpdates()
        if self.stop_signal:
            return  # it is saved once the loop has ended
        if scores or self._checkpoint_is_due():
            self.checkpointer.save(progress)
            self.saved_at = progress.seconds
        else:
            self.checkpointer.take_snapshot(progress.step)

    def _validate(self) -> Row:
        """The validation scores, or an empty row if a stop signal interrupted it."""
        progress = self.progress
        results = list[ChunkResult]()
        was_last = progress.fraction_done >= 1
        started = progress.seconds
        with self.validator.progress_bar():
            for chunk in self.validator.chunks:
                if not self.stop_signal:
                    with suppress(Stopped), self.signals.at_once():
                        results.append(self.validator.evaluate(chunk))
                    self._synchronise()
        if self.stop_signal:
            return {}
        validation, translations = self.validator.score(progress.step, results)
        if not was_last:
            progress.validation_seconds = progress.seconds - started
        is_pretrained = self.tokenizer.imported is not None
        is_best = progress.note_validation(validation, self.settings.train.select_by, is_pretrained)
        self.metrics.write_samples(progress.step, self.validator.pairs, translations)
        self.metrics.write_alignment(progress.step, self.validator.example_attention())
        when = f"at step {progress.step:,}, epoch {progress.position.epoch + 1}"
        when = when if progress.step else "before fine-tuning"
        log.info(f"Validation {when}: {validation}{' (best)' if is_best else ''}")
        return {f"valid_{name}": score for name, score in validation.scores if score is not None}

    def _micro_batch_tokens(self) -> int:
        settings = self.settings
        model = self.model
        runtime = self.runtime
        tokens = settings.train.piece_tokens or memory.estimate_tokens(
            settings.model, model.count_parameters(trained=True), len(self.tokenizer), runtime
        )
        return memory.within_saved_limit(tokens, self.run, runtime)

    def _shrink_micro_batches(self, error: memory.OutOfMemory) -> None:
        """A single process repeats the update. Several must restart, since the others now wait."""
        tokens = error.smaller_tokens
        memory.save_limit(tokens, self.run, self.runtime)
        if self.group.world_size > 1:
            raise error
        log.warning(f"Memory ran out. Going on with micro-batches of {tokens:,} tokens.")
        self.loader = replace(self.loader, micro_batch_tokens=tokens)

    def _synchronise(self) -> None:
        now = time.monotonic() - self.clock_origin
        self.progress.seconds, self.stop_signal = self.group.synchronise(now, self.signals.received)

    def _checkpoint_is_due(self) -> bool:
        settings = self.settings.train
        minutes = (self.progress.seconds - self.saved_at) / 60
        if settings.checkpoint_minutes:
            return minutes >= settings.checkpoint_minutes
        return (
            minutes >= _MAX_MINUTES_BETWEEN_SAVES or self.progress.step % settings.save_every == 0
        )

    def _log_is_due(self) -> bool:
        return self.progress.step % self.settings.train.log_every == 0

    def _validation_is_due(self) -> bool:
        progress = self.progress
        on_schedule = progress.step % self.settings.train.valid_every == 0
        is_due = (on_schedule and not progress.last_validation_is_near) or self._is_done()
        return is_due and progress.validated_step < progress.step

    def _is_done(self) -> bool:
        progress = self.progress
        patience = self.settings.train.patience
        out_of_patience = patience is not None and progress.stale_validations >= patience
        return progress.step > 0 and (progress.fraction_done >= 1 or out_of_patience)
