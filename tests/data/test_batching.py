from dataclasses import replace
from itertools import islice

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nmt.data.batching import DataLoader, Position, micro_batches
from nmt.data.id_store import EncodedPairs, Side
from nmt.text.tokenizer import BOS, EOS
from tests.helpers import CPU


def corpus(lengths):
    """Each token names its pair and its side."""
    sources = [[10 + index] * length for index, (length, _) in enumerate(lengths)]
    targets = [[5000 + index] * length for index, (_, length) in enumerate(lengths)]
    return EncodedPairs(Side.of(sources), Side.of(targets))


def loader(pairs, batch_tokens, seed, weights=None):
    return DataLoader(pairs, batch_tokens, batch_tokens, seed, CPU, weights)


pair_lengths = st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=1, max_size=60)
sizes = st.integers(1, 300)
seeds = st.integers(0, 9)


@given(pair_lengths, sizes, seeds)
def test_an_epoch_holds_each_pair_once_in_updates_within_the_limit(lengths, limit, seed):
    pairs = corpus(lengths)
    updates = loader(pairs, limit, seed).epoch_updates(0)
    assert sorted(np.concatenate(updates)) == list(range(len(lengths)))
    tokens = [pairs.target.lengths[update].sum() for update in updates]
    assert all(n <= limit or len(each) == 1 for n, each in zip(tokens, updates, strict=True))
    assert sum(n < limit - 41 for n in tokens) <= 1


@given(pair_lengths, sizes)
def test_micro_batches_keep_pairs_whole_and_within_the_limit(lengths, limit):
    seen = []
    for batch in micro_batches(corpus(lengths), np.arange(len(lengths)), limit):
        sides = batch.source, batch.target, batch.decoder_input
        assert all(each.is_token.numel() <= limit or len(each.is_token) == 1 for each in sides)
        for rows in zip(*(side.pad(side.ids).tolist() for side in sides), strict=True):
            source, target, decoder_input = ([token for token in row if token] for row in rows)
            index = source[0] - 10
            assert source == [10 + index] * lengths[index][0] + [EOS]
            assert target == [5000 + index] * lengths[index][1] + [EOS]
            assert decoder_input == [BOS, *target[:-1]]
            seen.append(index)
    assert sorted(seen) == list(range(len(lengths)))


@given(pair_lengths, sizes, seeds, st.integers(0, 40))
def test_any_position_continues_the_same_stream(lengths, limit, seed, stop):
    pairs = corpus(lengths)
    whole = list(islice(loader(pairs, limit, seed).updates(Position()), 50))
    resumed = loader(pairs, limit, seed).updates(whole[stop][1])
    for (expected, _), (update, _) in zip(whole[stop + 1 :], resumed, strict=False):
        assert update.tolist() == expected.tolist()


def test_updates_group_like_lengths_and_change_with_the_seed_and_the_epoch():
    pairs = corpus([(n, n) for n in np.random.default_rng(0).integers(1, 100, 3000).tolist()])
    updates = loader(pairs, 1000, seed=1).epoch_updates(0)
    padded = sum(len(each) * int(pairs.target.lengths[each].max()) for each in updates)
    assert padded < 1.3 * len(pairs.target.ids)
    for seed, epoch in ((1, 1), (2, 0)):
        assert loader(pairs, 1000, seed).epoch_updates(epoch)[0].tolist() != updates[0].tolist()


def test_a_mix_keeps_its_shares_and_comes_to_show_every_pair():
    pairs = replace(corpus([(3, 4)] * 100), corpus_sizes=[10, 90])
    epochs = [
        np.concatenate(loader(pairs, 50, 1, [3, 1]).epoch_updates(epoch)) for epoch in range(4)
    ]
    for indices in epochs:
        assert np.histogram(indices, [0, 10, 100])[0].tolist() == [75, 25]
    times = np.bincount(np.concatenate(epochs))
    assert set(times[:10]) == {30}
    assert set(times[10:]) == {1, 2}
