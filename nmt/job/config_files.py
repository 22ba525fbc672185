"""Settings from YAML: our own groups, the user's folders of groups, and single files.

Hydra composes our groups. A user's file counts as settings that the user gave, and each entry of
its `defaults` list as a choice like `model=NAME`.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import hydra
import regex
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from nmt.config.request import Values, flatten, read_yaml
from nmt.config.section import did_you_mean
from nmt.store import migrations
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.files import bundled, real_path

Config = Path | Mapping[str, Any]

OUR_GROUPS = ("experiment", "data", "model", "optim", "table3")
_GLOBAL_GROUPS = ("experiment", "table3")
_PACKAGE = regex.compile(rb"#\s*@package\s+(\S+)")


class Experiment(NamedTuple):
    values: Values  # from the user's own files
    preset: Values


class ConfigFiles:
    def __init__(self, folders: Sequence[Path] = ()) -> None:
        for folder in folders:
            if not folder.is_dir():
                raise UserError(f"--config-dir: there is no folder {folder}.")
            if any(folder.glob("*.y*ml")) and not any(folder.glob("*/*.y*ml")):
                raise UserError(
                    f"--config-dir takes the folder above the groups. In {folder}, an experiment "
                    "would be experiment/NAME.yaml."
                )
            if misnamed := next(folder.glob("*/*.yml"), None):
                log.warning(f"{misnamed} is not read, because its name must end in .yaml.")
        self._folders = folders
        user_groups = [path.parent.name for folder in folders for path in folder.glob("*/*.yaml")]
        self.groups = list(dict.fromkeys([*OUR_GROUPS, *user_groups]))
        self.chosen_groups: set[str] = set()
        self.has_read_a_run = False  # a run's config.yaml, which has every setting
        self._reading: list[Path] = []

    def read(self, config: Config) -> Values:
        if isinstance(config, Mapping):
            return self._composed(_plain(config), "config", Path.cwd(), "")
        return self._read_file(config, "")

    def choose(self, group: str, name: str) -> Values:
        """One choice's values. Of one of our experiments, that is only its name."""
        self.chosen_groups.add(group)
        if path := self._find(group, name):
            return self._read_file(path, group)
        self._check_is_ours(group, name)
        return {"experiment": name} if group == "experiment" else _compose_ours(group, name)

    def experiment(self, name: str) -> Experiment:
        """A run's config.yaml may name an experiment that is no longer at hand."""
        is_ours = (bundled("configs") / "experiment" / f"{name}.yaml").is_file()
        if self.has_read_a_run and not is_ours:
            return Experiment({}, {})
        values = self.choose("experiment", name)
        base = values.pop("experiment", None)
        if not base:
            return Experiment(values, {})
        self._check_is_ours("experiment", base)
        return Experiment(values, _compose_ours("experiment", base))

    def _find(self, group: str, name: str) -> Path | None:
        """The user's file. One that builds on its own name builds on ours."""
        paths = (folder / group / f"{name}.yaml" for folder in self._folders)
        return next((p for p in paths if p.is_file() and real_path(p) not in self._reading), None)

    def _check_is_ours(self, group: str, name: str) -> None:
        if (bundled("configs") / group / f"{name}.yaml").is_file():
            return
        if any((folder / group / f"{name}.yaml").is_file() for folder in self._folders):
            raise UserError(f"{group}={name} builds on itself, through its defaults.")
        folders = [bundled("configs"), *self._folders]
        options = sorted({path.stem for f in folders for path in (f / group).glob("*.yaml")})
        raise UserError(
            f"there is no {group}={name}.{did_you_mean(name, options)} "
            f"The choices are: {', '.join(options) or 'none'}. --config-dir adds your own."
        )

    def _read_file(self, path: Path, group: str) -> Values:
        if real_path(path) in self._reading:
            raise UserError(f"{path} builds on itself, through its defaults.")
        tree = read_yaml(path)
        if "format_version" in tree:
            self.has_read_a_run = True
            return migrations.run_config(tree, path)
        header = _PACKAGE.search(path.read_bytes()) if path.is_file() else None
        package = header[1].decode() if header else "_group_"
        if package == "_group_":
            package = "" if group in _GLOBAL_GROUPS else group
        package = package.removeprefix("_global_").strip(".")
        self._reading.append(real_path(path))
        try:
            return self._composed(tree, str(path), path.parent, group, package)
        finally:
            self._reading.pop()

    def _composed(
        self, tree: dict[str, Any], name: str, folder: Path, group: str, package: str = ""
    ) -> Values:
        entries = tree.pop("defaults", None) or []
        if not isinstance(entries, list):
            raise UserError(f"in {name}, defaults should be a list, as in `- model: rnn`.")
        values: Values = {}
        for entry in entries if "_self_" in entries else [*entries, "_self_"]:
            if entry == "_self_":
                values |= self._own_values(tree, package)
                continue
            added = self._default(entry, name, folder, group)
            if added.get("experiment") != values.get("experiment") and all(
                "experiment" in side for side in (values, added)
            ):
                raise UserError(f"{name} builds on two of our experiments. Choose one.")
            values |= added
        return values

    def _own_values(self, tree: dict[str, Any], package: str) -> Values:
        """A group's name with a text for its value, as in `model: rnn`, is a choice."""
        values: Values = {}
        for key, value in flatten(tree, f"{package}." if package else "").items():
            is_a_choice = key in self.groups and key != "experiment" and isinstance(value, str)
            values |= self.choose(key, value) if is_a_choice else {key: value}
        return values

    def _default(self, entry: object, name: str, folder: Path, group: str) -> Values:
        """An entry is `group: name`, `group/name`, or a name in the file's folder or group."""
        if isinstance(entry, dict) and len(entry) == 1:
            ((key, choice),) = entry.items()
            entry_group = str(key).split()[-1].partition("@")[0].strip("/")  # after `override`
            return {} if choice is None else self.choose(entry_group, str(choice))
        if not isinstance(entry, str):
            raise UserError(f"in {name}, {entry} is no default. Write one like `- model: rnn`.")
        entry_group, _, choice = entry.partition("@")[0].removesuffix(".yaml").rpartition("/")
        beside = folder / f"{choice}.yaml"
        if not entry_group and not group and beside.is_file():
            return self._read_file(beside, "")
        return self.choose(entry_group.strip("./") or group or "experiment", choice)


def _compose_ours(group: str, name: str) -> Values:
    outer = GlobalHydra.instance().hydra  # the user's script may use Hydra too
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_dir(str(bundled("configs")), version_base="1.3"):
            composed = hydra.compose("config", [f"{group}={name}"])
    finally:
        GlobalHydra.instance().hydra = outer
    tree: Any = OmegaConf.to_container(composed, resolve=False)
    return flatten(tree)


def _plain(value: Any) -> Any:
    """A caller's mapping, as YAML would hold it."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return list(map(_plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value
