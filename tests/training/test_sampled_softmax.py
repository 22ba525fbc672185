import pytest
import torch

from nmt.config.settings import TrainSettings
from nmt.job import recipe
from nmt.models.base import LinearHead
from nmt.training.objectives import build_objective
from nmt.training.sampled_softmax import SampledSoftmax
from tests.helpers import CPU, ROOT, batch_of, random_sentences, tiny_model

VOCABULARY = 2000
COUNTS = 1e5 / torch.arange(1, VOCABULARY + 1)


def head_and_hidden():
    torch.manual_seed(0)
    head = LinearHead(0.3 * torch.randn(VOCABULARY, 8), COUNTS.log())
    return head, torch.randn(20, 8), torch.randint(VOCABULARY, (20,))


def test_the_targets_keep_their_logits():
    head, hidden, targets = head_and_hidden()
    part, places = SampledSoftmax(COUNTS, 100)(head, targets)
    assert len(part.weight) == 128
    torch.testing.assert_close(
        part(hidden).gather(1, places[:, None]), head(hidden).gather(1, targets[:, None])
    )


def test_the_softmaxs_denominator_is_right_on_average():
    head, hidden, targets = head_and_hidden()
    sample = SampledSoftmax(COUNTS, 100)
    sums = torch.stack([sample(head, targets)[0](hidden).exp().sum(1) for _ in range(1000)])
    torch.testing.assert_close(sums.mean(0), head(hidden).exp().sum(1), rtol=0.05, atol=0)


def test_a_small_vocabulary_is_used_whole():
    head, _, targets = head_and_hidden()
    assert SampledSoftmax(COUNTS, VOCABULARY - 10)(head, targets)[0] is head


@pytest.mark.parametrize("consistency", [0, 2])
def test_the_gradient_is_close_to_the_full_softmaxs(consistency):
    model = tiny_model(VOCABULARY, output_bias=True)
    batch = batch_of(*(random_sentences([9, 7, 8], VOCABULARY, seed) for seed in (0, 1)))
    gradients = []
    for samples in (None, 500):
        settings = TrainSettings(sampled_softmax=samples, consistency=consistency)
        loss = build_objective(settings, torch.ones(VOCABULARY))(model, batch, CPU)
        gradients.append(torch.autograd.grad(loss.total, model.output_bias)[0])
    assert gradients[1].count_nonzero() == 640
    assert torch.cosine_similarity(*gradients, dim=0) > 0.9


def test_a_loss_of_ones_own_gets_all_logits_in_every_run_of_a_sweep(nmt, tiny_run, monkeypatch):
    monkeypatch.setattr(recipe, "SAMPLED_LOGITS", 100)
    run = "train", "--dry-run", "--plugin", ROOT / "examples" / "focal_loss.py", *tiny_run
    assert "sampled_softmax: 1024" in nmt(*run).out
    sweep = nmt(*run, "--multirun", "train.loss=cross_entropy,focal_loss.focal").out
    assert sweep.count("sampled_softmax: null") == 2
    refused = nmt(*run, "train.loss=focal_loss.focal", "train.sampled_softmax=100", status=2)
    assert "only with the cross-entropy" in refused.err
