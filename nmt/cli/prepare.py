"""Clean a corpus, learn its tokenizer and encode it, without training.

It takes the settings of `nmt train`, and fills the cache that `nmt train` reads.
"""

import argparse

from nmt.cli import train
from nmt.cli.requests import add_settings_arguments, requests_of

add_arguments = add_settings_arguments


def run(arguments: argparse.Namespace) -> None:
    if arguments.dry_run:
        train.run(arguments)
        return

    requests = requests_of(arguments)

    from nmt import pipeline

    for request in requests:
        pipeline.prepare(request)
