"""A student's score and speed beside its teacher's, for the results and the final report."""

from collections.abc import Iterator
from dataclasses import replace

from nmt.config.options import LoadOptions
from nmt.config.settings import Settings
from nmt.corpus.overlap import SeenText
from nmt.corpus.test_sets import TestText
from nmt.job.lineage import inherited_by, seen_by
from nmt.job.scoring import TestSets, evaluate, mean_of, options_for_test
from nmt.job.stage import Job, Stage
from nmt.store.results import Trial
from nmt.store.run_dir import RunDir
from nmt.store.stored_model import StoredModel
from nmt.system.console import log
from nmt.translation.loading import open_models, runs_on_ctranslate2

_WARM_UP_PAIRS = 64


class CompareWithTeacher(Stage):
    def is_due(self, job: Job) -> bool:
        return bool(job.settings.train.teacher) and not job.is_finished

    def run(self, job: Job) -> None:
        job.results.distillation = None
        if job.results.test:
            seen = seen_by(job.run.model)
            sets = job.test_sets
            job.results.distillation = _trials(
                job.run, job.settings, sets, seen, inherited_by(job.run)
            )

    def report(self, job: Job) -> list[str]:
        trials = job.results.distillation
        return ["\n".join(_table(trials))] if trials else []


def _trials(
    run: RunDir, settings: Settings, sets: TestSets, seen: SeenText, inherited: SeenText
) -> list[Trial]:
    """Both get the same engine where they can, or it would be the engines that are compared."""
    log.info("Timing the student and its teacher on the test set.")
    teachers = list(map(StoredModel.read, run.teachers(settings)))
    student = StoredModel.read(run.model)
    usual = options_for_test(settings, "torch" if settings.search.engine == "torch" else "auto")
    trials = [
        _trial("teacher", teachers, usual, settings, sets, inherited),
        _trial("student", [student], usual, settings, sets, seen),
    ]
    if runs_on_ctranslate2([student], usual, settings.data.cache_dir):
        int8 = usual.model_copy(update={"precision": "int8"})
        if runs_on_ctranslate2(teachers, usual, settings.data.cache_dir):
            greedy = teachers[0].config.search.model_copy(update={"beam": 1})
            config = teachers[0].config.model_copy(update={"search": greedy})
            hurried = [replace(teachers[0], config=config)]
            trials.insert(1, _trial("teacher", hurried, int8, settings, sets, inherited))
        trials.append(_trial("student", [student], int8, settings, sets, seen))
    return trials


def _trial(
    name: str,
    members: list[StoredModel],
    options: LoadOptions,
    settings: Settings,
    sets: TestSets,
    seen: SeenText,
) -> Trial:
    model = open_models(members, options, settings.data.cache_dir)
    first_pairs = {
        direction: TestText(text.pairs[:_WARM_UP_PAIRS]) for direction, text in sets.items()
    }
    evaluate(model, options, settings, first_pairs, seen)
    evaluations = evaluate(model, options, settings, sets, seen)
    seconds = sum(evaluation.seconds for evaluation in evaluations.values())
    return Trial(
        model=name,
        beam=model.config.search.beam,
        precision=options.precision,
        scores=mean_of(evaluations),
        sentences_per_second=sum(len(text.pairs) for text in sets.values()) / seconds,
    )


def _table(trials: list[Trial]) -> Iterator[str]:
    yield f"{'':26}  BLEU    chrF  sentences/s"
    for trial in trials:
        search = "greedy" if trial.beam == 1 else f"beam {trial.beam}"
        name = ", ".join([trial.model, search, *["int8"] * (trial.precision == "int8")])
        rate = trial.sentences_per_second
        yield (
            f"{name:26}{trial.scores.bleu:6.2f}{trial.scores.chrf:8.2f}{rate:13,.0f}"
            f"{rate / trials[0].sentences_per_second:6.1f}×"
        )
    yield "For the teacher:"
    yield from (f"  {line}" for line in trials[0].scores.conditions())
