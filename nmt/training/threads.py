"""Data parallelism on a CPU: each thread runs the model on a part of the micro-batch.

A narrow model's operations are so short that threads within each one mostly wait for each other.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import torch
from torch import Tensor, nn

from nmt.data.batch import Batch
from nmt.device import Runtime
from nmt.models.cpu import GENERATOR
from nmt.training.loss import Loss

_MOST_PARTS = 4  # more threads would only wait for the GIL
_LEAST_TOKENS = 128  # in a part
_MOST_PARAMETERS = 30_000_000  # each part holds its own copy of the gradients

Gradients = tuple[Tensor | None, ...]


def count_parts(parameters: int, runtime: Runtime) -> int:
    """1 unless threads pay. The compiler and the plain path keep state that threads would share."""
    if not runtime.is_cpu or runtime.kernels != "fused" or parameters > _MOST_PARAMETERS:
        return 1
    return max(n for n in range(1, _MOST_PARTS + 1) if torch.get_num_threads() % n == 0)


class ThreadedBackward:
    """The result does not depend on the threads' timing, so resuming stays exact."""

    def __init__(
        self, compute_loss: Callable[[Batch], Loss], parameters: list[nn.Parameter], parts: int
    ) -> None:
        self.compute_loss = compute_loss
        self.parameters = [parameter for parameter in parameters if parameter.requires_grad]
        threads = torch.get_num_threads()
        self.workers = [ThreadPoolExecutor(1) for _ in range(parts)]
        for worker in self.workers:
            worker.submit(_keep_to, threads // parts).result()
        torch.set_num_threads(threads)  # the workers' setting became the default

    def __call__(self, batch: Batch, scale: float | Tensor) -> Tensor | None:
        """Add to the gradients and return the two losses, or else do nothing and return None."""
        parts = len(self.workers)
        sentences = torch.arange(len(batch.target.is_token))
        if not parts or len(sentences) < parts or batch.target_tokens < _LEAST_TOKENS * parts:
            return None
        before = torch.get_rng_state()
        seeds = torch.randint(2**62, (parts,)).tolist()
        after_seeding = torch.get_rng_state()
        futures = [
            worker.submit(self._backward, batch, sentences[n::parts], seeds[n], scale)
            for n, worker in enumerate(self.workers)
        ]
        wait(futures)
        results = [future.result() for future in futures]
        # An edited model may draw from torch's own generator, in an order that timing decides.
        if not torch.get_rng_state().equal(after_seeding):
            torch.set_rng_state(before)
            self.workers = []
            return None
        for _, gradients in results:
            for weight, gradient in zip(self.parameters, gradients, strict=True):
                if gradient is not None:
                    so_far = weight.grad
                    weight.grad = gradient.contiguous() if so_far is None else so_far + gradient
        return torch.stack([losses for losses, _ in results]).sum(dim=0)

    def _backward(
        self, batch: Batch, sentences: Tensor, seed: int, scale: float | Tensor
    ) -> tuple[Tensor, Gradients]:
        GENERATOR.set(torch.Generator().manual_seed(seed))
        part = Batch(batch.source.select(sentences), batch.target.select(sentences))
        loss = self.compute_loss(part)
        gradients = torch.autograd.grad(loss.total * scale, self.parameters, allow_unused=True)
        return torch.stack([loss.total.detach(), loss.cross_entropy]), gradients


def _keep_to(threads: int) -> None:
    torch.get_num_threads()  # a thread's first call takes the default, and would undo the next line
    torch.set_num_threads(threads)
