"""Each architecture's settings, and what planning a run needs to know about it."""

import math
from abc import ABC, abstractmethod
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from nmt.config.parts import ATTENTION_SCORES, FEED_FORWARDS, MODELS, Arguments, is_plugin
from nmt.config.section import Count, Fraction, Is, Positive, Section
from nmt.system.errors import UserError

# Far above any model that fits a machine, and low enough that torch can count its weights.
Extent = Annotated[Count, Field(le=1_000_000)]
ScoreName = Annotated[str, ATTENTION_SCORES.validator]
Positions = Literal[
    "sinusoidal", "rotary", "sinusoidal+rotary", "learned", "none", "relative", "marian", "fairseq"
]
REGULARISERS = {"dropout", "attention_dropout"}  # these leave a model's weights as they are


class Size(NamedTuple):
    """A Transformer's size. The recipe sizes other architectures by their match to one."""

    d_model: int
    encoder_layers: int
    decoder_layers: int

    @property
    def d_ff(self) -> int:
        """Small models get narrow feed-forward layers, and spend the saved time on more steps."""
        return (2 if self.d_model < 256 else 4) * self.d_model

    @property
    def layer_parameters(self) -> int:
        attention = 4 * self.d_model**2
        feed_forward = 2 * self.d_model * self.d_ff
        layers = self.encoder_layers + self.decoder_layers
        return layers * (attention + feed_forward) + self.decoder_layers * attention


class Architecture(Section, ABC):
    name: str
    """The architecture, which `model=NAME` also sets."""
    d_model: Extent = 512
    """The width of the embeddings, and of a Transformer's layers."""
    encoder_layers: Extent = 1
    """The depth of the encoder."""
    decoder_layers: Extent = 1
    """The depth of the decoder."""
    dropout: Fraction = 0.1
    """The dropout rate on the embeddings and on each sublayer's output."""

    @property
    def size(self) -> Size:
        return Size(self.d_model, self.encoder_layers, self.decoder_layers)

    @property
    def overflows_fp16(self) -> bool:
        return False

    def check_precision(self, precision: str) -> None:
        if precision == "fp16" and self.overflows_fp16:
            raise UserError(
                "a model of T5's kind overflows in fp16. Use the precision bf16 or fp32."
            )

    def without_regularisers(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=REGULARISERS)

    @abstractmethod
    def recipe_settings(self, size: Size, short_sources: bool) -> dict[str, Any]:
        """The recipe's values for a model of about this size. They fit the values already set."""

    @abstractmethod
    def activation_bytes_per_token(self, itemsize: int) -> int:
        """An upper estimate of the memory that one source and one target token need."""


class TransformerSettings(Architecture):
    name: str = "transformer"
    encoder_layers: Extent = 6
    decoder_layers: Extent = 6
    d_ff: Extent = 2048
    """The width of the feed-forward layers."""
    heads: Extent = 8
    """Attention heads in a layer."""
    d_k: Extent | None = None
    """The size of a head's queries and keys. By default d_model / heads."""
    d_v: Extent | None = None
    """The size of a head's values. By default d_model / heads."""
    norm: Literal["pre", "post"] = "post"
    """Whether a layer norm comes before each sublayer, or after it as in the paper."""
    rms_norm: bool = False
    """Use RMSNorm (Zhang and Sennrich, 2019) in place of the layer norm."""
    norm_eps: Positive = 1e-5
    """What a norm adds to the variance."""
    bias: bool = True
    """Whether the linear layers have biases."""
    positions: Positions = "sinusoidal"
    """The [position encoding](model.md#embeddings-and-positions). The paper's is sinusoidal."""
    relative_buckets: Annotated[Extent, Field(ge=4)] = 32
    """With `relative` positions, the number of biases that each head learns."""
    relative_distance: Extent = 128
    """With `relative` positions, all distances from this one on share a bias."""
    attention: ScoreName = "scaled_dot"
    """How a query [scores](model.md#attention) a key."""
    attention_args: Arguments = Field(default_factory=dict)
    """The score's [own arguments](plugins.md#arguments)."""
    attention_dropout: Fraction = 0.0
    """The dropout rate on the attention weights."""
    activation: Annotated[Literal["relu", "swiglu"], Is.RECIPE_ONLY] = "relu"
    """The feed-forward layers' [activation](model.md#layers). The paper's is `relu`."""
    feed_forward: Annotated[str, FEED_FORWARDS.validator] | None = None
    """`swish`, `gelu`, `geglu` or a [plug-in's](plugins.md) layer. It overrules `activation`."""
    feed_forward_args: Arguments = Field(default_factory=dict)
    """That layer's own arguments."""
    tie_embeddings: bool | Literal["inputs"] = True
    """Whether both languages' embeddings and the output share a matrix, or only the `inputs`."""
    decoder_start: Literal["bos", "eos", "pad", "unk"] = "bos"
    """The special token that the decoder reads first."""
    output_bias: Annotated[bool, Is.RECIPE_ONLY] = False
    """Add a bias to the logits. It starts at the logarithms of the target tokens' frequencies."""
    mimetic_init: Annotated[bool, Is.RECIPE_ONLY] = False
    """Start cross-attention as a [copy](model.md#initial-weights) of the most similar token."""
    window: Count | None = None
    """Self-attention sees only the tokens that are fewer than this many places away."""

    @property
    def feed_forward_name(self) -> str:
        return self.feed_forward or self.activation

    @property
    def embedding_names(self) -> tuple[str, str, str]:
        """The modules that hold the source's embeddings, the target's, and the output layer."""
        target = "embedding" if self.tie_embeddings else "target_embedding"
        return (
            "embedding",
            target,
            "embedding" if self.tie_embeddings is True else "output_embedding",
        )

    @property
    def overflows_fp16(self) -> bool:
        """T5 was trained in bf16, and its activations pass 65,504."""
        return self.rms_norm and self.positions == "relative"

    @property
    def key_size(self) -> int:
        return self.d_k or self.d_model // self.heads

    @property
    def value_size(self) -> int:
        return self.d_v or self.d_model // self.heads

    @property
    def unrotated_layers(self) -> int:
        """CTranslate2 adds sinusoids only if a side's first layer has no rotary positions."""
        return 1 if self.positions == "sinusoidal+rotary" else 0

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        # Where the width or the heads are left open, the recipe chooses them to fit.
        both_given = {"d_model", "heads"} <= self.model_fields_set
        if both_given and self.d_model % self.heads and not (self.d_k and self.d_v):
            divisors = [n for n in range(1, 2 * self.heads) if self.d_model % n == 0]
            nearest = min(divisors, key=lambda n: abs(n - self.heads))
            raise ValueError(
                f"model.heads={self.heads} does not divide model.d_model={self.d_model}; "
                f"the nearest that does is model.heads={nearest}"
            )
        if "rotary" in self.positions and (both_given or self.d_k) and self.key_size % 2:
            raise ValueError(
                f"model.positions={self.positions} turns pairs of numbers, so it needs an even "
                f"model.d_k (model.d_model / model.heads), not {self.key_size}"
            )
        return self

    @model_validator(mode="after")
    def _positions_fit(self) -> Self:
        if self.positions == "relative" and self.window:
            raise ValueError("model.positions=relative needs full attention; set model.window=null")
        if self.positions == "relative" and 2 * self.relative_distance <= self.relative_buckets:
            raise ValueError("model.relative_distance must be over half of model.relative_buckets")
        if self.positions == "fairseq" and (self.d_model % 2 or self.d_model < 4):
            raise ValueError("model.positions=fairseq needs an even model.d_model of at least 4")
        return self

    def recipe_settings(self, size: Size, short_sources: bool) -> dict[str, Any]:
        """Pre-norm, rotary positions and SwiGLU learn faster than the paper's choices."""
        d_model = size.d_model
        heads = self.heads
        if "heads" not in self.model_fields_set:
            wanted = max(4, d_model // 64)
            heads = next((n for n in range(wanted, 0, -1) if d_model % (2 * n) == 0), 1)
        elif "d_model" not in self.model_fields_set:
            d_model = 2 * heads * math.ceil(d_model / (2 * heads))
        # Rotary positions encode distance only under a dot product, so not for additive scores.
        can_rotate = (self.d_k or d_model // heads) % 2 == 0 and self.attention != "additive"
        # Sinusoids help to keep one's place in a long source. In a short one they only take room.
        rotary = "rotary" if short_sources else "sinusoidal+rotary"
        size = size._replace(d_model=d_model)
        activation = self.activation if "activation" in self.model_fields_set else "swiglu"
        return size._asdict() | {
            "d_ff": size.d_ff * 3 // 4 if activation == "swiglu" else size.d_ff,  # a third matrix
            "activation": activation,
            "heads": heads,
            "norm": "pre",
            "positions": rotary if can_rotate else "sinusoidal",
            "output_bias": True,
            "mimetic_init": True,
        }

    def activation_bytes_per_token(self, itemsize: int) -> int:
        width = max(self.d_model, self.heads * max(self.key_size, self.value_size))
        attention = 9 * width * itemsize + 10 * self.d_model
        hidden = self.d_ff * {"relu": 1, "swish": 2, "gelu": 2}.get(self.feed_forward_name, 4)
        feed_forward = (hidden + width) * itemsize + 10 * self.d_model
        layers = self.encoder_layers + self.decoder_layers
        return (layers + self.decoder_layers) * attention + (layers + 1) * feed_forward


class PluginSettings(TransformerSettings):
    """A plug-in's architecture gets the Transformer's settings, and uses those that suit it."""

    args: Arguments = Field(default_factory=dict)
    """The architecture's [own arguments](plugins.md#arguments)."""


class RecurrentSettings(Architecture):
    name: str = "rnn"
    d_hidden: Annotated[int, Field(ge=2, multiple_of=2)] = 1024
    """The width of the GRU's state; an even number."""

    def recipe_settings(self, size: Size, short_sources: bool) -> dict[str, Any]:
        """A GRU of twice the width has about the parameters of three Transformer layers."""
        return {
            "d_model": size.d_model,
            "d_hidden": 2 * size.d_model,
            "encoder_layers": max(1, size.encoder_layers // 3),
            "decoder_layers": max(1, size.decoder_layers // 3),
        }

    def activation_bytes_per_token(self, itemsize: int) -> int:
        layers = self.encoder_layers + self.decoder_layers
        return (layers + 1) * (8 * itemsize + 16) * self.d_hidden + 32 * self.d_model


class RecurrentAttentionSettings(RecurrentSettings):
    name: str = "rnn_attention"
    d_k: Extent | None = None
    """The size of the queries and keys. By default d_model."""
    attention: ScoreName = "additive"
    """How a query [scores](model.md#attention) a key."""
    attention_args: Arguments = Field(default_factory=dict)
    """The score's [own arguments](plugins.md#arguments)."""


ARCHITECTURES: dict[str, type[Architecture]] = {
    "transformer": TransformerSettings,
    "rnn": RecurrentSettings,
    "rnn_attention": RecurrentAttentionSettings,
}
DEFAULT_ARCHITECTURE = "transformer"


def _as_named(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    name = str(values.get("name", DEFAULT_ARCHITECTURE))
    try:
        MODELS.check_name(name)
    except ValueError as error:
        raise ValueError(f"model.name={name}: {str(error).removesuffix('.')}") from None
    section = PluginSettings if is_plugin(name) else ARCHITECTURES[name]
    if foreign := [f"model.{key}" for key in values if key not in section.model_fields]:
        raise ValueError(
            f"model={name} has no {', '.join(foreign)}. "
            f"Its settings are: {', '.join(section.model_fields)}"
        )
    return section.model_validate(values)


AnyArchitecture = Annotated[SerializeAsAny[Architecture], BeforeValidator(_as_named)]
