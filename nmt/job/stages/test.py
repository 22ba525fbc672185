"""Translating and scoring the test set."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nmt.corpus.directions import name_of
from nmt.corpus.test_sets import TestText, places_of
from nmt.job.lineage import seen_by
from nmt.job.scoring import Evaluation, evaluate_folder, mean_of
from nmt.job.stage import Job, Stage
from nmt.reports.model_card import part_lines
from nmt.store.results import TestScores
from nmt.store.run_dir import RunDir
from nmt.store.scores import ModelScores
from nmt.system.console import log
from nmt.system.files import write_lines
from nmt.system.text_file import TextFile
from nmt.text.metrics import SCORING_LABELS
from nmt.text.tokenizer import normalise

_SAMPLES = 3


class Test(Stage):
    def run(self, job: Job) -> None:
        evaluations = _translated(job) if job.settings.train.test else None
        _forget_earlier_test(job.run)
        job.results.test = _stored(job, evaluations) if evaluations else None
        job.results.later_test = job.later_test

    def report(self, job: Job) -> list[str]:
        results = job.results
        test = results.test
        if not test:
            return [
                f"Validation score (weights: {results.weights})\n"
                f"BLEU {results.valid.bleu:6.2f}  with greedy search\n"
                "The test was left out. The same command with train.test=true adds it."
            ]
        origin = " held out from the training text" if test.held_out else ""
        origin = " of the parent's or teacher's test set" if test.inherited else origin
        origin += f", the mean of {len(test.directions)} directions" if test.directions else ""
        origin += f" of {len(test.several_sets)} sets together" if test.several_sets else ""
        lines = [f"Test score on {test.pairs:,} pairs{origin} (weights: {results.weights})"]
        lines.append(str(test))
        if test.published_bleu is not None:
            counted = SCORING_LABELS[test.scoring] if test.scoring else "sacreBLEU"
            task = f" for {test.published_for}" if test.published_for else ""
            lines.append(f"BLEU {test.published_bleu:>6}  published ({counted}){task}")
        lines += test.conditions()
        if results.valid.overlap and results.valid.overlap.in_training:
            lines.append(f"Overlap of the validation set: {results.valid.overlap}")
        return [
            *_sample_translations(job.run.test_files(next(iter(test.directions or [None])))),
            *filter(None, ["\n".join(part_lines(test))]),
            "\n".join(lines),
        ]


def _translated(job: Job) -> dict[str, Evaluation]:
    count = sum(len(text.pairs) for text in job.test_sets.values())
    log.info(f"Translating {count:,} test sentences with beam {job.settings.search.beam}.")
    return evaluate_folder(job.run.model, job.settings, job.test_sets, seen_by(job.run.model))


def _forget_earlier_test(run: RunDir) -> None:
    """Its files would pass for this test's. After a stop, its scores would pass for theirs."""
    current = run.read_results()
    earlier = current or run.read_retired_results()
    if not (earlier and (test := earlier.test)):
        return
    if current:
        run.write_results(current.model_copy(update={"test": None}))
    for direction, scores in (test.directions or {"": test}).items():
        for name in [None, *scores.several_sets]:
            for path in run.test_files(direction, name):
                path.unlink(missing_ok=True)


def _stored(job: Job, evaluations: dict[str, Evaluation]) -> TestScores:
    settings = job.settings
    sets = job.test_sets
    is_multilingual = len(job.directions) > 1
    by_name = {}
    for direction, text in sets.items():
        name = name_of(direction)
        hypotheses, scores, _ = evaluations[name]
        _write_files(job.run, name if is_multilingual else None, text, hypotheses)
        by_name[name] = _with_origin(scores, [text])
    test = _with_origin(mean_of(evaluations), list(sets.values()))
    published = {} if job.later_test else settings.score.model_dump(exclude={"tokenized"})
    return test.model_copy(update=published | {"directions": by_name if is_multilingual else None})


def _write_files(run: RunDir, direction: str | None, text: TestText, hypotheses: list[str]) -> None:
    columns = *zip(*text.pairs, strict=True), hypotheses
    sets = dict(places_of(text.sizes)) if len(text.sizes) > 1 else {}
    for name, lines in [(None, slice(None)), *sets.items()]:
        for path, column in zip(run.test_files(direction, name), columns, strict=True):
            write_lines(path, column[lines])


def _with_origin(scores: ModelScores, texts: Sequence[TestText]) -> TestScores:
    def of(part: ModelScores, pairs: int, **more: Any) -> TestScores:
        return TestScores.model_validate(dict(part) | {"directions": None, "pairs": pairs} | more)

    sets = {
        name: of(part, sum(text.sizes.get(name, 0) for text in texts), held_out=False)
        for name, part in (scores.sets or {}).items()
    }
    return of(
        scores,
        sum(len(text.pairs) for text in texts),
        held_out=any(text.held_out for text in texts),
        inherited=any(text.inherited for text in texts),
        sets=sets or None,
    )


def _sample_translations(files: list[Path]) -> list[str]:
    if not all(path.exists() for path in files):
        return []
    rows = list(zip(*(map(normalise, TextFile(path)) for path in files), strict=False))
    return [
        f"source:      {source}\nreference:   {reference}\ntranslation: {translation}"
        for source, reference, translation in rows[:: len(rows) // _SAMPLES + 1]
    ]
