"""The last stage: translate the test set, store the results, and report them to the user."""

import shlex
from pathlib import Path

from nmt.config.settings import Settings
from nmt.data.directions import name_of
from nmt.job.forgetting import cost_of_fine_tuning, share_trained_on
from nmt.job.model_card import direction_lines, model_card
from nmt.job.prepare import Prepared
from nmt.job.scoring import TestSets, evaluate, open_for_test
from nmt.job.student_report import compare_with_teacher, trial_lines
from nmt.store.model_config import CONFIG, ModelConfig
from nmt.store.run_dir import (
    ParentField,
    ParentScores,
    Results,
    RunDir,
    TestScores,
    TrainingResults,
)
from nmt.system.console import log
from nmt.system.files import write_lines
from nmt.system.text_file import TextFile
from nmt.text.metrics import SCORING_LABELS, Scores, mean_scores
from nmt.text.tokenizer import normalise

_SAMPLES = 3


def run_test(run: RunDir, settings: Settings, prepared: Prepared, trained: TrainingResults) -> str:
    """Finish the run, and return its report. The search settings become the model's defaults."""
    sets = {each.languages: each.text.evaluation_pairs("test") for each in prepared.directions}
    count, directions = sum(map(len, sets.values())), {}
    log.info(f"Translating {count:,} test sentences with beam {settings.search.beam}.")
    found = evaluate(open_for_test(run.model, settings, list(sets)), settings, sets)
    for each, (hypotheses, scores, _) in zip(prepared.directions, found, strict=True):
        name, pairs = name_of(each.languages), sets[each.languages]
        files = run.test_files(name if len(sets) > 1 else None)
        for path, lines in zip(files, (*zip(*pairs, strict=True), hypotheses), strict=True):
            write_lines(path, lines)
        held_out = "test" in each.text.summary.held_out
        directions[name] = TestScores(**dict(scores), pairs=len(pairs), held_out=held_out)
    ModelConfig.of(settings, prepared.languages).write(run.model / CONFIG)
    if trained.parent:
        _compare_with_parent(run, settings, prepared, sets, trained.parent)
    test = TestScores(
        **dict(mean_scores(list(directions.values()))),
        **settings.score.model_dump(exclude={"tokenized"}),
        pairs=count,
        held_out=any(each.held_out for each in directions.values()),
        directions=directions if len(sets) > 1 else None,
    )
    trials = compare_with_teacher(run, settings, sets) if settings.train.teacher else None
    results = Results.model_validate(dict(trained) | {"test": test, "distillation": trials})
    run.write_card(model_card(run, settings, prepared, results))
    run.write_results(results)
    run.write_settings(settings)
    return final_report(run, settings, results)


def _compare_with_parent(
    run: RunDir, settings: Settings, prepared: Prepared, sets: TestSets, parent: ParentScores
) -> None:
    def mean(folder: Path, sets: TestSets) -> Scores:
        found = evaluate(open_for_test(folder, settings, list(sets)), settings, sets)
        return mean_scores([each.scores for each in found])

    log.info("Translating them with the parent too.")
    parent.test = mean(run.parent, sets)
    pairs = stored.pairs if (stored := run.read_parent_test()) else {}
    if own := {each: pairs[name_of(each)] for each in sets if name_of(each) in pairs}:
        log.info("Translating the parent's own test set with both.")
        parent.own_field = ParentField(
            before=mean(run.parent, own),
            after=mean(run.model, own),
            share_trained_on=share_trained_on(own, prepared),
        )


def final_report(run: RunDir, settings: Settings, results: Results) -> str:
    test, scores = results.test, str(results.test)
    if test.published_bleu is not None:
        counted = SCORING_LABELS[test.scoring] if test.scoring else "sacreBLEU"
        scores += f"\nBLEU {test.published_bleu:>6}  published ({counted})"
        scores += f" for {test.published_for}" if test.published_for else ""
    if results.parent and (before := results.parent.test):
        scores += f"\nBefore fine-tuning: BLEU {before.bleu:.2f}, chrF {before.chrf:.2f}"
    origin = " held out from the training text" if test.held_out else ""
    origin += f", the mean of {len(test.directions)} directions" if test.directions else ""
    flags = _language_flags(ModelConfig.read(run.model / CONFIG)) if test.directions else []
    paragraphs = [
        *_sample_translations(run.test_files(next(iter(test.directions or [None])))),
        *(["\n".join(direction_lines(test))] if test.directions else []),
        f"Test score on {test.pairs:,} pairs{origin} (weights: {results.weights})\n{scores}",
        *(["\n".join(cost_of_fine_tuning(run, results.parent))] if results.parent else []),
        *(["\n".join(trial_lines(results.distillation))] if results.distillation else []),
        f"To translate:\n  nmt translate {shlex.join([str(run.path), *flags])} -i FILE",
    ]
    if settings.data.note:
        paragraphs.append(settings.data.note.strip())
    return "\n\n".join(paragraphs)


def _language_flags(config: ModelConfig) -> list[str]:
    """What `nmt translate` needs to be told for the model's first direction."""
    first = zip(("source", "target"), config.directions[0], strict=True)
    return [f"--{side}-lang={code}" for side, code in first if not getattr(config, f"{side}_lang")]


def _sample_translations(files: list[Path]) -> list[str]:
    if not all(path.exists() for path in files):
        return []
    rows = list(zip(*(map(normalise, TextFile(path)) for path in files), strict=False))
    return [
        f"source:      {source}\nreference:   {reference}\ntranslation: {translation}"
        for source, reference, translation in rows[:: len(rows) // _SAMPLES + 1]
    ]
