"""Run a benchmark. Run nothing beside it. Memory is measured on Linux only.

    python -m scripts.bench NAME [arguments]
    python -m scripts.bench NAME --help

With key=value settings and no NAME, it runs training, quality and decoding in turn, or on a GPU
training alone.
"""

import argparse
import sys
from collections.abc import Sequence

from nmt.system.errors import UserError
from scripts.bench import (
    augmentation,
    checks,
    counting,
    decoding,
    documents,
    engines,
    fine_tuning,
    glossary,
    host,
    large_model,
    layers,
    learning,
    mbr,
    misalignment,
    placeholders,
    preparing,
    pretrained,
    protection,
    quality,
    readers,
    report,
    serving,
    training,
)
from scripts.bench.harness import scratch_folder, training_runtime

DEFAULT = {"training": training, "quality": quality, "decoding": decoding}
BENCHMARKS = DEFAULT | {
    "augmentation": augmentation,
    "checks": checks,
    "counting": counting,
    "documents": documents,
    "engines": engines,
    "fine_tuning": fine_tuning,
    "pretrained": pretrained,
    "placeholders": placeholders,
    "glossary": glossary,
    "host": host,
    "protection": protection,
    "large_model": large_model,
    "layers": layers,
    "learning": learning,
    "mbr": mbr,
    "misalignment": misalignment,
    "preparing": preparing,
    "readers": readers,
    "report": report,
    "serving": serving,
}


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m scripts.bench",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        conflict_handler="resolve",  # the default benchmarks share some options
    )
    parser.set_defaults(keep=None)
    if argv and argv[0] in BENCHMARKS:
        name = argv[0]
        parser.prog = f"{parser.prog} {name}"
        parser.description = BENCHMARKS[name].__doc__
        BENCHMARKS[name].add_arguments(parser)
        return parser.parse_intermixed_args(argv[1:], argparse.Namespace(names=[name]))
    if argv and not argv[0].startswith("-") and "=" not in argv[0]:
        parser.error(f"there is no benchmark {argv[0]}. The choices are: {', '.join(BENCHMARKS)}.")
    summaries = (f"  {name:14}{each.__doc__.splitlines()[0]}" for name, each in BENCHMARKS.items())
    parser.description = "\n".join([__doc__, *summaries])
    parser.add_argument(
        "--only", dest="names", action="append", choices=DEFAULT, help=argparse.SUPPRESS
    )
    for module in DEFAULT.values():
        module.add_arguments(parser)
    return parser.parse_intermixed_args(argv or ["--help"])


def main(argv: Sequence[str] | None = None) -> None:
    arguments = parse(list(sys.argv[1:] if argv is None else argv))
    try:
        names = arguments.names or (DEFAULT if training_runtime(arguments).is_cpu else ["training"])
        with scratch_folder(arguments.keep) as arguments.folder:
            for name in names:
                BENCHMARKS[name].run(arguments)
    except UserError as error:
        raise SystemExit(f"error: {error}") from None


if __name__ == "__main__":
    main()
