import pytest
import torch
from torch.nn.functional import cross_entropy

from nmt.training.loss import fused_loss


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.1), (torch.float16, 0.02)]
)
@pytest.mark.parametrize("rows", [1, 7, 100])
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_the_loss_and_its_gradients_equal_torchs(smoothing, rows, dtype, tolerance):
    torch.manual_seed(0)
    inputs = torch.randn(23, 8, requires_grad=True), (torch.randn(31, 8) + 0.3).requires_grad_()
    labels, logits = torch.randint(31, (23,)), inputs[0] @ inputs[1].T
    expected = cross_entropy(logits, labels, label_smoothing=smoothing, reduction="sum")
    loss, plain = fused_loss(*inputs, labels, smoothing=smoothing, rows=rows, dtype=dtype)
    close = {"rtol": tolerance, "atol": tolerance}
    torch.testing.assert_close(loss, expected, **close)
    torch.testing.assert_close(plain, cross_entropy(logits, labels, reduction="sum"), **close)
    gradients = [torch.autograd.grad(0.7 * each, inputs) for each in (loss, expected)]
    torch.testing.assert_close(*gradients, **close)
