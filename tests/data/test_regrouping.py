import multiprocessing
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from nmt.data import batching, regrouping
from nmt.data.batching import DataLoader, Position
from nmt.data.id_store import EncodedPairs, Side
from nmt.data.transforms import ByCorpus, Tagging
from tests.helpers import CPU

SENTENCES = [[10 + n] * (8 + n % 13) for n in range(2000)]
PAIRS = EncodedPairs(Side.of(SENTENCES), Side.of(SENTENCES))


def vary(pairs, indices, seed):
    """Lengthen a few pairs and add a few short ones, as augmentation does."""
    random = np.random.default_rng(list(seed.encode()))
    sentences = [source for source, _ in pairs.sentences(indices)]
    varied = [ids + [5] * 6 * (random.random() < 0.1) for ids in sentences]
    varied += [ids[:2] for ids in sentences if random.random() < 0.15]
    return EncodedPairs(Side.of(varied), Side.of(varied))


@pytest.fixture
def loader(monkeypatch):
    def in_a_thread(workers, set_up):
        return ThreadPoolExecutor(1, initializer=set_up)

    monkeypatch.setattr(regrouping, "worker_pool", in_a_thread)
    monkeypatch.setattr(batching, "_POOL_UPDATES", 40)
    return DataLoader(PAIRS, 400, 10_000, 1, CPU, transform=vary, regroups=True)


def updates_of(loader, count, start=None):
    with closing(loader.shards(start or Position())) as shards:
        return [(shard.micro_batches[0], after) for shard, after in islice(shards, count)]


def sources(updates):
    return [(batch.source.ids.tolist(), after) for batch, after in updates]


def tokens(updates):
    return Counter(token for ids, _ in sources(updates) for token in ids)


def test_an_epoch_has_the_same_variants_and_updates_with_less_padding(loader):
    def padding(updates):
        return sum(batch.source.is_token.numel() for batch, _ in updates) / tokens(updates).total()

    count = len(loader.epoch_updates(0))
    regrouped = updates_of(loader, count)
    plain = updates_of(replace(loader, regroups=False), count)
    assert tokens(regrouped) == tokens(plain)
    assert [after for _, after in regrouped] == [after for _, after in plain]
    assert padding(regrouped) < 1.15 < 1.4 < padding(plain)
    assert all(380 < batch.target_tokens < 450 for batch, _ in regrouped)


def test_any_position_continues_the_same_stream_on_every_rank(loader):
    count = len(loader.epoch_updates(0))
    whole = updates_of(loader, count + 5)
    for done in (1, count // 2, count // 2 + 1, count - 1, count):
        resumed = updates_of(loader, 5, whole[done - 1][1])
        assert sources(resumed) == sources(whole[done : done + 5])
    halves = [updates_of(replace(loader, rank=rank, world_size=2), 3) for rank in (0, 1)]
    assert tokens(halves[0]) + tokens(halves[1]) == tokens(whole[:3])


def test_no_update_is_empty_where_a_pair_outweighs_the_rest(loader):
    sentences = [[10], [11], [12] * 90, [13], [14]]
    pairs = EncodedPairs(Side.of(sentences), Side.of(sentences))
    updates = updates_of(replace(loader, pairs=pairs, batch_tokens=2, transform=Tagging([4])), 5)
    assert sorted(ids[1] for ids, _ in sources(updates)) == [10, 11, 12, 13, 14]


def test_a_worker_process_knows_each_pairs_corpus_and_ends_with_the_loader():
    by_corpus = ByCorpus([500, 1500], [[Tagging([4])], [Tagging([5])]])
    loader = DataLoader(PAIRS, 4000, 10_000, 1, CPU, transform=by_corpus, regroups=True)
    for batch, _ in updates_of(loader, 12):
        tags, first_words = (batch.source.ids[batch.source.positions == n] for n in (0, 1))
        assert tags.equal(4 + (first_words >= 510))
    assert not multiprocessing.active_children()
