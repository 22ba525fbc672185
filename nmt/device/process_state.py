"""What torch keeps for the whole process, and our threads must therefore share."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

_BATCHES_BETWEEN_CLEARINGS = 32


class AttentionKernels:
    """`sdpa_kernel` for several threads. The first one in sets the flags, and the last resets them.

    With a context of its own, a thread would reset the flags while another still relies on them.
    """

    def __init__(self, *backends: SDPBackend) -> None:
        self._backends = list(backends)
        self._lock = threading.Lock()
        self._flags = ExitStack()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._flags.enter_context(sdpa_kernel(self._backends))
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._flags.close()


class MpsGraphCache:
    """Apple's GPU compiles and keeps a graph for each shape, and ours change with every batch."""

    def __init__(self) -> None:
        self._lock = threading.Lock()  # clearing would free the graphs that another thread runs
        self._batches = 0

    @contextmanager
    def batch(self) -> Iterator[None]:
        with self._lock:
            self._batches += 1
            if self._batches % _BATCHES_BETWEEN_CLEARINGS == 0:
                torch.mps.synchronize()
                torch.mps.empty_cache()  # from torch 2.13 on, this clears the graphs too
            yield


PLAIN_ATTENTION = AttentionKernels(SDPBackend.MATH)
# cuDNN is left out, because it plans anew for each shape and ours change with every batch.
CUDA_ATTENTION = AttentionKernels(
    SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH
)
MPS_GRAPHS = MpsGraphCache()
