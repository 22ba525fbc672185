"""Fast replacements for attention, linear layers and dropout. Most of them matter on a CPU.

Each computes what the plain version does, so you can skip this file when you read a model.
`agreement.py` turns the fast attention off if you change the plain one.
Compiled code takes no path that depends on a size, since each would be compiled anew.
"""

from contextvars import ContextVar

import torch
from torch import Tensor, nn
from torch.compiler import is_compiling
from torch.nn import functional

from nmt.models.attention import NO_MASKING, Attention, KeyValues, Kind, Masking
from nmt.models.scores import Additive, DotProduct

# On a CPU, the plain equation beats torch's fused kernel while a head's QKᵀ is this small.
_FEW_MULTIPLICATIONS = 24 * 24 * 32
_MIN_BLOCK = 16
_FEW_ROWS = 32
_LARGE_WEIGHT = 2**16
_DROPOUT_LEVELS = 2**16
# On AMD's CPUs, torch's usual library leaves AVX-512 idle, and oneDNN is twice as fast.
_ONEDNN_IS_FASTER = (
    torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
)
# A thread that trains on a part of a batch draws its random numbers from a generator of its own.
GENERATOR = ContextVar[torch.Generator | None]("generator", default=None)


class FastAttention(Attention):
    """`Attention`, by whichever kernel is fastest for the device and the lengths."""

    def __init__(self, kind: Kind, score: nn.Module, dropout: float = 0.0) -> None:
        super().__init__(kind, score, Dropout(dropout))
        self.dropout_rate = dropout
        # Any other score may depend on the tokens' places, which blocks would change.
        self.is_plain = not isinstance(score, DotProduct | Additive)

    def forward(self, q: Tensor, seen: KeyValues, masking: Masking = NO_MASKING) -> Tensor:
        k, v, mask = seen
        if q.is_cpu and torch.is_autocast_enabled("cpu"):  # half precision is slower here
            with torch.autocast("cpu", enabled=False):
                return self.forward(q.float(), KeyValues(k.float(), v.float(), mask), masking)
        if self.is_plain:
            return super().forward(q, seen, masking)
        if masking.window and not is_compiling():
            blocks = _Blocks(masking, q.size(2))
            if blocks.save_work:
                return blocks.join(self.forward(*blocks.cut(q, seen)), q.size(0))
        # The CPU's kernel has no dropout, and compiled dropout must be a module to be checked.
        drops_itself = self.dropout_rate and (q.is_cpu or is_compiling())
        if drops_itself or not isinstance(self.score, DotProduct):
            return super().forward(q, seen, masking)
        if (
            q.is_cpu
            and not is_compiling()
            and q.size(2) * k.size(2) * k.size(3) <= _FEW_MULTIPLICATIONS
        ):
            k = k.flatten(0, 1).view(k.shape)  # if a copy is needed, it is cheaper before Kᵀ
            return super().forward(q, KeyValues(k, v, mask), masking)
        return self.fused(q, seen, masking)

    def fused(self, q: Tensor, seen: KeyValues, masking: Masking) -> Tensor:
        """Torch's kernel, which never stores the weights."""
        assert isinstance(self.score, DotProduct)
        q, k = self.score.transform(q, seen.keys)
        rate = self.dropout_rate if self.dropout_rate and self.dropout.training else 0.0
        # The fastest kernels take no mask but the causal one.
        is_causal = masking == Masking(causal=True) and type(self).mask is Attention.mask
        mask = None if is_causal else self.mask(q, seen, masking)
        return functional.scaled_dot_product_attention(
            q, k, seen.values, mask, rate, is_causal, scale=self.score.scale
        )


class _Blocks:
    """Cuts sentences into blocks of queries, each with just the keys that its windows cover.

    The blocks are treated as short sentences, so the work grows with length × window.
    """

    def __init__(self, masking: Masking, length: int) -> None:
        assert masking.window
        self.masking = masking
        self.length = length
        self.queries = max(masking.window, _MIN_BLOCK)
        self.before = masking.window - 1
        self.after = 0 if masking.causal else self.before
        self.keys = self.before + self.queries + self.after
        self.save_work = length > 2 * self.keys  # on short sentences, the copies cost more

    def cut(self, q: Tensor, seen: KeyValues) -> tuple[Tensor, KeyValues]:
        k, v, is_token = (
            self._stacked(tensor, self.before, self.after)
            for tensor in (seen.keys, seen.values, seen.mask.mT)
        )
        places = torch.arange(self.keys, device=q.device) - self.before
        ahead = places - torch.arange(self.queries, device=q.device)[:, None]
        mask = self.masking.without_padding(ahead, is_token.mT)
        return self._stacked(q, 0, 0), KeyValues(k, v, mask)

    def join(self, x: Tensor, sentences: int) -> Tensor:
        """(sentences * blocks, heads, queries, size) to (sentences, heads, length, size)."""
        return x.unflatten(0, (sentences, -1)).transpose(1, 2).flatten(2, 3)[:, :, : self.length]

    def _stacked(self, x: Tensor, before: int, after: int) -> Tensor:
        """The reverse of `join`. Each block also gets this many neighbours at each end."""
        x = functional.pad(x, (0, 0, before, after + -self.length % self.queries))
        blocks = x.unfold(2, before + self.queries + after, self.queries)
        return blocks.permute(0, 2, 1, 4, 3).contiguous().flatten(0, 1)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """xWᵀ + b, as `functional.linear` computes it."""
    if not x.is_cpu or is_compiling():
        return functional.linear(x, weight, bias)
    if x.dim() > 2:
        return linear(x.flatten(0, -2), weight, bias).unflatten(0, x.shape[:-1])
    if len(x) <= _FEW_ROWS:
        if weight.numel() < _LARGE_WEIGHT:
            return functional.linear(x, weight, bias)
        # With few rows, xWᵀ uses one thread and Wxᵀ uses all.
        transposed = weight @ x.T if bias is None else torch.addmm(bias[:, None], weight, x.T)
        return transposed.T.contiguous()
    if torch.is_autocast_enabled("cpu"):
        rows = pad_rows(x.to(torch.get_autocast_dtype("cpu")))
        product = functional.linear(rows, weight)
        if bias is not None:  # in half precision this is faster than a fused bias
            product += bias.to(product.dtype)
        return product if len(rows) == len(x) else product[: len(x)]  # a slice costs copies later
    if _ONEDNN_IS_FASTER and x.dtype == torch.float32 and not torch.is_grad_enabled():
        onednn = torch.ops.mkldnn._linear_pointwise  # the operator that torch.compile uses
        return onednn(pad_rows(x), weight, bias, "none", [], "")[: len(x)]
    return functional.linear(x, weight, bias)


def pad_rows(x: Tensor) -> Tensor:
    """Round the number of rows up with zeros, because oneDNN compiles a kernel for each shape."""
    missing = missing_rows(len(x))
    return functional.pad(x, (0, 0, 0, missing)) if missing else x


def missing_rows(rows: int) -> int:
    return -rows % (16 if rows < 512 else 64)


def complex_product(x: Tensor, y: Tensor) -> Tensor:
    """The product of complex numbers, each given as (..., 2): its real and its imaginary part."""
    if is_compiling():  # the compiler writes no code for complex tensors
        (a, b) = x.unbind(-1)
        (c, d) = y.unbind(-1)
        return torch.stack([a * c - b * d, a * d + b * c], dim=-1)
    return torch.view_as_real(torch.view_as_complex(x.contiguous()) * torch.view_as_complex(y))


class Dropout(nn.Module):
    """`nn.Dropout`. On a CPU, one 64-bit random number serves four elements instead of one."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return x
        if not x.is_cpu:
            return functional.dropout(x, self.rate)
        draws = _random_numbers_op(x.detach()) if is_compiling() else _random_numbers(x)
        dropped = min(round(self.rate * _DROPOUT_LEVELS), _DROPOUT_LEVELS - 1)
        kept = draws.ge_(dropped - _DROPOUT_LEVELS // 2)
        scale = _DROPOUT_LEVELS / (_DROPOUT_LEVELS - dropped)
        if x.dtype == torch.float32:
            return x * kept.float().mul_(scale)
        return (x * kept.to(x.dtype)).mul_(scale)  # a mask in half precision would round the scale


def _random_numbers(x: Tensor) -> Tensor:
    """Sixteen random bits for each element."""
    bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64)
    bits.random_(-(2**63), None, generator=GENERATOR.get())
    return bits.view(torch.int16)[: x.numel()].view(x.shape)


# The compiler cannot trace `random_`, so it calls the function as one operation.
_random_numbers_op = torch.library.custom_op(
    "nmt::random_numbers", _random_numbers, mutates_args=()
)
_random_numbers_op.register_fake(lambda x: x.new_empty(x.shape, dtype=torch.int16))
