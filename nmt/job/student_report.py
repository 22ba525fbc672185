"""A student's score and speed beside its teacher's, for the results and the final report."""

from collections.abc import Iterator
from dataclasses import replace

from nmt.config.options import LoadOptions
from nmt.config.settings import Settings
from nmt.job.scoring import TestSets, evaluate, options_for_test
from nmt.store.model_files import ModelFiles
from nmt.store.run_dir import RunDir, Trial
from nmt.system.console import log
from nmt.text.metrics import mean_scores
from nmt.translation.loading import engine_for, open_models

_WARM_UP_PAIRS = 64


def compare_with_teacher(run: RunDir, settings: Settings, sets: TestSets) -> list[Trial]:
    """Both get the same engine where they can, or it would be the engines that are compared."""
    log.info("Timing the student and its teacher on the test set.")
    teachers, student = (
        list(map(ModelFiles.read, run.teachers(settings))),
        ModelFiles.read(run.model),
    )
    usual = options_for_test(settings, "torch" if settings.search.engine == "torch" else "auto")
    trials = [
        _trial("teacher", teachers, usual, settings, sets),
        _trial("student", [student], usual, settings, sets),
    ]
    if engine_for([student], usual) != "torch":
        int8 = usual.model_copy(update={"precision": "int8"})
        if engine_for(teachers, usual) != "torch":
            greedy = teachers[0].config.search.model_copy(update={"beam": 1})
            config = teachers[0].config.model_copy(update={"search": greedy})
            hurried = [replace(teachers[0], config=config)]
            trials.insert(1, _trial("teacher", hurried, int8, settings, sets))
        trials.append(_trial("student", [student], int8, settings, sets))
    return trials


def _trial(
    name: str, members: list[ModelFiles], options: LoadOptions, settings: Settings, sets: TestSets
) -> Trial:
    model = open_models(members, options, settings.data.cache_dir)
    evaluate(model, settings, {each: pairs[:_WARM_UP_PAIRS] for each, pairs in sets.items()})
    found = evaluate(model, settings, sets)
    return Trial(
        model=name,
        beam=model.config.search.beam,
        precision=options.precision,
        scores=mean_scores([each.scores for each in found]),
        sentences_per_second=sum(map(len, sets.values())) / sum(each.seconds for each in found),
    )


def trial_lines(trials: list[Trial]) -> Iterator[str]:
    yield f"{'':26}  BLEU    chrF  sentences/s"
    for each in trials:
        search = "greedy" if each.beam == 1 else f"beam {each.beam}"
        name = ", ".join([each.model, search, *["int8"] * (each.precision == "int8")])
        rate = each.sentences_per_second
        yield (
            f"{name:26}{each.scores.bleu:6.2f}{each.scores.chrf:8.2f}{rate:13,.0f}"
            f"{rate / trials[0].sentences_per_second:6.1f}×"
        )
