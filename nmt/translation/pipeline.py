"""The one way from text to text. The Python API, the commands, the server and validation use it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from nmt.config.options import Options
from nmt.config.settings import Direction
from nmt.corpus.pairs import PAIRS_AT_ONCE
from nmt.system.errors import UserError
from nmt.system.workers import chunked
from nmt.text.line_metric import LineMetric
from nmt.text.segments import cleaned
from nmt.text.tokenizer import normalise
from nmt.translation.checks.checker import Checker
from nmt.translation.loaded_model import LoadedModel, check_length
from nmt.translation.memory import Memory
from nmt.translation.result import NBest, Translate, Translation, flagged, translation_of
from nmt.translation.steps.casing import restore_case
from nmt.translation.steps.copies import copy_what_is_not_prose
from nmt.translation.steps.icu_branches import split_icu_branches
from nmt.translation.steps.mbr import choose_by_mbr
from nmt.translation.steps.missing import warn_of_missing
from nmt.translation.steps.pieces import translate_in_pieces
from nmt.translation.steps.retries import retry_greedily, retry_without_quotes
from nmt.translation.steps.reuse import reuse_memory
from nmt.translation.steps.search import search_and_check
from nmt.translation.steps.sentences import split_sentences
from nmt.translation.steps.threads import run_in_threads
from nmt.translation.steps.word_edits import drop_echoes, put_back_lost, respell
from nmt.translation.task import Step, Task
from nmt.translation.terms.glossary import Glossary

# Segments pass down this list to the search, and their translations come back up through it.
STEPS: list[Step] = [
    warn_of_missing,
    reuse_memory,  # for whole lines
    split_icu_branches,
    split_sentences,
    reuse_memory,  # for sentences
    run_in_threads,
    restore_case,
    copy_what_is_not_prose,
    retry_without_quotes,
    translate_in_pieces,
    drop_echoes,
    put_back_lost,
    respell,
    choose_by_mbr,
    retry_greedily,
]


@dataclass(frozen=True)
class Pipeline:
    """Translates and scores in one direction. Its arguments are checked already."""

    task: Task

    @classmethod
    def of(cls, model: LoadedModel) -> "Pipeline":
        """The model must be for one direction, as `LoadedModel.towards` gives it."""
        checker = Checker(model.config.all_directions[0], model.calibration, model)
        return cls(Task(model, checker, model.with_defaults(Options())))

    def using(
        self, options: Options, glossary: Glossary | None = None, memory: Memory | None = None
    ) -> "Pipeline":
        """A pipeline with these options, or an error if the engine cannot follow them."""
        engine = self.model.engine
        if options.sample and engine.unsupported(options):
            raise UserError("CTranslate2 cannot repeat a sample from a seed. Use the torch engine.")
        if names := engine.unsupported(options):
            raise UserError(f"CTranslate2 has no {', '.join(names)}. Use the torch engine.")
        if glossary is not None and not engine.can_force_phrases:
            raise UserError("CTranslate2 cannot hold to a glossary. Use the torch engine.")
        if glossary is not None and options.sample:
            raise UserError("a glossary's terms are placed by beam search, not by sampling.")
        if options.mbr_metric:
            LineMetric(options.mbr_metric, setting="--mbr-metric")  # a wrong name fails at once
        options = self.model.with_defaults(options)
        return Pipeline(replace(self.task, options=options, glossary=glossary, memory=memory))

    @property
    def model(self) -> LoadedModel:
        return self.task.model

    @property
    def direction(self) -> Direction:
        return self.model.config.all_directions[0]

    def translate(self, lines: Iterable[str], numbers: Iterable[int] | None = None) -> list[NBest]:
        """Each line's translations, best first. Warnings name a line by its number."""
        task = self.task
        translate: Translate = partial(search_and_check, task=task)
        for step in reversed(STEPS):
            translate = partial(step, task=task, proceed=translate)
        return translate(task.checker.protection.segments(lines, task.options, numbers or count(1)))

    def warn_if_unused(self) -> None:
        """After the last line, say if the glossary or a memory has matched nothing."""
        for reference in (self.task.glossary, self.task.memory):
            if reference is not None:
                reference.warn_if_unused(self.direction[0])

    def score(
        self, sources: list[str], targets: list[str], names: tuple[str, str]
    ) -> Iterator[Translation]:
        """Score given pairs. All lines are checked first, so that no long job fails at its end."""
        model = self.model
        sources = list(map(cleaned, sources))
        encoders = model.encode_sources, model.encode_targets
        for name, lines, encode in zip(names, (sources, targets), encoders, strict=True):
            encoded = (ids for chunk in chunked(lines, PAIRS_AT_ONCE) for ids in encode(chunk))
            for number, ids in enumerate(encoded, 1):
                check_length(ids, f"{name}, line {number},")
        for start in range(0, len(sources), PAIRS_AT_ONCE):
            chunk = slice(start, start + PAIRS_AT_ONCE)
            yield from self._scored(sources[chunk], targets[chunk])

    def _scored(self, sources: Sequence[str], targets: Sequence[str]) -> Iterator[Translation]:
        checker = self.task.checker
        options = self.task.options
        hypotheses = self.model.score(self.model.encode_sources(sources), targets, options)
        segments = checker.protection.segments(sources, options, count(1))
        for source, target, hypothesis in zip(segments, targets, hypotheses, strict=True):
            checked = checker.check(source, translation_of(target, hypothesis), (), True)
            flags = checker.of_search(checked, math.inf, is_given=True)
            yield replace(flagged(checked, flags), text=normalise(target))
