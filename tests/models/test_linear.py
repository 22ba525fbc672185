import pytest
import torch
from torch.nn import functional

from nmt.models.linear import linear


@pytest.mark.parametrize("rows", [1, 4, 32, 33])
@pytest.mark.parametrize("has_bias", [True, False])
def test_few_rows_and_many_give_torchs_product_and_gradients(rows, has_bias):
    torch.manual_seed(0)
    shapes = [(rows, 128), (512, 128), (512,)][: 2 + has_bias]
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    ours, plain = linear(*inputs), functional.linear(*inputs)
    torch.testing.assert_close(ours, plain, check_stride=rows > 1)
    torch.testing.assert_close(
        *(torch.autograd.grad(result.square().sum(), inputs) for result in (ours, plain))
    )
