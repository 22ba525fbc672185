"""What repair gains and spoils, and whether `repeats` spares human translations.

These are parts of the checks benchmark, for a model of any two languages.
"""

from collections import Counter
from collections.abc import Sequence

import regex
from sacrebleu import corpus_chrf, sentence_chrf

from nmt import Translator

Pair = tuple[str, str]

_HARM = 5  # chrF
_DOUBLED = regex.compile(r"(?i)(?<![\w'’-])(\p{L}++) \1(?![\w'’-])")
_TOO_OFTEN_FOR_A_TYPO = 10


def print_repair(translator: Translator, pairs: Sequence[Pair], show: int) -> None:
    sources = [source for source, _ in pairs]
    references = [reference for _, reference in pairs]
    plain = [best.text for (best,) in translator.n_best(sources, 1, split=False, protect=False)]
    repaired = [best for (best,) in translator.n_best(sources, 1, split=False)]
    gains = {
        line: sentence_chrf(repaired[line].text, [reference]).score
        - sentence_chrf(plain[line], [reference]).score
        for line, reference in enumerate(references)
        if repaired[line].text != plain[line]
    }
    harmed = [line for line, gain in gains.items() if gain < -_HARM and not repaired[line].flags]
    before = corpus_chrf(plain, [references]).score
    after = corpus_chrf([each.text for each in repaired], [references]).score
    print(
        f"Repair changes {len(gains)} of {len(pairs):,} lines, and chrF goes from {before:.2f} to "
        f"{after:.2f}. {len(harmed)} lines ({len(harmed) / len(pairs):.2%}) lose over {_HARM} chrF "
        "and have no flag."
    )
    for line in harmed[:show]:
        print(f"    {sources[line]}\n    {plain[line]}\n    {repaired[line].text}\n")


def print_doubled(translator: Translator, pairs: Sequence[Pair], show: int) -> None:
    doubled = {pair: match[1].lower() for pair in pairs if (match := _DOUBLED.search(pair[1]))}
    counts = Counter(doubled.values())
    checked = translator.score([pair[0] for pair in doubled], [pair[1] for pair in doubled])
    flagged = {pair for pair, each in zip(doubled, checked, strict=True) if "repeats" in each.flags}
    right = {pair for pair, word in doubled.items() if counts[word] >= _TOO_OFTEN_FOR_A_TYPO}
    words = ", ".join(sorted({doubled[pair] for pair in right}))
    print(
        f"`repeats` flags {len(flagged & right)} of {len(right):,} human translations with a word "
        f"that is often doubled ({words}), and {len(flagged - right)} of the "
        f"{len(doubled) - len(right)} with another doubled word, which may be a typo."
    )
    for _, target in sorted(flagged & right)[:show]:
        print(f"    {target}")
