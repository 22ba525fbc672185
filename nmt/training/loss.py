"""The paper's loss: cross-entropy with label smoothing (section 5.4)."""

from typing import NamedTuple

from torch import Tensor


class Loss(NamedTuple):
    """Both values are sums over a batch's target tokens."""

    total: Tensor  # what training minimises
    cross_entropy: Tensor  # without smoothing or a gradient, for the logs; NaN if it is not known


def cross_entropy(logits: Tensor, targets: Tensor, label_smoothing: float = 0.0) -> Tensor:
    """Each token's loss. Its target keeps 1 - ε of the probability, and all tokens share ε."""
    log_probs = logits.log_softmax(dim=-1)  # (tokens, vocabulary)
    of_target = log_probs.gather(1, targets[:, None])[:, 0]
    return -(1 - label_smoothing) * of_target - label_smoothing * log_probs.mean(dim=-1)
