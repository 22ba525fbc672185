from collections import Counter

import pytest
import torch

from nmt.text.tokenizer import EOS
from tests.helpers import forced_log_probs, forced_score, random_sentences, tiny_model
from tests.search.searching import search

SOURCES = random_sentences([3, 8, 1, 5, 12], vocab_size=10)


def sample(model, sources, **options):
    found = search(model, sources, sample=True, beam=1, **options)
    return [[each.ids for each in hypotheses] for hypotheses in found]


@pytest.mark.parametrize(
    "shaping",
    [
        {},
        {"temperature": 0.4},
        {"top_k": 3},
        {"top_p": 0.6},
        {"temperature": 3, "top_k": 4, "top_p": 0.7},
    ],
    ids=str,
)
def test_first_tokens_are_drawn_as_often_as_their_shaped_probability(shaping):
    model = tiny_model(10)
    count = 3000
    logits = forced_log_probs(model, [[5, 6]], [[]])[0, 0] / shaping.get("temperature", 1)
    ranked = sorted(range(EOS + 1, 10), key=lambda token: -logits[token])[: shaping.get("top_k")]
    kept = {}
    for token, share in zip(ranked, logits[ranked].softmax(0).tolist(), strict=True):
        if sum(kept.values()) < shaping.get("top_p", 2):
            kept[token] = share
    samples = sample(model, [[5, 6]] * count, max_extra_tokens=2, batch_size=count, **shaping)
    drawn = Counter(ids[0] for (ids,) in samples)
    assert drawn.keys() <= kept.keys()
    for token, share in kept.items():
        assert drawn[token] / count == pytest.approx(share / sum(kept.values()), abs=0.03)


def test_samples_follow_the_seed_and_not_the_batch():
    model = tiny_model(10)
    first = sample(model, SOURCES, n_best=3)
    assert first == sample(model, SOURCES, n_best=3, batch_size=1)
    assert first != sample(model, SOURCES, n_best=3, seed=2)
    assert [some[:1] for some in first] == sample(model, SOURCES)
    assert any(some[0] != some[1] for some in first)


def test_sampling_leaves_torchs_random_state_alone():
    model = tiny_model(10)
    before = torch.get_rng_state()
    sample(model, SOURCES)
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize(
    "narrow", [{"top_k": 1}, {"top_p": 1e-60}, {"temperature": 1e-60}], ids=str
)
def test_the_narrowest_sampling_is_greedy_search(narrow):
    model = tiny_model(10)
    greedy = [[found[0].ids] for found in search(model, SOURCES, beam=1)]
    assert sample(model, SOURCES, **narrow) == greedy


def test_a_sample_has_the_models_own_score():
    model = tiny_model(10)
    found = search(model, SOURCES, sample=True, beam=1, temperature=2.0, top_k=5)
    for source, (each,) in zip(SOURCES, found, strict=True):
        assert each.log_probability == pytest.approx(
            forced_score(model, source, each.ids), abs=1e-4
        )


def test_epsilon_rules_out_unlikely_tokens_but_never_all():
    model = tiny_model(10)
    assert sample(model, SOURCES, epsilon=0.99) == sample(model, SOURCES, top_k=1)
    for ids in sample(model, SOURCES[:1], epsilon=0.05, n_best=30)[0]:
        assert forced_log_probs(model, SOURCES[:1], [ids])[0, 0, ids[0]].exp() >= 0.05
