import numpy as np
import pytest

from nmt.corpus.cleaning import group_of, hold_out
from nmt.system.errors import UserError


def test_a_group_ignores_case_digits_and_punctuation_but_not_vowel_signs():
    assert group_of("Seite 12, oben.") == group_of("SEITE 7 oben!") != group_of("Seite 7 unten")
    assert group_of("कि") != group_of("का")


@pytest.mark.parametrize(("pairs", "size"), [(10, 1), (1000, 50), (100_000, 2000)])
def test_each_split_takes_five_percent_up_to_two_thousand(pairs, size):
    taken = hold_out(np.arange(pairs, dtype=np.uint64), ["valid", "test"])
    assert [each.sum() for each in taken.values()] == [size, size]
    assert not (taken["valid"] & taken["test"]).any()


def test_groups_stay_whole_and_a_huge_one_stays_in_training():
    groups = np.concatenate([np.zeros(500), np.arange(1500) // 3 + 1]).astype(np.uint64)
    for taken in hold_out(groups, ["valid", "test"]).values():
        assert 90 < taken.sum() <= 100
        assert not set(groups[taken]) & {0, *groups[~taken]}


def test_too_few_sentences_are_refused():
    with pytest.raises(UserError, match=r"data\.test"):
        hold_out(np.array([1, 2], dtype=np.uint64), ["valid", "test"])
