"""What fine-tuning has gained, and what the model forgot of its parent's field and languages."""

from collections.abc import Iterator

from nmt.config.settings import Direction, Settings
from nmt.corpus.directions import name_of, names_of
from nmt.corpus.overlap import SeenText
from nmt.corpus.test_sets import TestText
from nmt.job.fine_tuning import shared_directions
from nmt.job.lineage import inherited_by, seen_by
from nmt.job.scoring import evaluate_folder, mean_of
from nmt.job.stage import Job, Stage
from nmt.store.model_config import CONFIG, ModelConfig
from nmt.store.results import ParentField, ParentScores
from nmt.store.run_dir import RunDir
from nmt.system.console import log

_WORRYING_LOSS = 0.1  # of the parent's BLEU on its own test set


class CompareWithParent(Stage):
    def is_due(self, job: Job) -> bool:
        return job.results.parent is not None and not job.is_finished

    def run(self, job: Job) -> None:
        run = job.run
        parent = job.results.parent
        assert parent
        if job.results.valid.bleu < parent.valid.bleu:
            log.warning(
                "Fine-tuning lowered the validation BLEU. Keep the parent, or lower optim.lr."
            )
        parent.test = None
        parent.own_field = None
        if job.results.test:
            log.info("Translating them with the parent too.")
            inherited = inherited_by(run)
            sets = job.test_sets
            parent.test = mean_of(evaluate_folder(run.parent, job.settings, sets, inherited))
            seen = seen_by(run.model)
            parent.own_field = _score_parents_field(
                run, job.settings, job.directions, seen, inherited
            )

    def report(self, job: Job) -> list[str]:
        parent = job.results.parent
        if not (parent and parent.test and job.results.test):
            return []
        before = parent.test
        lines = [f"Before fine-tuning: BLEU {before.bleu:.2f}, chrF {before.chrf:.2f}"]
        for name, scores in before.several_sets.items():
            lines.append(f"  {name}: BLEU {scores.bleu:.2f}, chrF {scores.chrf:.2f}")
        lines += [f"  {line}" for line in before.conditions_unlike(job.results.test)]
        return ["\n".join([*lines, *_cost_of_fine_tuning(job.run, parent)])]


def _score_parents_field(
    run: RunDir,
    settings: Settings,
    directions: list[Direction],
    seen: SeenText,
    inherited: SeenText,
) -> ParentField | None:
    """Both models' scores on the parent's own test set, if the run has a copy of that."""
    pairs = stored.pairs if (stored := run.read_parent_test()) else {}
    sets = {d: TestText(pairs[name_of(d)]) for d in directions if name_of(d) in pairs}
    if not sets:
        return None
    log.info("Translating the parent's own test set with both.")
    before = mean_of(evaluate_folder(run.parent, settings, sets, inherited))
    after = mean_of(evaluate_folder(run.model, settings, sets, seen))
    assert before.overlap and after.overlap
    newly_seen = after.overlap.in_training - before.overlap.in_training
    return ParentField(
        before=before, after=after, share_trained_on=newly_seen / after.overlap.pairs
    )


def _cost_of_fine_tuning(run: RunDir, parent: ParentScores) -> Iterator[str]:
    if field := parent.own_field:
        before = field.before
        after = field.after
        yield (
            f"On the parent's own test set, BLEU went from {before.bleu:.2f} to {after.bleu:.2f}, "
            f"and chrF from {before.chrf:.2f} to {after.chrf:.2f}."
        )
        if after.overlap and not after.overlap.is_unseen:
            yield f"Overlap of that set: {after.overlap}."
    else:
        yield "The parent's own test set is not at hand to measure what it forgot."
    if not field or field.after.bleu < (1 - _WORRYING_LOSS) * field.before.bleu:
        yield "To keep the parent's field, train on both: data.train=[NEW,OLD] data.weights=[1,1]."
    if (run.parent / CONFIG).exists():
        old, new = (ModelConfig.read(folder / CONFIG) for folder in (run.parent, run.model))
        kept = shared_directions(old, new.all_directions).values()
        if lost := names_of([one for one in old.all_directions if one not in kept]):
            yield f"Unlike its parent, this model does not translate {lost}."
            yield "To keep a direction, train on its text too."
