"""A cheap word alignment of training pairs, by Dice scores and competitive linking (Melamed, 2000).

It links only the words that it is sure of. That is enough to cut out or replace a short phrase.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Words = list[str]  # each with the space before it, if it has one
Phrase = tuple[slice, slice]  # of the source's words, and of the target's
DiceScores = dict[str, dict[str, float]]  # by source word, then by target word

_LEAST_COUNT = 3
_LEAST_DICE = 0.12
_DISTANCE_COST = 0.1  # of a link across the whole sentence


def dice_scores(pairs: Sequence[tuple[Words, Words]]) -> DiceScores:
    """How often two words occur in the same pair, over the mean of how often each occurs."""
    sides = [[{*map(_key, pair[side])} for pair in pairs] for side in (0, 1)]
    counts = [Counter(word for words in side for word in words) for side in sides]
    sources, targets = (sorted(w for w in count if count[w] >= _LEAST_COUNT) for count in counts)
    rows = {word: row * len(targets) for row, word in enumerate(sources)}
    columns = {word: column for column, word in enumerate(targets)}
    cells = [
        np.add.outer(_places(source, rows), _places(target, columns)).ravel()
        for source, target in zip(*sides, strict=True)
    ]
    together, times = np.unique(np.concatenate([np.empty(0, int), *cells]), return_counts=True)
    row, column = np.divmod(together, max(1, len(targets)))
    apart = np.array([counts[0][word] for word in sources])[row]
    dice = 2 * times / (apart + np.array([counts[1][word] for word in targets])[column])
    scores: DiceScores = defaultdict(dict)
    for n in np.flatnonzero((dice >= _LEAST_DICE) & (times >= _LEAST_COUNT)):
        scores[sources[row[n]]][targets[column[n]]] = float(dice[n])
    return dict(scores)


def aligned_phrases(source: Words, target: Words, scores: DiceScores, longest: int) -> list[Phrase]:
    """Runs of up to `longest` source words, each with the run of target words that translates it.

    The words beside both runs must be linked too. An unlinked one might belong to the phrase.
    """
    links = _links(source, target, scores)
    linked_from = {there: here for here, there in links.items()}
    sure = [{-1, len(words), *linked} for words, linked in ((source, links), (target, linked_from))]
    phrases = []
    for first in (n for n in sorted(links) if n - 1 in sure[0]):
        low = high = links[first]
        for last in range(first, min(first + longest, len(source))):
            if not source[last].strip().isalnum():
                break
            low = min(low, links.get(last, low))
            high = max(high, links.get(last, high))
            inner = (linked_from.get(there, first) for there in range(low, high + 1))
            has_sure_edges = last + 1 in sure[0] and {low - 1, high + 1} <= sure[1]
            if last in links and has_sure_edges and all(first <= here <= last for here in inner):
                phrases.append((slice(first, last + 1), slice(low, high + 1)))
    return phrases


def _links(source: Words, target: Words, scores: DiceScores) -> dict[int, int]:
    """Link the best-scoring two words, then the best two of the rest, and so on."""
    places = defaultdict(list)
    for there, word in enumerate(target):
        places[_key(word)].append(there)
    candidates = []
    for here, word in enumerate(source):
        partners = scores.get(_key(word), {})
        for key in partners.keys() & places.keys():
            for there in places[key]:
                distance = abs(here / len(source) - there / len(target))
                candidates.append((_DISTANCE_COST * distance - partners[key], here, there))
    links = dict[int, int]()
    taken = set[int]()
    for _, here, there in sorted(candidates):
        if here not in links and there not in taken:
            links[here] = there
            taken.add(there)
    return links


def _key(word: str) -> str:
    return word.strip().lower()


def _places(words: set[str], places: dict[str, int]) -> NDArray[np.int64]:
    return np.array([places[word] for word in words if word in places], dtype=int)
