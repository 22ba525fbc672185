"""Building the parts that a model's settings name. A plug-in's results have their shape checked."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor, nn

from nmt.config.architectures import RecurrentAttentionSettings, TransformerSettings
from nmt.config.parts import ATTENTION_SCORES, FEED_FORWARDS, is_plugin
from nmt.models.attention import Kind
from nmt.models.cpu import FastAttention
from nmt.models.relative import RelativeAttention
from nmt.system.errors import UserError
from nmt.text.tokenizer import BOS, SPECIAL_IDS


def build_attention(
    shape: TransformerSettings | RecurrentAttentionSettings, kind: Kind, heads: int, d_k: int
) -> FastAttention:
    score = ATTENTION_SCORES.bind(shape.attention, shape.attention_args, kind=kind)(heads, d_k)
    if is_plugin(shape.attention):
        _check_calls(score, f"model.attention={shape.attention}", ["q", "k"], _shape_of_scores)
    if isinstance(shape, TransformerSettings) and shape.positions == "relative" and kind != "cross":
        return RelativeAttention(kind, score, shape)
    return FastAttention(kind, score, getattr(shape, "attention_dropout", 0.0))


def build_feed_forward(shape: TransformerSettings) -> nn.Module:
    name = shape.feed_forward_name
    offers = {} if is_plugin(name) else {"bias": shape.bias}
    layer = FEED_FORWARDS.bind(name, shape.feed_forward_args, **offers)(shape.d_model, shape.d_ff)
    if is_plugin(name):
        _check_calls(layer, f"model.feed_forward={name}", ["x"], lambda x: x.shape)
    return layer


def build_norm(shape: TransformerSettings) -> nn.Module:
    if shape.rms_norm:
        return nn.RMSNorm(shape.d_model, shape.norm_eps)
    return nn.LayerNorm(shape.d_model, shape.norm_eps)


def build_embedding(shape: TransformerSettings, vocab_size: int) -> nn.Embedding:
    if shape.decoder_start == "bos":
        return nn.Embedding(vocab_size, shape.d_model)
    return _WithOtherStart(vocab_size, shape.d_model, SPECIAL_IDS[shape.decoder_start])


class _WithOtherStart(nn.Embedding):
    """Reads BOS as the token with which a pretrained model's decoder starts."""

    def __init__(self, vocab_size: int, d_model: int, start: int) -> None:
        super().__init__(vocab_size, d_model)
        self.start = start

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.masked_fill(input == BOS, self.start))


def check_shape(result: object, expected: tuple[int, ...], setting: str, meaning: str) -> None:
    """`setting` is the part's key and name, and `meaning` says what the shape stands for."""
    if not isinstance(result, Tensor):
        raise UserError(f"{setting} should return a tensor, not {type(result).__name__}.")
    if result.shape != expected:
        raise UserError(
            f"{setting} returned the shape {tuple(result.shape)}. It should be {tuple(expected)}: "
            f"{meaning}."
        )


def _shape_of_scores(q: Tensor, k: Tensor) -> tuple[int, ...]:
    return *q.shape[:3], k.size(2)


def _check_calls(
    module: nn.Module, setting: str, inputs: list[str], shape: Callable[..., tuple[int, ...]]
) -> None:
    try:
        inspect.signature(module.forward).bind(*inputs)
        is_callable = type(module).forward is not nn.Module.forward
    except TypeError:
        is_callable = False
    if not is_callable:
        raise UserError(f"{setting} needs a method forward(self, {', '.join(inputs)}).")
    module.register_forward_hook(partial(_check_result, setting, shape))


def _check_result(
    setting: str, shape: Callable[..., tuple[int, ...]], _: nn.Module, inputs: Any, result: object
) -> None:
    meaning = "(sentences, heads, queries, keys)" if len(inputs) == 2 else "the shape of its input"
    check_shape(result, shape(*inputs), setting, meaning)
