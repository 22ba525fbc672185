"""From the command line to a checked request. This is the only module that knows Hydra.

Later sources win: the experiment, the --config file, groups such as `model=NAME`, single keys.
Nothing is interpolated, so `${...}` in a value stays as it is typed.
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import OmegaConf

from nmt.config.stored import read_values
from nmt.config.values import Request, Values, check, check_key, flatten, nearest
from nmt.data.corpus import BUNDLED
from nmt.errors import UserError
from nmt.files import bundled, user_path

log = logging.getLogger(__name__)

_GROUPS = ("experiment", "data", "model", "optim")
_CORPUS_KEYS = ("data.train", "data.valid", "data.test")
# Hydra's grammar rejects most scripts and much punctuation, so text goes around it.
_LIST_KEYS = (*_CORPUS_KEYS, "data.column_langs")
_TEXT_KEYS = (
    *_LIST_KEYS,
    "run_dir",
    "data.cache_dir",
    "data.source_lang",
    "data.target_lang",
    "data.encoding",
    "data.note",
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
    if not experiment and not describes_corpus:
        log.info("No corpus was given, so this is the demo. For your own text: nmt train --help")
        experiment = "demo"
    preset = _compose([_group_choice("experiment", str(experiment))]) if experiment else {}
    if "data.train" in named:
        replaced = (*_CORPUS_KEYS, "data.column_langs", "data.note")
        preset = {key: value for key, value in preset.items() if key not in replaced}
    values = preset | named | {"experiment": experiment}

    data = check(values).data
    needed = [
        f"data.{key}" for key in ("train", "source_lang", "target_lang") if not getattr(data, key)
    ]
    if needed:
        raise UserError(
            f"{' and '.join(needed)} must be given, as in: "
            "data.train=corpus/train data.source_lang=de data.target_lang=en"
        )
    for key in _CORPUS_KEYS:
        values[key] = [_absolute(name) for name in getattr(data, key.removeprefix("data."))]
    return Request(check(values), frozenset(named))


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
            # Left as text, `true` is refused where a number belongs.
            is_plain = not override.is_sweep_override() and not isinstance(override.value(), bool)
            values[key] = override.value() if is_plain else text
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
