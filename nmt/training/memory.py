"""How large a piece of an update may be, for its activations to fit the device."""

from nmt.config.architectures import Architecture
from nmt.device import Runtime

_CPU_PIECE_TOKENS = 4096
_MIN_PIECE_TOKENS, _MAX_PIECE_TOKENS = 1024, 32_768  # CUDA's attention takes under 65,536 rows
_USABLE_SHARE = 0.75  # the rest is for fragmentation and the backward pass's temporaries
_BYTES_PER_PARAMETER = 24  # gradient, two moments, DDP's bucket, half-precision copies
_BYTES_PER_LOGIT = 12


def fitting_piece_tokens(
    shape: Architecture, parameters: int, vocab_size: int, runtime: Runtime
) -> int:
    """Call this with the weights on the device already."""
    free = runtime.free_bytes()
    if free is None:
        return _CPU_PIECE_TOKENS
    fixed = _BYTES_PER_PARAMETER * parameters + _BYTES_PER_LOGIT * runtime.loss_rows * vocab_size
    per_token = shape.activation_bytes_per_token(runtime.dtype.itemsize)
    fitting = int(_USABLE_SHARE * (free - fixed)) // per_token
    return min(max(fitting // 512 * 512, _MIN_PIECE_TOKENS), _MAX_PIECE_TOKENS)
