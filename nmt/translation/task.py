"""What every step of translating is given, besides its segments."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from nmt.config.options import Options
from nmt.text.segments import Segment
from nmt.translation.checks.checker import Checker
from nmt.translation.loaded_model import LoadedModel
from nmt.translation.memory import Memory
from nmt.translation.result import NBest, Translate
from nmt.translation.sentence_search import SentenceSearch
from nmt.translation.terms.glossary import Glossary


@dataclass(frozen=True)
class Task:
    model: LoadedModel  # for one direction
    checker: Checker
    options: Options  # with the model's defaults
    glossary: Glossary | None = None
    memory: Memory | None = None

    @cached_property
    def search(self) -> SentenceSearch:
        return SentenceSearch(self.model, self.checker, self.options, self.glossary)


class Step(Protocol):
    def __call__(
        self, segments: Sequence[Segment], /, task: Task, proceed: Translate
    ) -> list[NBest]:
        """Each segment's translations, best first. `proceed` runs the steps after this one."""
