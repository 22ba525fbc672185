"""A model's scores, with what a reader needs to judge them: the search, and the overlap."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from nmt.config.options import Options, SearchLimits
from nmt.config.settings import Direction
from nmt.corpus.directions import name_of
from nmt.corpus.overlap import SeenText, overlapping
from nmt.store.calibration import read_calibration
from nmt.text.metrics import Scores, mean_scores

_SAMPLING = {"temperature", "top_k", "top_p", "epsilon", "seed"}


class Search(BaseModel):
    """The settings that made the translations behind a score."""

    beam: int
    length_penalty: float
    max_length_ratio: float
    max_extra_tokens: int
    min_length_ratio: float
    no_repeat_ngram: int  # 0 allows any
    repair: bool  # and the protection of text, which the same option turns off
    engine: str
    precision: str
    sampling: dict[str, int | float] | None = None
    keep: list[str] | None = None
    glossary: list[str] | None = None  # file names
    other: dict[str, Any] | None = None  # the options in use that have no field above

    @classmethod
    def of(
        cls, options: Options, engine: str, precision: str, glossary: Sequence[str] = ()
    ) -> Self:
        """The options must hold the model's defaults already."""
        sampling = options.model_dump(include=_SAMPLING, exclude_none=True)
        if not options.epsilon:
            del sampling["epsilon"]
        recorded = {*cls.model_fields, "sample", "n_best", "batch_size"}
        recorded |= _SAMPLING if options.sample else set()
        other = options.model_dump(include=set(options.in_use()) - recorded)
        return cls(
            other=other or None,
            beam=options.beam,
            length_penalty=options.length_penalty,
            max_length_ratio=options.max_length_ratio,
            max_extra_tokens=options.max_extra_tokens,
            min_length_ratio=options.min_length_ratio,
            no_repeat_ngram=options.no_repeat_ngram or 0,
            repair=options.protect,
            engine=engine,
            precision=precision,
            sampling=sampling if options.sample else None,
            keep=options.keep or None,
            glossary=[Path(name).name for name in glossary] or None,
        )

    def __str__(self) -> str:
        sampling = [f"{name} {value}" for name, value in (self.sampling or {}).items()]
        parts = ["sampling", *sampling] if sampling else [f"beam {self.beam}"]
        parts.append(f"length penalty {self.length_penalty:g}")
        parts.append(f"length cap {self.max_length_ratio:g} × source + {self.max_extra_tokens}")
        if self.min_length_ratio:
            parts.append(f"min-length-ratio {self.min_length_ratio:g}")
        if self.no_repeat_ngram:
            parts.append(f"no-repeat-ngram {self.no_repeat_ngram}")
        parts += [f"{name} {value}" for name, value in (self.other or {}).items()]
        parts += [f"keep {pattern}" for pattern in self.keep or []]
        parts += [f"glossary {name}" for name in self.glossary or []]
        parts.append("with repair" if self.repair else "no repair")
        return ", ".join([*parts, f"engine {self.engine}", f"precision {self.precision}"])


def stored_limits(folder: Path, direction: Direction) -> SearchLimits | None:
    """The search limits in a model directory or an export."""
    calibration = read_calibration(folder)
    if calibration is None:
        return None
    return calibration.directions.get(name_of(direction), calibration).search_limits


class Overlap(BaseModel):
    """How many of a set's pairs have a sentence that the model, a parent or a teacher has seen."""

    pairs: int
    in_training: int
    in_validation: int  # by which the weights were chosen
    is_complete: bool  # false if some of the training text is not known

    @classmethod
    def of(cls, columns: Sequence[Sequence[str]], seen: SeenText) -> Self:
        """The columns are the sources, and each set of references."""
        return cls(
            pairs=len(columns[0]),
            in_training=int(overlapping(columns, seen.trained).sum()),
            in_validation=int(overlapping(columns, seen.scored("valid")).sum()),
            is_complete=seen.is_complete,
        )

    @classmethod
    def summed(cls, overlaps: Sequence["Overlap"]) -> Self:
        return cls(
            pairs=sum(overlap.pairs for overlap in overlaps),
            in_training=sum(overlap.in_training for overlap in overlaps),
            in_validation=sum(overlap.in_validation for overlap in overlaps),
            is_complete=all(overlap.is_complete for overlap in overlaps),
        )

    @property
    def is_unseen(self) -> bool:
        return self.is_complete and not (self.in_training or self.in_validation)

    def __str__(self) -> str:
        findings = [
            f"{count:,} of {self.pairs:,} pairs ({count / self.pairs:.1%}) were seen in {where}"
            for where, count in (("training", self.in_training), ("validation", self.in_validation))
            if count
        ]
        text = " and ".join(findings) + ", which inflates the score" * bool(findings)
        if self.is_complete:
            return text or f"none of the {self.pairs:,} pairs was seen in training"
        unknown = "what the model, a parent or a teacher trained on is not known"
        return (
            f"{text}; the rest is unknown, since {unknown}" if text else f"unknown, since {unknown}"
        )


class ModelScores(Scores):
    search: Search | None = None  # none also if the directions differ in it
    overlap: Overlap | None = None
    # With several directions, the other fields are their means.
    directions: "Mapping[str, ModelScores] | None" = None
    # The sets of `data.test` by name. The other fields score them as one.
    sets: "Mapping[str, ModelScores] | None" = None

    @property
    def several_sets(self) -> "Mapping[str, ModelScores]":
        """Empty for a single set, whose scores are these."""
        return self.sets if self.sets and len(self.sets) > 1 else {}

    @staticmethod
    def mean(directions: "Mapping[str, ModelScores]") -> "ModelScores":
        first, *others = every = list(directions.values())
        overlaps = [scores.overlap for scores in every if scores.overlap]
        by_set = defaultdict[str, dict[str, ModelScores]](dict)
        for direction, scores in directions.items():
            for name, of_set in (scores.sets or {}).items():
                by_set[name][direction] = of_set
        sets = {name: ModelScores.mean(of_set) for name, of_set in by_set.items()}
        return ModelScores(
            **dict(mean_scores(every)),
            sets={name: s.model_copy(update={"directions": None}) for name, s in sets.items()}
            or None,
            search=first.search if all(s.search == first.search for s in others) else None,
            overlap=Overlap.summed(overlaps) if overlaps else None,
            directions=directions if others else None,
        )

    def conditions(self) -> Iterator[str]:
        """The lines that go wherever the scores go."""
        if self.search:
            yield f"Search: {self.search}"
        for name, scores in (self.directions or {}).items():
            if scores.search and not self.search:
                yield f"Search for {name}: {scores.search}"
        yield f"Overlap: {self.overlap or 'unknown, since this run did not measure it'}"

    def conditions_unlike(self, other: "ModelScores") -> list[str]:
        """Those that a score must add, where it stands below the other."""
        said = set(other.conditions())
        return [line for line in self.conditions() if line not in said]
