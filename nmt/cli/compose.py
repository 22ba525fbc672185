"""From the command line to a checked request. This is the only module that knows Hydra.

Later sources win: the experiment, the --config file, groups such as `model=NAME`, single keys.
Nothing is interpolated, so `${...}` in a value stays as it is typed.
"""

import itertools
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import hydra
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf

from nmt.config.architectures import ARCHITECTURES
from nmt.config.presets import with_preset
from nmt.config.problems import nearest
from nmt.config.stored import read_values
from nmt.config.values import Request, Values, check, check_key, flatten
from nmt.data.corpus import BUNDLED
from nmt.errors import UserError
from nmt.fine_tuning import parents_languages
from nmt.paths import bundled, user_path
from nmt.run_dir import RunDir

log = logging.getLogger(__name__)

_GROUPS = ("experiment", "data", "model", "optim", "table3")
_CORPUS_KEYS = ("data.train", "data.valid", "data.test")
# Hydra's grammar rejects most scripts and much punctuation, so text goes around it.
_LIST_KEYS = (*_CORPUS_KEYS, "data.column_langs")
_TEXT_KEYS = (
    *_LIST_KEYS,
    "run_dir",
    "train.init_from",
    "data.cache_dir",
    "data.source_lang",
    "data.target_lang",
    "data.encoding",
    "data.note",
    "data.hub",
    "data.hub_config",
    "data.hub_revision",
    "data.hub_files",
    "data.archive",
    "data.archive_sha256",
    "score.published_for",
    "variant",
)


def compose_request(overrides: Sequence[str], config_file: Path | None = None) -> Request:
    typed = dict(map(_split, overrides))
    groups = {key: typed.pop(key) for key in _GROUPS if key in typed}
    named = read_values(config_file) if config_file else {}
    experiment = groups.pop("experiment", None) or named.get("experiment")
    if groups:
        named |= _compose([_group_choice(group, name) for group, name in groups.items()])
    named |= _parse_values(typed)

    describes_corpus = any(key.startswith("data.") and key != "data.cache_dir" for key in named)
    if "table3" in groups and not experiment:
        raise UserError("table3 varies the paper's base run: add experiment=wmt14_en_de_base.")
    if not (experiment or describes_corpus or named.get("train.init_from")):
        log.info("No corpus was given, so this is the demo. For your own text: nmt train --help")
        experiment = "demo"
    preset = _compose([_group_choice("experiment", str(experiment))]) if experiment else {}
    values: Values = with_preset(named, preset) | {"experiment": experiment}
    if parent := check(values).train.init_from:
        values["train.init_from"] = str(user_path(parent).absolute())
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
    for key in _CORPUS_KEYS:
        values[key] = [_absolute(name) for name in getattr(data, key.removeprefix("data."))]
    for key in ("data.hub", "data.archive"):
        if values.get(key) and user_path(values[key]).exists():
            values[key] = _absolute(values[key])
    return Request(check(values), frozenset(named))


def compose_sweep(overrides: Sequence[str], config_file: Path | None = None) -> list[Request]:
    """One request for each combination of the values, all checked before the first one runs."""
    choices = {key: _swept_values(key, text) for key, text in map(_split, overrides)}
    swept = [key for key, values in choices.items() if len(values) > 1]
    requests = []
    for combination in itertools.product(*choices.values()):
        chosen = dict(zip(choices, combination, strict=True))
        single = [f"{key}={text}" for key, text in chosen.items()]
        request = compose_request(single, config_file)
        folder, is_default = RunDir.of(request.settings).path, request.settings.run_dir is None
        in_default_name = ["experiment", "table3"]
        in_default_name += ["model"] if chosen.get("model") in ARCHITECTURES else []
        keys = [key for key in swept if not (is_default and key in in_default_name)]
        label = "-".join(f"{key}={quote(chosen[key], safe='[],')}" for key in keys)
        if label:
            folder = folder.with_name(f"{folder.name}-{label}") if is_default else folder / label
        requests.append(compose_request([*single, f"run_dir='{folder}'"], config_file))
    return requests


def _swept_values(key: str, text: str) -> list[str]:
    """Paths are never swept, since a comma may be part of one."""
    if key in _TEXT_KEYS and key not in ("data.source_lang", "data.target_lang", "data.hub_config"):
        return [text]
    try:
        override = OverridesParser.create().parse_override(f"{key}={text}")
        return list(override.sweep_string_iterator()) if override.is_sweep_override() else [text]
    except HydraException:
        return [text]


def _split(override: str) -> tuple[str, str]:
    key, equals, text = override.partition("=")
    key = key.lstrip("+")
    if not equals:
        raise UserError(f"{override} is not a setting. Write key=value, such as data.train=PATH.")
    if key not in _GROUPS:
        check_key(key, also=_GROUPS)
    return key, text


def _group_choice(group: str, name: str) -> str:
    options = sorted(path.stem for path in (bundled("configs") / group).glob("*.yaml"))
    if name not in options:
        raise UserError(
            f"there is no {group}={name}. Did you mean {nearest(name, options)}? "
            f"The choices are: {', '.join(options)}."
        )
    return f"{group}={name}"


def _compose(overrides: list[str]) -> Values:
    with hydra.initialize_config_dir(str(bundled("configs")), version_base="1.3"):
        tree: Any = OmegaConf.to_container(hydra.compose("config", overrides), resolve=False)
    return flatten(tree)


def _parse_values(typed: dict[str, str]) -> Values:
    values: Values = {}
    for key, text in typed.items():
        if key in _TEXT_KEYS:
            values[key] = _parse_text(key, text)
            continue
        try:
            override = OverridesParser.create().parse_override(f"{key}={text}")
            if override.is_sweep_override():
                raise UserError(
                    f"{key}={text} has several values. To try each, add --multirun. A list goes in "
                    "brackets."
                )
            # Left as text, `true` is refused where a number belongs.
            values[key] = text if isinstance(override.value(), bool) else override.value()
        except HydraException:
            values[key] = text  # the check of its type says what is wrong with it
    return values


def _parse_text(key: str, text: str) -> Any:
    if text == "null":
        return None
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":  # quoted as for Hydra
        return text[1:-1]
    if key in _LIST_KEYS and text.startswith("[") and text.endswith("]"):
        try:
            return yaml.load(text, yaml.BaseLoader)  # this loader makes only lists and strings
        except yaml.YAMLError:
            raise UserError(f"{key}={text} is not a list. Quote its items: ['a','b']") from None
    return text


def _absolute(name: str) -> str:
    """So that a run's config.yaml works from any folder."""
    return name if name.startswith(BUNDLED) else str(user_path(name).absolute())
