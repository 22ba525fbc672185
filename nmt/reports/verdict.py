"""What a finished run's model is good for, and the step that is most likely to improve it."""

from collections.abc import Iterator, Mapping, Sequence

from nmt.store.results import Results
from nmt.text.verdict import is_useless, use_of

SMALL_CORPUS = 20_000  # pairs
PRETRAINED = (
    "start from a pretrained model, as in train.init_from=hf://Helsinki-NLP/opus-mt-SOURCE-TARGET"
)
_GOOD_BLEU = 40
_FEW_PAIRS = 100
_TELLING_OVERLAP = 0.1
_OTHER_FIELD = 0.5  # a test BLEU under this share of the validation's
_RISING = 0.97  # perplexity at the end, as a share of the lowest in the run's first two thirds
_FEW_EPOCHS = 10


def seems_useless(results: Results) -> bool:
    scores = results.test or results.valid
    return is_useless(scores.bleu, scores.chrf)


def verdict(results: Results) -> list[str]:
    """Test sets that the model serves differently get a sentence each."""
    test = results.test
    sets = test.sets or {} if test else {}
    uses = {f"the set {name}": use_of(part.bleu, part.chrf) for name, part in sets.items()}
    if len(set(uses.values())) < 2:
        scores = test or results.valid
        uses = {f"its {'test' if test else 'validation'} set": use_of(scores.bleu, scores.chrf)}
    lines = [f"On text like {text}, this model {use}." for text, use in uses.items()]
    lines.append("That goes by BLEU and chrF, and the thresholds are rules of thumb.")
    if not test:
        return lines
    directions = test.directions or {}
    useless = [name for name, part in directions.items() if is_useless(part.bleu, part.chrf)]
    if useless and not seems_useless(results):
        lines.append(f"By the same rules, it is of no use for {', '.join(useless)}.")
    if test.overlap and test.overlap.in_training > _TELLING_OVERLAP * test.pairs:
        lines.append("Much of that set was in training, so on new text it will do worse.")
    elif test.pairs < _FEW_PAIRS:
        lines.append(f"A score on only {test.pairs} pairs can be far off.")
    return lines


def next_steps(
    results: Results, metrics: Sequence[Mapping[str, float]], is_pretrained: bool
) -> list[str]:
    first, *others = _remedies(results, metrics, is_pretrained)
    return [f"Most likely to help: {first}.", *(f"Or {other}." for other in others[:1])]


def _remedies(
    results: Results, metrics: Sequence[Mapping[str, float]], is_pretrained: bool
) -> Iterator[str]:
    valid = results.valid
    test = results.test or valid
    sets = results.test.sets or {} if results.test else {}
    by_name = {f"the set {name}": part.bleu for name, part in sets.items()}
    name, bleu = min(by_name.items(), key=lambda item: item[1], default=("the test set", test.bleu))
    if bleu < _OTHER_FIELD * valid.bleu and not is_useless(valid.bleu, valid.chrf):
        yield f"add training text like {name}, since the validation set scores {valid.bleu:.1f}"
    pairs = results.train_pairs
    if pairs and pairs < SMALL_CORPUS and not is_pretrained and test.bleu < _GOOD_BLEU:
        yield f"{PRETRAINED}, since {pairs:,} pairs are a small corpus"
    if _was_rising(results, metrics):
        command = "the run's first" if results.later_test else "the same"
        yield f"give {command} command a larger budget, since validation was still rising"
    else:
        yield "add more text to data.train, since validation had stopped rising"


def _was_rising(results: Results, metrics: Sequence[Mapping[str, float]]) -> bool:
    """By perplexity, which is steadier than BLEU. A falling learning rate always gains a little."""
    rows = [row for row in metrics if "valid_perplexity" in row]
    early = [row["valid_perplexity"] for row in rows if row["step"] <= results.steps * 2 / 3]
    if not early:
        return results.epochs < _FEW_EPOCHS
    return rows[-1]["valid_perplexity"] < _RISING * min(early)
