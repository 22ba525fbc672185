"""The settings for a corpus that has no preset. Each rule fills in only what was left open.

The rules read the corpus's size, the budget and the device's nominal speed. They never read a
clock, so the same command makes the same plan.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nmt.config.architectures import Size
from nmt.config.request import Request, Values, check, flatten
from nmt.config.settings import Settings
from nmt.corpus.text_store import TextSummary
from nmt.text.tokenizer import RESERVED_PIECES

# With no budget, train for this many epochs, or for as long as the device can be expected to run.
DEFAULT_EPOCHS = 40
DEFAULT_CPU_MINUTES = 60
DEFAULT_GPU_MINUTES = 720
# A GPU idles on small updates: launching the kernels takes this long, whatever their size.
GPU_STEP_SECONDS = 0.025
FINE_TUNING_LR_FACTOR = 0.5  # times the learning rate for a new model
# Settings that shape the corpus, and so cannot wait for its size.
BEFORE_PREPARING = {
    "data.drop_misaligned": True,
    "data.drop_noisy": True,
    "data.drop_overlap": True,
}
# Settings that follow the length of a run, so that a reverse model makes its own.
BY_EPOCHS = {
    "model.dropout",
    "tokenizer.dropout",
    "train.consistency",
    "train.batch_tokens",
    "train.valid_every",
    "optim.weight_decay",
    "search.max_length_ratio",
    "search.max_extra_tokens",
}
# A small language's BLEU is close to 0, where it is mostly noise. Its chrF is steady.
MULTILINGUAL = {"data.temperature": 3.0, "train.select_by": "chrf"}
# Against cased references, a model that writes no capitals would be judged by what it cannot learn.
LOWER_CASED = {"train.valid_lowercase": True}
# R-Drop repays its second pass only if a run without it would make more epochs than this.
MANY_EPOCHS = 45
R_DROP_WEIGHT = 2.0
R_DROP_SLOWDOWN = 2.1
SIZES = [
    Size(64, 3, 2),
    Size(96, 3, 2),
    Size(128, 3, 2),
    Size(128, 4, 3),
    Size(192, 4, 3),
    Size(256, 6, 3),
    Size(384, 6, 4),
    Size(512, 6, 6),
    Size(1024, 6, 6),
]


@dataclass(frozen=True)
class Facts:
    """What the rules know about the corpus and the device."""

    pairs: int
    source_tokens: int
    target_tokens: int
    vocab_size: int
    vocab_limit: int
    valid_pairs: int
    flops: float  # the device's nominal speed
    on_cpu: bool


@dataclass(frozen=True)
class Recipe:
    settings: Settings
    chosen: Values  # the settings that the recipe added
    steps: int  # under a time budget, an estimate


def with_synthetic(facts: Facts, lines: int) -> Facts:
    """The corpus with this many back-translated lines."""
    growth = 1 + lines / facts.pairs
    return replace(
        facts,
        pairs=facts.pairs + lines,
        source_tokens=round(facts.source_tokens * growth),
        target_tokens=round(facts.target_tokens * growth),
    )


def for_a_student(size: Size) -> Size:
    """The decoder runs once for each token, so its depth costs most (Kasai and others, 2021)."""
    # A wider model has a larger output layer, beside which a second layer costs little.
    return size._replace(decoder_layers=min(size.decoder_layers, 1 if size.d_model <= 128 else 2))


def vocab_size(texts: Sequence[TextSummary]) -> int:
    """One piece for each character, and more merges the more text there is."""
    merges = min(13 * sum(text.characters for text in texts) ** 0.4, 31_000)
    return 64 * math.ceil((RESERVED_PIECES + max(text.alphabet for text in texts) + merges) / 64)


def complete(request: Request, facts: Facts) -> Recipe:
    given = request.given
    size = _size(given, facts)
    epochs = _tokens_to_train_on(given, facts, size) / facts.target_tokens
    regularisers = _regularisers(given, epochs)
    if regularisers["train.consistency"]:
        facts = replace(facts, flops=facts.flops / R_DROP_SLOWDOWN)
    batch_tokens = _batch_tokens(given, facts, size)
    tokens = _tokens_to_train_on(given, facts, size)
    steps = max(1, round(tokens / batch_tokens))
    optimiser = _optimiser(given, size, steps)
    chosen = {
        **flatten(request.settings.model.recipe_settings(size), "model."),
        **regularisers,
        **optimiser,
        "optim.weight_decay": _weight_decay(optimiser | given, facts.target_tokens / batch_tokens),
        "train.batch_tokens": batch_tokens,
        "train.augment": True,
        "train.compile": "auto",
        **_for_a_gpu(given, facts),
        **(LOWER_CASED if request.settings.data.preprocessing == "lowercase-tokenized" else {}),
        **(MULTILINGUAL if request.settings.data.is_multilingual else {}),
        "train.valid_every": _validation_interval(steps, batch_tokens, facts),
        **_search(given, facts),
    }
    chosen = {key: value for key, value in chosen.items() if key not in given}
    if not any(request.settings.train.budget):
        chosen["train.max_steps"] = steps
    if not given.get("tokenizer.vocab_size"):
        chosen["tokenizer.vocab_size"] = facts.vocab_limit
    return Recipe(check(given | chosen), chosen, steps)


def _size(given: Values, facts: Facts) -> Size:
    """The largest model for which both the corpus and the budget have enough tokens."""
    fixed = {name: given[f"model.{name}"] for name in Size._fields if f"model.{name}" in given}
    usual = map(for_a_student, SIZES) if given.get("train.teacher") else SIZES
    sizes = [size._replace(**fixed) for size in usual]
    fitting = [
        size
        for size in sizes
        if size.layer_parameters <= 500_000 + 4 * facts.target_tokens
        and 1.4 * size.layer_parameters <= _tokens_to_train_on(given, facts, size)
    ]
    return fitting[-1] if fitting else sizes[0]


def _tokens_to_train_on(given: Values, facts: Facts, size: Size) -> float:
    tokens = _tokens_in_time(given, facts, size)
    if steps := given.get("train.max_steps"):
        in_steps = steps * _batch_tokens(given, facts, size)
        return min(in_steps, tokens) if _has_another_limit(given) else in_steps
    return tokens


def _has_another_limit(given: Values) -> bool:
    """Whether the budget has a limit besides the steps."""
    return bool(given.get("train.max_minutes") or given.get("train.max_epochs"))


def _tokens_in_time(given: Values, facts: Facts, size: Size) -> float:
    """The target tokens that the minutes and epochs allow, or else the default length of a run."""
    flops_per_token = 6 * (size.layer_parameters + size.d_model * facts.vocab_size)
    tokens_per_minute = 60 * facts.flops / flops_per_token
    if not facts.on_cpu:
        batch_tokens = given.get("train.batch_tokens") or largest_batch(facts)
        tokens_per_minute = min(tokens_per_minute, 60 * batch_tokens / GPU_STEP_SECONDS)
    in_epochs = (given.get("train.max_epochs") or math.inf) * facts.target_tokens
    in_minutes = (given.get("train.max_minutes") or math.inf) * tokens_per_minute
    if min(in_epochs, in_minutes) < math.inf:
        return min(in_epochs, in_minutes)
    minutes = DEFAULT_CPU_MINUTES if facts.on_cpu else DEFAULT_GPU_MINUTES
    return min(DEFAULT_EPOCHS * facts.target_tokens, minutes * tokens_per_minute)


def _batch_tokens(given: Values, facts: Facts, size: Size) -> int:
    """On a CPU, updates grow with the square root of the run's length. A GPU takes the largest."""
    if "train.batch_tokens" in given:
        return given["train.batch_tokens"]
    if not facts.on_cpu:
        return largest_batch(facts)
    # A run of T tokens takes √T steps of √T tokens.
    by_time = math.sqrt(_tokens_in_time(given, facts, size))
    by_length = given.get("train.max_steps") or by_time
    if _has_another_limit(given):
        by_length = min(by_length, by_time)
    sixteen_sentences = 16 * facts.target_tokens / facts.pairs
    return min(256 * round(max(by_length, sixteen_sentences, 512) / 256), largest_batch(facts))


def largest_batch(facts: Facts) -> int:
    """Small enough that an epoch has many updates, and never larger than the paper's."""
    tokens = max(5 * math.sqrt(facts.target_tokens), 256)
    return min(2 ** round(math.log2(tokens)), 25_000)


def _for_a_gpu(given: Values, facts: Facts) -> Values:
    """A GPU computes on padding, and takes a thousand steps in a minute or two."""
    if facts.on_cpu:
        return {}
    chosen: Values = {}
    if given.get("train.augment", True) or given.get("tokenizer.dropout"):
        chosen["train.regroup"] = True
    if "train.save_every" not in given:
        chosen["train.checkpoint_minutes"] = 10
    return chosen


def _regularisers(given: Values, epochs: float) -> Values:
    """More epochs get more noise, to keep the model from memorising the pairs."""
    dropout = 0.0 if epochs < 5 else 0.1 if epochs < 25 else 0.2 if epochs < 60 else 0.3
    # Without dropout, R-Drop's two passes would be the same.
    pays = epochs > MANY_EPOCHS and given.get("model.dropout", dropout) > 0
    pays = pays and not given.get("train.objective")
    weight = given.get("train.consistency", R_DROP_WEIGHT if pays else 0.0)
    dropout = min(max(dropout, 0.1), 0.25) if weight else dropout
    return {"model.dropout": dropout, "train.consistency": weight}


def _weight_decay(optimiser: Values, steps_per_epoch: float) -> float:
    """Weights forget an update over 1 / (lr × decay) steps. With Muon, make that two epochs."""
    if optimiser["optim.name"] != "muon":
        return 0.05
    return round(min(max(1 / (optimiser["optim.lr"] * 2 * steps_per_epoch), 0.05), 0.5), 2)


def _optimiser(given: Values, size: Size, steps: int) -> Values:
    """Muon, on a schedule that ends with the budget. Wider models get lower learning rates."""
    name = given.get("optim.name", "muon")
    narrowness = 128 / max(size.d_model, 128)
    lr = 8e-3 * math.sqrt(narrowness) if name == "muon" else 3e-3 * narrowness
    chosen: Values = {"optim.name": name, "optim.schedule": "linear"}
    factor = FINE_TUNING_LR_FACTOR if given.get("train.init_from") else 1
    if given.get("optim.schedule") == "inverse_sqrt":
        warmup = given.get("optim.warmup_steps", min(4000, max(1, steps // 5)))
        papers_peak = (size.d_model * max(1, warmup or 4000)) ** -0.5
        if "optim.warmup_steps" in given:
            return chosen | {"optim.lr": papers_peak * factor}
        lr = min(lr, papers_peak)
        chosen["optim.warmup_steps"] = warmup
    return chosen | {"optim.lr": float(f"{lr * factor:.4g}")}


def _search(given: Values, facts: Facts) -> Values:
    """A tighter length cap than the paper's length + 50, which ends short searches sooner."""
    ratio = max(1.0, round(2 * facts.target_tokens / facts.source_tokens, 1))
    extra_tokens = 50 if "search.max_length_ratio" in given else 10
    return {
        "search.max_length_ratio": ratio,
        "search.max_extra_tokens": extra_tokens,
        "search.length_penalty": 1.0,  # with the paper's 0.6, translations are a little short
        "search.engine": "auto",
    }


def _validation_interval(steps: int, batch_tokens: int, facts: Facts) -> int:
    """From 3 to 20 validations, each after at least 50 times as many tokens as it translates."""
    tokens_between = 50 * facts.valid_pairs * facts.target_tokens / facts.pairs
    tokens_between = max(tokens_between, min(400_000, 10 * facts.target_tokens))
    validations = min(max(3, round(steps * batch_tokens / tokens_between)), 20)
    return max(50, math.ceil(steps / validations))
