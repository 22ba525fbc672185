"""A command's settings as flat values under dotted keys.

They are checked, combined with those of a preset or of a started run, and stored as YAML.
"""

import math
import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from nmt.config.architectures import ARCHITECTURES, DEFAULT_ARCHITECTURE, PluginSettings
from nmt.config.fairseq_names import hint_for_fairseq
from nmt.config.parts import EVERY_KIND, is_plugin, plugin_parts
from nmt.config.section import Is, Section, describe_problem, did_you_mean, key_of
from nmt.config.settings import Settings, TrainSettings
from nmt.system.errors import UserError
from nmt.system.files import user_path
from nmt.system.text_file import TextFile

FORMAT_VERSION = 2  # raised with each release that adds a setting, which older ones would refuse
PUBLISHED = frozenset({"score.published_bleu", "score.published_for"})
Values = dict[str, Any]


@dataclass(frozen=True)
class Request:
    """What a command asks for, before the recipe fills in the rest."""

    settings: Settings
    named: frozenset[str]  # the keys that the user set, as opposed to a preset
    files: tuple[Path, ...] = ()  # the files of settings that the command named

    @property
    def given(self) -> Values:
        """The values that the user or a preset set."""
        return flatten(self.settings.model_dump(mode="json", exclude_unset=True))


def _keys_and_sections() -> Iterator[tuple[str, type[Section]]]:
    for name, field in Settings.model_fields.items():
        if not isinstance(field.default, Section):
            yield name, Settings
            continue
        architectures: list[type[Section]] = [*ARCHITECTURES.values(), PluginSettings]
        for section in architectures if name == "model" else [type(field.default)]:
            yield from ((f"{name}.{key}", section) for key in section.model_fields)


KEYS = dict(_keys_and_sections())  # every key, with a section that declares it


@cache
def keys_that(traits: Is) -> frozenset[str]:
    """The keys that declare any of these traits, or whose section does."""

    def has_trait(key: str) -> bool:
        names = key.split(".")
        section = Settings.model_fields[names[0]]
        field = KEYS[key].model_fields[names[-1]]
        marks = section.metadata + field.metadata
        return any(isinstance(mark, Is) and mark & traits for mark in marks)

    return frozenset(filter(has_trait, KEYS))


def values_that(section: Section, name: str, traits: Is) -> Values:
    """The values in the section `name` that have any of these traits."""
    return section.model_dump(include={key.removeprefix(f"{name}.") for key in keys_that(traits)})


def flatten(tree: Mapping[Any, Any], prefix: str = "") -> Values:
    values: Values = {}
    for key, value in tree.items():
        if isinstance(value, Mapping):
            values |= flatten(value, f"{prefix}{key}.")
        else:
            values[f"{prefix}{key}"] = value
    return values


def values_of(settings: Settings) -> Values:
    return flatten(settings.model_dump(mode="json"))


def differing_keys(runs: Sequence[Values]) -> list[str]:
    """The keys whose value is not the same in all the runs that have them."""
    keys = dict.fromkeys(key for values in runs for key in values)
    return [key for key in keys if len({repr(v[key]) for v in runs if key in v}) > 1]


def check(values: Values) -> Settings:
    tree: dict[str, Any] = {}
    for key, value in values.items():
        check_key(key)
        *sections, name = key.split(".")
        branch = tree
        for section in sections:
            branch[section] = branch.get(section) or {}
            branch = branch[section]
        branch[name] = value
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        problems = (
            describe_problem(problem, KEYS.get(key_of(problem))) for problem in error.errors()
        )
        raise UserError("\n".join(problems)) from None


def check_key(key: str, also: Iterable[str] = ()) -> None:
    if key in KEYS or is_argument(key):
        return
    # A misplaced key has the right name under the wrong section.
    name = key.rpartition(".")[2]
    misplaced = [known for known in KEYS if known.rpartition(".")[2] == name]
    hint = f" Did you mean {' or '.join(sorted(misplaced))}?" if misplaced else ""
    hint = hint_for_fairseq(key) or hint or _hint_for_a_typo(key, also)
    raise UserError(f"{key} is not a setting.{hint or ' --dry-run lists them all.'}")


def _hint_for_a_typo(key: str, also: Iterable[str]) -> str:
    """A shared section's name must not make two keys look close."""
    section, _, name = key.rpartition(".")
    if not any(known.startswith(f"{section}.") for known in KEYS):
        return did_you_mean(key, (*KEYS, *also))
    siblings = [known.partition(".")[2] for known in KEYS if known.startswith(f"{section}.")]
    return did_you_mean(name, siblings).replace("mean ", f"mean {section}.")


def is_argument(key: str) -> bool:
    """Whether the key is a part's own argument, such as `train.loss_args.gamma`."""
    return any(key.startswith(f"{kind.arguments_setting}.") for kind in EVERY_KIND)


def uses_plugins(settings: Settings) -> bool:
    return bool(plugin_parts(values_of(settings)))


def to_yaml(settings: Settings) -> str:
    tree = {"format_version": FORMAT_VERSION, **settings.model_dump(mode="json")}
    return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)


def read_yaml(path: Path) -> dict[str, Any]:
    text = "\n".join(TextFile(path, encoding_option="your editor, and save it as UTF-8"))
    try:
        tree = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(tree, dict):
        raise UserError(f"{path} should hold settings, such as `seed: 1`.")
    return tree


def with_recipe_only_off(values: Values) -> Values:
    """Give the defaults to the settings that only the recipe turns on."""
    keys = keys_that(Is.RECIPE_ONLY)
    if values.get("model.name", DEFAULT_ARCHITECTURE) != DEFAULT_ARCHITECTURE:
        keys -= keys_that(Is.TIED_TO_ARCHITECTURE)
    return {key: value for key, value in values_of(Settings()).items() if key in keys} | values


def with_preset(named: Values, preset: Values) -> Values:
    """The user's values over the preset's, less the preset's values that no longer apply."""
    dropped = set[str]()
    if _names_another_corpus(named, preset):
        dropped |= keys_that(Is.TIED_TO_CORPUS)
    architecture = named.get("model.name", DEFAULT_ARCHITECTURE)
    if architecture != DEFAULT_ARCHITECTURE and not is_plugin(architecture):
        dropped |= keys_that(Is.TIED_TO_ARCHITECTURE) - {"model.d_model", "model.dropout"}
    if named.get("train.init_from") or named.get("train.teacher"):
        dropped |= keys_that(Is.FROM_SCRATCH)
    if names_another_task(named, preset):
        dropped |= PUBLISHED
    preset = with_recipe_only_off(preset) if preset else {}
    return {key: value for key, value in preset.items() if key not in dropped} | named


def names_another_task(named: Values, preset: Values) -> bool:
    """Whether a published score for the preset is for other text than the user's test set."""
    task = [f"data.{key}" for key in ("source_lang", "target_lang", "hub_config", "hub_files")]
    preset = {"data.test_on_valid": False, "data.hub_files": None} | preset
    is_changed = any(
        str(named[key]).lower() != str(preset[key]).lower()  # `true` is still text here
        for key in [*task, "data.test_on_valid"]
        if key in preset and named.get(key) is not None
    )
    tests_on_valid = str((preset | named)["data.test_on_valid"]).lower() == "true"
    names_a_set = named.get("data.test") or (tests_on_valid and named.get("data.valid"))
    return is_changed or bool(names_a_set) or _names_another_corpus(named, preset)


def _names_another_corpus(named: Values, preset: Values) -> bool:
    """A folder in `data.hub`, or any `data.archive`, counts as a copy of the preset's download."""
    if hub := named.get("data.hub"):
        is_copy = "data.hub" in preset and user_path(str(hub)).is_dir()
        return hub != preset.get("data.hub") and not is_copy
    if named.get("data.archive"):
        return "data.archive" not in preset
    return bool(named.get("data.train"))


def resumed_settings(
    stored: Settings, first_named: Iterable[str], request: Request, run_name: str
) -> Settings:
    """A run's stored settings, with the changes that resuming allows. Other changes are refused.

    Only keys that the user named, then or now, are compared. So the run keeps the recipe's
    choices, and keeps its preset's values even if a later release has changed the preset.
    """
    old = values_of(stored)
    new = values_of(request.settings)
    given = request.given
    per_command = keys_that(Is.PER_COMMAND)
    budget = keys_that(Is.BUDGET)
    named = {"experiment", *first_named, *request.named}
    compared = {key for key in named if key in old or is_argument(key)}
    changed = {key for key in compared if old.get(key) != new.get(key)} - per_command
    if refused := sorted(changed - budget - keys_that(Is.CHANGEABLE)):
        changes = ", ".join(
            f"{key} (was {old.get(key, 'left out')}, now {given.get(key, 'left out')})"
            for key in refused
        )
        raise UserError(
            f"the run in {run_name} started with other settings: {changes}. "
            "Repeat them to resume it, or set run_dir to start a new run."
        )
    taken = per_command | ((changed - budget) & given.keys())
    if changed & budget and any(new[key] for key in budget):
        taken |= budget
    return check(old | {key: new[key] for key in taken})


def extends_budget(old: TrainSettings, new: TrainSettings, spent: Sequence[float]) -> bool:
    """Whether the new budget is larger, and leaves room after the steps, minutes and epochs."""
    before = [limit or math.inf for limit in old.budget]
    now = [limit or math.inf for limit in new.budget]
    return any(map(operator.gt, now, before)) and all(map(operator.lt, spent, now))
