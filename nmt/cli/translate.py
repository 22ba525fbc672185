"""Translate a file or standard input: one line out for each line in.

echo "Ein Hund rennt." | nmt translate runs/de-en
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from nmt.cli.options import add_translation_arguments, check_translation_arguments, load_translator
from nmt.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="a run directory, a model directory or an export")
    add("-i", "--input", default="-", metavar="FILE", help="default: standard input")
    add("-o", "--output", default="-", metavar="FILE", help="default: standard output")
    add("--no-split", action="store_true", help="do not split a line into its sentences")
    add_translation_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from nmt.cli.streaming import chunks_as_they_come
    from nmt.data.readers import read_lines
    from nmt.files import TextFile

    check_translation_arguments(arguments)
    with _opened_output(arguments.output) as output:
        translate, _ = load_translator(arguments, split=not arguments.no_split)
        source = read_lines(TextFile(arguments.input, arguments.encoding))
        for lines in chunks_as_they_come(source):
            output.write("".join(f"{line}\n" for line in translate(lines)).encode())
            output.flush()


@contextmanager
def _opened_output(name: str) -> Iterator[IO[bytes]]:
    """An old file of that name, which may be the input, survives until the new one is whole."""
    from xopen import xopen

    from nmt.files import atomically

    if name in ("-", "/dev/stdout"):
        yield sys.stdout.buffer
        return
    if Path(name).is_dir():
        raise UserError(f"cannot write {name}: it is a folder.")
    with atomically(Path(name)) as partial:
        try:
            output = xopen(partial, "wb", threads=0)
        except OSError as error:
            raise UserError(f"cannot write {name}: {error.strerror}") from None
        with output:
            yield output
