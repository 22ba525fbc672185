import pytest
import torch

from nmt.config.settings import OptimSettings, TrainSettings
from nmt.data.batching import Shard
from nmt.training import threads
from nmt.training.distributed import ProcessGroup
from nmt.training.objectives import build_objective
from nmt.training.update import Updater
from tests.helpers import CPU, RECIPES_MODEL, batch_of, random_sentences, tiny_model

VOCABULARY = 600
BATCH = batch_of(
    random_sentences([3, 9, 5, 2, 6], VOCABULARY), random_sentences([7, 4, 1, 8, 3], VOCABULARY, 1)
)


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(threads, "_LEAST_TOKENS", 1)
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


def after_an_update(model, has_plugins=False, **train):
    """The updater, and the loss and the gradients of two micro-batches."""
    objective = build_objective(TrainSettings(**train), torch.ones(VOCABULARY))
    updater = Updater(model.train(), objective, OptimSettings(), CPU, ProcessGroup(), has_plugins)
    torch.manual_seed(1)
    updater.update(Shard([BATCH, BATCH.map(torch.clone)], 2 * BATCH.target_tokens), 0.0)
    (result,) = updater.results(wait=True)
    return updater, (result.loss, [weight.grad for weight in model.parameters()])


@pytest.mark.parametrize("variant", [RECIPES_MODEL, {"name": "rnn_attention"}], ids=str)
def test_the_parts_add_up_to_the_whole(variant):
    threaded, of_parts = after_an_update(tiny_model(VOCABULARY, **variant))
    alone, of_whole = after_an_update(tiny_model(VOCABULARY, **variant), has_plugins=True)
    assert (len(threaded.threaded.workers), alone.threaded) == (3, None)
    torch.testing.assert_close(of_parts, of_whole, rtol=1e-4, atol=1e-6)
    assert torch.get_num_threads() == 3


def test_dropout_and_sampling_do_not_depend_on_timing():
    runs = [
        after_an_update(tiny_model(VOCABULARY, dropout=0.3), sampled_softmax=50) for _ in range(4)
    ]
    for updater, figures in runs:
        assert updater.threaded.workers
        torch.testing.assert_close(figures, runs[0][1], rtol=0, atol=0)


def test_a_model_with_torchs_own_dropout_trains_without_threads():
    def edited():
        model = tiny_model(VOCABULARY)
        model.embedding_dropout = torch.nn.Dropout(0.3)
        return model

    _, figures = after_an_update(edited())
    _, without = after_an_update(edited(), has_plugins=True)
    torch.testing.assert_close(figures, without, rtol=0, atol=0)
