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
from nmt.system.errors import UserError


def build_attention(
    shape: TransformerSettings | RecurrentAttentionSettings, kind: Kind, heads: int, d_k: int
) -> FastAttention:
    score = ATTENTION_SCORES.bind(shape.attention, shape.attention_args, kind=kind)(heads, d_k)
    if is_plugin(shape.attention):
        _check_calls(score, f"model.attention={shape.attention}", ["q", "k"], _shape_of_scores)
    return FastAttention(kind, score, getattr(shape, "attention_dropout", 0.0))


def build_feed_forward(shape: TransformerSettings) -> nn.Module:
    name = shape.feed_forward_name
    layer = FEED_FORWARDS.bind(name, shape.feed_forward_args)(shape.d_model, shape.d_ff)
    if is_plugin(name):
        _check_calls(layer, f"model.feed_forward={name}", ["x"], lambda x: x.shape)
    return layer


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
