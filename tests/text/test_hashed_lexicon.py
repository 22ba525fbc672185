from itertools import product
from string import ascii_lowercase

from nmt.text.hashed_lexicon import HashedLexicon
from nmt.text.lexicon import Lexicon

PAIRS = 5 * [("Frau Zwirbelmoos an zm@example.org: %s", "Ms Zwirbelmoos to zm@example.org: %s")]


def stored(pairs):
    return HashedLexicon.of(Lexicon.of(pairs)).model_dump_json()


def test_it_answers_for_a_given_word_and_lists_none():
    text = stored(PAIRS)
    assert not [word for word in ("zwirbel", "example", "frau") if word in text.lower()]
    lexicon = HashedLexicon.model_validate_json(text)
    assert (lexicon.in_source("ZWIRBELMOOS"), lexicon.in_source("Ms")) == (5, 0)
    assert (lexicon.copies("%s"), lexicon.copies("%d")) == (True, None)


def test_few_other_words_get_an_answer():
    words = ["".join(letters) for letters in product(ascii_lowercase, repeat=3)]
    lexicon = HashedLexicon.of(Lexicon.of([(" ".join(words[:5000]), "x")]))
    assert all(map(lexicon.in_source, words[:5000]))
    assert sum(map(bool, map(lexicon.in_source, words[5000:]))) < 12


def test_only_equal_corpora_share_their_hashes():
    assert stored(PAIRS) == stored(PAIRS)
    first, second = (HashedLexicon.of(Lexicon.of(p)) for p in (PAIRS, [*PAIRS, ("Hund", "dog")]))
    assert first.words[0].salt != second.words[0].salt


def test_a_fine_tuned_model_knows_both_corpora():
    parent, own = (HashedLexicon.of(Lexicon.of(p)) for p in (PAIRS, [("Frau Hund", "Ms Dog")]))
    both = own.after(parent)
    assert [both.in_source(word) for word in ("Frau", "Hund", "Zwirbelmoos")] == [6, 1, 5]
