"""The Transformer of "Attention Is All You Need" (Vaswani and others, 2017), section 3.

Every `x` is a packed matrix of (tokens, d_model), which holds no padding.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from nmt.batch import Packed
from nmt.config.architectures import TransformerSettings
from nmt.config.settings import MAX_SEGMENT_TOKENS
from nmt.models.attention import CrossAttention, SelfAttention
from nmt.models.cache import Ancestry, BeamCache, Memory
from nmt.models.dropout import Dropout
from nmt.models.interface import DecodingState, TranslationModel
from nmt.models.linear import Linear, linear
from nmt.models.positions import rotations, sinusoids


class FeedForward(nn.Module):
    """Equation 2: max(0, xW₁ + b₁)W₂ + b₂."""

    def __init__(self, shape: TransformerSettings) -> None:
        super().__init__()
        self.expand = Linear(shape.d_model, shape.d_ff)
        self.output = Linear(shape.d_ff, shape.d_model)

    def forward(self, x: Tensor) -> Tensor:
        return self.output(self.expand(x).relu_())


class Residual(nn.Module):
    """The connection around a sublayer. The paper normalises after it."""

    def __init__(self, shape: TransformerSettings) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(shape.d_model)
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
        self.feed_forward = FeedForward(shape)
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
        self.feed_forward = FeedForward(shape)
        self.feed_forward_residual = Residual(shape)

    def forward(
        self,
        x: Tensor,
        target: Packed,
        rotation: Tensor | None,
        memory: Memory,
        cache: BeamCache | None = None,
    ) -> Tensor:
        x = self.self_attention_residual(x, self.self_attention, target, rotation, cache)
        x = self.cross_attention_residual(x, self.cross_attention, target, memory)
        return self.feed_forward_residual(x, self.feed_forward)


class Transformer(TranslationModel):
    def __init__(self, shape: TransformerSettings, vocab_size: int) -> None:
        super().__init__()
        self.shape = shape
        self.embedding = nn.Embedding(vocab_size, shape.d_model)
        if shape.positions == "learned":
            self.position_table = nn.Embedding(MAX_SEGMENT_TOKENS + 1, shape.d_model)
        self.embedding_dropout = Dropout(shape.dropout)
        self.encoder = nn.ModuleList(EncoderLayer(shape) for _ in range(shape.encoder_layers))
        self.decoder = nn.ModuleList(DecoderLayer(shape) for _ in range(shape.decoder_layers))
        # With post-norm, the last layer has already normalised its output.
        final_norm = nn.LayerNorm if shape.norm == "pre" else nn.Identity
        self.encoder_norm = final_norm(shape.d_model)
        self.decoder_norm = final_norm(shape.d_model)
        self._initialise()

    def _initialise(self) -> None:
        # A pre-norm model learns sooner from smaller weights, above all in a sublayer's output.
        tables, inputs, outputs = (0.5, 0.7, 0.3) if self.shape.norm == "pre" else (1, 1, 1)
        for name, module in self.named_modules():
            if isinstance(module, nn.Embedding):
                # `embed` undoes this division by √d_model.
                nn.init.normal_(module.weight, std=tables / math.sqrt(self.shape.d_model))
            elif isinstance(module, nn.Linear):
                gain = outputs if name.endswith(".output") else inputs
                nn.init.xavier_uniform_(module.weight, gain)
                nn.init.zeros_(module.bias)
        if isinstance(self.decoder_norm, nn.LayerNorm):
            nn.init.constant_(self.decoder_norm.weight, 0.5)

    @property
    def output_weight(self) -> Tensor:
        """Section 3.4: one matrix serves both embeddings and the output."""
        return self.embedding.weight

    def forward(self, source: Packed, decoder_input: Packed) -> Tensor:
        return self.decode(decoder_input, self.encode(source), [None] * len(self.decoder))

    def start(self, source: Packed) -> DecodingState:
        return TransformerState(self, self.encode(source))

    def embed(self, text: Packed) -> tuple[Tensor, Tensor | None]:
        """The first layer's input, and with rotary positions, each token's rotation."""
        scale, rotation = math.sqrt(self.shape.d_model), None
        x = self.embedding(text.ids) * scale
        if self.shape.positions == "sinusoidal":
            x = x + sinusoids(text.positions, self.shape.d_model)
        elif self.shape.positions == "learned":
            x = x + self.position_table(text.positions.clamp(max=MAX_SEGMENT_TOKENS)) * scale
        elif self.shape.positions == "rotary":
            rotation = rotations(text.positions, self.shape.key_size)
        return self.embedding_dropout(x), rotation

    def encode(self, source: Packed) -> list[Memory]:
        """The source as each decoder layer's cross-attention will see it."""
        x, rotation = self.embed(source)
        for layer in self.encoder:
            x = layer(x, source, rotation)
        x = self.encoder_norm(x)
        attentions = (each for each in self.decoder.modules() if isinstance(each, CrossAttention))
        return [attention.remember(x, source) for attention in attentions]

    def decode(
        self, target: Packed, memories: Sequence[Memory], caches: Sequence[BeamCache | None]
    ) -> Tensor:
        x, rotation = self.embed(target)
        for layer, memory, cache in zip(self.decoder, memories, caches, strict=True):
            x = layer(x, target, rotation, memory, cache)
        return self.decoder_norm(x)


class TransformerState:
    """Decodes one token at a time. A sentence's beams lie where its tokens lie in training."""

    ancestry: Ancestry

    def __init__(self, model: Transformer, memories: list[Memory]) -> None:
        self.model = model
        self.memories = [memory.contiguous() for memory in memories]
        self.caches: list[BeamCache] = []
        self.position = 0

    def step(self, tokens: Tensor) -> Tensor:
        if self.position == 0:
            self.ancestry = Ancestry(tokens, self.model.shape.window)
            self.caches = [BeamCache(self.ancestry) for _ in self.memories]
        beams = Packed.side_by_side(tokens, self.position)
        self.position += 1
        hidden = self.model.decode(beams, self.memories, self.caches)
        logits = linear(hidden, self.model.output_weight).float()
        return beams.pad(torch.log_softmax(logits, dim=-1, out=logits))

    def reorder(self, kept_sentences: Tensor | None, parents: Tensor) -> None:
        self.ancestry.branch(kept_sentences, parents)
        if kept_sentences is not None:
            self.memories = [memory.select(kept_sentences) for memory in self.memories]
            for cache in self.caches:
                cache.keep(kept_sentences)
