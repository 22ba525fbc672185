"""Whether real software messages keep their placeholders, and the time of extreme markup.

    python -m scripts.bench placeholders runs/en-de test.en

Placeholders are counted by a pattern of this script's own, not by nmt's.
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable

import regex

from nmt import Translator
from nmt.system.text_file import TextFile
from nmt.text.segments import Segment
from nmt.text.sentences import Splitter
from scripts.bench import harness

_IN_ORDER = r"%[-+#0']?[\d*]*(?:\.[\d*]+)?(?:ll|hh|[hlzjtq])?[A-Za-z]|\{\}"
_IN_ANY_ORDER = r"%\d+\$[-.\d]*l*[a-z]|%\(\w+\)[a-z]|%[A-Z_]{3,}|%\d(?![\d.]*l*[dsfux])|\{[\w.:]+\}"
_PLACEHOLDER = regex.compile(rf"%%|{_IN_ANY_ORDER}|\$\(\w+\)|\$\w+\$|(?P<ordered>{_IN_ORDER})")
# Each makes a line of the given size from a sentence.
EXTREMES: dict[str, tuple[int, Callable[[str, int], str]]] = {
    "nested tags": (100, lambda text, n: text.replace(" ", " " + "<b>" * n, 1) + "</b>" * n),
    "bytes of a data URI": (2200, lambda text, n: f'{text} <img src="data:,{"Ab1/" * (n // 4)}">'),
    "e-mail addresses": (30, lambda text, n: text + "".join(f" u{i}@a.org," for i in range(n))),
    "blocks joined by <br>": (100, lambda text, n: "<br>".join([text] * n)),
    "unmatched tags": (1000, lambda text, n: "<i>" * (n // 2) + text + "</b>" * (n // 2)),
}
_CHINESE_SENTENCES = 10_000  # only split, since the model cannot translate them


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model")
    parser.add_argument("source")
    parser.add_argument("--show", type=int, default=0, help="print this many failures")


def keeps_placeholders(source: str, translation: str) -> bool:
    """Whether both have the same placeholders, with the unnumbered ones in the same order."""
    sides = [list(_PLACEHOLDER.finditer(text)) for text in (source, translation)]
    counts = [Counter(found[0] for found in side if found[0] != "%%") for side in sides]
    orders = [[found[0] for found in side if found["ordered"]] for side in sides]
    return counts[0] == counts[1] and orders[0] == orders[1]


def run(arguments: Namespace) -> None:
    harness.print_machine()
    translator = Translator.load(arguments.model)
    lines = list(TextFile(arguments.source))
    with_any = sum(bool(_PLACEHOLDER.search(line)) for line in lines)
    print(f"{with_any:,} of {len(lines):,} lines have placeholders.")
    for protect in (False, True):
        found = zip(lines, translator.n_best(lines, 1, protect=protect), strict=True)
        broken = [
            (line, best) for line, (best,) in found if not keeps_placeholders(line, best.text)
        ]
        print(f"protect={protect}: {len(broken)} lines are broken ({len(broken) / len(lines):.2%})")
    for line, best in broken[: arguments.show]:
        print(f"    {line}\n    {best.text} {best.flags}")
    sentence = next(line for line in lines if regex.fullmatch(r"(\p{L}+ ){3,7}\p{L}+\.", line))
    for name, (size, make) in EXTREMES.items():
        _print_times(name, size, lambda n, make=make: translator.n_best([make(sentence, n)], 1))
    split = Splitter("zh").split
    _print_times(
        "Chinese sentences", _CHINESE_SENTENCES, lambda n: [*split(Segment("下雨了。" * n))]
    )


def _print_times(name: str, size: int, work: Callable[[int], object]) -> None:
    seconds = []
    for times in (1, 10):
        with harness.timed() as turn:
            work(times * size)
        seconds.append(turn.seconds)
    print(f"{size:6,} {name:24}{seconds[0]:6.2f} s; ten times as many{seconds[1]:6.2f} s")
