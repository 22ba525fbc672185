"""A command's settings as flat values under dotted keys.

They are checked, combined with those of a preset or of a started run, and stored as YAML.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from nmt.config.architectures import ARCHITECTURES, DEFAULT_ARCHITECTURE
from nmt.config.section import Is, Section, describe_problem, key_of, nearest
from nmt.config.settings import Settings, TrainSettings
from nmt.system.errors import UserError
from nmt.system.files import check_format_version, user_path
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
        for section in ARCHITECTURES.values() if name == "model" else [type(field.default)]:
            yield from ((f"{name}.{key}", section) for key in section.model_fields)


KEYS = dict(_keys_and_sections())  # every key, with a section that declares it


@cache
def keys_that(traits: Is) -> frozenset[str]:
    """The keys that declare any of these traits, or whose section does."""

    def has_trait(key: str) -> bool:
        names = key.split(".")
        section, field = Settings.model_fields[names[0]], KEYS[key].model_fields[names[-1]]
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
        section, _, name = key.rpartition(".")
        (tree.setdefault(section, {}) if section else tree)[name] = value
    try:
        return Settings.model_validate(tree)
    except ValidationError as error:
        problems = (describe_problem(each, KEYS.get(key_of(each))) for each in error.errors())
        raise UserError("\n".join(problems)) from None


def check_key(key: str, also: Iterable[str] = ()) -> None:
    if key in KEYS:
        return
    # A misplaced key has the right name under the wrong section.
    name = key.rpartition(".")[2]
    misplaced = [known for known in KEYS if known.rpartition(".")[2] == name]
    suggestion = " or ".join(sorted(misplaced)) or nearest(key, (*KEYS, *also))
    raise UserError(f"{key} is not a setting. Did you mean {suggestion}?")


def to_yaml(settings: Settings) -> str:
    tree = {"format_version": FORMAT_VERSION, **settings.model_dump(mode="json")}
    return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)


def read_yaml(path: Path) -> Values:
    """Read a run's config.yaml, or a file of settings that the user wrote."""
    text = "\n".join(TextFile(path, encoding_option="your editor, and save it as UTF-8"))
    try:
        tree = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(tree, dict):
        raise UserError(f"{path} should hold settings, such as `seed: 1`.")
    if "format_version" not in tree:
        return flatten(tree)
    check_format_version(tree.pop("format_version"), FORMAT_VERSION, path)
    # A config without this key is of a run that read every variant.
    return {"data.merge_variants": True} | _with_recipe_only_off(flatten(tree))


def _with_recipe_only_off(values: Values) -> Values:
    keys = keys_that(Is.RECIPE_ONLY)
    if values.get("model.name", DEFAULT_ARCHITECTURE) != DEFAULT_ARCHITECTURE:
        keys -= keys_that(Is.TIED_TO_ARCHITECTURE)
    return {key: value for key, value in values_of(Settings()).items() if key in keys} | values


def with_preset(named: Values, preset: Values) -> Values:
    """The user's values over the preset's, less the preset's values that no longer apply."""
    dropped = set[str]()
    if _names_another_corpus(named, preset):
        dropped |= keys_that(Is.TIED_TO_CORPUS)
    if named.get("model.name", DEFAULT_ARCHITECTURE) != DEFAULT_ARCHITECTURE:
        dropped |= keys_that(Is.TIED_TO_ARCHITECTURE) - {"model.d_model", "model.dropout"}
    if named.get("train.init_from") or named.get("train.teacher"):
        dropped |= keys_that(Is.FROM_SCRATCH)
    if names_another_task(named, preset):
        dropped |= PUBLISHED
    preset = _with_recipe_only_off(preset) if preset else {}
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
    old, new, given = values_of(stored), values_of(request.settings), request.given
    per_command, budget = keys_that(Is.PER_COMMAND), keys_that(Is.BUDGET)
    compared = {"experiment", *first_named, *request.named} & old.keys()
    changed = {key for key in compared if old[key] != new.get(key)} - per_command
    if refused := sorted(changed - budget - keys_that(Is.CHANGEABLE)):
        changes = ", ".join(
            f"{key} (was {old[key]}, now {given.get(key, 'left out')})" for key in refused
        )
        raise UserError(
            f"the run in {run_name} started with other settings: {changes}. "
            "Repeat them to resume it, or set run_dir to start a new run."
        )
    taken = per_command | ((changed - budget) & given.keys())
    if changed & budget and any(new[key] for key in budget):
        taken |= budget
    return check(old | {key: new[key] for key in taken})


def extends_budget(old: TrainSettings, new: TrainSettings, steps: int, seconds: float) -> bool:
    """Whether the new budget is larger, and leaves room after the work done so far."""
    max_steps, max_minutes = new.max_steps or math.inf, new.max_minutes or math.inf
    old_steps, old_minutes = old.max_steps or math.inf, old.max_minutes or math.inf
    is_larger = max_steps > old_steps or max_minutes > old_minutes
    return is_larger and steps < max_steps and seconds < 60 * max_minutes
