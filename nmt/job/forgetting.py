"""What a fine-tuned model forgot of its parent's field and languages, for the final report."""

from collections.abc import Iterator, Mapping, Sequence

from nmt.config.settings import Direction
from nmt.data.directions import name_of
from nmt.data.pairs import Pair
from nmt.data.report import WORRYING_OVERLAP
from nmt.job.fine_tuning import shared_directions
from nmt.job.prepare import Prepared
from nmt.store.model_config import CONFIG, ModelConfig
from nmt.store.run_dir import ParentScores, RunDir
from nmt.text.moses import preprocess
from nmt.text.tokenizer import normalise

_WORRYING_LOSS = 0.1  # of the parent's BLEU on its own test set


def share_trained_on(sets: Mapping[Direction, Sequence[Pair]], prepared: Prepared) -> float:
    """Mixing in the parent's corpus brings back the test set that its run held out of it."""
    count = 0
    for each in prepared.directions:
        pairs, monolingual = sets.get(each.languages, []), set(each.monolingual)
        how = each.languages[0], each.settings.preprocessing
        sources = [preprocess(normalise(source), *how) for source, _ in pairs]
        seen = set(sources).intersection(source for source, _ in each.text.training_pairs())
        for source, (_, target) in zip(sources, pairs, strict=True):
            count += source in seen or normalise(target) in monolingual
    return count / sum(map(len, sets.values()))


def cost_of_fine_tuning(run: RunDir, parent: ParentScores) -> Iterator[str]:
    if own := parent.own_field:
        before, after = own.before, own.after
        yield (
            f"On the parent's own test set, BLEU went from {before.bleu:.2f} to {after.bleu:.2f}, "
            f"and chrF from {before.chrf:.2f} to {after.chrf:.2f}."
        )
        if (share := own.share_trained_on) > WORRYING_OVERLAP:
            yield f"This run trained on {share:.0%} of that set, which inflates the score."
    else:
        yield "The parent's own test set is not at hand to measure what it forgot."
    if not own or own.after.bleu < (1 - _WORRYING_LOSS) * own.before.bleu:
        yield "To keep the parent's field, train on both: data.train=[NEW,OLD] data.weights=[1,1]."
    if (run.parent / CONFIG).exists():
        old, new = (ModelConfig.read(folder / CONFIG) for folder in (run.parent, run.model))
        kept = shared_directions(old, new.all_directions).values()
        if lost := ", ".join(name_of(each) for each in old.all_directions if each not in kept):
            yield f"Unlike its parent, this model does not translate {lost}."
            yield "To keep a direction, train on its text too."
