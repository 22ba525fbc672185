"""`results.json`: what a finished run has spent, and how it scores."""

from collections.abc import Mapping

from pydantic import BaseModel

from nmt.config.parts import is_plugin
from nmt.config.settings import Metric, Scoring
from nmt.store.scores import ModelScores, Overlap, Search

PARENTS_WEIGHTS = "the parent's, which no step has beaten"


class ValidMetrics(BaseModel):
    bleu: float
    perplexity: float
    # These are measured only if the best weights are chosen by them.
    chrf: float | None = None
    chrfpp: float | None = None
    metric: float | None = None  # a plug-in's

    def rank(self, metric: Metric) -> tuple[float, float]:
        """Higher is better. Perplexity breaks a tie."""
        score = self.metric if is_plugin(metric) else getattr(self, metric)
        assert score is not None
        return -score if metric == "perplexity" else score, -self.perplexity


class ValidScores(ValidMetrics):
    held_out: bool | None = None  # whether the set was taken from the training text
    scoring: Scoring | None = None  # if it was not scored as cased, raw text
    search: Search | None = None
    overlap: Overlap | None = None


class TestScores(ModelScores):
    published_bleu: float | None = None
    published_for: str | None = None
    pairs: int
    held_out: bool
    inherited: bool = False  # whether it is a parent's or a teacher's test set
    directions: "Mapping[str, TestScores] | None" = None
    sets: "Mapping[str, TestScores] | None" = None


class ParentField(BaseModel):
    """The scores on the parent's own test set, before and after fine-tuning."""

    before: ModelScores
    after: ModelScores
    share_trained_on: float = 0  # of those pairs, in fine-tuning


class ParentScores(BaseModel):
    """The scores of the model that fine-tuning started from."""

    valid: ValidScores
    test: ModelScores | None = None
    own_field: ParentField | None = None


class Trial(BaseModel):
    """A student or its teacher on the test set."""

    model: str
    beam: int
    precision: str
    scores: ModelScores
    sentences_per_second: float


class Results(BaseModel):
    """Training fills in most fields, and the later stages add theirs."""

    steps: int
    epochs: float = 0.0
    target_tokens: int
    train_pairs: int | None = None
    skipped_updates: int | None = None  # for a gradient that was not finite
    seconds: float  # what the time budget counts
    train_seconds: float  # in updates alone
    processes: int
    resumed_from: list[int]
    weights: str  # which weights the model directory holds, in words
    valid: ValidScores
    parent: ParentScores | None = None
    test: TestScores | None = None  # none with `train.test=false`
    later_test: str | None = None  # the test sets' fingerprint, if the run started with others
    distillation: list[Trial] | None = None
