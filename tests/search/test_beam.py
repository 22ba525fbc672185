import itertools

import pytest
import torch

from nmt.text.tokenizer import BOS, EOS, PAD, UNK
from tests.helpers import EVERY_MODEL, forced_log_probs, forced_score, random_sentences, tiny_model
from tests.search.searching import SPACE, leaning, search

SOURCES = random_sentences([3, 8, 1, 5, 12], vocab_size=10)


@pytest.mark.parametrize("options", [{"beam": 1}, {"n_best": 4}, {"sample": True}], ids=str)
def test_no_translation_ends_before_its_minimum_length(options):
    model = leaning(tiny_model(10), EOS, 30)
    assert all(len(found[0].ids) <= 2 for found in search(model, SOURCES, **options))
    for ratio, lengths in [(1.4, [4, 11, 1, 7, 16]), (100, [8, 13, 6, 10, 17])]:
        found = search(model, SOURCES, min_length_ratio=ratio, **options)
        for source, length, hypotheses in zip(SOURCES, lengths, found, strict=True):
            assert all(len(each.ids) >= length for each in hypotheses)
            forced = forced_score(model, source, hypotheses[0].ids)
            assert hypotheses[0].log_probability == pytest.approx(forced, abs=1e-3)


@pytest.mark.parametrize("beam", [1, 4, 20])
@pytest.mark.parametrize("variant", EVERY_MODEL, ids=str)
def test_every_hypothesis_has_its_teacher_forced_score(variant, beam):
    model = tiny_model(10, **variant)
    for source, hypotheses in zip(
        SOURCES, search(model, SOURCES, beam=beam, n_best=beam), strict=True
    ):
        assert len({tuple(each.ids) for each in hypotheses}) == len(hypotheses) == beam
        assert hypotheses == sorted(hypotheses, key=lambda each: -each.score)
        for each in hypotheses:
            forced = forced_score(model, source, each.ids)
            assert each.log_probability == pytest.approx(forced, abs=1e-4)
            assert each.score == pytest.approx(forced / ((6 + len(each.ids)) / 6) ** 0.6, abs=1e-4)


@pytest.mark.parametrize("alpha", [0.0, 0.6, 3.0])
@pytest.mark.parametrize("seed", range(4))
def test_a_wide_beam_equals_exhaustive_search(seed, alpha):
    model = tiny_model(7, seed)
    source = [5, 6]
    translations = [
        list(ids)
        for length in range(1, 5)
        for ids in itertools.product([4, 5, 6], repeat=length)
        if (SPACE, SPACE) not in itertools.pairwise(ids) and (ids[-1] != SPACE or length == 4)
    ]
    translations.sort(
        key=lambda ids: -forced_score(model, source, ids) / ((6 + len(ids)) / 6) ** alpha
    )
    for n_best in (1, 5):
        options = {"beam": 128, "length_penalty": alpha, "max_extra_tokens": 2, "n_best": n_best}
        (found,) = search(model, [source], **options)
        assert [each.ids for each in found] == translations[:n_best]


@pytest.mark.parametrize("seed", range(4))
def test_one_beam_is_greedy_even_where_going_on_would_score_higher(seed):
    model = leaning(tiny_model(10, seed), EOS, 2)
    for source, (found,) in zip(
        SOURCES, search(model, SOURCES, beam=1, length_penalty=5.0), strict=True
    ):
        ids = []
        while len(ids) < len(source) + 6:
            log_probs = forced_log_probs(model, [source], [ids])[0, -1]
            ruled_out = {(): [EOS], (SPACE,): [EOS, SPACE]}.get(tuple(ids[-1:]), [])
            log_probs[[PAD, UNK, BOS, *ruled_out]] = -torch.inf
            if log_probs.argmax() == EOS:
                break
            ids.append(log_probs.argmax().item())
        assert found.ids == ids


@pytest.mark.parametrize("beam", [1, 4])
@pytest.mark.parametrize("variant", EVERY_MODEL, ids=str)
def test_a_sentence_translates_the_same_alone_and_in_a_batch(variant, beam):
    model = tiny_model(10, **variant)
    for source, together in zip(SOURCES, search(model, SOURCES, beam=beam), strict=True):
        (alone,) = search(model, [source], beam=beam)
        assert [each.ids for each in alone] == [each.ids for each in together]


def test_each_sentence_has_its_own_cap():
    found = search(leaning(tiny_model(10), 7, 30), SOURCES, beam=1)
    assert [len(each[0].ids) for each in found] == [len(source) + 6 for source in SOURCES]


@pytest.mark.parametrize("favoured", [PAD, UNK, BOS, EOS, SPACE])
def test_a_translation_has_text_and_no_control_token(favoured):
    for hypotheses in search(leaning(tiny_model(10), favoured, 30), SOURCES):
        assert hypotheses
        assert all(min(each.ids) >= SPACE and max(each.ids) > SPACE for each in hypotheses)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_blocked_ngrams_occur_once_and_the_scores_stay_the_models(size):
    model = leaning(tiny_model(10), 7, 10)

    def repeats(ids):
        ngrams = [tuple(ids[start : start + size]) for start in range(len(ids) - size + 1)]
        return len(ngrams) - len(set(ngrams))

    assert all(repeats(found[0].ids) for found in search(model, SOURCES))
    for source, found in zip(SOURCES, search(model, SOURCES, no_repeat_ngram=size), strict=True):
        assert not repeats(found[0].ids)
        assert found[0].log_probability == pytest.approx(
            forced_score(model, source, found[0].ids), abs=1e-3
        )


def test_an_ensemble_scores_by_the_mean_of_its_probabilities():
    models = tiny_model(10), tiny_model(10, seed=1, name="rnn_attention")
    for source, found in zip(SOURCES, search(models, SOURCES, n_best=4), strict=True):
        for each in found:
            mean = sum(forced_log_probs(one, [source], [each.ids])[0].exp() for one in models) / 2
            forced = mean.gather(1, torch.tensor([*each.ids, EOS])[:, None]).log().sum()
            assert each.log_probability == pytest.approx(forced.item(), abs=1e-4)
