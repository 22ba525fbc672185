import pytest
import torch
from torch.nn.functional import cross_entropy, linear

from nmt.models.transformer import Transformer
from nmt.training.fused_loss import fused_loss
from nmt.training.objectives import TeacherForcing
from tests.helpers import CPU, batch_of, random_sentences, tiny_model
from tests.search.searching import search


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.1), (torch.float16, 0.02)]
)
@pytest.mark.parametrize(("rows", "has_bias"), [(1, False), (7, False), (7, True), (100, True)])
@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_the_loss_and_its_gradients_equal_torchs(smoothing, rows, has_bias, dtype, tolerance):
    torch.manual_seed(0)
    hidden = torch.randn(23, 8, requires_grad=True)
    weight = (torch.randn(31, 8) + 0.3).requires_grad_()
    bias = (torch.randn(31) + 0.3).requires_grad_() if has_bias else None
    inputs = [each for each in (hidden, weight, bias) if each is not None]
    labels = torch.randint(31, (23,))
    logits = linear(hidden, weight, bias)
    expected = cross_entropy(logits, labels, label_smoothing=smoothing, reduction="sum")
    loss, plain = fused_loss(hidden, weight, labels, smoothing, rows, dtype, bias=bias)
    close = {"rtol": tolerance, "atol": tolerance}
    torch.testing.assert_close(loss, expected, **close)
    torch.testing.assert_close(plain, cross_entropy(logits, labels, reduction="sum"), **close)
    gradients = [torch.autograd.grad(0.7 * each, inputs) for each in (loss, expected)]
    torch.testing.assert_close(*gradients, **close)


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
def test_the_plain_loss_equals_torchs(smoothing):
    logits = torch.randn(23, 31)
    labels = torch.randint(31, (23,))
    total, plain = TeacherForcing.smoothed(smoothing).loss.plain(logits, labels)
    expected = cross_entropy(logits, labels, label_smoothing=smoothing, reduction="sum")
    torch.testing.assert_close(total, expected)
    torch.testing.assert_close(plain, cross_entropy(logits, labels, reduction="sum"))


def test_a_model_with_a_head_of_its_own_trains_and_searches_through_it():
    class Untied(Transformer):
        def __init__(self):
            super().__init__(tiny_model().shape, 10)
            self.projection = torch.nn.Linear(16, 10)

        @property
        def output_head(self):
            return self.projection

    model = Untied().eval()
    (source,) = random_sentences([5], vocab_size=10)
    ((best,),) = search(model, [source])
    loss = TeacherForcing.smoothed(0.1)(model, batch_of([source], [best.ids]), CPU)
    assert -loss.cross_entropy.item() == pytest.approx(best.log_probability, abs=1e-4)
    loss.total.backward()
    assert model.projection.bias.grad.abs().sum() > 0
