"""How many target tokens a model of some size can train on, within a run's budget."""

import math
from dataclasses import dataclass, replace

from nmt.config.architectures import Size
from nmt.config.request import Values

# With no budget, train for this many epochs, or for as long as the device can be expected to run.
DEFAULT_EPOCHS = 40
DEFAULT_CPU_MINUTES = 60
DEFAULT_GPU_MINUTES = 720
# A GPU idles on small updates: launching the kernels takes this long, whatever their size.
GPU_STEP_SECONDS = 0.025
R_DROP_SLOWDOWN = 2.1
SAMPLED_LOGITS = 1700  # in a row, with the batch's own tokens
# Of a time budget, what is left by validations, checkpoints and augmentation
_SHARE_IN_UPDATES = 0.9


@dataclass(frozen=True)
class Facts:
    """What the recipe knows about the corpus and the device."""

    pairs: int
    source_tokens: int
    target_tokens: int
    vocab_size: int
    vocab_limit: int
    valid_pairs: int
    flops: float  # the device's nominal speed
    on_cpu: bool
    speed_factor: float = 1.0  # the measured speed over the nominal one
    gpus: int = 1
    time_share: float = 1.0  # what other stages leave of a time budget
    is_pretrained: bool = False  # whether the run's parent is, or descends from, an imported model
    fits_in_memory: bool = True  # whether there is room to train all of that parent's parameters

    def with_synthetic(self, lines: int) -> "Facts":
        """The corpus with this many back-translated lines."""
        growth = 1 + lines / self.pairs
        return replace(
            self,
            pairs=self.pairs + lines,
            source_tokens=round(self.source_tokens * growth),
            target_tokens=round(self.target_tokens * growth),
        )


def nominal_speed(
    facts: Facts, size: Size, batch_tokens: int, is_sampled: bool, has_r_drop: bool
) -> float:
    """Target tokens a second. A weight costs 6 operations for each token."""
    logits = min(facts.vocab_size, SAMPLED_LOGITS) if is_sampled else facts.vocab_size
    speed = facts.gpus * facts.flops / (6 * (size.layer_parameters + size.d_model * logits))
    speed = speed if facts.on_cpu else min(speed, batch_tokens / GPU_STEP_SECONDS)
    return speed / R_DROP_SLOWDOWN if has_r_drop else speed


def largest_batch(facts: Facts) -> int:
    """Small enough that an epoch has many updates, and never larger than the paper's."""
    tokens = max(5 * math.sqrt(facts.target_tokens), 256)
    return min(2 ** round(math.log2(tokens)), 25_000)


@dataclass(frozen=True)
class Budget:
    """The tokens and the batch size that go with one size of model."""

    given: Values  # the settings that are known so far
    facts: Facts
    size: Size

    @property
    def tokens(self) -> float:
        if not (steps := self.given.get("train.max_steps")):
            return self._tokens_in_time
        in_steps = steps * self.batch_tokens
        return min(in_steps, self._tokens_in_time) if self._has_another_limit else in_steps

    @property
    def epochs(self) -> float:
        return self.tokens / self.facts.target_tokens

    @property
    def steps(self) -> int:
        return max(1, round(self.tokens / self.batch_tokens))

    @property
    def batch_tokens(self) -> int:
        """On a CPU, updates grow with the square root of the run's length. A GPU takes the most."""
        facts = self.facts
        if "train.batch_tokens" in self.given:
            return self.given["train.batch_tokens"]
        if not facts.on_cpu:
            return largest_batch(facts)
        # A run of T tokens takes 1.5 √T steps of √T / 1.5 tokens.
        by_time = math.sqrt(self._tokens_in_time) / 1.5
        steps = self.given.get("train.max_steps")
        by_length = steps / 1.5**2 if steps else by_time
        if self._has_another_limit:
            by_length = min(by_length, by_time)
        sixteen_sentences = 16 * facts.target_tokens / facts.pairs
        return min(256 * round(max(by_length, sixteen_sentences, 512) / 256), largest_batch(facts))

    @property
    def _has_another_limit(self) -> bool:
        """Whether the budget has a limit besides the steps."""
        return bool(self.given.get("train.max_minutes") or self.given.get("train.max_epochs"))

    @property
    def _tokens_in_time(self) -> float:
        """What the minutes and epochs allow, or else the default length of a run."""
        given = self.given
        facts = self.facts
        batch_tokens = given.get("train.batch_tokens") or largest_batch(facts)
        options = bool(given.get("train.sampled_softmax")), bool(given.get("train.consistency"))
        speed = facts.speed_factor * nominal_speed(facts, self.size, batch_tokens, *options)
        in_a_minute = 60 * speed * facts.time_share * _SHARE_IN_UPDATES
        in_epochs = (given.get("train.max_epochs") or math.inf) * facts.target_tokens
        in_minutes = (given.get("train.max_minutes") or math.inf) * in_a_minute
        if min(in_epochs, in_minutes) < math.inf:
            return min(in_epochs, in_minutes)
        minutes = DEFAULT_CPU_MINUTES if facts.on_cpu else DEFAULT_GPU_MINUTES
        return min(DEFAULT_EPOCHS * facts.target_tokens, minutes * in_a_minute)
