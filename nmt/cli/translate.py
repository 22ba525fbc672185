"""Translate a file or standard input: one line out for each line in.

echo "Ein Hund rennt." | nmt translate runs/de-en
nmt translate runs/de-en -i news.de -o news.en --glossary terms.csv
"""

import argparse
import json
from dataclasses import asdict

from nmt.cli import options
from nmt.cli.outputs import opened_output
from nmt.translation.result import Translation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("models", **options.MODELS)
    add("-i", "--input", default="-", metavar="FILE", help="default: standard input")
    add("-o", "--output", default="-", metavar="FILE", help="default: standard output")
    add("--no-split", dest="split", action="store_false", help="do not split a line into sentences")
    add("--n-best", type=int, metavar="N", help="write N lines for each line, best first")
    add("--json", action="store_true", help="write one line of JSON for each line, with scores")
    options.add_model_arguments(parser)
    options.add_search_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from nmt.cli.streaming import chunks_as_they_come
    from nmt.data.readers import read_lines
    from nmt.text_file import TextFile

    asked, show = options.checked_options(arguments), _as_json if arguments.json else _as_lines
    with opened_output(arguments.output, never=arguments.glossary or ()) as output:
        translator = options.line_translator(arguments, options.load_model(arguments), asked)
        for lines in chunks_as_they_come(read_lines(TextFile(arguments.input, arguments.encoding))):
            shown = (show(each, arguments.n_best) for each in translator.n_best(lines))
            output.write("".join(shown).encode())
            output.flush()
    translator.warn_of_idle_glossary()


def _as_lines(translations: list[Translation], n_best: int | None) -> str:
    """Empty lines make up the number, so that a line's place tells its source."""
    lacking = (n_best or 1) - len(translations)
    return "".join(f"{each.text}\n" for each in translations) + "\n" * lacking


def _as_json(translations: list[Translation], n_best: int | None) -> str:
    every = {"n_best": [asdict(each) for each in translations]} if n_best else {}
    return json.dumps(asdict(translations[0]) | every, ensure_ascii=False) + "\n"
