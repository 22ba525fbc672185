import argparse

import numpy as np
import pytest

from nmt import cli
from nmt.system.errors import UserError


def parser_of(command):
    parser = argparse.ArgumentParser(add_help=False)
    cli.add_command_arguments(parser, command)
    for part in (*parser._actions, *parser._mutually_exclusive_groups):
        part.required = False
    return parser


@pytest.mark.parametrize("command", cli._COMMANDS)
def test_a_repeated_option_is_refused_or_keeps_both_values(command):
    options = [each for each in parser_of(command)._actions if each.option_strings]
    assert options
    for option in options:
        if option.nargs == 0:
            assert option.const is not None  # a switch means the same when it is repeated
            continue
        first, second = list(option.choices or ["11", "22"])[:2]
        words = [option.option_strings[0], first, option.option_strings[-1], second]
        try:
            kept = getattr(parser_of(command).parse_args(words), option.dest)
        except UserError as error:
            assert all(word in str(error) for word in words)
        else:
            assert list(map(str, np.ravel(kept))) == [first, second]


@pytest.mark.parametrize(
    "words",
    [
        ["translate", "-i", "a", "model", "--input=b"],
        ["translate", "model", "--device", "auto", "--device", "cpu"],  # the first is the default
        ["export", "model", "-oa", "-ob"],
    ],
)
def test_a_repeat_is_found_however_it_is_spelt(nmt, words):
    assert "is given twice" in nmt(*words, status=2).err


def test_a_repeat_of_the_same_value_loses_nothing():
    arguments = cli._parse(["translate", "a", "--beam", "2", "b", "--beam=2", "--json", "--json"])
    assert (arguments.beam, len(arguments.models)) == (2, 2)
