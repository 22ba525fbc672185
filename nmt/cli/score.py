"""Give the model's log-probability for each sentence pair.

nmt score runs/de-en --source crawl.de --target crawl.en
"""

import argparse
import json
import math
from dataclasses import asdict
from functools import partial

from nmt.cli import options
from nmt.system.console import log
from nmt.system.outputs import opened_output, starts_like

_SCORES = rb'-?\d+\.\d{4}\n|\{"text": .*"log_probability": '  # how an earlier output starts


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("models", **options.MODELS)
    add("--source", required=True, metavar="FILE", help="one sentence on each line")
    add("--target", required=True, metavar="FILE", help="their translations")
    add("-o", "--output", default="-", metavar="FILE", help="default: standard output")
    add("--json", action="store_true", help="write one line of JSON for each pair, with its tokens")
    options.add_model_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from nmt.corpus.readers import read_aligned

    checked = options.checked_options(arguments)
    names = (arguments.source, arguments.target)
    sources, targets = read_aligned(names, arguments.encoding)
    total = 0.0
    tokens = 0
    reads = [*names, *arguments.models]
    holds_scores = partial(starts_like, pattern=_SCORES)
    with opened_output(arguments.output, reads, is_expendable=holds_scores) as output:
        pipeline = options.open_pipeline(arguments, checked)
        for pair in pipeline.score(sources, targets, names):
            as_json = arguments.json and json.dumps(asdict(pair), ensure_ascii=False)
            output.write(f"{as_json or format(pair.log_probability, '.4f')}\n".encode())
            total = total + pair.log_probability
            tokens = tokens + pair.tokens
    if tokens:
        log.info(f"Perplexity {math.exp(-total / tokens):.2f} on {tokens:,} target tokens.")
