import argparse
import inspect
import json
from dataclasses import fields
from pathlib import Path

import pytest

import nmt
from nmt import cli
from nmt.config.request import KEYS
from nmt.translation.arguments import TranslateOptions
from tests.helpers import ROOT

PROMISED = json.loads((Path(__file__).parent / "surface.json").read_text())


def surface():
    found = {
        "settings": list(KEYS),
        "groups": sorted(
            f"{path.parent.name}={path.stem}" for path in ROOT.glob("configs/*/*.yaml")
        ),
        "names": dir(nmt),
        "train": list(inspect.signature(nmt.train).parameters),
        "Run": [field.name for field in fields(nmt.Run)],
        "Translation": [field.name for field in fields(nmt.Translation)],
        "Translator": [name for name in vars(nmt.Translator) if not name.startswith("_")],
        "options of Translator": list(TranslateOptions.__annotations__),
    }
    for name, method in inspect.getmembers(nmt.Translator, inspect.isroutine):
        if not name.startswith("_"):
            found[f"Translator.{name}"] = list(inspect.signature(method).parameters)
    for name in cli._COMMANDS:
        cli.add_command_arguments(parser := argparse.ArgumentParser(add_help=False), name)
        found[f"nmt {name}"] = [
            flag for action in parser._actions for flag in action.option_strings
        ]
    return found


@pytest.mark.parametrize("part", sorted(surface() | PROMISED))
def test_no_public_name_is_lost_and_a_new_one_is_listed(part):
    assert set(surface()[part]) == set(PROMISED[part])
