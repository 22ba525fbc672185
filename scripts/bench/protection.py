"""How often URLs, e-mail addresses, tags and placeholders survive translation.

    python -m scripts.bench protection runs/de-en test.de

The lines are synthetic: real sentences, in which from one to three words are replaced or tagged.
"""

from argparse import ArgumentParser, Namespace
from random import Random

from nmt import Translator
from nmt.device import Runtime
from nmt.system.text_file import TextFile
from scripts.bench import harness

IN_PLACE_OF_A_WORD = [
    "https://example.org/help/de?page=2&q=a_b",
    "www.example.com/Fotos",
    "info@example.org",
    "{name}",
    "{{ user.city }}",
    "${count}",
    "%s",
    "%1$d",
    "%(item)s",
]
AROUND_A_WORD = [("<b>", "</b>"), ('<a href="/x?y=1">', "</a>"), ("<br/>", "")]


def with_spans(sentence: str, draw: Random) -> tuple[str, list[str]]:
    """The sentence with spans put in at random, and the spans that its translation must keep."""
    words = sentence.split()
    spans = []
    places = [n for n, word in enumerate(words) if word.isalpha()]
    for place in draw.sample(places, min(len(places), draw.randint(1, 3))):
        if draw.random() < 0.3:
            opening, closing = draw.choice(AROUND_A_WORD)
            words[place] = opening + words[place] + closing
            spans += filter(None, (opening, closing))
        else:
            words[place] = draw.choice(IN_PLACE_OF_A_WORD)
            spans.append(words[place])
    return " ".join(words), spans


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model")
    parser.add_argument("source")
    parser.add_argument("--lines", type=harness.positive, default=200)
    parser.add_argument("--show", type=int, default=0, help="print this many translations")


def run(arguments: Namespace) -> None:
    harness.print_machine(Runtime.for_translating("auto", "auto"))
    sentences = list(TextFile(arguments.source))[: arguments.lines]
    draw = Random(0)
    lines, spans = zip(*(with_spans(each, draw) for each in sentences), strict=True)
    for engine in ("torch", "ctranslate2"):
        translator = Translator.load(arguments.model, engine=engine)
        for protect in (False, True):
            results = [best for (best,) in translator.n_best(lines, 1, protect=protect)]
            damaged = [
                result
                for result, own in zip(results, spans, strict=True)
                if any(result.text.count(span) != own.count(span) for span in own)
            ]
            print(
                f"{engine}, protect={protect}: {len(lines) - len(damaged)} of {len(lines)} lines "
                f"keep all, and {sum(bool(each.missing) for each in damaged)} others are reported"
            )
        for line, result in list(zip(lines, results, strict=True))[: arguments.show]:
            print(f"  {line}\n  {result.text}")
