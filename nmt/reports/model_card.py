"""A model's card: its languages, data and scores, and the command that repeats it.

Whatever comes from the user stands in a code block, where Markdown shows it as it is.
"""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

import nmt
from nmt.config.parts import plugin_parts
from nmt.config.request import Values, flatten, keys_that, values_of
from nmt.config.section import Is
from nmt.config.settings import DataSettings, Settings
from nmt.corpus.directions import filled, name_of
from nmt.reports.verdict import seems_useless, verdict
from nmt.store.card import header_lines, origin_lines
from nmt.store.model_config import CONFIG, ModelConfig
from nmt.store.paths import file_name, shareable_override
from nmt.store.results import Results, TestScores
from nmt.store.run_dir import RunDir, SyntheticPart
from nmt.system.plugins import loaded_plugins
from nmt.text.verdict import USELESS

_OF_THIS_MACHINE = {"run_dir", "data.cache_dir", "device", "train.processes", "train.piece_tokens"}
_DATA = "## Data"
_ABOUT_THE_COMMAND = "This includes the settings that nmt chose. Files are named without folders."


def model_card(
    run: RunDir, settings: Settings, config: ModelConfig, data: list[str], results: Results
) -> list[str]:
    tokenizer = run.read_tokenizer()
    shape = flatten(settings.model.model_dump(exclude_none=True))
    extended = " The budget was raised after the run had ended, so a repeat will differ a little."
    extended *= any(run.path.glob("results-step-*.json"))
    parts = {
        "## Languages": [" to ".join(direction) for direction in config.all_directions],
        _DATA: data,
        "## Model": [
            " ".join(f"{key}={value}" for key, value in shape.items()),
            f"{len(tokenizer):,} pieces; {results.steps:,} steps, "
            f"{results.target_tokens:,} target tokens, {results.seconds / 60:.1f} minutes",
            f"weights: {results.weights}",
        ],
        **_scores(settings, results),
        "## What it is good for": verdict(results),
        f"## To repeat it\n\n{_ABOUT_THE_COMMAND}{extended}": [_command(run, settings)],
    }
    lines = header_lines(config, tokenizer)
    lines += ["# Translation model", "", f"Trained with nmt {nmt.__version__}."]
    if seems_useless(results):
        lines += ["", f"**By a rule of thumb, this model {USELESS}.**"]
    if origin := origin_lines(tokenizer):
        lines += ["", "## Pretrained model", "", *origin]
    for heading, content in parts.items():
        lines += ["", heading, "", *_code_block(content)]
    return lines


def _scores(settings: Settings, results: Results) -> dict[str, list[str]]:
    test = results.test
    if not test:
        untested = "The model was not tested. Its weights were chosen by this validation score."
        return {f"## Scores\n\n{untested}": [f"BLEU {results.valid.bleu:6.2f}  greedy search"]}
    origin = "held out from the training text" if test.held_out else "of the test set"
    origin = "of its parent's or teacher's test set" if test.inherited else origin
    scored_on = f"These are on {test.pairs:,} pairs {origin}, with beam {settings.search.beam}."
    return {
        f"## Scores\n\n{scored_on} Text from another field will score lower.": [
            *part_lines(test),
            *(["The means:" if test.directions else "Together:"] if part_lines(test) else []),
            *str(test).splitlines(),
            f"chrF++ {test.chrfpp:.2f}  sacreBLEU {test.chrfpp_signature}",
            *test.conditions(),
        ]
    }


def plugin_options(values: Sequence[Values], *, as_loaded: bool = False) -> list[str]:
    """The options that load these settings' plug-ins. Only `as_loaded` names a file's folder."""
    modules = [name.rpartition(".")[0] for some in values for name in plugin_parts(some).values()]
    loaded = loaded_plugins()
    origins = [loaded[name].origin if name in loaded else name for name in dict.fromkeys(modules)]
    return [f"--plugin={origin if as_loaded else file_name(origin)}" for origin in origins]


def part_lines(test: TestScores) -> list[str]:
    """A line for each direction and for each test set, where there are several."""
    sets = test.sets if test.sets and test.several_sets else {}
    parts = {**(test.directions or {}), **sets}
    width = max(map(len, parts), default=0)
    return [
        f"{name:<{width}}  BLEU {scores.bleu:6.2f}  chrF {scores.chrf:6.2f}  "
        f"chrF++ {scores.chrfpp:6.2f}  on {scores.pairs:,} pairs{_seen_in_training(scores)}"
        for name, scores in parts.items()
    ]


def _seen_in_training(test: TestScores) -> str:
    count = test.overlap.in_training if test.overlap else 0
    return f", {count:,} of them seen in training" if count else ""


def _code_block(lines: Iterable[str]) -> list[str]:
    return [f"    {part}" for line in lines for part in line.splitlines()]


def stored_data_lines(run: RunDir) -> list[str]:
    """Those of the run's earlier card, which spares reading the corpus again."""
    lines = run.card.read_text(encoding="utf-8").splitlines() if run.card.exists() else []
    section = lines[lines.index(_DATA) + 2 :] if _DATA in lines else []
    return [line.strip() for line in takewhile(bool, section)]


def data_lines(
    run: RunDir,
    settings: Settings,
    directions: Sequence[tuple[DataSettings, Sequence[int]]],
    synthetic: str,
) -> Iterator[str]:
    """Each direction comes with its corpora's sizes. `synthetic` says how such pairs were made."""
    parts = run.read_synthetic()
    for data, sizes in directions:
        (direction,) = data.directions
        name = name_of(direction)
        origins = [filled(path, direction) for path in data.train]
        for origin, size in zip(origins or [str(data.hub or data.archive)], sizes, strict=True):
            yield f"{name}: {size:,} pairs from {file_name(origin)}"
        if count := len(SyntheticPart.pairs_of(parts, direction)):
            yield f"{name}: {count:,} synthetic pairs, {synthetic}"
    if settings.train.init_from:
        yield f"fine-tuned from {file_name(settings.train.init_from)}"
    yield from (f"distilled from {file_name(teacher)}" for teacher in settings.train.teacher)


def _command(run: RunDir, settings: Settings) -> str:
    """With the recipe's choices, since another device or budget would lead it to others."""
    origin = run.read_origin()
    budget = keys_that(Is.BUDGET)
    named = {*origin.named, *origin.chosen} - _OF_THIS_MACHINE - {"experiment"}
    always = {"experiment", "seed", *budget, "search.beam", "search.length_penalty"}
    always.add("model.positions")  # a sweep may have set it
    overrides = [
        shareable_override(key, value)
        for key, value in values_of(settings).items()
        if key in named or (key in always and value is not None)
    ]
    teachers = [ModelConfig.read(folder / CONFIG) for folder in run.teachers(settings)]
    plugins = plugin_options(
        [values_of(settings), *(config.architecture_values for config in teachers)]
    )
    return shlex.join(["nmt", "train", *plugins, *overrides])
