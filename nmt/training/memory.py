"""How large a piece of an update may be, for its activations to fit the device."""

import torch

from nmt.config.settings import TransformerSettings
from nmt.device import Runtime

_CPU_PIECE_TOKENS = 4096
_MIN_PIECE_TOKENS, _MAX_PIECE_TOKENS = 1024, 32_768  # CUDA's attention takes under 65,536 rows
_USABLE_SHARE = 0.75  # the rest is for fragmentation and the backward pass's temporaries
_BYTES_PER_PARAMETER = 24  # gradient, two moments, DDP's bucket, half-precision copies
_BYTES_PER_LOGIT = 12


def activation_bytes_per_token(shape: TransformerSettings, dtype: torch.dtype) -> int:
    """What the forward pass keeps for one source and one target token, rounded up."""
    width = max(shape.d_model, shape.heads * max(shape.key_size, shape.value_size))
    attention = 9 * width * dtype.itemsize + 10 * shape.d_model
    feed_forward = (shape.d_ff + width) * dtype.itemsize + 10 * shape.d_model
    layers = shape.encoder_layers + shape.decoder_layers
    return (layers + shape.decoder_layers) * attention + (layers + 1) * feed_forward


def fitting_piece_tokens(
    shape: TransformerSettings, parameters: int, vocab_size: int, runtime: Runtime
) -> int:
    """Call this with the weights on the device already."""
    free = runtime.free_bytes()
    if free is None:
        return _CPU_PIECE_TOKENS
    fixed = _BYTES_PER_PARAMETER * parameters + _BYTES_PER_LOGIT * runtime.loss_rows * vocab_size
    fitting = int(_USABLE_SHARE * (free - fixed)) // activation_bytes_per_token(
        shape, runtime.dtype
    )
    return min(max(fitting // 512 * 512, _MIN_PIECE_TOKENS), _MAX_PIECE_TOKENS)
