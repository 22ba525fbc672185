import numpy as np

from nmt.data.id_store import EncodedPairs, Side
from nmt.data.transforms import BpeDropout, ByCorpus, Tagging
from tests.helpers import demo_lines

LINES = [*demo_lines("train.de", 100), "龘 ▁ <s>"]


def test_bpe_dropout_keeps_the_text_and_splits_more_the_higher_its_rate(tokenizer):
    side = Side.of(tokenizer.encode(LINES))
    pairs = EncodedPairs(side, side)
    every = np.arange(len(LINES))

    def sources(rate, seed):
        varied = BpeDropout(tokenizer, rate)(pairs, every, seed)
        return [source for source, _ in varied.sentences(every)]

    assert sources(0, "a") == tokenizer.encode(LINES)
    assert list(map(tokenizer.decode, sources(0.3, "a"))) == LINES
    assert sources(0.1, "a") == sources(0.1, "a") != sources(0.1, "b")
    none, some, many = (sum(map(len, sources(rate, "a"))) for rate in (0, 0.1, 0.3))
    assert 1.2 * none < 1.1 * some < many


def test_each_corpus_gets_its_own_tags():
    side = Side.of([[10], [11, 12], [13]])
    tagging = ByCorpus([1, 0, 2], [[], [Tagging([5])], [Tagging([6, 7])]])
    tagged = tagging(EncodedPairs(side, side), np.array([2, 0, 1]), "")
    assert tagged.sentences(np.arange(3)) == [
        ([10], [10]),
        ([6, 7, 13], [13]),
        ([6, 7, 11, 12], [11, 12]),
    ]
