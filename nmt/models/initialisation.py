"""A Transformer's initial weights. The paper does not give its own."""

import math

import torch
from torch import nn

from nmt.config.architectures import TransformerSettings
from nmt.models.cpu import Linear

_MIMETIC_VALUE_GAIN = 0.7


def initialise(model: nn.Module, shape: TransformerSettings) -> None:
    # A pre-norm model learns faster from smaller weights, above all in a sublayer's output.
    tables, inputs, outputs = (0.5, 0.7, 0.3) if shape.norm == "pre" else (1, 1, 1)
    for name, module in model.named_modules():  # a plug-in's layers keep their own weights
        if isinstance(module, nn.Embedding) and "." not in name:
            # `embed` undoes this division by √d_model.
            nn.init.normal_(module.weight, std=tables / math.sqrt(shape.d_model))
        elif isinstance(module, Linear):
            nn.init.xavier_uniform_(module.weight, outputs if name.endswith(".output") else inputs)
            if module.bias is not None:
                nn.init.zeros_(module.bias)
        elif isinstance(module, nn.LayerNorm | nn.RMSNorm) and name == "decoder_norm":
            nn.init.constant_(module.weight, 0.5)
    for name, module in model.named_modules():
        if shape.mimetic_init and name.endswith(".cross_attention"):
            _start_as_a_copy(module)


@torch.no_grad()
def _start_as_a_copy(attention: nn.Module) -> None:
    """Mimetic initialisation (Trockman and Kolter, 2023): W_Q W_Kᵀ and W_V W_O are near identities.

    So a target token first looks at the source tokens that are like it or near its place, and
    passes them on unchanged. From there a model finds the alignment sooner.
    """
    query, key_value, output = (
        attention.get_parameter(f"{name}.weight") for name in ("query", "key_value", "output")
    )
    key, value = key_value.split([len(query), output.size(1)])
    key.copy_(nn.init.orthogonal_(query))
    output.copy_(nn.init.orthogonal_(value, _MIMETIC_VALUE_GAIN).T)
