"""The settings for a corpus that has no preset. Each rule fills in only what was left open.

The rules read the corpus's size, the budget and the device's speed. They read no clock: under a
time budget, `planning.py` measures the speed first.
"""

import math
from dataclasses import dataclass, replace

from nmt.config.architectures import Size
from nmt.config.request import Request, Values, check, flatten
from nmt.config.settings import Settings
from nmt.job.budget import SAMPLED_LOGITS, Budget, Facts

FINE_TUNING_LR_FACTOR = 0.5  # times the learning rate for a new model
PRETRAINED_LR = 3e-3  # as a share of each weight's size
PRETRAINED_LR_OF_OTHERS = 1e-4  # for an optimiser whose steps do not follow that size
LORA_RANK = 16
_EPOCHS_WITHOUT_DROPOUT = 2  # a pretrained model is large for its corpus, and soon memorises it
_SHARE_IN_A_VALIDATION = 0.04  # of the pairs that a pretrained model trains on
_FEWEST_VALIDATION_PAIRS = 100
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
SAMPLES = 1024  # of a sampled softmax
TOKENS_PER_WEIGHT = 2.0
LONG_SENTENCE_TOKENS = 20
_STEPS_THAT_REPAY_WORKERS = 1000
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
class Recipe:
    settings: Settings
    chosen: Values  # the settings that the recipe added
    budget: Budget  # under a time budget, its tokens and steps are estimates


def for_a_student(size: Size) -> Size:
    """The decoder runs once for each token, so its depth costs most (Kasai and others, 2021)."""
    # A wider model has a larger output layer, beside which a second layer costs little.
    return size._replace(decoder_layers=min(size.decoder_layers, 1 if size.d_model <= 128 else 2))


def complete(request: Request, facts: Facts) -> Recipe:
    given = request.given
    budget = budget_of(request, facts)
    regularisers = _regularisers(given, budget.epochs)
    budget = replace(budget, given=regularisers | budget.given)
    optimiser = _optimiser(given, budget.size, budget.steps)
    steps_per_epoch = facts.target_tokens / budget.batch_tokens
    short_sources = facts.source_tokens < LONG_SENTENCE_TOKENS * facts.pairs
    chosen = {
        **flatten(request.settings.model.recipe_settings(budget.size, short_sources), "model."),
        **regularisers,
        **optimiser,
        "optim.weight_decay": _weight_decay(optimiser | given, budget.steps, steps_per_epoch),
        "train.batch_tokens": budget.batch_tokens,
        **_softmax(request.settings, facts),
        "train.augment": True,
        "train.compile": "auto",
        **_regrouping(given, facts, budget.steps),
        **_checkpoints(given, facts),
        **(LOWER_CASED if request.settings.data.preprocessing == "lowercase-tokenized" else {}),
        **(MULTILINGUAL if request.settings.data.is_multilingual else {}),
        "train.valid_every": _validation_interval(budget.steps, budget.batch_tokens, facts),
        **_search(given, facts),
        **(_for_a_pretrained_model(given, budget) if facts.is_pretrained else {}),
    }
    chosen = {key: value for key, value in chosen.items() if key not in given}
    if not any(request.settings.train.budget):
        chosen["train.max_steps"] = budget.steps
    if not given.get("tokenizer.vocab_size"):
        chosen["tokenizer.vocab_size"] = facts.vocab_limit
    return Recipe(check(given | chosen), chosen, budget)


def budget_of(request: Request, facts: Facts) -> Budget:
    """For the largest model for which both the corpus and the budget have enough tokens."""
    given = _softmax(request.settings, facts) | request.given
    fixed = {name: given[f"model.{name}"] for name in Size._fields if f"model.{name}" in given}
    usual = map(for_a_student, SIZES) if given.get("train.teacher") else SIZES
    budgets = [Budget(given, facts, size._replace(**fixed)) for size in usual]
    fitting = [
        budget
        for budget in budgets
        if budget.size.layer_parameters <= 500_000 + 4 * facts.target_tokens
        and TOKENS_PER_WEIGHT * budget.size.layer_parameters <= budget.tokens
    ]
    return fitting[-1] if fitting else budgets[0]


def _softmax(settings: Settings, facts: Facts) -> Values:
    """A GPU's batch holds much of the vocabulary anyway, and sampling would make it wait."""
    pays = facts.on_cpu and facts.vocab_size > 2 * SAMPLED_LOGITS and settings.train.has_plain_loss
    return {"train.sampled_softmax": SAMPLES * (2 if facts.is_pretrained else 1)} if pays else {}


def _regrouping(given: Values, facts: Facts, steps: int) -> Values:
    """Worker processes spare padding and leave the GIL to training, but take seconds to start."""
    varies = given.get("train.augment", True) or given.get("tokenizer.dropout")
    pays = steps >= _STEPS_THAT_REPAY_WORKERS or not facts.on_cpu
    return {"train.regroup": True} if varies and pays else {}


def _checkpoints(given: Values, facts: Facts) -> Values:
    """A GPU takes a thousand steps in a minute or two."""
    return {} if facts.on_cpu or "train.save_every" in given else {"train.checkpoint_minutes": 10}


def _regularisers(given: Values, epochs: float) -> Values:
    """More epochs get more noise, to keep the model from memorising the pairs."""
    dropout = 0.0 if epochs < 7 else 0.1 if epochs < 25 else 0.2 if epochs < 60 else 0.3
    # Without dropout, R-Drop's two passes would be the same.
    pays = epochs > MANY_EPOCHS and given.get("model.dropout", dropout) > 0
    pays = pays and not given.get("train.objective")
    weight = given.get("train.consistency", R_DROP_WEIGHT if pays else 0.0)
    dropout = min(max(dropout, 0.1), 0.25) if weight else dropout
    return {"model.dropout": dropout, "train.consistency": weight}


def _weight_decay(optimiser: Values, steps: int, steps_per_epoch: float) -> float:
    """Weights forget an update over 1 / (lr × decay) steps. Any sooner, and the model underfits."""
    if optimiser["optim.name"] != "muon":
        return 0.05
    remembered = max(2 * steps_per_epoch, steps / 3)
    return round(min(max(1 / (optimiser["optim.lr"] * remembered), 0.05), 0.5), 2)


def _optimiser(given: Values, size: Size, steps: int) -> Values:
    """Muon, on a schedule that ends with the budget. Wider models get lower learning rates."""
    name = given.get("optim.name", "muon")
    narrowness = 128 / max(size.d_model, 128)
    for_muon = min(7e-3 * math.sqrt(narrowness), 1e-2 * narrowness)  # the two meet near width 256
    lr = for_muon if name == "muon" else 3e-3 * narrowness
    chosen: Values = {"optim.name": name, "optim.schedule": "linear"}
    if name == "muon":  # Adam then has the embeddings, and a rare token's gradient comes seldom
        chosen["optim.betas"] = [0.9, 0.998]
    factor = FINE_TUNING_LR_FACTOR if given.get("train.init_from") else 1
    if given.get("optim.schedule") == "inverse_sqrt":
        warmup = given.get("optim.warmup_steps", min(4000, max(1, steps // 5)))
        papers_peak = (size.d_model * max(1, warmup or 4000)) ** -0.5
        if "optim.warmup_steps" in given:
            return chosen | {"optim.lr": papers_peak * factor}
        lr = min(lr, papers_peak)
        chosen["optim.warmup_steps"] = warmup
    return chosen | {"optim.lr": float(f"{lr * factor:.4g}")}


def _for_a_pretrained_model(given: Values, budget: Budget) -> Values:
    """Such a model is large for its budget, so a whole validation set would take too long."""
    facts = budget.facts
    pairs = budget.epochs * facts.pairs * _SHARE_IN_A_VALIDATION
    pairs = max(round(pairs), _FEWEST_VALIDATION_PAIRS)
    facts = replace(facts, valid_pairs=min(pairs, facts.valid_pairs))
    chosen: Values = {
        "optim.weight_decay": 0.0,
        "train.valid_pairs": pairs,
        "train.valid_every": _validation_interval(budget.steps, budget.batch_tokens, facts),
    }
    if budget.epochs > _EPOCHS_WITHOUT_DROPOUT:
        chosen["model.dropout"] = max(budget.given["model.dropout"], 0.1)
    if not (facts.fits_in_memory or "train.freeze" in given):
        chosen["train.lora_rank"] = LORA_RANK
    if given.get("optim.name", "relative_adam") != "relative_adam":
        return chosen | {"optim.lr": PRETRAINED_LR_OF_OTHERS}
    return chosen | {"optim.name": "relative_adam", "optim.lr": PRETRAINED_LR}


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
