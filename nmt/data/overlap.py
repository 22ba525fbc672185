"""Counting the validation and test sources that another split holds too."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from nmt.data.pairs import Pair
from nmt.tokenizer import normalise


class Overlap:
    def __init__(self, evaluation: Mapping[str, Sequence[Pair]]) -> None:
        self._sources = {
            split: [text for source, _ in pairs if (text := normalise(source))]
            for split, pairs in evaluation.items()
        }
        self._in_training: set[str] = set()

    def watching(self, training_lines: Iterable[str]) -> Iterator[str]:
        """Pass the lines on. Each has a source, a tab and a target."""
        scored = {*self._sources["valid"], *self._sources["test"]}
        for line in training_lines:
            if (source := line.partition("\t")[0]) in scored:
                self._in_training.add(source)
            yield line

    def counts(self) -> dict[str, int]:
        others = {"train": self._in_training, "valid": set(self._sources["valid"])}
        return {
            f"{split} in {other}": sum(source in others[other] for source in self._sources[split])
            for split, other in (("valid", "train"), ("test", "train"), ("test", "valid"))
        }
