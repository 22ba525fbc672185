"""A stage of `nmt train`, and the job that passes through all stages."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from nmt.config.request import Request
from nmt.config.settings import Direction, Settings
from nmt.corpus.overlap import SeenText
from nmt.corpus.test_sets import TestText
from nmt.data.id_store import EncodedPairs
from nmt.job.mixing import Mix
from nmt.job.preparation import Prepared
from nmt.store.model_config import CONFIG, ModelConfig
from nmt.store.results import Results
from nmt.store.run_dir import RunDir, StoredPlan
from nmt.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from nmt.job.fitting import WaitingRanks


@dataclass
class Job:
    """What the stages hand to each other. A comment names the stage that sets a field."""

    request: Request
    settings: Settings  # the request's, and complete after `Resume` or `Plan`
    run: RunDir
    stages: "Sequence[Stage]"
    cleanup: ExitStack  # closed after the last stage
    is_dry_run: bool = False
    ranks: "WaitingRanks | None" = None  # the other processes under torchrun
    reported: set[str] = field(default_factory=set)  # the corpora that a sweep has reported on
    # Resume
    is_resumed: bool = False
    is_trained: bool = False  # an earlier command has spent the budget
    is_finished: bool = False  # and has stored results that still hold
    # Resume or Inherit
    tokenizer: Tokenizer | None = None  # None if one is to be learnt
    inherited: SeenText = field(default_factory=SeenText)  # seen by a parent or a teacher
    # Inherit
    extended: ModelConfig | None = None  # the parent, if its vocabulary may grow
    # Prepare
    fingerprints: dict[str, str] = field(default_factory=dict)
    prepared: Prepared = field(init=False)
    test_sets: dict[Direction, TestText] = field(default_factory=dict)
    later_test: str | None = None  # their fingerprint, if the run started with others
    # Plan
    plan: StoredPlan | None = None
    # Synthetic
    synthetic: Sequence[EncodedPairs] = ()
    spent_seconds: float = 0.0  # of the time budget, before the first step
    initial_weights: Path | None = None
    # Fit
    mix: Mix = field(init=False)
    results: Results = field(init=False)  # `Finish` stores them

    @property
    def directions(self) -> list[Direction]:
        """Those that the run trains."""
        if self.is_prepared:
            return self.prepared.languages
        return ModelConfig.read(self.run.model / CONFIG).all_directions

    @property
    def is_prepared(self) -> bool:
        """False in a dry run that would download, and in a run that is finished or only tested."""
        return hasattr(self, "prepared")


class Stage(ABC):
    after_a_stop = "The same command resumes the run."

    def is_due(self, job: Job) -> bool:
        return not job.is_finished

    def budget_share(self, settings: Settings) -> float:
        """The most of a time budget that it takes from training."""
        return 0.0

    @abstractmethod
    def run(self, job: Job) -> None:
        """Do the work. A run may be stopped at any moment, and then comes here again."""

    def report(self, job: Job) -> list[str]:
        """Its paragraphs of the final report, made from what is stored."""
        return []
