import pytest
import torch
from torch import nn

from nmt.training.muon import Muon, orthogonalise


def test_singular_values_come_close_to_one_and_directions_stay():
    torch.manual_seed(0)
    matrices = torch.randn(3, 16, 48) * torch.tensor([1e-3, 1, 50])[:, None, None]
    left, _, right = torch.linalg.svd(matrices, full_matrices=False)
    inner = left.mT @ orthogonalise(matrices) @ right.mT
    values = inner.diagonal(dim1=1, dim2=2)
    assert values.min() > 0.8
    assert values.max() < 1.2
    torch.testing.assert_close(inner, values.diag_embed(), atol=1e-3, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_gradient_of_rank_one_or_zero_gives_a_bounded_update(dtype):
    torch.manual_seed(0)
    matrices = torch.randn(9, 16, 1) * torch.randn(9, 1, 48) * torch.arange(9)[:, None, None]
    norms = orthogonalise(matrices.to(dtype)).float().norm(dim=(1, 2))
    torch.testing.assert_close(norms, torch.tensor([0.0] + [4.0] * 8), atol=0.1, rtol=0)


def test_the_steps_equal_torchs_when_both_iterate_until_orthogonal(monkeypatch):
    torch.manual_seed(0)
    converging = (15 / 8, -10 / 8, 3 / 8)
    monkeypatch.setattr("nmt.training.muon._NEWTON_SCHULZ", [converging] * 10)
    start = [0.1 * torch.randn(shape) for shape in [(8, 24), (24, 8), (8, 24), (12, 16)]]
    ours, theirs = ([nn.Parameter(each.clone()) for each in start] for _ in range(2))
    mine = Muon(ours, 0.05, weight_decay=0.5, dtype=torch.float32)
    mine.param_groups[0]["lr"] = 0.05
    alike = {"momentum": 0.9, "ns_coefficients": converging, "ns_steps": 10}
    oracle = torch.optim.Muon(theirs, 0.05, 0.5, adjust_lr_fn="match_rms_adamw", **alike)
    for _ in range(3):
        for first, second in zip(ours, theirs, strict=True):
            first.grad = torch.randn_like(first)
            second.grad = first.grad.clone()
        mine.step()
        oracle.step()
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=0)  # torch's iterates in bf16


def test_muon_keeps_its_scalars_on_the_device():
    muon = Muon([torch.ones(2, 3, device="meta")], 0.0, 0.0, torch.float32)
    assert muon.found_inf.is_meta
