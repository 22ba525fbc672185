"""Translating and scoring the test set."""

from pathlib import Path

from nmt.corpus.directions import name_of
from nmt.job.lineage import seen_by
from nmt.job.scoring import evaluate_folder, mean_of
from nmt.job.stage import Job, Stage
from nmt.reports.model_card import direction_lines
from nmt.store.results import TestScores
from nmt.system.console import log
from nmt.system.files import write_lines
from nmt.system.text_file import TextFile
from nmt.text.metrics import SCORING_LABELS
from nmt.text.tokenizer import normalise

_SAMPLES = 3


class Test(Stage):
    def run(self, job: Job) -> None:
        job.results.test = _test(job) if job.settings.train.test else None
        if not job.results.test:  # an earlier test's files would pass for this model's
            for path in job.run.path.glob("test*.hyp"):
                path.unlink()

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
            *(["\n".join(direction_lines(test))] if test.directions else []),
            "\n".join(lines),
        ]


def _test(job: Job) -> TestScores:
    settings = job.settings
    sets = job.prepared.test_sets()
    count = sum(map(len, sets.values()))
    log.info(f"Translating {count:,} test sentences with beam {settings.search.beam}.")
    evaluations = evaluate_folder(job.run.model, settings, sets, seen_by(job.run.model))
    by_name = {}
    for direction in job.prepared.directions:
        name = name_of(direction.languages)
        pairs = sets[direction.languages]
        hypotheses, scores, _ = evaluations[name]
        files = job.run.test_files(name if len(sets) > 1 else None)
        for path, lines in zip(files, (*zip(*pairs, strict=True), hypotheses), strict=True):
            write_lines(path, lines)
        by_name[name] = TestScores(
            **dict(scores),
            pairs=len(pairs),
            held_out="test" in direction.text.summary.held_out,
            inherited=direction.is_inherited("test"),
        )
    return TestScores(
        **{key: value for key, value in mean_of(evaluations) if key != "directions"},
        directions=by_name if len(sets) > 1 else None,
        **settings.score.model_dump(exclude={"tokenized"}),
        pairs=count,
        held_out=any(scores.held_out for scores in by_name.values()),
        inherited=any(scores.inherited for scores in by_name.values()),
    )


def _sample_translations(files: list[Path]) -> list[str]:
    if not all(path.exists() for path in files):
        return []
    rows = list(zip(*(map(normalise, TextFile(path)) for path in files), strict=False))
    return [
        f"source:      {source}\nreference:   {reference}\ntranslation: {translation}"
        for source, reference, translation in rows[:: len(rows) // _SAMPLES + 1]
    ]
