"""The last stage: translate the test set, store the results, and report them to the user."""

import shlex
from dataclasses import replace
from pathlib import Path

from nmt.config.options import Options
from nmt.config.settings import Settings
from nmt.data.directions import name_of
from nmt.data.overlap import SeenText, columns_of
from nmt.job.forgetting import cost_of_fine_tuning, score_parents_field
from nmt.job.lineage import inherited_by, seen_by
from nmt.job.model_card import direction_lines, model_card
from nmt.job.prepare import Prepared
from nmt.job.scoring import evaluate_folder, mean_of
from nmt.job.student_report import compare_with_teacher, trial_lines
from nmt.store.model_config import CONFIG, ModelConfig
from nmt.store.run_dir import (
    Results,
    RunDir,
    TestScores,
    TrainingResults,
    ValidScores,
)
from nmt.store.scores import Overlap, Search
from nmt.system.console import log
from nmt.system.files import write_lines
from nmt.system.text_file import TextFile
from nmt.text.metrics import SCORING_LABELS
from nmt.text.tokenizer import normalise

_SAMPLES = 3


def run_test(run: RunDir, settings: Settings, prepared: Prepared, trained: TrainingResults) -> str:
    """Finish the run, and return its report. The search settings become the model's defaults."""
    sets = {each.languages: each.text.evaluation_pairs("test") for each in prepared.directions}
    count = sum(map(len, sets.values()))
    seen = seen_by(run.model)
    inherited = inherited_by(run)
    log.info(f"Translating {count:,} test sentences with beam {settings.search.beam}.")
    evaluations = evaluate_folder(run.model, settings, sets, seen)
    directions = {}
    for each in prepared.directions:
        name = name_of(each.languages)
        pairs = sets[each.languages]
        hypotheses, scores, _ = evaluations[name]
        files = run.test_files(name if len(sets) > 1 else None)
        for path, lines in zip(files, (*zip(*pairs, strict=True), hypotheses), strict=True):
            write_lines(path, lines)
        directions[name] = TestScores(
            **dict(scores),
            pairs=len(pairs),
            held_out="test" in each.text.summary.held_out,
            inherited=each.is_inherited("test"),
        )
    ModelConfig.of(settings, prepared.languages).write(run.model / CONFIG)
    test = TestScores(
        **{key: value for key, value in mean_of(evaluations) if key != "directions"},
        directions=directions if len(sets) > 1 else None,
        **settings.score.model_dump(exclude={"tokenized"}),
        pairs=count,
        held_out=any(each.held_out for each in directions.values()),
        inherited=any(each.inherited for each in directions.values()),
    )
    _describe_validation(trained.valid, settings, prepared, seen)
    if trained.parent:
        _describe_validation(trained.parent.valid, settings, prepared, inherited)
        log.info("Translating them with the parent too.")
        trained.parent.test = mean_of(evaluate_folder(run.parent, settings, sets, inherited))
        trained.parent.own_field = score_parents_field(run, settings, prepared, seen, inherited)
    trials = None
    if settings.train.teacher:
        trials = compare_with_teacher(run, settings, sets, seen, inherited)
    results = Results.model_validate(dict(trained) | {"test": test, "distillation": trials})
    run.write_card(model_card(run, settings, prepared, results))
    run.write_results(results)
    run.write_settings(settings)
    return final_report(run, settings, results)


def _describe_validation(
    valid: ValidScores, settings: Settings, prepared: Prepared, seen: SeenText
) -> None:
    """Add how the scores were made. A repeated test leaves the search as it was recorded."""
    greedy = Options(beam=1, protect=False).over(settings.search)
    valid.search = valid.search or Search.of(greedy, "torch", settings.precision)
    valid.scoring = "lowercase-tokenized" if settings.train.valid_lowercase else None
    trained_on = replace(seen, sets=())
    overlaps = [Overlap.of(columns_of(each.valid), trained_on) for each in prepared.directions]
    valid.overlap = Overlap.summed(overlaps)


def final_report(run: RunDir, settings: Settings, results: Results) -> str:
    test, scores = results.test, str(results.test)
    if test.published_bleu is not None:
        counted = SCORING_LABELS[test.scoring] if test.scoring else "sacreBLEU"
        scores += f"\nBLEU {test.published_bleu:>6}  published ({counted})"
        scores += f" for {test.published_for}" if test.published_for else ""
    scores += "".join(f"\n{line}" for line in test.conditions())
    if results.valid.overlap and results.valid.overlap.in_training:
        scores += f"\nOverlap of the validation set: {results.valid.overlap}"
    if results.parent and (before := results.parent.test):
        scores += f"\nBefore fine-tuning: BLEU {before.bleu:.2f}, chrF {before.chrf:.2f}"
        scores += "".join(f"\n  {line}" for line in before.conditions_unlike(test))
    origin = " held out from the training text" if test.held_out else ""
    origin = " of the parent's or teacher's test set" if test.inherited else origin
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
