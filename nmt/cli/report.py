"""Compare runs and output files: scores, significance, curves, and why one system wins.

nmt report runs/de-en runs/de-en-rnn
nmt report runs/de-en* -o report.html
nmt report ours.en theirs.en --reference test.en --source test.de -o report.html

Beside a run, an output file needs no --reference.
"""

import argparse
from pathlib import Path

from nmt.system.garbage import rare_garbage_collection
from nmt.system.outputs import is_page_or_plot, output_format, write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    against = "a run or a file of translations; the others are tested against the first"
    add("runs", type=Path, nargs="+", metavar="SYSTEM", help=against)
    add("-o", "--output", type=Path, metavar="FILE", help=".html, .json, .png, .csv, .md or .tex")
    add = parser.add_argument_group("for files of translations").add_argument
    add("--reference", action="append", default=[], metavar="FILE", help="may be repeated")
    add("--source", metavar="FILE", help="the text that they translate; the flags need it")
    add("--source-lang", metavar="LANG", help="default: what the source seems to be")
    add("--target-lang", metavar="LANG", help="default: what the reference seems to be")
    add("--encoding", default="utf-8", metavar="E", help="of those files (default: utf-8)")


@rare_garbage_collection()
def run(arguments: argparse.Namespace) -> None:
    from nmt.config.options import ReadOptions, checked
    from nmt.reports import runs, tables
    from nmt.reports.outputs import GivenText, read_systems

    checked(ReadOptions, {"encoding": arguments.encoding}, "--{}".format)
    languages = arguments.source_lang, arguments.target_lang
    given = GivenText(arguments.reference, arguments.source, *languages, arguments.encoding)
    if arguments.output is None:
        print(runs.as_text(read_systems(arguments.runs, given)))
        return
    writers = {".html": runs.as_page, ".json": runs.as_json, ".png": runs.as_picture}
    writers |= {".csv": tables.as_csv, ".md": tables.as_markdown, ".tex": tables.as_latex}
    write = writers[output_format(arguments.output, list(writers))]
    reads = [*arguments.runs, *arguments.reference, *filter(None, [arguments.source])]
    write_output(
        arguments.output, write(read_systems(arguments.runs, given)), reads, is_page_or_plot
    )
