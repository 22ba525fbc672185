import math

import pytest
import torch
from torch.nn.functional import cosine_similarity
from torch.utils.flop_counter import FlopCounterMode

from nmt.batch import Packed
from nmt.models.attention import attend
from nmt.models.cache import Memory
from nmt.models.masks import Reach
from nmt.models.scores import build_score
from nmt.tokenizer import BOS
from tests.helpers import SCORES, tiny_model

HEADS, D_K = 2, 8


def random_inputs(lengths):
    torch.manual_seed(0)
    q, k, v = torch.randn(3, len(lengths), HEADS, max(lengths), D_K, requires_grad=True)
    is_token = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return q, Memory(k, v, is_token[:, None, None])


@pytest.mark.parametrize("name", SCORES)
def test_each_score_is_its_formula(name):
    score, (queries, memory) = build_score(name, HEADS, D_K), random_inputs([5, 5])
    with torch.no_grad():
        for parameter in score.parameters():
            parameter.normal_()
    q, k = queries[1, 1, 2], memory.keys[1, 1, 4]
    formula = {
        "scaled_dot": lambda: q @ k / math.sqrt(D_K),
        "dot": lambda: q @ k,
        "cosine": lambda: score.log_sharpness[1].exp() * cosine_similarity(q, k, dim=0),
        "additive": lambda: score.weight[D_K:] @ (q + k).tanh(),
    }[name]
    torch.testing.assert_close(score(queries, memory.keys)[1, 1, 2, 4], formula())


@pytest.mark.parametrize("name", ["scaled_dot", "additive"])
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("window", [1, 2, 16, 21, 200])
def test_a_window_equals_attention_to_each_tokens_neighbours_alone(window, causal, name):
    lengths, score = [150, 33, 1], build_score(name, HEADS, D_K)
    q, memory = random_inputs(lengths)
    mixed, ours, plain = attend(q, memory, score, Reach(causal, window)), [], []
    for row, length in enumerate(lengths):
        for place in range(length):
            near = slice(max(0, place - window + 1), min(length, place + (1 if causal else window)))
            scores = score(q[[row], :, place, None], memory.keys[[row], :, near])
            plain.append((scores.softmax(-1) @ memory.values[[row], :, near])[0, :, 0])
            ours.append(mixed[row, :, place])
    results = [torch.stack(each) for each in (ours, plain)]
    torch.testing.assert_close(*results)
    inputs = q, memory.keys, memory.values
    gradients = [torch.autograd.grad(each.square().sum(), inputs) for each in results]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("causal", [False, True])
def test_a_windows_work_grows_with_the_length_and_not_its_square(causal):
    def work(length):
        with FlopCounterMode(display=False) as counter:
            attend(*random_inputs([length]), build_score("additive", HEADS, D_K), Reach(causal, 16))
        return counter.get_total_flops()

    assert work(2048) == 8 * work(256) > 0


@torch.no_grad()
def test_a_windowed_decoders_cache_stops_growing():
    state = tiny_model(window=4).start(Packed.from_sentences([[5, 6]]))
    for _ in range(100):
        state.step(torch.full((1, 3), BOS))
        state.reorder(None, torch.tensor([[0, 0, 2]]))
    assert state.ancestry.visible.size(3) == 4 * 3
    assert all(cache._keys.size(2) < 15 * 3 for cache in state.caches)


def test_additive_scores_are_the_same_a_few_queries_at_a_time(monkeypatch):
    score, (q, k) = build_score("additive", 2, 4), torch.randn(2, 3, 2, 7, 4)
    at_once = score(q, k)
    monkeypatch.setattr("nmt.models.scores._MAX_PAIR_NUMBERS", 3 * k.numel())
    torch.testing.assert_close(score(q, k), at_once)


def test_each_cosine_head_names_its_own_sharpness():
    score = build_score("cosine", 2, 4)
    score.log_sharpness.data[1] = 0
    assert [score.formula(head)[-8:] for head in (0, 1)] == ["β = 2.00", "β = 1.00"]
