import itertools
import random

import pytest

from nmt.search.query import Phrase
from nmt.text.tokenizer import EOS
from tests.helpers import forced_score, random_sentences, tiny_model
from tests.search.searching import SPACE, SUFFIX, leaning, search

SOURCES = random_sentences([3, 8, 1, 5, 12], vocab_size=10)


def phrase(*ids, count=1, opening=None, ends_word=False):
    return Phrase(list(ids), opening or list(ids), ends_word, count)


def places(ids, part):
    return [start for start in range(len(ids)) if ids[start : start + len(part)] == part]


def random_phrases(draw):
    lengths = draw.choices([1, 2, 4], k=draw.randint(1, 3))
    distinct = {tuple(draw.choices(range(5, 9), k=length)) for length in lengths}
    return tuple(phrase(*ids, count=draw.randint(1, 2)) for ids in sorted(distinct))


@pytest.mark.parametrize("options", [{"beam": 1}, {"n_best": 3}, {"no_repeat_ngram": 2}], ids=str)
@pytest.mark.parametrize("seed", range(6))
def test_every_hypothesis_holds_its_phrases_and_has_its_forced_score(seed, options):
    model = leaning(tiny_model(10, seed), EOS if seed % 2 else SUFFIX, 6)
    draw = random.Random(seed)
    phrases = [random_phrases(draw) for _ in SOURCES]
    found = search(model, SOURCES, phrases, **options)
    for source, required, hypotheses in zip(SOURCES, phrases, found, strict=True):
        assert hypotheses
        for each in hypotheses:
            assert all(len(places(each.ids, one.ids)) >= one.count for one in required)
            forced = forced_score(model, source, each.ids)
            assert each.log_probability == pytest.approx(forced, abs=1e-3)
        assert search(model, [source], [required], **options)[0][0].ids == hypotheses[0].ids


@pytest.mark.parametrize("seed", range(4))
def test_a_wide_beam_finds_the_best_translation_that_holds_the_phrase(seed):
    model = tiny_model(7, seed)
    source = [5]
    required = [6, 5]
    holding = [
        list(ids)
        for length in range(2, 6)
        for ids in itertools.product([4, 5, 6], repeat=length)
        if places(list(ids), required) and set(ids[:2]) != {SPACE}
    ]
    best = max(holding, key=lambda ids: forced_score(model, source, ids))
    (found,) = search(model, [source], [(phrase(*required),)], beam=128, length_penalty=0)
    assert found[0].ids == best


def test_a_word_is_not_lengthened():
    model = leaning(tiny_model(10), SUFFIX, 10)
    for ends_word in (False, True):
        (found,) = search(model, [[5, 6]], [(phrase(7, ends_word=ends_word),)], beam=9, n_best=9)
        assert any(each.ids[each.ids.index(7) + 1 :][:1] == [SUFFIX] for each in found) != ends_word


def test_the_opening_form_counts_only_at_the_start():
    model = leaning(tiny_model(10), 8, 10)
    (found,) = search(model, [[5, 6]], [(phrase(7, opening=[8]),)], beam=30, n_best=30)
    assert 7 not in found[0].ids
    assert all(each.ids[0] == 8 or 7 in each.ids for each in found)
