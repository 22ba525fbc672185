"""Compare runs: their scores, significance, speed, curves and translations.

nmt report runs/de-en runs/de-en-rnn
nmt report runs/de-en* -o report.html
"""

import argparse
from pathlib import Path

from nmt.system.outputs import is_page_or_plot, output_format, write_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", type=Path, nargs="+", metavar="RUN", help="the others are tested against the first")
    add("-o", "--output", type=Path, metavar="FILE", help=".html, .png, .csv, .md or .tex")


def run(arguments: argparse.Namespace) -> None:
    from nmt.reports import seeds
    from nmt.reports.comparison import read_runs
    from nmt.reports.runs import as_page, as_picture, as_text

    if arguments.output is None:
        print(as_text(read_runs(arguments.runs)))
        return
    writers = {".html": as_page, ".png": as_picture}
    writers |= {".csv": seeds.as_csv, ".md": seeds.as_markdown, ".tex": seeds.as_latex}
    write = writers[output_format(arguments.output, list(writers))]
    write_output(
        arguments.output, write(read_runs(arguments.runs)), arguments.runs, is_page_or_plot
    )
