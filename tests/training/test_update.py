import copy

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from nmt.config.settings import OptimSettings
from nmt.data.batching import Shard
from nmt.device import Runtime
from nmt.system.errors import RunError
from nmt.training.distributed import ProcessGroup
from nmt.training.loss import Loss
from nmt.training.objectives import TeacherForcing
from nmt.training.update import Updater
from tests.helpers import CPU, EVERY_MODEL, batch_of, random_sentences, tiny_model

SOURCES = random_sentences([3, 9, 5, 2])
TARGETS = random_sentences([7, 4, 1, 8], seed=1)
BATCH = batch_of(SOURCES, TARGETS)


def updater(runtime=CPU, objective=None, **settings):
    return Updater(
        tiny_model().train(),
        objective or TeacherForcing.smoothed(0.1),
        OptimSettings(**settings),
        runtime,
        ProcessGroup(),
    )


def step(updater, batches, lr):
    updater.update(Shard(batches, sum(batch.target_tokens for batch in batches)), lr)
    (result,) = updater.results(wait=True)
    return result


def gradients(updater):
    return torch.cat([parameter.grad.flatten() for parameter in updater.parameters])


def test_micro_batches_add_up_to_the_gradient_of_the_whole():
    whole = updater()
    cut = updater()
    first = step(whole, [BATCH], 1e-3)
    parts = [batch_of(SOURCES[:1], TARGETS[:1]), batch_of(SOURCES[1:], TARGETS[1:])]
    assert step(cut, parts, 1e-3).loss == pytest.approx(first.loss)
    torch.testing.assert_close(gradients(cut), gradients(whole))


def test_the_update_follows_the_objective_that_it_is_given():
    def two_passes(model, batch, runtime):
        first, second = (TeacherForcing.smoothed(0.1)(model, batch, runtime) for _ in range(2))
        return Loss(first.total + second.total, first.cross_entropy)

    usual = updater(clip_norm=None)
    doubled = updater(objective=two_passes, clip_norm=None)
    assert step(doubled, [BATCH], 1e-3).loss == pytest.approx(2 * step(usual, [BATCH], 1e-3).loss)
    torch.testing.assert_close(gradients(doubled), 2 * gradients(usual))


def test_the_gradient_is_clipped():
    clipped = updater(clip_norm=0.01)
    assert step(clipped, [BATCH], 1e-3).gradient_norm > 0.1
    assert gradients(clipped).norm().item() == pytest.approx(0.01, rel=1e-3)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_gives_nearly_the_same_gradient(dtype):
    exact = updater(clip_norm=None)
    mixed = updater(Runtime(CPU.device, dtype), clip_norm=None)
    step(exact, [BATCH], 1e-3)
    step(mixed, [BATCH], 1e-3)
    assert 0 < (gradients(mixed) - gradients(exact)).norm() < 0.15 * gradients(exact).norm()


def test_an_overflow_in_fp16_lowers_the_scale_until_a_step_fits():
    half = updater(Runtime(CPU.device, torch.float16))
    half.loss_scale.fill_(2.0**30)
    results = [step(half, [BATCH], 1e-3) for _ in range(20)]
    assert results[0].was_skipped
    assert not results[-1].was_skipped


@pytest.mark.parametrize("name", ["adam", "muon"])
def test_each_optimiser_moves_every_parameter_and_learns_a_batch(name):
    learner = updater(name=name)
    start = tiny_model().state_dict()
    losses = [step(learner, [BATCH], 0.02).cross_entropy for _ in range(40)]
    assert losses[-1] < losses[0] / 5
    assert not any(torch.equal(now, start[key]) for key, now in learner.model.state_dict().items())


def test_a_non_finite_gradient_changes_nothing_and_many_stop_the_run():
    learner = updater(name="muon")
    step(learner, [BATCH], 1e-3)
    before = copy.deepcopy([learner.state_dict()[key] for key in ("weights", "optimiser")])
    learner.parameters[3].register_hook(lambda gradient: gradient * torch.nan)
    assert step(learner, [BATCH], 1e-3).was_skipped
    with pytest.raises(RunError, match=r"optim\.lr"):
        for _ in range(100):
            step(learner, [BATCH], 1e-3)
    after = [learner.state_dict()[key] for key in ("weights", "optimiser")]
    torch.testing.assert_close(after, before, rtol=0, atol=0)


class OneDevice(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [each for each in tree_leaves((args, kwargs)) if torch.is_tensor(each)]
        assert len({each.device for each in tensors if each.ndim}) <= 1, operation
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("variant", EVERY_MODEL, ids=str)
def test_no_tensor_is_left_on_the_host_and_no_value_is_read(variant):
    runtime = Runtime(torch.device("meta"), torch.float32)
    model = tiny_model(dropout=0.1, **variant).train().to(runtime.device)
    with OneDevice():
        TeacherForcing.smoothed(0.1)(model, BATCH.to(runtime.device), runtime).total.backward()
        state = model.start(BATCH.source.to(runtime.device))
        tokens = torch.zeros(4, 3, dtype=torch.long, device=runtime.device)
        state.step(tokens)
        state.reorder(tokens[0], tokens[:3])
        assert state.step(tokens[:3]).shape == (3, 3, 30)
    assert all(parameter.grad.is_meta for parameter in model.parameters())


class NoReading(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation.overloadpacket.__name__ not in ("_local_scalar_dense", "nonzero", "item")
        return operation(*args, **kwargs or {})


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("name", ["adam", "muon"])
def test_a_whole_update_reads_no_value(name, dtype):
    learner = updater(Runtime(CPU.device, dtype), name=name)
    with NoReading():
        for _ in range(2):
            learner.update(Shard([BATCH], BATCH.target_tokens), 1e-3)
    assert [len(learner.results(wait=wait)) for wait in (False, True)] == [1, 1]
