"""A model's card: its languages, data and scores, and the command that repeats it.

Whatever comes from the user stands in a code block, where Markdown shows it as it is.
"""

import shlex
from collections.abc import Iterable, Iterator

import nmt
from nmt.config.request import keys_that, values_of
from nmt.config.section import Is
from nmt.config.settings import Settings
from nmt.data.directions import filled, name_of
from nmt.job.prepare import Prepared
from nmt.job.synthetic import pairs_of
from nmt.store.card import file_name, shareable_override
from nmt.store.run_dir import Results, RunDir, TestScores

_OF_THIS_MACHINE = {"run_dir", "data.cache_dir", "device", "train.processes", "train.piece_tokens"}
_ABOUT_THE_COMMAND = "This includes the settings that nmt chose. Files are named without folders."


def model_card(run: RunDir, settings: Settings, prepared: Prepared, results: Results) -> list[str]:
    test, shape = results.test, settings.model.model_dump(exclude_none=True)
    origin = "held out from the training text" if test.held_out else "of the test set"
    origin = "of its parent's or teacher's test set" if test.inherited else origin
    scored_on = f"These are on {test.pairs:,} pairs {origin}, with beam {settings.search.beam}."
    extended = " The budget was raised after the run had ended, so a repeat will differ a little."
    extended *= any(run.path.glob("results-step-*.json"))
    parts = {
        "## Languages": [" to ".join(direction) for direction in prepared.languages],
        "## Data": _data(run, settings, prepared),
        "## Model": [
            " ".join(f"{key}={value}" for key, value in shape.items()),
            f"{len(prepared.tokenizer):,} pieces; {results.steps:,} steps, "
            f"{results.target_tokens:,} target tokens, {results.seconds / 60:.1f} minutes",
            f"weights: {results.weights}",
        ],
        f"## Scores\n\n{scored_on} Text from another field will score lower.": [
            *direction_lines(test),
            *(["The means:"] if test.directions else []),
            *str(test).splitlines(),
            f"chrF++ {test.chrfpp:.2f}  sacreBLEU {test.chrfpp_signature}",
            *test.conditions(),
        ],
        f"## To repeat it\n\n{_ABOUT_THE_COMMAND}{extended}": [_command(run, settings)],
    }
    lines = ["# Translation model", "", f"Trained with nmt {nmt.__version__}."]
    for heading, content in parts.items():
        lines += ["", heading, "", *_code_block(content)]
    return lines


def direction_lines(test: TestScores) -> list[str]:
    directions = test.directions or {}
    width = max(map(len, directions), default=0)
    return [
        f"{name:<{width}}  BLEU {own.bleu:6.2f}  chrF {own.chrf:6.2f}  chrF++ {own.chrfpp:6.2f}  "
        f"on {own.pairs:,} pairs{_seen_in_training(own)}"
        for name, own in directions.items()
    ]


def _seen_in_training(test: TestScores) -> str:
    count = test.overlap.in_training if test.overlap else 0
    return f", {count:,} of them seen in training" if count else ""


def _code_block(lines: Iterable[str]) -> list[str]:
    return [f"    {part}" for line in lines for part in line.splitlines()]


def _data(run: RunDir, settings: Settings, prepared: Prepared) -> Iterator[str]:
    parts = run.read_synthetic()
    how = "back-translated from monolingual text"
    how = "the teacher's translations of those" if settings.train.teacher else how
    for each in prepared.directions:
        data, name = each.settings, name_of(each.languages)
        origins = [filled(path, each.languages) for path in data.train]
        origins = origins or [str(data.hub or data.archive)]
        for origin, size in zip(origins, each.train.corpus_sizes, strict=True):
            yield f"{name}: {size:,} pairs from {file_name(origin)}"
        if count := len(pairs_of(parts, each.languages)):
            yield f"{name}: {count:,} synthetic pairs, {how}"
    if settings.train.init_from:
        yield f"fine-tuned from {file_name(settings.train.init_from)}"
    yield from (f"distilled from {file_name(each)}" for each in settings.train.teacher)


def _command(run: RunDir, settings: Settings) -> str:
    """With the recipe's choices, since another device or budget would lead it to others."""
    origin, budget = run.read_origin(), keys_that(Is.BUDGET)
    named = {*origin.named, *origin.chosen} - _OF_THIS_MACHINE - {"experiment"}
    always = {"experiment", "seed", *budget, "search.beam", "search.length_penalty"}
    always.add("model.positions")  # a sweep may have set it
    overrides = [
        shareable_override(key, value)
        for key, value in values_of(settings).items()
        if key in named or (key in always and value is not None)
    ]
    return shlex.join(["nmt", "train", *overrides])
