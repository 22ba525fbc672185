"""Writing terms over the words that the model chose for them.

Search cannot place a term that the model finds unlikely everywhere: it keeps its own word, and
adds the term where that does least harm.
"""

from collections.abc import Sequence

from nmt.engines.opening import Opened
from nmt.languages import is_word_character
from nmt.translation.alignment import Evidence, Pairing, best_cut, best_run, weigh
from nmt.translation.terms import Term, capitalised, lacking, occurrences

# With less evidence for any word, in nats, the model has left the term out.
_LEAST_EVIDENCE = 1.5
# A neighbour belongs to the term's translation if it has this share of the best word's evidence.
_NEIGHBOURS_SHARE = 0.5


def substituted(model: Opened, drafts: Sequence[tuple[Pairing, Sequence[Term]]]) -> list[str]:
    """Each translation, with the terms that it lacks."""
    absent = []
    for pairing, terms in drafts:
        lacks = lacking(pairing.translation, terms)
        absent.append([term for term in terms if term.translation in lacks])
    questions = [
        (pairing, term.place)
        for (pairing, _), terms in zip(drafts, absent, strict=True)
        for term in terms
    ]
    answers = iter(weigh(model, questions))
    return [
        _rewritten(model, *draft, [(term, next(answers)) for term in terms])
        for draft, terms in zip(drafts, absent, strict=True)
    ]


def _rewritten(
    model: Opened, pairing: Pairing, terms: Sequence[Term], weighed: list[tuple[Term, Evidence]]
) -> str:
    text, words, owed = pairing.translation, pairing.words, lacking(pairing.translation, terms)
    present = (found for term in terms for found in occurrences(term.translation, text))
    taken = {word for found in present for word in pairing.words_over(*found.span())}
    edits = []
    for term, evidence in sorted(weighed, key=lambda each: -_strength(each[1], taken)):
        if not owed[term.translation]:
            continue
        owed[term.translation] -= 1
        if run := _copy_of(term, pairing, taken) or _translation_of(evidence, taken):
            edits.append((words[run[0]].start, words[run[-1]].stop, term.translation))
            taken.update(run)
        else:
            (before,) = weigh(model, [(pairing, slice(0, term.place.start))])
            cut = best_cut(before, [n for n in range(len(words) + 1) if not {n - 1, n} <= taken])
            place = words[cut - 1].stop if cut else 0
            edits.append((place, place, term.translation))
    result, end = "", 0
    for start, stop, term_text in sorted(edits, key=lambda edit: edit[:2]):
        result = _followed_by(result, text[end:start])
        result, end = _followed_by(result, term_text if result else capitalised(term_text)), stop
    return _followed_by(result, text[end:])


def _copy_of(term: Term, pairing: Pairing, taken: set[int]) -> list[int]:
    """The words in which the model left the term as it was, as it does with names."""
    copies = occurrences(pairing.source[term.place], pairing.translation)
    runs = (pairing.words_over(*copy.span()) for copy in copies)
    return next((run for run in runs if taken.isdisjoint(run)), [])


def _translation_of(evidence: Evidence, taken: set[int]) -> list[int]:
    if (strength := _strength(evidence, taken)) < _LEAST_EVIDENCE:
        return []
    free = [n for n in range(len(evidence)) if n not in taken]
    return list(best_run(evidence, free, _NEIGHBOURS_SHARE * strength))


def _strength(evidence: Evidence, taken: set[int]) -> float:
    return max((each for n, each in enumerate(evidence) if n not in taken), default=0.0)


def _followed_by(text: str, more: str) -> str:
    needs_space = is_word_character(text[-1:]) or text.endswith(tuple(",.;:!?"))
    return text + " " * (needs_space and is_word_character(more[:1])) + more
