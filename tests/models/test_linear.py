import pytest
import torch
from torch.nn import functional

from nmt.models.cpu import linear


@pytest.mark.parametrize("rows", [1, 4, 32, 33])
@pytest.mark.parametrize("has_bias", [True, False])
def test_few_rows_and_many_give_torchs_product_and_gradients(rows, has_bias):
    torch.manual_seed(0)
    shapes = [(rows, 128), (512, 128), (512,)][: 2 + has_bias]
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    ours = linear(*inputs)
    plain = functional.linear(*inputs)
    torch.testing.assert_close(ours, plain, check_stride=rows > 1)
    torch.testing.assert_close(
        *(torch.autograd.grad(result.square().sum(), inputs) for result in (ours, plain))
    )


def test_in_half_precision_many_row_counts_make_one_shape_and_torchs_product(monkeypatch):
    torch.manual_seed(0)
    shapes = set()
    plain_linear = functional.linear
    monkeypatch.setattr(
        functional, "linear", lambda x, *rest: shapes.add(x.shape) or plain_linear(x, *rest)
    )
    for rows in (513, 550, 576):
        inputs = [torch.randn(shape, requires_grad=True) for shape in [(rows, 8), (4, 8), (4,)]]
        with torch.autocast("cpu", torch.bfloat16):
            results = linear(*inputs), plain_linear(*inputs)
        # The product is rounded before the bias is added. Under 16, that moves it by at most 1/32.
        torch.testing.assert_close(*results, rtol=0.016, atol=1 / 32)
        upstream = torch.randn_like(results[0])
        gradients = (torch.autograd.grad(each, inputs, upstream) for each in results)
        torch.testing.assert_close(*gradients, rtol=0.02, atol=0.1)
    assert len(shapes) == 1


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
@pytest.mark.parametrize("rows", [33, 48, 600])
@pytest.mark.parametrize("has_bias", [True, False])
def test_onednn_gives_torchs_product(rows, has_bias, monkeypatch):
    monkeypatch.setattr("nmt.models.cpu._ONEDNN_IS_FASTER", True)
    torch.manual_seed(0)
    x = torch.randn(16, rows).T
    weight = torch.randn(7, 16)
    bias = torch.randn(7)
    inputs = (x, weight, bias)[: 2 + has_bias]
    with torch.no_grad():
        torch.testing.assert_close(linear(*inputs), functional.linear(*inputs))
