import math

import pytest
import torch
from torch.nn.functional import cosine_similarity
from torch.utils.flop_counter import FlopCounterMode

from nmt.config.parts import ATTENTION_SCORES
from nmt.data.batch import Packed
from nmt.models.attention import Attention, KeyValues, Masking, attention
from nmt.models.cpu import FastAttention
from nmt.models.scores import DotProduct
from nmt.text.tokenizer import BOS
from tests.helpers import SCORES, tiny_model

HEADS = 2
D_K = 8


def build_score(name, heads, d_k):
    return ATTENTION_SCORES.find(name)(heads, d_k)


def scores_of(score, q, k):
    if not isinstance(score, DotProduct):
        return score(q, k)
    q, k = score.transform(q, k)
    return q @ k.mT * score.scale


def random_inputs(lengths):
    torch.manual_seed(0)
    q, k, v = torch.randn(3, len(lengths), HEADS, max(lengths), D_K, requires_grad=True)
    is_token = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return q, KeyValues(k, v, is_token[:, None, None])


def test_equation_1_equals_torchs():
    q, (k, v, mask) = random_inputs([9, 4])
    expected = torch.nn.functional.scaled_dot_product_attention(q, k, v, mask)
    torch.testing.assert_close(
        attention(q, k, v, mask, 1 / math.sqrt(D_K), torch.nn.Identity()), expected
    )


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize("masking", [Masking(), Masking(causal=True), Masking(window=3)], ids=str)
@pytest.mark.parametrize("lengths", [[9, 4], [150, 33]])
def test_each_fast_path_equals_plain_attention(lengths, masking, name):
    fast = FastAttention("encoder", build_score(name, HEADS, D_K))
    plain = Attention("encoder", fast.score, torch.nn.Identity())
    q, seen = random_inputs(lengths)
    is_token = seen.mask[:, 0, 0]
    outputs = (each(q, seen, masking).transpose(1, 2)[is_token] for each in (fast, plain))
    torch.testing.assert_close(*outputs)


@pytest.mark.parametrize("name", SCORES)
def test_each_score_is_its_formula(name):
    score = build_score(name, HEADS, D_K)
    (queries, memory) = random_inputs([5, 5])
    with torch.no_grad():
        for parameter in score.parameters():
            parameter.normal_()
    q = queries[1, 1, 2]
    k = memory.keys[1, 1, 4]
    formula = {
        "scaled_dot": lambda: q @ k / math.sqrt(D_K),
        "dot": lambda: q @ k,
        "cosine": lambda: score.log_sharpness[1].exp() * cosine_similarity(q, k, dim=0),
        "additive": lambda: score.weight[D_K:] @ (q + k).tanh(),
    }[name]
    torch.testing.assert_close(scores_of(score, queries, memory.keys)[1, 1, 2, 4], formula())


@pytest.mark.parametrize("name", ["scaled_dot", "additive"])
@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("window", [1, 2, 16, 21, 200])
def test_a_window_equals_attention_to_each_tokens_neighbours_alone(window, causal, name):
    lengths = [150, 33, 1]
    attend = FastAttention("encoder", build_score(name, HEADS, D_K))
    q, memory = random_inputs(lengths)
    mixed = attend(q, memory, Masking(causal, window))
    ours = []
    plain = []
    for row, length in enumerate(lengths):
        for place in range(length):
            near = slice(max(0, place - window + 1), min(length, place + (1 if causal else window)))
            scores = scores_of(attend.score, q[[row], :, place, None], memory.keys[[row], :, near])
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
            FastAttention("encoder", build_score("additive", HEADS, D_K))(
                *random_inputs([length]), Masking(causal, 16)
            )
        return counter.get_total_flops()

    assert work(2048) == 8 * work(256) > 0


@torch.no_grad()
def test_a_windowed_decoders_cache_stops_growing():
    state = tiny_model(window=4).start(Packed.from_sentences([[5, 6]]))
    for _ in range(100):
        state.step(torch.full((1, 3), BOS))
        state.reorder(None, torch.tensor([[0, 0, 2]]))
    assert state.beam_mask.visible.size(3) == 4 * 3
    assert all(cache._keys.size(2) < 15 * 3 for cache in state.caches)


def test_additive_scores_are_the_same_a_few_queries_at_a_time(monkeypatch):
    score = build_score("additive", 2, 4)
    (q, k) = torch.randn(2, 3, 2, 7, 4)
    at_once = score(q, k)
    monkeypatch.setattr("nmt.models.scores._MAX_PAIR_NUMBERS", 3 * k.numel())
    torch.testing.assert_close(score(q, k), at_once)


def test_each_cosine_head_names_its_own_sharpness():
    score = build_score("cosine", 2, 4)
    score.log_sharpness.data[1] = 0
    assert [score.formula(head)[-8:] for head in (0, 1)] == ["β = 2.00", "β = 1.00"]
