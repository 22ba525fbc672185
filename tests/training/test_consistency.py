from dataclasses import replace

import pytest
import torch
from torch.nn.functional import kl_div

from nmt.training.objectives import RDrop, TeacherForcing, divergence
from tests.helpers import CPU, batch_of, random_sentences, tiny_model

BATCH = batch_of(random_sentences([3, 9, 5] * 40), random_sentences([7, 4, 1] * 40, seed=1))


def test_the_divergence_is_torchs_in_both_directions():
    logits = torch.randn(10, 31)
    p = logits[0::2].log_softmax(1)
    q = logits[1::2].log_softmax(1)
    both = (kl_div(a, b, log_target=True, reduction="sum") for a, b in ((p, q), (q, p)))
    torch.testing.assert_close(divergence(logits), sum(both) / 2)


def test_the_fused_loss_has_the_plain_ones_gradients():
    model = tiny_model(dropout=0.3).train()
    results = []
    for kernels in ("plain", "fused"):
        torch.manual_seed(0)
        loss = RDrop(TeacherForcing.smoothed(0.1).loss, 5.0)(
            model, BATCH, replace(CPU, kernels=kernels)
        )
        results.append((*loss, *torch.autograd.grad(loss.total, list(model.parameters()))))
    torch.testing.assert_close(*results, rtol=1e-3, atol=1e-3)
    assert results[0][0] > 1.1 * results[0][1]


def test_without_dropout_it_is_the_cross_entropy():
    model = tiny_model()
    expected = TeacherForcing.smoothed(0.1)(model, BATCH, CPU).total.item()
    assert RDrop(TeacherForcing.smoothed(0.1).loss, 5.0)(
        model, BATCH, CPU
    ).total.item() == pytest.approx(expected, rel=1e-5)
