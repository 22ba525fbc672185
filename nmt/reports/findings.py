"""What the page and the JSON of a report say about the systems on one test set."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from nmt.corpus.test_sets import places_of
from nmt.reports import analysis
from nmt.reports.comparison import Group
from nmt.reports.flag_counts import count_flags
from nmt.system.workers import usable_cores, worker_pool
from nmt.translation.result import SEVERITIES

_LINES_THAT_REPAY_A_WORKER = 2000
_SHOWN_SENTENCES = 10  # for each of two systems. More systems share twice as many.


class Difference(NamedTuple):
    """A line on which one system's chrF is far above another's."""

    line: int  # from 0
    systems: tuple[int, int]  # the better one first
    chrf: tuple[float, float]
    texts: tuple[list[analysis.Stretch], list[analysis.Stretch]]


class Findings:
    def __init__(self, group: Group, pool: Executor) -> None:
        self.group = group
        given = group.runs[0].direction, group.columns[0], self.texts
        self.counting = pool.submit(count_flags, *given) if group.has_sources else None

    @property
    def names(self) -> list[str]:
        return [run.name for run in self.group.runs]

    @cached_property
    def texts(self) -> list[list[str]]:
        """The first references, and then each system's translations."""
        group = self.group
        every = [group.columns[1], *(run.hypotheses for run in group.runs)]
        return [list(map(group.scorer.comparable, lines)) for lines in every]

    @cached_property
    def counted_in(self) -> str:
        for run in self.group.runs:
            if counts := run.word_counts:
                return f"{'a sample of ' * counts.is_sample}the training text of {run.name}"
        return "the references"

    @cached_property
    def word_accuracy(self) -> list[analysis.Band]:
        counts = (run.target_words for run in self.group.runs if run.word_counts)
        return analysis.word_accuracy(self.texts[0], self.texts[1:], next(counts, None))

    @cached_property
    def habits(self) -> list[dict[str, list[analysis.Habit]]]:
        return analysis.habits(self.texts[0], self.texts[1:])

    @cached_property
    def differences(self) -> list[list[Difference]]:
        """For each system against the first, the lines where it gains most, and where it loses."""
        group = self.group
        chrf = [
            np.array([group.scorer.score_of("chrf", line) for line in lines])
            for lines in (group.statistics("chrf") if group.runs[1:] else ())
        ]
        shown = max(2, min(_SHOWN_SENTENCES, 2 * _SHOWN_SENTENCES // max(1, len(chrf) - 1)))
        lists = []
        for better, worse in (pair for n in range(1, len(chrf)) for pair in ((n, 0), (0, n))):
            gains = chrf[better] - chrf[worse]
            lines = [n for n in np.argsort(-gains, kind="stable")[:shown].tolist() if gains[n] > 0]
            scores = ((float(chrf[better][n]), float(chrf[worse][n])) for n in lines)
            lists.append(
                [
                    Difference(n, (better, worse), of_line, self._marked(n, better, worse))
                    for n, of_line in zip(lines, scores, strict=True)
                ]
            )
        return list(filter(None, lists))

    def _marked(
        self, line: int, first: int, second: int
    ) -> tuple[list[analysis.Stretch], list[analysis.Stretch]]:
        ours, theirs = (self.texts[1 + system][line] for system in (first, second))
        reference = " ".join(column[line] for column in self.group.columns[1:])
        reference = self.group.scorer.comparable(reference)
        return analysis.marked(ours, theirs, reference), analysis.marked(theirs, ours, reference)

    @property
    def flags(self) -> list[Counter[str]]:
        """Of the references, and then of each system. Without sources there are none."""
        return self.counting.result() if self.counting else []

    @property
    def flag_rows(self) -> list[list[str]]:
        kinds = ["any", *(flag for flag in SEVERITIES if any(of[flag] for of in self.flags))]
        named = zip(["the references", *self.names], self.flags, strict=True)
        rows = [[name, *(f"{counts[kind]:,}" for kind in kinds)] for name, counts in named]
        return [["system", *kinds], *rows[1:], rows[0]]

    def as_json(self) -> dict[str, Any]:
        group = self.group
        source_lang, target_lang = group.runs[0].direction
        return {
            "pairs": len(self.texts[0]),
            "source_lang": source_lang or None,
            "target_lang": target_lang,
            "systems": list(map(self._of_system, range(len(group.runs)))),
            "words_counted_in": self.counted_in,
            "length_of": "source" if group.has_sources else "reference",
            "flags_of_references": self.flags[0] if self.flags else None,
            "differences": [
                {
                    "line": line + 1,
                    "source": group.columns[0][line] if group.has_sources else None,
                    "reference": self.texts[0][line],
                    "systems": [self.names[n] for n in systems],
                    "translations": [self.texts[1 + n][line] for n in systems],
                    "chrf": chrf,
                }
                for differences in self.differences
                for line, systems, chrf, _ in differences
            ],
            "notes": group.notes,
        }

    def _of_system(self, place: int) -> dict[str, Any]:
        group = self.group

        def scores(name: str | None) -> dict[str, float]:
            figures = dict[str, float]()
            for metric in ("bleu", "chrf"):
                estimate = group.estimates(metric, name)[place]
                figures |= {metric: estimate.score} | estimate.as_dict(metric)
            return figures

        return {
            "system": self.names[place],
            **scores(None),
            "sets": {name: scores(name) for name, _ in places_of(group.sizes)},
            "length_ratio": group.all_lines.ratio[place],
            "word_accuracy": [
                {"frequency": frequency, "words": words, "f1": f1[place]}
                for frequency, words, f1 in self.word_accuracy
            ],
            "by_length": [
                {
                    "length": bucket.span,
                    "sentences": len(bucket.lengths),
                    "bleu": bucket.bleu[place],
                    "length_ratio": bucket.ratio[place],
                }
                for bucket in group.buckets
            ],
            **{key: [h._asdict() for h in habits] for key, habits in self.habits[place].items()},
            "flags": self.flags[1 + place] if self.flags else None,
        }


@contextmanager
def findings_of(groups: Sequence[Group]) -> Iterator[list[Findings]]:
    """The checks are a third of the work, so for long texts another process runs them meanwhile."""
    tested = [group for group in groups if group.test_set]
    lines = sum(len(run.hypotheses) for group in tested for run in group.runs)
    pays = lines >= _LINES_THAT_REPAY_A_WORKER and usable_cores() > 1
    with worker_pool(1) if pays else ThreadPoolExecutor(1) as pool:
        yield [Findings(group, pool) for group in tested]
