"""A way to make synthetic pairs with a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from nmt.config.settings import Direction, Settings
from nmt.corpus.pairs import Pair
from nmt.data.id_store import EncodedPairs
from nmt.job.stage import Job
from nmt.translation.loaded_model import LoadedModel


class SyntheticMethod(ABC):
    budget_share: ClassVar[float]  # the most of a time budget that it takes
    inputs_name: ClassVar[str]  # for messages
    description: ClassVar[str]

    def __init__(self, job: Job) -> None:
        self.job = job

    @staticmethod
    @abstractmethod
    def is_asked_for(settings: Settings) -> bool: ...

    @property
    @abstractmethod
    def inputs(self) -> Mapping[Direction, Sequence[Any]]:
        """What is translated for each direction, in order."""

    @property
    @abstractmethod
    def initial_weights(self) -> Path:
        """The model from which the run's own model starts."""

    def make_model(self) -> float:
        """Train the model that translates, if that is needed. Returns the seconds that it took."""
        return 0.0

    @abstractmethod
    def open_model(self) -> LoadedModel: ...

    @abstractmethod
    def translate(self, model: LoadedModel, direction: Direction, inputs: list[Any]) -> list[Pair]:
        """The pairs are preprocessed like the training text."""

    @abstractmethod
    def encode(self, direction: Direction, pairs: list[Pair], translated: int) -> EncodedPairs:
        """`pairs` were made from the first `translated` inputs."""
