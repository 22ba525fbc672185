"""What a German-English model keeps, and what its checks flag.

    python -m scripts.bench checks runs/de-en multi30k/train multi30k/valid multi30k/test ntrex/news

Each corpus is a prefix. The probes are made from the validation set, and the news is text from
another field. While tuning, give the validation set as the test set too.

--repair and --doubled add measurements of other models, in any two languages.
"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import regex
from sacrebleu import corpus_bleu, corpus_chrf

from nmt import Translation, Translator
from nmt.corpus.finding import find_corpus
from nmt.corpus.pairs import Languages
from nmt.store.finding import find_model_folder
from nmt.store.model_config import CONFIG, ModelConfig
from nmt.system.files import write_lines
from nmt.translation.checks.number_check import NumberCheck
from scripts.bench import harness
from scripts.bench.harness import Worker
from scripts.bench.probes import Probe, Probes
from scripts.bench.repair import print_doubled, print_repair


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path)
    for name in ("train", "valid", "test", "news"):
        add(name)
    add("--probes", type=harness.positive, default=200, help="of each kind")
    add("--human", nargs="*", default=["de"], metavar="LANG", help="translations of the news")
    another = {"nargs": 2, "action": "append", "default": [], "metavar": ("MODEL", "CORPUS")}
    add("--repair", **another, help="measure what repair gains and spoils on this corpus")
    add("--doubled", **another, help="check this corpus's translations that have a doubled word")
    add("--engine", choices=["torch", "ctranslate2"], default="torch")
    add("--show", type=int, default=0, help="print this many failures of each kind")
    harness.add_rounds(parser, default=9)
    harness.add_baseline(parser)


def run(arguments: Namespace) -> None:
    harness.print_machine()
    translator = Translator.load(arguments.model, engine=arguments.engine)
    show = arguments.show

    def read(prefix: str, source: str = "de", target: str = "en") -> list[Sequence[str]]:
        corpus = find_corpus(prefix, prefix, Languages(source, target), "utf-8", arguments.folder)
        return list(zip(*corpus.pairs(lambda *_: None), strict=True))

    (sources, references) = read(arguments.test)
    news = read(arguments.news)
    training = (line for side in read(arguments.train) for line in side)
    probes = Probes(training, read(arguments.valid)[0], arguments.probes)
    _print_probes("numbers", probes.numbers(), translator, show)
    _print_probes("names", probes.names(*news), translator, show)
    _print_probes("nouns", probes.nouns(*news), translator, show)
    _print_forms(translator, sources, references)
    _print_flags("the test set", translator, sources, references, show)
    _print_flags("the news", translator, *news, show=0)
    for language in arguments.human:
        check = NumberCheck("en", language)
        pairs = list(zip(*read(arguments.news, "en", language), strict=True))
        share = sum(any(check.unmatched(*pair)) for pair in pairs) / len(pairs)
        print(f"Human translations of the news into {language}: {share:.1%} fail the number check")
    measurements = [(print_repair, arguments.model, arguments.valid)]
    measurements += [(print_repair, *given) for given in arguments.repair]
    measurements += [(print_doubled, *given) for given in arguments.doubled]
    for measure, model, prefix in measurements:
        print(f"{model} on {prefix}")
        other = Translator.load(model, engine=arguments.engine)
        config = ModelConfig.read(find_model_folder(Path(model)) / CONFIG)
        sides = read(prefix, config.source_lang, config.target_lang)
        measure(other, list(zip(*sides, strict=True)), show)
    if arguments.baseline:
        _race(arguments, sources)


def _best(translator: Translator, lines: Sequence[str], protect: bool = True) -> list[Translation]:
    return [best for (best,) in translator.n_best(lines, 1, split=False, protect=protect)]


def _print_probes(kind: str, probes: list[Probe], translator: Translator, show: int) -> None:
    for protect in (False, True):
        found = list(zip(probes, _best(translator, [p.text for p in probes], protect), strict=True))
        # The target's separators do not change a number.
        texts = (regex.sub(r"(?<=\d),(?=\d{3}\b)", "", each.text) for _, each in found)
        kept = [
            bool(regex.search(rf"\b{p.new}(?!\w)", t)) for p, t in zip(probes, texts, strict=True)
        ]
        flags = [bool(each.flags) for _, each in found]
        silent = [not (a or b) for a, b in zip(kept, flags, strict=True)]
        print(
            f"{len(probes)} unseen {kind}, {'with' if protect else 'without'} repair: "
            f"{sum(kept)} kept, {sum(flags)} flagged, {sum(silent)} neither"
        )
    failed = [not each for each in (flags if kind == "nouns" else kept)]
    for probe, each in [pair for pair, fails in zip(found, failed, strict=True) if fails][:show]:
        print(f"    {probe.text}\n    {each.text} {each.flags}")


def _print_forms(translator: Translator, sources: Sequence[str], references: Sequence[str]) -> None:
    def bleu(lines: Sequence[str], protect: bool = True) -> float:
        found = [each.text for each in _best(translator, lines, protect)]
        ours, theirs = (
            [t.casefold().removesuffix(".") for t in side] for side in (found, references)
        )
        return corpus_bleu(ours, [theirs]).score

    print(
        f"BLEU, ignoring case and the final stop: {bleu(sources):.2f} as it is, "
        f"{bleu(sources, protect=False):.2f} without repair, "
        f"{bleu([line.upper() for line in sources]):.2f} in capitals, "
        f"{bleu([line.removesuffix('.') for line in sources]):.2f} without stops"
    )


def _print_flags(
    name: str, translator: Translator, sources: Sequence[str], references: Sequence[str], show: int
) -> None:
    found = _best(translator, sources)
    scores = []
    for is_flagged, label in ((True, "flagged"), (False, "others")):
        lines = [n for n, each in enumerate(found) if bool(each.flags) == is_flagged]
        sides = [found[n].text for n in lines], [[references[n] for n in lines]]
        scores += [f"{label} {corpus_chrf(*sides).score:.1f}"] if lines else []
    flagged = [n for n, each in enumerate(found) if each.flags]
    counts = Counter(flag for each in found for flag in each.flags).most_common()
    print(
        f"{len(flagged) / len(found):.1%} of {name} is flagged "
        f"({', '.join(f'{count} {flag}' for flag, count in counts)}). chrF: {', '.join(scores)}"
    )
    for n in flagged[:show]:
        print(f"    {sources[n]}\n    {found[n].text} {[flag.reason for flag in found[n].flags]}")


def _race(arguments: Namespace, sources: Sequence[str]) -> None:
    write_lines(text := arguments.folder / "text", sources)
    job = {"model": str(arguments.model.resolve()), "text": str(text), "beam": 4}
    ours = Worker("decoding_worker", job | {"at_once": len(sources)})
    print("Translating the test set")
    with harness.started(
        {"nmt": ours, "baseline": ours._replace(checkout=arguments.baseline)}
    ) as run:
        harness.print_comparison(harness.take_turns(run, arguments.rounds), "sentences/s")
