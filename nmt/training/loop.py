"""The training loop: update, validate, log and save, until the budget is spent.

Every process of a team runs it. They share the leader's clock, so they all decide alike.
"""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace

import numpy as np
import torch

from nmt.config.settings import Settings
from nmt.data.batching import Position
from nmt.data.id_store import EncodedPairs
from nmt.data.pairs import Pair
from nmt.device import Runtime
from nmt.errors import PieceTooLarge, Stopped
from nmt.model_config import ModelConfig
from nmt.model_dir import StoredModel
from nmt.models import build_model
from nmt.run_dir import RunDir
from nmt.signals import StopSignals
from nmt.tokenizer import Tokenizer
from nmt.training.display import Display
from nmt.training.feed import Feed, Share
from nmt.training.keeper import Keeper
from nmt.training.metrics_log import MetricsLog, Row, Window
from nmt.training.piece_size import first_piece_tokens, remember_piece_tokens
from nmt.training.progress import Progress
from nmt.training.schedule import learning_rate
from nmt.training.team import Team
from nmt.training.update import Updater
from nmt.training.validation import Findings, Validator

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
        team: Team,
    ) -> None:
        self.settings, self.run, self.runtime, self.team = settings, run, runtime, team
        torch.manual_seed(settings.seed)
        model = build_model(settings.model, len(tokenizer)).to(runtime.device)
        piece_tokens = first_piece_tokens(settings, run, model, train, runtime)
        log.info(
            f"Training {model.count_parameters():,} parameters on {runtime}"
            + (f", in each of {team.size} processes." if team.size > 1 else ".")
        )
        live = StoredModel(ModelConfig.of(settings), model, tokenizer)
        self.feed = Feed(
            train,
            settings.train.batch_tokens,
            piece_tokens,
            settings.seed,
            runtime,
            team,
            settings.data.weights,
        )
        self.updater = Updater(model, settings.optim, settings.train.label_smoothing, runtime, team)
        self.validator = Validator(live, valid, settings.data, runtime, team, piece_tokens)
        self.keeper = Keeper(run, settings.train, live, self.updater, team)
        self.progress = self.keeper.restore()
        self.metrics = MetricsLog(run, is_silent=not team.is_leader)
        self.window = Window()
        self.signals = StopSignals(deferred=True)
        self.stop_signal = 0  # once the team has agreed on one
        self.saved_at = self.progress.seconds
        self.clock_origin = 0.0

    def train(self) -> Progress:
        progress = self.progress
        validates_first = self._validation_is_due()  # the parent, or where a signal cut one short
        self.metrics.start(first_step=progress.step + (0 if validates_first else 1))
        self.clock_origin = time.monotonic() - progress.seconds
        with self.signals, ExitStack() as stack:
            stack.callback(self.keeper.finish_writing)
            display = stack.enter_context(Display(progress, is_silent=not self.team.is_leader))
            if validates_first:
                self._finish_step()
            while not self._is_done() and not self.stop_signal:
                try:
                    self._take_steps(display)
                except PieceTooLarge as error:
                    self._shrink_pieces(error)
                except Stopped:
                    self._confer()
            self.keeper.finish_writing()
            _, self.stop_signal = self.team.agree(0, self.signals.received)
            if self.stop_signal:
                self.keeper.save(progress)
                self.keeper.finish_writing()
                log.info(f"Saved at step {progress.step:,}. The same command resumes the run.")
                raise Stopped(self.stop_signal)
        if progress.share_done < 1:
            log.info(f"Stopped early: {progress.stale_validations} validations brought no gain.")
        return progress

    def _take_steps(self, display: Display) -> None:
        with closing(self.feed.shares(self.progress.position)) as shares:
            while not self._is_done() and not self.stop_signal:
                started = time.monotonic()
                self._update(*next(shares), started)
                display.show(self.window.summary())
                self._finish_step()

    def _shrink_pieces(self, error: PieceTooLarge) -> None:
        """One process tries the update again. In a team, the others are stuck waiting for it."""
        remember_piece_tokens(self.run, self.runtime, error.smaller_tokens)
        if self.team.size > 1:
            raise error
        log.warning(f"Memory ran out. Going on in pieces of {error.smaller_tokens:,} tokens.")
        self.feed = replace(self.feed, piece_tokens=error.smaller_tokens)

    def _update(self, share: Share, position: Position, started: float) -> None:
        progress, step = self.progress, self.progress.step + 1
        # Dropout depends on the step's number alone, so resuming needs no random state.
        seeds = np.random.SeedSequence([self.settings.seed, step, self.team.rank])
        torch.manual_seed(int(seeds.generate_state(1)[0]))
        rate = learning_rate(self.settings.optim, progress.leg, step, progress.committed_seconds)
        # A large model's update takes minutes on a CPU, so a lone process drops it at a signal.
        self.updater.update(share, rate, self.signals.check if self.team.size == 1 else None)
        progress.step, progress.position, progress.rate = step, position, rate
        self._confer()
        results = self.updater.results(wait=self._validation_is_due() or self._row_is_due())
        seconds = time.monotonic() - started
        progress.target_tokens += share.update_tokens
        progress.train_seconds += seconds
        self.window.add(results, share.update_tokens, seconds)

    def _finish_step(self) -> None:
        progress, scores = self.progress, Row()
        if self._validation_is_due() and not (scores := self._validate()):
            return  # a signal came, so the resumed run finishes this step
        if scores or self._row_is_due():
            state = {"learning_rate": progress.rate, "seconds": progress.seconds}
            self.metrics.write(progress.step, self.window.summary() | state | scores)
            self.window = Window()
        is_overdue = progress.seconds - self.saved_at >= _MAX_SECONDS_BETWEEN_SAVES
        is_due = scores or is_overdue or progress.step % self.settings.train.save_every == 0
        if is_due and not self.stop_signal:
            self.keeper.save(progress)
            self.saved_at = progress.seconds

    def _validate(self) -> Row:
        """Empty if a signal cut the validation short."""
        progress, findings = self.progress, list[Findings]()
        was_last, started = progress.share_done >= 1, progress.seconds
        for part in self.validator.parts:
            if not self.stop_signal:
                with suppress(Stopped), self.signals.at_once():
                    findings.append(self.validator.examine(part))
                self._confer()
        if self.stop_signal:
            return {}
        validation, translations = self.validator.score(progress.step, findings)
        if not was_last:
            progress.validation_seconds = progress.seconds - started
        is_best = progress.note_validation(validation)
        self.metrics.write_samples(progress.step, self.validator.pairs, translations)
        self.metrics.write_alignment(progress.step, self.validator.inspect_example())
        when = f"at step {progress.step:,}, epoch {progress.position.epoch + 1}"
        log.info(
            f"Validation {when if progress.step else 'before fine-tuning'}: "
            f"BLEU {validation.bleu:.2f}, perplexity {validation.perplexity:.2f}"
            + (" (best)" if is_best else "")
        )
        return {"valid_bleu": validation.bleu, "valid_perplexity": validation.perplexity}

    def _confer(self) -> None:
        now = time.monotonic() - self.clock_origin
        self.progress.seconds, self.stop_signal = self.team.agree(now, self.signals.received)

    def _row_is_due(self) -> bool:
        return self.progress.step % self.settings.train.log_every == 0

    def _validation_is_due(self) -> bool:
        progress = self.progress
        on_schedule = progress.step % self.settings.train.valid_every == 0
        is_due = (on_schedule and not progress.last_validation_is_near) or self._is_done()
        return is_due and progress.validated_step < progress.step

    def _is_done(self) -> bool:
        progress, patience = self.progress, self.settings.train.patience
        out_of_patience = patience is not None and progress.stale_validations >= patience
        return progress.step > 0 and (progress.share_done >= 1 or out_of_patience)
