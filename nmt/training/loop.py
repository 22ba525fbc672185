"""The training loop: update, validate, log and save, until the budget is spent."""

import logging
import time
from collections.abc import Sequence
from contextlib import closing

import numpy as np
import torch

from nmt.config.settings import Settings
from nmt.data.batching import endless_updates, pieces
from nmt.data.id_store import EncodedPairs, Integers
from nmt.data.table import Pair
from nmt.device import Runtime
from nmt.errors import Stopped, UserError
from nmt.model_dir import ModelConfig, StoredModel
from nmt.models import build_model
from nmt.run_dir import RunDir
from nmt.signals import StopSignals
from nmt.tokenizer import Tokenizer
from nmt.training.checkpoints import load_checkpoint, save_checkpoint
from nmt.training.display import Display
from nmt.training.metrics_log import MetricsLog, Row, Window
from nmt.training.progress import Progress
from nmt.training.schedule import Leg, learning_rate
from nmt.training.update import Updater
from nmt.training.validation import Validator

log = logging.getLogger(__name__)

_MAX_SECONDS_BETWEEN_SAVES = 15 * 60


class Trainer:
    def __init__(
        self,
        settings: Settings,
        run: RunDir,
        tokenizer: Tokenizer,
        train: EncodedPairs,
        valid: Sequence[Pair],
        runtime: Runtime,
    ) -> None:
        self.settings, self.run, self.pairs = settings, run, train
        self.piece_tokens = settings.train.piece_tokens or runtime.piece_tokens
        torch.manual_seed(settings.seed)
        model = build_model(settings.model, len(tokenizer)).to(runtime.device)
        log.info(f"Training {model.count_parameters():,} parameters on {runtime}.")
        self.live = StoredModel(ModelConfig.of(settings), model, tokenizer)
        self.updater = Updater(model, settings.optim, settings.train.label_smoothing, runtime)
        self.validator = Validator(self.live, valid, runtime, self.piece_tokens)
        self.progress = self._restore()
        self.window = Window()
        self.signals = StopSignals(deferred=True)
        self.saved_at = self.progress.seconds
        self.clock_origin = 0.0

    def train(self) -> Progress:
        progress = self.progress
        updates = endless_updates(
            self.pairs, self.settings.train.batch_tokens, self.settings.seed, progress.position
        )
        interrupted_validation = self._validation_is_due()
        first_step = progress.step + (0 if interrupted_validation else 1)
        metrics = MetricsLog(self.run.metrics, self.run.tensorboard, first_step)
        self.clock_origin = time.monotonic() - progress.seconds
        with self.signals, closing(metrics), Display(progress) as display:
            try:
                if interrupted_validation:
                    self._finish_step(metrics)
                while not self._is_done():
                    self.signals.check()
                    indices, progress.position = next(updates)
                    self._update(indices)
                    display.show(self.window.summary())
                    self._finish_step(metrics)
                self.signals.check()
            except Stopped:
                self._save()
                log.info(f"Saved at step {progress.step:,}. The same command resumes the run.")
                raise
        if progress.share_done < 1:
            log.info(f"Stopped early: {progress.stale_validations} validations brought no gain.")
        return progress

    def _update(self, indices: Integers) -> None:
        progress, started = self.progress, time.monotonic()
        progress.step += 1
        # Dropout depends on the step's number alone, so resuming needs no random state.
        seeds = np.random.SeedSequence([self.settings.seed, progress.step])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        progress.rate = learning_rate(
            self.settings.optim, progress.leg, progress.step, progress.committed_seconds
        )
        batches = list(pieces(self.pairs, indices, self.piece_tokens))
        result = self.updater.update(batches, progress.rate)
        seconds = time.monotonic() - started
        progress.target_tokens += sum(batch.target_tokens for batch in batches)
        progress.train_seconds += seconds
        self.window.add(result, seconds)
        self._read_clock()

    def _finish_step(self, metrics: MetricsLog) -> None:
        progress, settings = self.progress, self.settings.train
        scores: Row = {}
        if self._validation_is_due():
            scores = self._validate(metrics)
        if scores or progress.step % settings.log_every == 0:
            state = {"learning_rate": progress.rate, "seconds": progress.seconds}
            metrics.write(progress.step, self.window.summary() | state | scores)
            self.window = Window()
        is_overdue = progress.seconds - self.saved_at >= _MAX_SECONDS_BETWEEN_SAVES
        if scores or is_overdue or progress.step % settings.save_every == 0:
            self._save()

    def _validate(self, metrics: MetricsLog) -> Row:
        progress, was_last = self.progress, self.progress.share_done >= 1
        started = time.monotonic()
        with self.signals.at_once():
            validation, translations = self.validator.validate(progress.step)
        if not was_last:
            progress.validation_seconds = time.monotonic() - started
        self._read_clock()
        is_best = progress.note_validation(validation)
        metrics.write_samples(progress.step, self.validator.pairs, translations)
        log.info(
            f"Validation at step {progress.step:,}, epoch {progress.position.epoch + 1}: "
            f"BLEU {validation.bleu:.2f}, perplexity {validation.perplexity:.2f}"
            + (" (best)" if is_best else "")
        )
        return {"valid_bleu": validation.bleu, "valid_perplexity": validation.perplexity}

    def _validation_is_due(self) -> bool:
        progress = self.progress
        on_schedule = progress.step % self.settings.train.valid_every == 0 or self._is_done()
        return on_schedule and progress.validated_step < progress.step

    def _is_done(self) -> bool:
        progress, patience = self.progress, self.settings.train.patience
        out_of_patience = patience is not None and progress.stale_validations >= patience
        return progress.step > 0 and (progress.share_done >= 1 or out_of_patience)

    def _read_clock(self) -> None:
        self.progress.seconds = time.monotonic() - self.clock_origin

    def _save(self) -> None:
        state = {"progress": self.progress.model_dump(), **self.updater.state_dict()}
        save_checkpoint(self.run.checkpoints, self.progress.step, state)
        self.saved_at = self.progress.seconds
        self._keep_if_best(self.progress)

    def _keep_if_best(self, progress: Progress) -> None:
        """This follows the checkpoint, so that after a kill between the two it can be redone."""
        if progress.best and progress.best.step == progress.step:
            self.live.save(self.run.model)

    def _restore(self) -> Progress:
        budget = self.settings.train.max_steps, self.settings.train.max_minutes
        state = load_checkpoint(self.run.checkpoints)
        if state is None:
            if self.run.model.exists():
                raise UserError(
                    f"{self.run.checkpoints} is empty, so the run cannot go on. Its model is "
                    "untouched. To train again, choose a new run_dir."
                )
            return Progress(leg=Leg(*budget))
        self.updater.load_state_dict(state)
        progress = Progress.model_validate(state["progress"])
        progress.resumed_from.append(progress.step)
        progress.set_budget(*budget)
        self._keep_if_best(progress)
        log.info(f"Resuming from step {progress.step:,}.")
        return progress
