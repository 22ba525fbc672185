"""Clean a corpus, learn its tokenizer and encode it, without training.

It takes the settings of `nmt train`, and fills the cache that `nmt train` reads.
"""

import argparse

from nmt.cli import train
from nmt.system.console import log

add_arguments = train.add_arguments


def run(arguments: argparse.Namespace) -> None:
    if arguments.dry_run:
        train.run(arguments)
        return
    for request in train.requests_of(arguments):
        from nmt.job import pipeline
        from nmt.system.cache import cache_root

        pipeline.prepare(request)
        log.info(f"The corpus is ready in {cache_root(request.settings.data.cache_dir)}.")
