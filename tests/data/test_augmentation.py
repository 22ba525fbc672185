import re

import numpy as np
import pytest

from nmt.corpus.pairs import Languages
from nmt.data.augmentation import Augmenter
from nmt.data.batching import DataLoader, Position
from nmt.data.id_store import EncodedPairs, Side
from nmt.text.lexicon import Lexicon
from nmt.text.tokenizer import Tokenizer
from tests.helpers import CPU

ANIMALS = {"Hund": "dog", "Vogel": "bird", "Fisch": "fish", "Bär": "bear", "Wolf": "wolve"}
VERBS = {"rennt": "runs", "singt": "sings", "lacht": "laughs", "isst": "eats"}
NAMES = [first + last for first in ("Ann", "Bor", "Clar", "Dir") for last in ("a", "is", "ko")]
PLAIN = [(f"Ein {a} {v}.", f"A {b} {w}.") for a, b in ANIMALS.items() for v, w in VERBS.items()]
NUMBERED = [(f"Er hat {n} Bälle.", f"He has {n} balls.") for n in (12, 30, 7)]
NAMED = [(f"Dort ist {name}.", f"There is {name}.") for name in NAMES]


def augmented(pairs, seeds=range(60)):
    """The ids of the corpus, its augmenter, and the variants that it makes."""
    tokenizer = Tokenizer.learn([side for pair in pairs for side in pair], 500)
    encoded = EncodedPairs(*(Side.of(tokenizer.encode(side)) for side in zip(*pairs, strict=True)))
    augment = Augmenter(encoded, tokenizer, Lexicon.of(pairs), Languages("de", "en"), 64)
    updates = (augment(encoded, np.arange(len(pairs)), str(seed)) for seed in seeds)
    ids = (pair for update in updates for pair in update.sentences(np.arange(len(update))))
    return encoded, augment, {tuple(map(tokenizer.decode, pair)) for pair in ids} - set(pairs)


@pytest.fixture(scope="module")
def variants():
    return augmented(2 * PLAIN + NUMBERED + NAMED)[2]


@pytest.mark.parametrize(
    "kind",
    [
        r"Er hat (\d+) Bälle.\tHe has \1 balls.",
        r"Dort ist ([A-Z][a-z]+).\tThere is \1.",
        r"Ein (\d+) rennt.\tA \1 runs.|Ein Hund (\d+).\tA dog \2.",
        r"Ein Hund rennt\tA dog runs",
        r"singt\tsings",
        r".*(%s|%d|%1|\{0?\}).*\t.*\1.*",
        r".*(<\w+>).+</.*\t.*\1.+</.*",
        r".*[A-ZÄ]{4}.*\t.*[A-Z]{4}.*",
    ],
)
def test_each_kind_of_variant_is_made(variants, kind):
    assert any(re.fullmatch(kind, "\t".join(pair)) for pair in variants)


def test_both_sides_of_a_variant_still_translate_each_other(variants):
    for source, target in variants:
        assert re.findall(r"\d", source) == re.findall(r"\d", target)
        assert source.endswith(".") == target.endswith(".")
        for german, english in VERBS.items():
            found = (
                re.search(rf"(?i)\b{german}\b", source),
                re.search(rf"(?i)\b{english}\b", target),
            )
            assert all(found) or not any(found)


def test_what_a_corpus_writes_in_its_own_script_is_never_copied():
    arabic = str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩")
    pairs = [(a, b.translate(arabic)) for a, b in NUMBERED] + 2 * PLAIN
    pairs += [("Dort ist Иван.", target) for _, target in NAMED]
    known = {word.lower() for pair in pairs for word in re.findall(r"\w+", pair[1])}
    for _, target in augmented(pairs)[2]:
        assert set(re.findall(r"\w+", re.sub(r"%.|\{0\}|<.+?>", " ", target.lower()))) <= known


def test_variants_are_fresh_each_epoch_and_the_same_on_resuming_and_on_every_rank():
    pairs, augment, _ = augmented(2 * PLAIN + NUMBERED + NAMED, seeds=[])

    def update(position, rank=0, world_size=1):
        loader = DataLoader(pairs, 10_000, 10_000, 1, CPU, None, rank, world_size, augment)
        shard, _ = next(loader.shards(position))
        return shard.update_tokens, sorted(shard.micro_batches[0].target.ids.tolist())

    tokens, ids = update(Position(3, 0))
    assert update(Position(3, 0)) == (tokens, ids) != update(Position(4, 0))
    halves = [update(Position(3, 0), rank, 2) for rank in (0, 1)]
    assert [each[0] for each in halves] == [tokens, tokens] == [len(ids), len(ids)]
    assert sorted(halves[0][1] + halves[1][1]) == ids
