"""Choosing among the variants of a language that one corpus has, such as `pt` and `pt_BR`."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Generator, Iterable
from functools import lru_cache

from nmt.corpus.pairs import AnnotatedPair, Codes, CorpusWarning, Languages, Notice, Pair, Skip
from nmt.corpus.readers.headings import UnclearTable
from nmt.text.languages import (
    base_language,
    closest_languages,
    likely_script,
    spelt_out,
    subtags_of,
)

_BYTES_IN_MEMORY = 2**25


class AmbiguousLanguage(UnclearTable):
    """Several variants fit a code equally well."""


def closest_pairs(
    pairs: Iterable[Pair], name: str, languages: Languages, skip: Skip, *, joins_regions: bool
) -> Generator[Pair, None, set[Codes]]:
    """Yield the pairs in the closest variants, and return the codes of those that are left out.

    From the first pair with other codes than ours, pairs wait until all codes are known.
    With `joins_regions`, regions that fit equally well are read together instead of refused.
    """
    if languages.merge_variants:
        yield from pairs
        return set()
    counts = Counter[Codes]()
    waiting = 0
    with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as spool:
        for pair in pairs:
            codes = codes_of(pair, languages)
            counts[codes] += 1
            if codes == languages.both and not waiting:
                yield pair
            else:
                pickle.dump(pair, spool)
                waiting += 1
        offered = {target for _, target in counts}
        targets = _closest(languages.target, offered, name, joins_regions)
        offered = {source for source, target in counts if target in targets}
        sources = _closest(languages.source, offered, name, joins_regions)
        left_out = {codes for codes in counts if codes[0] not in sources or codes[1] not in targets}
        spool.seek(0)
        for _ in range(waiting):
            pair = pickle.load(spool)
            if codes_of(pair, languages) not in left_out:
                yield pair
    for variants in (sources, targets):
        if len(set(map(spelt_out, variants))) > 1:
            skip(Notice(f"{' and '.join(variants)} are read as one language"), "", [])
    for codes in sorted(left_out):
        # Losing most of a corpus is a warning, since a few stray units may have the closer code.
        kind = CorpusWarning if 3 * counts[codes] > 2 * counts.total() else Notice
        closest = f"{', '.join(sources)} and {', '.join(targets)}"
        note = f"pairs in {' and '.join(codes)} are left out, since {closest} fit better"
        skip(kind(f"{note}: {counts[codes]:,}"), "", [])
    return left_out


def codes_of(pair: Pair, languages: Languages) -> Codes:
    return pair.codes if isinstance(pair, AnnotatedPair) else languages.both


@lru_cache(1000)
def variants_of(labels: Codes, ours: Codes) -> Codes:
    """The variants that a file's labels name. A label such as `German` or `source` names ours."""
    return _variant_of(labels[0], ours[0]), _variant_of(labels[1], ours[1])


def _variant_of(label: str, code: str) -> str:
    if base_language(label) != base_language(code) or subtags_of(label) == subtags_of(code):
        return code
    subtags = (tag.upper() if len(tag) == 2 else tag.title() for tag in subtags_of(label))
    return "-".join([base_language(code), *subtags])


def _closest(code: str, offered: set[str], name: str, joins_regions: bool) -> list[str]:
    closest = closest_languages(code, sorted(offered)) or sorted(offered)
    meanings = set(map(spelt_out, closest))
    if len(set(map(likely_script, closest)) if joins_regions else meanings) > 1:
        raise AmbiguousLanguage(
            f"{name} has several variants of {code}: {', '.join(closest)}.",
            "Give the code of the one that you want in data.source_lang or data.target_lang. "
            "To read them all, give data.merge_variants=true.",
        )
    return [other for other in sorted(offered) if spelt_out(other) in meanings]
