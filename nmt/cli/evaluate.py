"""Score translations against references, with sacreBLEU and chrF; --json adds chrF++.

nmt evaluate --hypotheses output.en --reference test.en
nmt evaluate --hypotheses old.en new.en --reference test.en    # is the difference significant?
nmt evaluate --model runs/de-en --source test.de --reference test.en

--target-lang also picks BLEU's tokenizer. By default that is the one for the model's language.
"""

import argparse
import codecs
import json
from typing import Any

from nmt.cli import options
from nmt.system.console import log, visible
from nmt.system.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    files: dict[str, Any] = {"action": "extend", "nargs": "+", "metavar": "FILE"}
    system = parser.add_mutually_exclusive_group(required=True)
    system.add_argument("--hypotheses", **files, help="translations; one file for each system")
    system.add_argument("--model", dest="models", action="extend", **options.MODELS)
    add = parser.add_argument
    add("--source", metavar="FILE", help="the text for --model to translate")
    add("--reference", **files, required=True, help="one file for each set of references")
    older_bleu = "add BLEU as the Transformer paper counts it, or as papers on IWSLT14 do"
    add("--scoring", choices=["paper", "lowercase-tokenized"], help=older_bleu)
    add("--json", action="store_true", help="print one line of JSON for each system")
    options.add_model_arguments(parser)
    options.add_search_arguments(parser)
    parser.set_defaults(split=False)


def run(arguments: argparse.Namespace) -> None:
    from nmt.data.readers import read_aligned
    from nmt.reports.significance import EXPLANATION, estimates
    from nmt.text.metrics import Scorer

    asked = options.checked_options(arguments)
    if bool(arguments.models) != bool(arguments.source):
        raise UserError("--model and --source go together.")
    search_options = asked.model_fields_set - {"split", "protect"}
    if arguments.hypotheses and (arguments.glossary or search_options):
        raise UserError("the options of search need --model. Hypotheses are scored as they are.")
    if arguments.hypotheses and not codecs.lookup(arguments.encoding).name.startswith("utf-8"):
        log.warning("--encoding applies to the hypotheses too, but nmt translate writes UTF-8.")
    names = arguments.hypotheses or [arguments.source]
    texts = read_aligned([*arguments.reference, *names], arguments.encoding)
    references, texts = texts[: -len(names)], texts[-len(names) :]
    if not any(line.strip() for line in references[0]):
        raise UserError(f"there is nothing to score: {arguments.reference[0]} is empty.")
    _warn_of_odd_text(arguments.reference, references, dict(zip(names, texts, strict=True)))
    systems, language = list(zip(names, texts, strict=True)), arguments.target_lang
    if arguments.models:
        translator = options.load_translator(arguments, checks_target=False)
        (results,) = options.translate_chunks(arguments, translator, asked, texts)
        systems = [(" + ".join(map(str, arguments.models)), [each[0].text for _, each in results])]
        language = language or translator.target_lang

    if arguments.scoring and not language:
        raise UserError("--scoring needs --target-lang, since Moses has rules for each language.")
    scorer = Scorer(references, language)
    tested = estimates(scorer, [lines for _, lines in systems]) if len(systems) > 1 else [()]
    for (name, hypotheses), intervals in zip(systems, tested, strict=True):
        scores = scorer.scores(hypotheses, arguments.scoring)
        figures, phrases = {"system": name, **scores.model_dump(exclude_none=True)}, []
        for metric, estimate in zip(scorer.metrics, intervals, strict=False):
            figures |= estimate.as_dict(metric.lower())
            phrases += [f"{metric} {estimate}"] if estimate.margin is not None else []
        if arguments.json:
            print(json.dumps(figures))
        elif len(systems) == 1:
            print(scores)
        else:
            print(visible(name), scores, ";  ".join(phrases), sep="\n", end="\n\n")
    if phrases and not arguments.json:
        print(*EXPLANATION, sep="\n")


def _warn_of_odd_text(
    names: list[str], references: list[list[str]], others: dict[str, list[str]]
) -> None:
    from nmt.data.corpus_warnings import subword_marks

    for name, lines in (dict(zip(names, references, strict=True)) | others).items():
        for marks in subword_marks(lines):
            log.warning(f"{name} is {marks}, which makes the score wrong. Join the words first.")
    if empty := sum(not "".join(lines).strip() for lines in zip(*references, strict=True)):
        log.warning(
            f"{empty:,} of {len(references[0]):,} lines have an empty reference. Whatever a system "
            "writes there lowers its score."
        )
