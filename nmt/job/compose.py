"""From the command line to a checked request.

Later sources win: the experiment, each --config file, groups such as `model=NAME`, single keys.
Nothing is interpolated, so `${...}` in a value stays as it is typed.
"""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from nmt.config.architectures import ARCHITECTURES
from nmt.config.request import (
    PUBLISHED,
    Request,
    Values,
    check,
    check_key,
    flatten,
    is_argument,
    keys_that,
    names_another_task,
    values_of,
    with_preset,
)
from nmt.config.section import Is
from nmt.corpus.finding import BUNDLED
from nmt.job import recipe
from nmt.job.config_files import Config, ConfigFiles
from nmt.job.fine_tuning import parents_languages
from nmt.job.plugin_settings import check_parts
from nmt.job.sweep import with_equal_positions, with_equal_softmax
from nmt.store.run_dir import RunDir
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.files import hub_name, user_path

_MOST_RUNS = 10_000
_VERBATIM = Is.VERBATIM | Is.LIST | Is.SWEEPABLE


def compose_request(
    overrides: Sequence[str], *configs: Config, config_dirs: Sequence[Path] = ()
) -> Request:
    files = ConfigFiles(config_dirs)
    typed = _last_of_each(overrides, files.groups)
    groups = {key: typed.pop(key) for key in files.groups if key in typed}
    stored = {key: value for config in configs for key, value in files.read(config).items()}
    files.has_read_a_run &= "experiment" not in groups
    experiment = groups.pop("experiment", None) or stored.get("experiment")
    named = {key: value for item in groups.items() for key, value in files.choose(*item).items()}
    named |= _parse_values(typed)
    if stored.get("score.published_bleu") is not None and names_another_task(named, stored):
        stored |= dict.fromkeys(PUBLISHED)
    named = stored | named

    describes_corpus = any(key.startswith("data.") and key != "data.cache_dir" for key in named)
    if "table3" in files.chosen_groups and not experiment:
        raise UserError("table3 varies the paper's base run: add experiment=wmt14_en_de_base.")
    if not (
        experiment or describes_corpus or named.get("train.init_from") or named.get("train.teacher")
    ):
        log.info("No corpus was given, so this is the demo. For your own text: nmt train --help")
        experiment = "demo"
    of_experiment, preset = files.experiment(str(experiment)) if experiment else ({}, {})
    named = of_experiment | named
    if "table3" in files.chosen_groups and names_another_task(
        named, preset | {"data.test_on_valid": True}
    ):
        named = {key: named[key] for key in named if key in typed or key not in PUBLISHED}
    values: Values = with_preset(named, preset) | {"experiment": experiment}
    values = recipe.BEFORE_PREPARING | values | _absolute_paths(values_of(check(values)))
    if values.get("train.init_from") or values.get("train.teacher"):
        values |= parents_languages(check(values))

    data = check(values).data
    needed = [f"data.{key}" for key in ("source_lang", "target_lang") if not getattr(data, key)]
    if not (data.train or data.is_download):
        needed.insert(0, "data.train")
    if needed:
        raise UserError(
            f"{' and '.join(needed)} must be given, as in: "
            "data.train=corpus/train data.source_lang=de data.target_lang=en"
        )
    if strays := [name for name in data.train_only if name not in data.train]:
        raise UserError(f"data.train_only names {strays[0]}, which is not in data.train.")
    settings = check(values)
    check_parts(settings)
    paths = tuple(config for config in configs if isinstance(config, Path))
    return Request(settings, frozenset(named), paths)


def compose_sweep(
    overrides: Sequence[str], *configs: Config, config_dirs: Sequence[Path] = ()
) -> list[Request]:
    """One request for each combination of the values, all checked before the first one runs."""
    typed = _last_of_each(overrides, ConfigFiles(config_dirs).groups)
    choices = {key: _swept_values(key, text) for key, text in typed.items()}
    swept = [key for key, values in choices.items() if len(values) > 1]
    if not 0 < math.prod(map(len, choices.values())) <= _MOST_RUNS:
        empty = [key for key, values in choices.items() if not values]
        cause = f"{empty[0]} has no values" if empty else f"it has over {_MOST_RUNS:,} runs"
        raise UserError(f"--multirun cannot run this sweep: {cause}.")
    requests = []
    for combination in itertools.product(*choices.values()):
        chosen = dict(zip(choices, combination, strict=True))
        single = [f"{key}={text}" for key, text in chosen.items()]
        request = compose_request(single, *configs, config_dirs=config_dirs)
        folder = RunDir.of(request.settings).path
        is_default = request.settings.run_dir is None
        in_default_name = ["experiment", "table3"]
        in_default_name += ["model"] if chosen.get("model") in ARCHITECTURES else []
        keys = [key for key in swept if not (is_default and key in in_default_name)]
        label = "-".join(f"{key}={quote(chosen[key], safe='[],')}" for key in keys)
        if label:
            folder = folder.with_name(f"{folder.name}-{label}") if is_default else folder / label
        single.append(f"run_dir='{folder}'")
        requests.append(compose_request(single, *configs, config_dirs=config_dirs))
    return with_equal_softmax(with_equal_positions(requests))


def _swept_values(key: str, text: str) -> list[str]:
    """The values to try for a key. A path is never split, since a comma may be part of it."""
    if key in keys_that(Is.VERBATIM) | (keys_that(Is.LIST) - keys_that(Is.SWEEPABLE)):
        return [text]
    try:
        override = OverridesParser.create().parse_override(f"{key}={text}")
        values = override.sweep_string_iterator() if override.is_sweep_override() else [text]
        return list(itertools.islice(values, _MOST_RUNS + 1))
    except HydraException:
        return [text]


def _last_of_each(overrides: Sequence[str], groups: Sequence[str]) -> dict[str, str]:
    """The last value wins, as in Hydra, so that a command can amend a script's settings."""
    typed: dict[str, str] = {}
    for key, text in (_split(override, groups) for override in overrides):
        if typed.get(key, text) != text:
            hint = " A list goes in brackets: [a,b]." if key in keys_that(Is.LIST) else ""
            log.warning(f"{key} is given twice, so {key}={text} replaces {key}={typed[key]}.{hint}")
        typed[key] = text
    return typed


def _split(override: str, groups: Sequence[str]) -> tuple[str, str]:
    key, equals, text = override.partition("=")
    key = key.lstrip("+")
    if not equals:
        raise UserError(f"{override} is not a setting. Write key=value, such as data.train=PATH.")
    if key not in groups:
        check_key(key, also=groups)
    return key, text


def _parse_values(typed: dict[str, str]) -> Values:
    values: Values = {}
    for key, text in typed.items():
        if key in keys_that(_VERBATIM):
            values[key] = _parse_text(key, text)
            continue
        try:
            override = OverridesParser.create().parse_override(f"{key}={text}")
            if override.is_sweep_override():
                raise UserError(
                    f"{key}={text} has several values. To try each, add --multirun, or in Python "
                    "loop over them. A list goes in brackets."
                )
            # `true` stays text, or pydantic would accept it as the number 1.
            value = override.value()
            is_text = isinstance(value, bool) and not is_argument(key)
            values |= flatten({key: text if is_text else value})
        except HydraException:
            values[key] = text  # `check` will say what is wrong with it
    return values


def _parse_text(key: str, text: str) -> Any:
    if text == "null":
        return None
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":  # quoted as for Hydra
        return text[1:-1]
    if key in keys_that(Is.LIST) and text.startswith("[") and text.endswith("]"):
        try:
            return yaml.load(text, yaml.BaseLoader)  # this loader makes only lists and strings
        except yaml.YAMLError:
            raise UserError(f"{key}={text} is not a list. Quote its items: ['a','b']") from None
    return text


def _absolute_paths(values: Values) -> Values:
    def absolute(name: str) -> str:
        if name.startswith(BUNDLED):
            return name
        return hub_name(name) or str(user_path(name).absolute())

    paths: Values = {}
    for key in keys_that(Is.PATH | Is.PATH_OR_URL):
        if isinstance(value := values[key], list):
            paths[key] = list(map(absolute, value))
        elif value and (key in keys_that(Is.PATH) or user_path(value).exists()):
            paths[key] = absolute(value)
    return paths
