"""The arithmetic that training needs, and the most that a device can do."""

import time

import torch

from nmt.config.architectures import TransformerSettings
from nmt.device import Runtime
from nmt.job.preparation import Prepared


def flops_per_target_token(shape: TransformerSettings, corpus: Prepared) -> float:
    """Per token, a weight costs 2 FLOPs forward and 4 backward. Attention scores are left out."""
    train = corpus.train
    square = shape.d_model**2
    feed_forward = 2 * shape.d_model * shape.d_ff
    source = shape.encoder_layers * (4 * square + feed_forward) + shape.decoder_layers * 2 * square
    target = shape.decoder_layers * (6 * square + feed_forward)
    output = shape.d_model * len(corpus.tokenizer)
    return 6 * (source * len(train.source.ids) / len(train.target.ids) + target + output)


class Multiplier:
    """Large matrix products and nothing else."""

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.size = 1024 if runtime.is_cpu else 8192
        self.a, self.b = torch.randn(
            2, self.size, self.size, device=runtime.device, dtype=runtime.dtype
        )

    def multiply(self, seconds: float) -> int:
        """The FLOPs that were done."""
        flops = 0
        deadline = time.perf_counter() + seconds
        while time.perf_counter() < deadline:
            torch.mm(self.a, self.b.T)
            self.runtime.wait()
            flops += 2 * self.size**3
        return flops
