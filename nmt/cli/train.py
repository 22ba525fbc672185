"""Train a model from raw parallel text, and score it.

  nmt train data.train=corpus/train data.source_lang=de data.target_lang=en train.max_minutes=5

data.train is a prefix (train.de and train.en), a TSV file, or a list such as [a,b].
Settings that you leave out are chosen from the corpus, the budget and the device; --dry-run
lists them all. The same command resumes a stopped run. With no corpus, it runs the demo.
"""

import argparse

from nmt.cli.console import visible
from nmt.cli.options import add_settings_arguments

add_arguments = add_settings_arguments


def run(arguments: argparse.Namespace) -> None:
    from nmt.cli.compose import compose_request

    request = compose_request(arguments.overrides, arguments.config)

    from nmt import pipeline

    print(visible(pipeline.dry_run(request) if arguments.dry_run else pipeline.train(request)))
