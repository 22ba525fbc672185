"""The Transformer of "Attention Is All You Need" (Vaswani and others, 2017), section 3.

Every `x` is a matrix of (tokens, d_model). It holds a batch's sentences end to end, without
padding. Equation 1 is in attention.py, Equation 2 in feed_forward.py, and the sinusoids are in
positions.py.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from nmt.config.architectures import TransformerSettings
from nmt.config.settings import MAX_SEGMENT_TOKENS
from nmt.data.batch import Packed
from nmt.models.attention import KeyValues, Kind, Masking
from nmt.models.base import LinearHead, Start, TranslationModel
from nmt.models.cache import BeamCache, BeamMask
from nmt.models.cpu import Dropout, Linear
from nmt.models.decoding import DecodingState, PrefixState
from nmt.models.initialisation import initialise
from nmt.models.parts import build_attention, build_embedding, build_feed_forward, build_norm
from nmt.models.positions import SINUSOIDS, rotate, rotations
from nmt.models.relative import share_position_biases


def split_heads(x: Tensor, text: Packed, heads: int, rotation: Tensor | None = None) -> Tensor:
    """(tokens, heads * size) to the padded (sentences, heads, longest, size)."""
    x = x.view(x.size(0), heads, -1)
    return text.pad(x if rotation is None else rotate(x, rotation)).transpose(1, 2)


def join_heads(x: Tensor, text: Packed) -> Tensor:
    return text.unpad(x.transpose(1, 2)).flatten(1)


class SelfAttention(nn.Module):
    """Section 3.2.2: multi-head attention of a sentence to itself."""

    def __init__(self, shape: TransformerSettings, causal: bool) -> None:
        super().__init__()
        self.heads = shape.heads
        self.masking = Masking(causal, shape.window)
        kind: Kind = "decoder" if causal else "encoder"
        self.attend = build_attention(shape, kind, shape.heads, shape.key_size)
        # One matrix product gives Q, K and V for all heads.
        self.widths = [2 * shape.heads * shape.key_size, shape.heads * shape.value_size]
        self.query_key_value = Linear(shape.d_model, sum(self.widths), shape.bias)
        self.output = Linear(self.widths[1], shape.d_model, shape.bias)

    def forward(
        self, x: Tensor, text: Packed, rotation: Tensor | None, cache: BeamCache | None = None
    ) -> Tensor:
        q_and_k, v = self.query_key_value(x).split(self.widths, dim=-1)
        q, k = split_heads(q_and_k, text, 2 * self.heads, rotation).chunk(2, dim=1)
        v = split_heads(v, text, self.heads)
        if cache is None:
            heads = self.attend(q, KeyValues(k, v, text.is_token[:, None, None]), self.masking)
        else:
            heads = self.attend(q, cache.extend(k, v))
        return self.output(join_heads(heads, text))


class CrossAttention(nn.Module):
    """Section 3.2.3: multi-head attention of the target to the encoded source."""

    def __init__(self, shape: TransformerSettings) -> None:
        super().__init__()
        self.heads = shape.heads
        self.attend = build_attention(shape, "cross", shape.heads, shape.key_size)
        self.widths = [shape.heads * shape.key_size, shape.heads * shape.value_size]
        self.query = Linear(shape.d_model, self.widths[0], shape.bias)
        self.key_value = Linear(shape.d_model, sum(self.widths), shape.bias)
        self.output = Linear(self.widths[1], shape.d_model, shape.bias)

    def project(self, encoded: Tensor, source: Packed) -> KeyValues:
        """The source's keys and values. A search computes them once, for all its steps."""
        parts = self.key_value(encoded).split(self.widths, dim=-1)
        keys, values = (split_heads(part, source, self.heads) for part in parts)
        return KeyValues(keys, values, source.is_token[:, None, None])

    def forward(self, x: Tensor, text: Packed, memory: KeyValues) -> Tensor:
        q = split_heads(self.query(x), text, self.heads)
        return self.output(join_heads(self.attend(q, memory), text))


class Residual(nn.Module):
    """Section 3.1: LayerNorm(x + Dropout(Sublayer(x))). Pre-norm normalises the input instead."""

    def __init__(self, shape: TransformerSettings) -> None:
        super().__init__()
        self.norm = build_norm(shape)
        self.dropout = Dropout(shape.dropout)
        self.norm_first = shape.norm == "pre"

    def forward(self, x: Tensor, sublayer: nn.Module, *context: object) -> Tensor:
        if self.norm_first:
            return x + self.dropout(sublayer(self.norm(x), *context))
        return self.norm(x + self.dropout(sublayer(x, *context)))


class EncoderLayer(nn.Module):
    def __init__(self, shape: TransformerSettings) -> None:
        super().__init__()
        self.self_attention = SelfAttention(shape, causal=False)
        self.self_attention_residual = Residual(shape)
        self.feed_forward = build_feed_forward(shape)
        self.feed_forward_residual = Residual(shape)

    def forward(self, x: Tensor, source: Packed, rotation: Tensor | None) -> Tensor:
        x = self.self_attention_residual(x, self.self_attention, source, rotation)
        return self.feed_forward_residual(x, self.feed_forward)


class DecoderLayer(nn.Module):
    def __init__(self, shape: TransformerSettings) -> None:
        super().__init__()
        self.self_attention = SelfAttention(shape, causal=True)
        self.self_attention_residual = Residual(shape)
        self.cross_attention = CrossAttention(shape)
        self.cross_attention_residual = Residual(shape)
        self.feed_forward = build_feed_forward(shape)
        self.feed_forward_residual = Residual(shape)

    def forward(
        self,
        x: Tensor,
        target: Packed,
        rotation: Tensor | None,
        memory: KeyValues,
        cache: BeamCache | None = None,
    ) -> Tensor:
        x = self.self_attention_residual(x, self.self_attention, target, rotation, cache)
        x = self.cross_attention_residual(x, self.cross_attention, target, memory)
        return self.feed_forward_residual(x, self.feed_forward)


class Embeddings(NamedTuple):
    source: nn.Embedding
    target: nn.Embedding
    output: nn.Embedding


class Transformer(TranslationModel):
    def __init__(self, shape: TransformerSettings, vocab_size: int) -> None:
        super().__init__()
        self.shape = shape
        self.key_size = shape.key_size
        self.unrotated_layers = shape.unrotated_layers
        self.embedding_names = shape.embedding_names
        for name in dict.fromkeys(self.embedding_names):
            self.add_module(name, build_embedding(shape, vocab_size))
        if shape.positions == "learned":
            self.position_table = nn.Embedding(MAX_SEGMENT_TOKENS + 1, shape.d_model)
        self.embedding_dropout = Dropout(shape.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.decoder_layers))
        # With post-norm, the last layer has already normalised its output.
        final_norm = build_norm if shape.norm == "pre" else nn.Identity
        self.encoder_norm = final_norm(shape)
        self.decoder_norm = final_norm(shape)
        self.output_bias = nn.Parameter(torch.zeros(vocab_size)) if shape.output_bias else None
        share_position_biases(self)
        initialise(self, shape)

    @property
    def embeddings(self) -> Embeddings:
        """Section 3.4: the embeddings of both languages and the output share one matrix."""
        return Embeddings(*(getattr(self, name) for name in self.embedding_names))

    @property
    def output_head(self) -> LinearHead:
        return LinearHead(self.embeddings.output.weight, self.output_bias)

    @property
    def layers(self) -> list[nn.Module]:
        return [*self.encoder, *self.decoder]

    def forward(self, source: Packed, decoder_input: Packed) -> Tensor:
        return self.decode(decoder_input, self.encode(source), [None] * len(self.decoder))

    def start(self, source: Packed) -> DecodingState:
        return TransformerState(self, self.encode(source))

    def start_without_cache(self, source: Packed) -> DecodingState:
        """Encode once, and run the decoder on all earlier tokens at each step."""
        memories = self.encode(source)

        def hidden_states(sentences: Tensor, prefixes: Packed) -> Tensor:
            selected = [memory.select(sentences) for memory in memories]
            return self.decode(prefixes, selected, [None] * len(self.decoder))

        return PrefixState(source, hidden_states, self.output_head.__call__)

    @property
    def ways_to_decode(self) -> list[Start]:
        return [self.start, self.start_without_cache, self.start_by_forward]

    def embed(self, text: Packed, table: nn.Embedding) -> tuple[Tensor, Tensor | None]:
        """The first layer's input, and with rotary positions, each token's rotation."""
        scale = math.sqrt(self.shape.d_model)
        rotation = None
        x = table(text.ids) * scale
        if sinusoids := SINUSOIDS.get(self.shape.positions):
            x = x + sinusoids(text.positions, self.shape.d_model)
        elif self.shape.positions == "learned":
            x = x + self.position_table(text.positions.clamp(max=MAX_SEGMENT_TOKENS)) * scale
        if self.shape.positions.endswith("rotary"):
            rotation = rotations(text.positions, self.key_size)
        return self.embedding_dropout(x), rotation

    def encode(self, source: Packed) -> list[KeyValues]:
        """Encode the source, and return its keys and values for each decoder layer."""
        x, rotation = self.embed(source, self.embeddings.source)
        for depth, layer in enumerate(self.encoder):
            x = layer(x, source, None if depth < self.unrotated_layers else rotation)
        x = self.encoder_norm(x)
        layers = cast(Sequence[DecoderLayer], self.decoder)
        return [layer.cross_attention.project(x, source) for layer in layers]

    def decode(
        self, target: Packed, memories: Sequence[KeyValues], caches: Sequence[BeamCache | None]
    ) -> Tensor:
        x, rotation = self.embed(target, self.embeddings.target)
        for depth, layer in enumerate(self.decoder):
            turn = None if depth < self.unrotated_layers else rotation
            x = layer(x, target, turn, memories[depth], caches[depth])
        return self.decoder_norm(x)


class TransformerState:
    """Decodes one token at a time. `Transformer.decode` sees a sentence's beams as its tokens."""

    beam_mask: BeamMask

    def __init__(self, model: Transformer, memories: list[KeyValues]) -> None:
        self.model = model
        self.memories = [KeyValues(*map(Tensor.contiguous, memory)) for memory in memories]
        self.caches: list[BeamCache] = []
        self.position = 0

    def step(self, tokens: Tensor) -> Tensor:
        if self.position == 0:
            self.beam_mask = BeamMask(tokens, self.model.shape.window)
            self.caches = [BeamCache(self.beam_mask) for _ in self.memories]
        beams = Packed.from_beams(tokens, self.position)
        self.position += 1
        hidden = self.model.decode(beams, self.memories, self.caches)
        logits = self.model.output_head(hidden).float()
        return beams.pad(torch.log_softmax(logits, dim=-1, out=logits))

    def reorder(self, kept_sentences: Tensor | None, parents: Tensor) -> None:
        self.beam_mask.reorder(kept_sentences, parents)
        if kept_sentences is not None:
            self.memories = [memory.select(kept_sentences) for memory in self.memories]
            for cache in self.caches:
                cache.keep(kept_sentences)
