"""Text in the target language alone, which back-translation turns into synthetic pairs."""

import hashlib
from collections import Counter
from collections.abc import Container, Sequence
from functools import partial
from heapq import heappush, heappushpop
from itertools import chain, islice

from nmt.config.settings import Direction
from nmt.corpus.cleaning import group_of
from nmt.corpus.misalignment import FEWEST_IDENTIFIED_CHARACTERS, LEAST_DOUBT, OTHER_LANGUAGE
from nmt.corpus.noise import (
    GARBLED,
    MOST_IN_OTHER_SCRIPT,
    OTHER_SCRIPT,
    is_garbled,
    is_in_other_script,
    share_in_other_script,
)
from nmt.corpus.pairs import PAIRS_AT_ONCE
from nmt.corpus.readers import SEGMENT_ENDINGS, format_of, read_lines
from nmt.corpus.text_store import TextStore
from nmt.system.console import log
from nmt.system.errors import UserError
from nmt.system.text_file import TextFile
from nmt.system.workers import chunked, parallel_map
from nmt.text.identification import (
    doubt,
    doubt_of_all,
    identifier_name,
    is_identifiable,
    likeliest_language,
)
from nmt.text.tokenizer import normalise

HELD_OUT = "equal a validation or test sentence"
_IDENTIFIED_LINES = 50
_TRIAL_PAIRS = 1000
_TRIAL_STEP = 20
_WORRYING_SHARE = 0.1


def sample_lines(
    files: Sequence[TextFile], excluded: Container[int], most: int
) -> tuple[list[str], Counter[str]]:
    """At most this many different lines, in a fixed random order, and counts of what was read.

    Lines in the `excluded` groups are left out. The others are ranked by a hash.
    """
    heap = list[tuple[bytes, str]]()
    taken = set[str]()
    counts = Counter[str]()
    for file in files:
        if format_of(file) not in ("", *SEGMENT_ENDINGS):
            raise UserError(
                f"data.monolingual: {file} is named like a file with two languages. Give plain "
                "text, with one sentence on each line."
            )
        for line in filter(None, map(normalise, read_lines(file))):
            counts["read"] += 1
            if group_of(line) in excluded:
                counts[HELD_OUT] += 1
            elif line not in taken:
                taken.add(line)
                entry = hashlib.blake2b(line.encode(), digest_size=8).digest(), line
                if len(heap) < most:
                    heappush(heap, entry)
                else:
                    taken.remove(heappushpop(heap, entry)[1])
    return [line for _, line in sorted(heap)], counts


def warn_if_source_language(lines: Sequence[str], direction: Direction) -> None:
    sample = lines[:_IDENTIFIED_LINES]
    source, target = (
        sum(is_identifiable(language) and doubt(line, language) == 0 for line in sample)
        for language in direction
    )
    if source > len(sample) / 2 > 2 * target:
        log.warning(
            f"data.monolingual looks like {direction[0]}, but it should be in the target "
            f"language, {direction[1]}."
        )


def without_noise(lines: Sequence[str], text: TextStore, language: str) -> list[str]:
    """Drop and count the lines that are garbled, or foreign beside the training text's targets."""
    step = max(1, min(_TRIAL_STEP, sum(text.summary.corpus_sizes) // _TRIAL_PAIRS))
    targets = [target for _, target in islice(text.training_pairs(), 0, step * _TRIAL_PAIRS, step)]
    reasons = reasons_to_drop(lines, targets, language)
    kept = [line for line, reason in zip(lines, reasons, strict=True) if not reason]
    if counts := Counter(filter(None, reasons)):
        listed = ", ".join(f"{count:,} {reason}" for reason, count in counts.most_common())
        message = f"data.monolingual: dropped {counts.total():,} of {len(lines):,} lines: {listed}."
        if counts.total() <= _WORRYING_SHARE * len(lines):
            log.info(message)
        else:
            outcome = "" if kept else " Nothing is left to back-translate."
            log.warning(f"{message}{outcome} Check that it is in {language}, or data.drop_noisy.")
    return kept


def reasons_to_drop(lines: Sequence[str], targets: Sequence[str], language: str) -> list[str]:
    """Each line's reason, or "". `targets` are training sentences, which show the language."""
    share = share_in_other_script([(target, "") for target in targets], language)
    script_of = language if share <= MOST_IN_OTHER_SCRIPT else None
    judge = partial(_reasons, script_of, _languages_seen_in(targets, language))
    reasons = list(chain.from_iterable(parallel_map(judge, chunked(lines, PAIRS_AT_ONCE))))
    foreign = reasons.count(OTHER_LANGUAGE) + reasons.count(OTHER_SCRIPT)
    # In a text that is mostly foreign, so are the lines that are too short to tell.
    if_unsure = OTHER_LANGUAGE if foreign > reasons.count("") else ""
    return [if_unsure if reason is None else reason for reason in reasons]


def _languages_seen_in(targets: Sequence[str], language: str) -> set[str]:
    """What the identifier takes the language for. One that it lacks has many such names."""
    names = Counter(map(likeliest_language, targets))
    if is_identifiable(language) and 2 * names[identifier_name(language)] > len(targets):
        return {identifier_name(language)}
    return set(names)


def _reasons(script_of: str | None, languages: set[str], lines: Sequence[str]) -> list[str | None]:
    """None stands for a line whose language is not sure."""

    def reason(line: str) -> str | None:
        if is_garbled(line):
            return GARBLED
        if script_of and is_in_other_script(line, script_of):
            return OTHER_SCRIPT
        if not (nats := doubt_of_all(line, languages)):
            return ""
        is_sure = nats > LEAST_DOUBT and len(line) >= FEWEST_IDENTIFIED_CHARACTERS
        return OTHER_LANGUAGE if is_sure else None

    return list(map(reason, lines))
