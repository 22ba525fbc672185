"""What minimum Bayes risk decoding gains over beam search, and where its time goes.

python -m scripts.bench mbr runs/de-en test.de test.en
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any
from unittest import mock

from nmt import Translator
from nmt.corpus.readers import read_aligned
from nmt.reports.significance import estimates
from nmt.text.metrics import Scorer
from nmt.translation.result import NBest
from nmt.translation.steps import mbr
from scripts.bench import harness


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL")
    add("source", metavar="SOURCE")
    add("reference", metavar="REFERENCE")
    add("--candidates", type=harness.positive, default=32)


def run(arguments: Namespace) -> None:
    harness.print_machine()
    sources, references = read_aligned([arguments.source, arguments.reference], "utf-8")
    translator = Translator.load(arguments.model)
    choosing = []
    choose = mbr.choose

    def timed_choice(*given: Any) -> NBest:
        with harness.timed() as turn:
            choosing.append(turn)
            return choose(*given)

    results = {}
    for name, candidates in (("beam search", None), ("MBR", arguments.candidates)):
        translator.n_best(sources[:2], 1, mbr=candidates)
        with mock.patch.object(mbr, "choose", timed_choice), harness.timed() as turn:
            found = translator.n_best(sources, 1, split=False, mbr=candidates)
        results[name] = [best for (best,) in found], turn
    systems = [[best.text for best in found] for found, _ in results.values()]
    scores = estimates(Scorer([references], translator.target_lang), systems)
    print(f"\n{len(sources):,} sentences")
    for (name, (found, turn)), (bleu, chrf) in zip(results.items(), scores, strict=True):
        flagged = sum(bool(best.flags) for best in found)
        print(f"  {name:12}chrF {chrf}; BLEU {bleu}; {flagged:,} flagged; {turn.seconds:.0f} s")
    seconds = sum(choice.seconds for choice in choosing)
    print(f"  Choosing took {seconds / (turn.seconds - seconds):.3f} of the candidates' time.")
