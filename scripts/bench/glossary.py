"""What a glossary does to BLEU and to decoding time.

    python -m scripts.bench glossary runs/de-en valid.de valid.en test.de test.en

The glossary is made from the validation set: word pairs that nearly always occur together there,
and whose target word the plain output misses. It is then used on both sets. A second glossary is
synthetic: it spells ten such words backwards, in the references too, so the model cannot know them.
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from functools import partial

import regex

from nmt import Translator
from nmt.device import Runtime, tune_process
from nmt.system.text_file import TextFile
from nmt.text.metrics import Scorer
from scripts.bench import harness

Terms = dict[str, str]  # from a source word to its translation

MIN_DICE = 0.7  # of a term and its translation, over the lines in which they occur


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model")
    add("files", nargs="+", help="the validation source and reference, then those of a test set")
    add("--terms", type=int, default=50, help="in the glossary")
    harness.add_rounds(parser, default=9)


def run(arguments: Namespace) -> None:
    if len(arguments.files) not in (2, 4):
        raise SystemExit("error: give two files, or four with a test set.")
    harness.print_machine(Runtime.for_translating("auto", "auto"))
    tune_process()
    translator = Translator.load(arguments.model)
    sources, references, *test = (list(TextFile(each)) for each in arguments.files)
    glossary = missed_terms(sources, references, translator.translate(sources), arguments.terms)
    print(f"{len(glossary)} terms:", ", ".join(map("=".join, glossary.items())))
    compare = partial(report, translator, arguments.rounds)
    compare("valid", sources, references, glossary)
    if test:
        compare("test", *test, glossary)
    known = list(glossary.items())[:10]
    for _, word in known:
        references = [regex.sub(rf"\b{word}\b", word[::-1], line) for line in references]
    backwards = {term: word[::-1] for term, word in known}
    compare("valid, with unknown words", sources, references, backwards)


def words(line: str) -> set[str]:
    return set(regex.findall(r"\p{L}[\p{L}-]{3,}", line))


def missed_terms(
    sources: list[str], references: list[str], outputs: list[str], count: int
) -> Terms:
    """The reference words that the outputs miss most often, each under its likeliest source."""
    in_source = Counter()
    in_reference = Counter()
    together = Counter()
    missed = Counter()
    for source, reference, output in zip(sources, references, outputs, strict=True):
        pairs = [(term, word) for term in words(source) for word in words(reference)]
        in_source.update(words(source))
        in_reference.update(words(reference))
        together.update(pairs)
        missed.update(pair for pair in pairs if pair[1].lower() not in words(output.lower()))
    dice = {
        (term, word): 2 * times / (in_source[term] + in_reference[word])
        for (term, word), times in together.items()
        if times > 1 and missed[term, word]
    }
    terms = {}
    for term, word in sorted(dice, key=lambda pair: (-dice[pair], pair)):
        if dice[term, word] >= MIN_DICE and word not in terms.values():
            terms.setdefault(term, word)
    return dict(sorted(terms.items(), key=lambda pair: (-missed[pair], pair))[:count])


def holds(line: str, word: str) -> bool:
    return regex.search(rf"\b{regex.escape(word)}\b", line, regex.IGNORECASE) is not None


def report(
    translator: Translator,
    rounds: int,
    name: str,
    sources: list[str],
    references: list[str],
    glossary: Terms,
) -> None:
    matches = [
        (n, word)
        for n, line in enumerate(sources)
        for term, word in glossary.items()
        if holds(line, term)
    ]
    matched = sorted({n for n, _ in matches})
    print(f"{name}: {len(matches)} matches in {len(matched)} of {len(sources)} lines")
    if not matches:
        return
    print(f"  the references hold {sum(holds(references[n], word) for n, word in matches)}")
    variants = {"plain": None, "glossary": glossary}
    for label, terms in variants.items():
        outputs = translator.translate(sources, glossary=terms)
        found = sum(holds(outputs[n], word) for n, word in matches)
        every, some = (
            Scorer([[references[n] for n in part]], translator.target_lang).bleu(
                [outputs[n] for n in part]
            )
            for part in (range(len(sources)), matched)
        )
        print(f"  {label:<8} {found} terms appear; BLEU {every:.2f}, on matched lines {some:.2f}")

    def translate_matched(terms: Terms | None) -> harness.Turn:
        with harness.timed() as turn:
            turn.amount = len(translator.translate([sources[n] for n in matched], glossary=terms))
        return turn

    systems = {label: partial(translate_matched, terms) for label, terms in variants.items()}
    times = harness.take_turns(systems, rounds)
    slowdown = harness.spread(harness.ratios(times["plain"], times["glossary"]), ".2f")
    print(f"  matched lines take {slowdown} times as long")
