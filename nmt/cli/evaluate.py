"""Score translations against references, with sacreBLEU and chrF.

nmt evaluate --hypotheses output.en --reference test.en
nmt evaluate --hypotheses old.en new.en --reference test.en    # is the difference significant?
nmt evaluate --model runs/de-en --source test.de --reference test.en
"""

import argparse
import codecs
import json
import logging
from pathlib import Path
from typing import Any

from nmt.cli.options import add_translation_arguments, check_translation_arguments, load_translator
from nmt.console import visible
from nmt.errors import UserError

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    files: dict[str, Any] = {"action": "extend", "nargs": "+", "metavar": "FILE"}
    system = parser.add_mutually_exclusive_group(required=True)
    system.add_argument("--hypotheses", **files, help="translations; one file for each system")
    system.add_argument("--model", type=Path, help="translate --source with this model")
    add = parser.add_argument
    add("--source", metavar="FILE", help="the text for --model to translate")
    add("--reference", **files, required=True, help="one file for each set of references")
    add("--target-lang", metavar="LANG", help="picks the tokenizer (default: the model's language)")
    add(
        "--scoring",
        choices=["paper", "lowercase-tokenized"],
        help="add BLEU as the Transformer paper counts it, or as papers on IWSLT14 do",
    )
    add("--json", action="store_true", help="print one line of JSON for each system")
    add_translation_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from nmt.metrics import Scorer
    from nmt.significance import EXPLANATION, estimates

    check_translation_arguments(arguments)
    if bool(arguments.model) != bool(arguments.source):
        raise UserError("--model and --source go together.")
    if arguments.hypotheses and not codecs.lookup(arguments.encoding).name.startswith("utf-8"):
        log.warning("--encoding applies to the hypotheses too, but nmt translate writes UTF-8.")
    names = arguments.hypotheses or [arguments.source]
    texts = _read_aligned([*arguments.reference, *names], arguments.encoding)
    systems, language = [(name, texts[name]) for name in names], arguments.target_lang
    if arguments.model:
        translate, model_language = load_translator(arguments, split=False)
        systems = [(str(arguments.model), translate(texts[arguments.source]))]
        language = language or model_language

    if arguments.scoring and not language:
        raise UserError(
            "--scoring needs --target-lang, since Moses tokenises each language its way."
        )
    scorer = Scorer([texts[name] for name in arguments.reference], language)
    tested = estimates(scorer, [lines for _, lines in systems]) if len(systems) > 1 else [()]
    for (name, hypotheses), sureness in zip(systems, tested, strict=True):
        scores = scorer.scores(hypotheses, arguments.scoring)
        figures, phrases = {"system": name, **scores.as_dict()}, []
        for metric, estimate in zip(scorer.metrics, sureness, strict=False):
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


def _read_aligned(names: list[str], encoding: str) -> dict[str, list[str]]:
    """Each file's lines. They must be equally many, but for blank ones at the very end."""
    from nmt.data.readers import read_lines
    from nmt.files import TextFile

    texts = {name: list(read_lines(TextFile(name, encoding))) for name in dict.fromkeys(names)}
    shortest = min(texts, key=lambda name: len(texts[name]))
    count = len(texts[shortest])
    for name, lines in texts.items():
        if any(line.strip() for line in lines[count:]):
            raise UserError(
                f"the files differ in length: {name} has {len(lines)} lines, and {shortest} has "
                f"{count}."
            )
    if not any(line.strip() for line in texts[names[0]]):
        raise UserError(f"there is nothing to score: {names[0]} is empty.")
    return {name: lines[:count] for name, lines in texts.items()}
