"""Copying a Transformer's weights into CTranslate2's format."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nmt.config.architectures import TransformerSettings
from nmt.config.settings import MAX_SEGMENT_TOKENS
from nmt.device import release_host_memory
from nmt.engines.ctranslate2_engine import NUMBER_TYPES, import_ctranslate2
from nmt.models.feed_forward import GatedFeedForward
from nmt.models.positions import SINUSOIDS
from nmt.models.relative import RelativeAttention
from nmt.models.transformer import DecoderLayer, Transformer
from nmt.search.query import length_cap
from nmt.store.stored_model import StoredModel
from nmt.store.weights import load_network, score_probes
from nmt.text.tokenizer import SPECIAL_IDS

_NEVER = -1e4  # a logit that fp16 can hold
# CTranslate2's name for each feed-forward layer's activation, and whether it is gated
_ACTIVATIONS = {
    "relu": ("RELU", False),
    "swish": ("SWISH", False),
    "gelu": ("GELU", False),
    "swiglu": ("SWISH", True),
    "geglu": ("GELUTanh", True),
}


def write_converted(
    stored: StoredModel, folder: Path, precision: str, never: Sequence[int] = ()
) -> None:
    """Write CTranslate2's own files, and the plain model's probes, into a folder that exists."""
    _write(stored, folder, precision, never)
    if stored.tokenizer.imported:
        release_host_memory()  # CTranslate2 opens its copy next


def _write(stored: StoredModel, folder: Path, precision: str, never: Sequence[int]) -> None:
    model = load_network(replace(stored, probes=None))
    assert isinstance(model, Transformer)
    score_probes(model, len(stored.tokenizer)).write(folder)
    # CTranslate2 quantises in place, so the model is of no use afterwards.
    longest = max(MAX_SEGMENT_TOKENS, length_cap(MAX_SEGMENT_TOKENS, stored.config.search)) + 1
    try:
        spec = _spec_of(model, longest)
        vocabulary = stored.tokenizer.vocabulary()
        if never:
            bias = torch.zeros(len(vocabulary)) if model.output_bias is None else model.output_bias
            spec.decoder.projection.bias = bias.detach().index_fill(0, torch.tensor(never), _NEVER)
        spec.register_source_vocabulary(vocabulary)
        spec.register_target_vocabulary(vocabulary)
        spec.config.decoder_start_token = vocabulary[SPECIAL_IDS[model.shape.decoder_start]]
        spec.validate()
    except (AttributeError, ValueError):
        return  # an edited model lacks a layer that we copy. Without files, the check fails.
    spec.optimize(NUMBER_TYPES.get(precision))
    spec.save(str(folder))


def _empty_stack(kind: Any, layers: int, shape: TransformerSettings) -> Any:
    activation, is_gated = _ACTIVATIONS[shape.feed_forward_name]
    options = {
        "num_heads": shape.heads,
        "head_dim": shape.key_size,
        "pre_norm": shape.norm == "pre",
        "activation": import_ctranslate2().specs.Activation[activation],
        "ffn_glu": is_gated,
        "rms_norm": shape.rms_norm,
        "relative_attention_bias": shape.positions == "relative",
    }
    rotary = kind(layers, **options, rotary_dim=0, rotary_interleave=True)  # 0 is the whole head
    if shape.positions == "rotary":
        return rotary
    stack = kind(layers, **options)
    if shape.positions.endswith("rotary"):
        stack.layer[shape.unrotated_layers :] = rotary.layer[shape.unrotated_layers :]
    return stack


def _spec_of(model: Transformer, longest: int) -> Any:
    specs = import_ctranslate2().specs
    shape = model.shape
    encoder = _empty_stack(specs.TransformerEncoderSpec, shape.encoder_layers, shape)
    decoder = _empty_stack(specs.TransformerDecoderSpec, shape.decoder_layers, shape)
    copies = {table: table.weight.detach() for table in model.embeddings}
    encoder.embeddings[0].weight = copies[model.embeddings.source]
    decoder.embeddings.weight = copies[model.embeddings.target]
    decoder.projection.weight = copies[model.embeddings.output]
    if model.output_bias is not None:
        decoder.projection.bias = model.output_bias.detach()
    for stack, layers, final_norm in (
        (encoder, model.encoder, model.encoder_norm),
        (decoder, model.decoder, model.decoder_norm),
    ):
        if shape.positions not in ("rotary", "relative"):
            stack.position_encodings.encodings = _position_table(model, longest).detach()
        if shape.norm == "pre":
            _copy_norm(stack.layer_norm, final_norm)
        for layer_spec, layer in zip(stack.layer, layers, strict=True):
            _copy_layer(layer_spec, layer)
    spec = specs.TransformerSpec(encoder, decoder)
    spec.config.add_source_eos = True
    spec.config.layer_norm_epsilon = shape.norm_eps
    return spec


def _position_table(model: Transformer, length: int) -> Tensor:
    positions = torch.arange(length)
    width = model.shape.d_model
    if sinusoids := SINUSOIDS.get(model.shape.positions):
        return sinusoids(positions, width)
    if model.shape.positions == "none":
        return torch.zeros(length, width)
    return model.position_table(positions.clamp(max=MAX_SEGMENT_TOKENS)) * math.sqrt(width)


def _copy_layer(spec: Any, layer: Any) -> None:
    attention = layer.self_attention
    ffn = layer.feed_forward
    _copy_norm(spec.self_attention.layer_norm, layer.self_attention_residual.norm)
    _copy_linears(spec.self_attention.linear, [attention.query_key_value, attention.output])
    spec.self_attention.queries_scale = attention.attend.score.scale
    if isinstance(attention.attend, RelativeAttention):
        spec.self_attention.relative_attention_bias = attention.attend.position_bias.detach()
        spec.self_attention.relative_attention_max_distance = np.int32(attention.attend.longest)
    if isinstance(layer, DecoderLayer):
        cross = layer.cross_attention
        _copy_norm(spec.attention.layer_norm, layer.cross_attention_residual.norm)
        _copy_linears(spec.attention.linear, [cross.query, cross.key_value, cross.output])
        spec.attention.queries_scale = cross.attend.score.scale
    _copy_norm(spec.ffn.layer_norm, layer.feed_forward_residual.norm)
    if isinstance(ffn, GatedFeedForward):
        _copy_linears([spec.ffn.linear_0, spec.ffn.linear_0_noact], [ffn.gate, ffn.expand])
    else:
        _copy_linears([spec.ffn.linear_0], [ffn.expand])
    _copy_linears([spec.ffn.linear_1], [ffn.output])


def _copy_linears(specs: list[Any], linears: list[nn.Linear]) -> None:
    for spec, linear in zip(specs, linears, strict=True):
        spec.weight = linear.weight.detach()
        if linear.bias is not None:
            spec.bias = linear.bias.detach()


def _copy_norm(spec: Any, norm: Any) -> None:
    spec.gamma = norm.weight.detach()
    if isinstance(norm, nn.LayerNorm):
        spec.beta = norm.bias.detach()
