"""The recurrent models that came before the Transformer, without attention and with it.

They share one decoder. At each step it reads the last word, and a context from the source.
"""

import math
from abc import abstractmethod

import torch
from torch import Tensor, nn

from nmt.config.architectures import RecurrentAttentionSettings, RecurrentSettings
from nmt.data.batch import Packed
from nmt.models.attention import KeyValues
from nmt.models.base import LinearHead, TranslationModel
from nmt.models.cpu import Dropout, Linear
from nmt.models.decoding import DecodingState
from nmt.models.parts import build_attention


class GRU(nn.Module):
    """The gated recurrent unit of Cho and others (2014), in the form that torch's `GRUCell` has."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.from_input = Linear(inputs, 3 * width)
        self.from_state = Linear(width, 3 * width)

    def forward(self, x: Tensor, state: Tensor) -> Tensor:
        return self._update(self.from_input(x), state)

    def read(self, x: Tensor) -> Tensor:
        """Read (sentences, length, inputs) in order, and return the state after each token."""
        states = [x.new_zeros(x.size(0), self.width)]
        for token in self.from_input(x).unbind(dim=1):
            states.append(self._update(token, states[-1]))
        return torch.stack(states[1:], dim=1)

    def _update(self, from_input: Tensor, state: Tensor) -> Tensor:
        input_gates, input_candidate = from_input.split(2 * self.width, dim=-1)
        state_gates, state_candidate = self.from_state(state).split(2 * self.width, dim=-1)
        reset, update = (input_gates + state_gates).sigmoid().chunk(2, dim=-1)
        candidate = (input_candidate + reset * state_candidate).tanh()
        return candidate + update * (state.float() - candidate)


class GRUStack(nn.Module):
    def __init__(self, inputs: int, width: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(GRU(width if n else inputs, width) for n in range(layers))

    def forward(self, x: Tensor) -> Tensor:
        for layer in self.layers:
            assert isinstance(layer, GRU)
            x = layer.read(x)
        return x


class EncoderDecoder(TranslationModel):
    """The decoder's tensors are (sentences, beams, width). In training there is one beam."""

    def __init__(self, shape: RecurrentSettings, vocab_size: int) -> None:
        super().__init__()
        self.shape = shape
        width = shape.d_model
        hidden = shape.d_hidden
        self.embedding = nn.Embedding(vocab_size, width)
        nn.init.normal_(self.embedding.weight, std=0.5 / math.sqrt(width))
        self.dropout = Dropout(shape.dropout)
        self.first_state = Linear(hidden, shape.decoder_layers * hidden)
        inputs = [width + hidden] + [hidden] * (shape.decoder_layers - 1)
        self.decoder = nn.ModuleList(GRU(size, hidden) for size in inputs)
        self.readout = Linear(width + 2 * hidden, width)
        self.readout_norm = nn.LayerNorm(width)

    @abstractmethod
    def encode(self, source: Packed) -> tuple[Tensor, KeyValues]:
        """A summary of each sentence, (sentences, d_hidden), and what `context` reads from."""

    @abstractmethod
    def context(self, state: Tensor, memory: KeyValues) -> Tensor:
        """The vector that the decoder gets from the source when it is in this state."""

    @property
    def output_head(self) -> LinearHead:
        return LinearHead(self.embedding.weight)

    def forward(self, source: Packed, decoder_input: Packed) -> Tensor:
        state = self.start(source)
        words = self.embed(decoder_input.ids)
        steps = [state.advance(word) for word in decoder_input.pad(words).split(1, dim=1)]
        return self.read_out(words, decoder_input.unpad(torch.cat(steps, dim=1)))

    def start(self, source: Packed) -> "RecurrentState":
        summary, memory = self.encode(source)
        states = self.first_state(summary[:, None]).tanh().chunk(len(self.decoder), dim=-1)
        return RecurrentState(self, list(states), memory)

    def embed(self, ids: Tensor) -> Tensor:
        return self.dropout(self.embedding(ids) * math.sqrt(self.shape.d_model))

    def read_out(self, word: Tensor, state_and_context: Tensor) -> Tensor:
        """The next word is predicted from the last word, the new state and the context."""
        features = torch.cat([word, self.dropout(state_and_context)], dim=-1)
        return self.readout_norm(self.readout(features).tanh())


class FixedVectorModel(EncoderDecoder):
    """Cho and others (2014): the encoder's last state is all that the decoder ever sees."""

    def __init__(self, shape: RecurrentSettings, vocab_size: int) -> None:
        super().__init__(shape, vocab_size)
        self.encoder = GRUStack(shape.d_model, shape.d_hidden, shape.encoder_layers)

    def encode(self, source: Packed) -> tuple[Tensor, KeyValues]:
        states = self.encoder(source.pad(self.embed(source.ids)))
        summary = _backwards(states, source)[:, 0]
        one_vector = summary[:, None, None]
        return summary, KeyValues(one_vector, one_vector, source.is_token[:, None, None, :1])

    def context(self, state: Tensor, memory: KeyValues) -> Tensor:
        return memory.values[:, 0].expand_as(state)


class AttentionModel(EncoderDecoder):
    """Bahdanau and others (2015): each step attends to all of the encoder's states."""

    def __init__(self, shape: RecurrentAttentionSettings, vocab_size: int) -> None:
        super().__init__(shape, vocab_size)
        each_way = shape.d_model, shape.d_hidden // 2, shape.encoder_layers
        self.left_to_right = GRUStack(*each_way)
        self.right_to_left = GRUStack(*each_way)
        d_k = shape.d_k or shape.d_model
        self.query = Linear(shape.d_hidden, d_k)
        self.key = Linear(shape.d_hidden, d_k)
        self.attend = build_attention(shape, "cross", 1, d_k)

    def encode(self, source: Packed) -> tuple[Tensor, KeyValues]:
        words = source.pad(self.embed(source.ids))
        from_right = _backwards(self.right_to_left(_backwards(words, source)), source)
        states = torch.cat([self.left_to_right(words), from_right], dim=-1)
        one_head = states[:, None]
        return states[:, 0], KeyValues(self.key(one_head), one_head, source.is_token[:, None, None])

    def context(self, state: Tensor, memory: KeyValues) -> Tensor:
        return self.attend(self.query(state)[:, None], memory)[:, 0]


def _backwards(x: Tensor, text: Packed) -> Tensor:
    """Reverse each sentence of (sentences, longest, width). Its padding stays on the right."""
    last = text.is_token.sum(dim=1, keepdim=True) - 1
    places = (last - torch.arange(x.size(1), device=x.device)).clamp(min=0)
    return x.take_along_dim(places[:, :, None], dim=1)


class RecurrentState(DecodingState):
    """Each decoder layer's state. Training and search take the same steps."""

    def __init__(self, model: EncoderDecoder, states: list[Tensor], memory: KeyValues) -> None:
        self.model = model
        self.states = states
        self.memory = memory

    def advance(self, word: Tensor) -> Tensor:
        """Returns the top layer's new state, joined to the context that led to it."""
        states = [state.expand(-1, word.size(1), -1) for state in self.states]
        context = self.model.context(states[-1], self.memory)
        x = torch.cat([word, context], dim=-1)
        self.states = []
        for layer, state in zip(self.model.decoder, states, strict=True):
            x = layer(x, state)
            self.states.append(x)
        return torch.cat([x, context], dim=-1)

    def step(self, tokens: Tensor) -> Tensor:
        word = self.model.embed(tokens)
        hidden = self.model.read_out(word, self.advance(word))
        return self.model.output_head(hidden).float().log_softmax(dim=-1)

    def reorder(self, kept_sentences: Tensor | None, parents: Tensor) -> None:
        if kept_sentences is not None:
            self.memory = self.memory.select(kept_sentences)
            self.states = [state[kept_sentences] for state in self.states]
        self.states = [state.take_along_dim(parents[:, :, None], dim=1) for state in self.states]
