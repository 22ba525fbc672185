"""What a family of pretrained models must tell, so that its models can be converted."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from nmt.config.architectures import TransformerSettings
from nmt.config.settings import Direction
from nmt.store.pretrained.repository import Repository
from nmt.store.pretrained.vocabulary import Vocabulary
from nmt.system.errors import UserError
from nmt.text.languages import base_language, likely_script, subtags_of

if TYPE_CHECKING:
    from torch import Tensor

    from nmt.store.pretrained.checkpoint import Checkpoint

Names = dict[str, list[str]]  # each of our weights, with theirs that it stacks


class Tables(NamedTuple):
    """The weights that have a row for each token."""

    source: "Tensor"
    target: "Tensor"
    output: "Tensor"
    bias: "Tensor | None" = None


class Languages(NamedTuple):
    """A model translates either its `directions`, or each source into every other target."""

    sources: list[str]
    targets: list[str]
    directions: list[Direction]
    tags: dict[str, str]  # the text that names each language to the model
    prefixes: dict[Direction, str]


class Family(ABC):
    tags_both_sides = False

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.config = repository.config

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """Our model's settings, but for those that the tables and the vocabulary decide."""

    @staticmethod
    @abstractmethod
    def names(shape: TransformerSettings) -> Names:
        """Of all weights but the tables."""

    @staticmethod
    def gain(name: str, shape: TransformerSettings) -> float:
        """What their weight of this name is multiplied by in our model."""
        return 1.0

    @abstractmethod
    def tables(self, checkpoint: "Checkpoint") -> Tables:
        """For our model, which multiplies its embeddings by √d_model."""

    @abstractmethod
    def vocabularies(self) -> tuple[Vocabulary, Vocabulary]:
        """The source's and the target's, which are mostly one object."""

    @abstractmethod
    def languages(self, vocabulary: Vocabulary) -> Languages:
        """`vocabulary` is the source's."""

    def unsupported(self, what: str) -> UserError:
        return UserError(f"{self.repository.name} has {what}, which nmt cannot run.")

    def embeddings(self, checkpoint: "Checkpoint", prefix: str) -> Tables:
        """A checkpoint may hold a tied matrix under any or all of its names."""
        names = "shared", "encoder.embed_tokens", "decoder.embed_tokens"
        shared, source, target = (checkpoint.take_if_there(f"{prefix}{n}.weight") for n in names)
        output = checkpoint.take_if_there("lm_head.weight")
        if output is None and not self.config.get("tie_word_embeddings", True):
            checkpoint.take("lm_head.weight")
        if all(table is None for table in (shared, source, target, output)):
            checkpoint.take(f"{prefix}shared.weight")
        target = _first(target, shared, source, output)
        return Tables(_first(source, shared, target), target, _first(output, target))


def _first(*tables: "Tensor | None") -> "Tensor":
    return next(table for table in tables if table is not None)


def usual_codes(codes: Iterable[str]) -> dict[str, str]:
    """From our code for each language to the model's, as from `de` to `deu_Latn`."""
    usual = dict[str, str]()
    for code in sorted(codes, key=lambda code: (len(code), code)):
        language = base_language(code)
        subtags = [tag for tag in subtags_of(code) if tag != likely_script(language).lower()]
        ending = "".join(f"-{tag.title() if len(tag) == 4 else tag.upper()}" for tag in subtags)
        # Dari, `prs`, keeps its own code, since `fa` is taken by Persian.
        usual[(code.split("_")[0] if language + ending in usual else language) + ending] = code
    return dict(sorted(usual.items()))
