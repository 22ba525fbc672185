"""Clean a corpus, learn its tokenizer and encode it, without training.

It takes the settings of `nmt train`, and fills the cache that `nmt train` reads.
"""

import argparse

from nmt.cli import train
from nmt.cli.options import add_settings_arguments

add_arguments = add_settings_arguments


def run(arguments: argparse.Namespace) -> None:
    if arguments.dry_run:
        train.run(arguments)
        return

    from nmt.cli.compose import compose_request

    request = compose_request(arguments.overrides, arguments.config)

    from nmt import pipeline

    pipeline.prepare(request)
