"""Settings as a YAML file: a run's `config.yaml`, or one that the user wrote."""

from pathlib import Path

import yaml

from nmt.config.settings import Settings
from nmt.config.values import Values, flatten
from nmt.errors import UserError
from nmt.files import check_format_version
from nmt.text_file import TextFile

FORMAT_VERSION = 1


def to_yaml(settings: Settings) -> str:
    tree = {"format_version": FORMAT_VERSION, **settings.model_dump(mode="json")}
    return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)


def read_values(path: Path) -> Values:
    text = "\n".join(TextFile(path, encoding_option="your editor, and save it as UTF-8"))
    try:
        tree = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(tree, dict):
        raise UserError(f"{path} should hold settings, such as `seed: 1`.")
    check_format_version(tree.pop("format_version", FORMAT_VERSION), FORMAT_VERSION, path)
    return flatten(tree)
