"""Score translations against references, with sacreBLEU and chrF; --json adds chrF++.

nmt evaluate --hypotheses output.en --reference test.en
nmt evaluate --hypotheses old.en new.en --reference test.en    # is the difference significant?
nmt evaluate --model runs/de-en --source test.de --reference test.en
nmt evaluate --model runs/de-en --test news --test manuals.tmx -o translations

Each --test is scored alone. So is each --source, against the --reference in the same place.
--target-lang also picks BLEU's tokenizer. By default that is the one for the model's language.
"""

import argparse
import codecs
import io
import json
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from nmt.cli import options
from nmt.system.console import log, visible
from nmt.system.errors import UserError
from nmt.system.files import as_typed
from nmt.system.outputs import opened_output

if TYPE_CHECKING:
    from nmt.config.options import Options
    from nmt.text.line_metric import LineMetric
    from nmt.text.metrics import Scorer

Metrics = dict[str, "LineMetric"]


class _TestSet(NamedTuple):
    label: dict[str, str]  # its key and its name, for --json
    name: str  # for its files
    sources: list[str]
    references: list[list[str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    files: dict[str, Any] = {"action": "extend", "nargs": "+", "metavar": "FILE"}
    system = parser.add_mutually_exclusive_group(required=True)
    system.add_argument("--hypotheses", **files, help="translations; one file for each system")
    system.add_argument("--model", dest="models", action="extend", **options.MODELS)
    add = parser.add_argument
    add("--source", action="append", metavar="FILE", help="text for --model; one for each test set")
    each_set = "one file for each set of references"
    add("--reference", action="append", nargs="+", default=[], metavar="FILE", help=each_set)
    as_in_training = "a corpus for --model, named as in data.test; may be repeated"
    add("--test", action="append", default=[], metavar="CORPUS", help=as_in_training)
    add("-o", "--output", type=Path, metavar="DIR", help="keep the translations of --model here")
    older_bleu = "add BLEU as the Transformer paper counts it, or as papers on IWSLT14 do"
    add("--scoring", choices=["paper", "lowercase-tokenized"], help=older_bleu)
    a_function = "also score by a plug-in's function, as module.name; may be repeated"
    add("--metric", action="append", default=[], metavar="NAME", help=a_function)
    add("--json", action="store_true", help="print one line of JSON for each system")
    options.add_model_arguments(parser)
    options.add_search_arguments(parser)
    parser.set_defaults(split=False)


def run(arguments: argparse.Namespace) -> None:
    from nmt.text.line_metric import LineMetric

    checked = options.checked_options(arguments)
    metrics = {name: LineMetric(name, setting="--metric") for name in arguments.metric}
    if not arguments.models and (arguments.test or arguments.output):
        raise UserError("--test and -o need --model. Hypotheses are scored against --reference.")
    if not (arguments.reference or (arguments.test and not arguments.source)):
        raise UserError("--reference is missing. With --model, --test may name a corpus instead.")
    has_source = bool(arguments.source) or not arguments.reference
    if bool(arguments.models) != has_source and (arguments.models or not metrics):
        raise UserError("--model and --source go together.")
    if arguments.models:
        _evaluate_model(arguments, checked, metrics)
        return
    if arguments.glossary or checked.model_fields_set - {"split", "protect"}:
        raise UserError("the options of search need --model. Hypotheses are scored as they are.")
    _evaluate_hypotheses(arguments, metrics)


def _evaluate_hypotheses(arguments: argparse.Namespace, metrics: Metrics) -> None:
    from nmt.corpus.scored_files import read_scored, warn_of_shifts
    from nmt.reports.significance import EXPLANATION, estimates

    if not codecs.lookup(arguments.encoding).name.startswith("utf-8"):
        log.warning("--encoding applies to the hypotheses too, but nmt translate writes UTF-8.")
    names = arguments.hypotheses
    reference_names = [name for group in arguments.reference for name in group]
    if len(names) > 1 and len(reference_names) > 1:
        log.info(f"Each system is scored against all {len(reference_names)} references.")
    texts, references = read_scored(
        [*names, *(arguments.source or ())], reference_names, arguments.encoding
    )
    systems = texts[: len(names)]
    if len(texts) > len(names) + 1:
        raise UserError("the hypotheses translate one text, so give --source once.")
    if metrics and not arguments.source:
        log.info("Without --source, the metric gets empty sources.")
    sources = texts[-1] if arguments.source else [""] * len(references[0])
    scorer = _scorer(references, arguments.target_lang, arguments.scoring)
    tested = estimates(scorer, systems) if len(systems) > 1 else [()]
    for name, hypotheses, intervals in zip(names, systems, tested, strict=True):
        warn_of_shifts(name, hypotheses, references[0])
        scores = scorer.scores(hypotheses, arguments.scoring)
        means = _plugin_scores(metrics, sources, hypotheses, references[0])
        figures = {"system": name, **scores.model_dump(exclude_none=True), **means}
        phrases = []
        for metric, estimate in zip(("BLEU", "chrF"), intervals, strict=False):
            figures |= estimate.as_dict(metric.lower())
            phrases += [f"{metric} {estimate}"]
        if arguments.json:
            print(json.dumps(figures))
        elif len(systems) == 1:
            print(scores, *_as_lines(means), sep="\n")
        else:
            print(
                visible(name), scores, *_as_lines(means), ";  ".join(phrases), sep="\n", end="\n\n"
            )
    if phrases and not arguments.json:
        print(*EXPLANATION, sep="\n")


def _evaluate_model(arguments: argparse.Namespace, checked: "Options", metrics: Metrics) -> None:
    from nmt.corpus.overlap import SeenText
    from nmt.corpus.scored_files import warn_of_shifts
    from nmt.job.lineage import seen_by
    from nmt.job.scoring import scoring_for
    from nmt.store.scores import ModelScores, Overlap, Search

    if arguments.output and arguments.output.exists() and not arguments.output.is_dir():
        raise UserError(f"-o {arguments.output} should be a folder, with a file for each test set.")
    names = _names(arguments)
    test_sets = _sets_in_files(arguments, names)
    pipeline = options.open_pipeline(arguments, checked, checks_target=False)
    test_sets += _corpora(arguments, names, pipeline.direction)
    if len(arguments.models) > 1:
        log.info(f"The {len(arguments.models)} models are scored together, as one ensemble.")
    seen = SeenText.joined([seen_by(path) for path in arguments.models])
    engine = pipeline.model.engine_name
    search = Search.of(pipeline.task.options, engine, arguments.precision, arguments.glossary or ())
    scoring = arguments.scoring or scoring_for(pipeline.model.config)
    for label, name, sources, references in test_sets:
        (title,) = label.values()
        with _kept(arguments, name) as output, pipeline.model.progress_bar("Translating", sources):
            hypotheses = [n_best[0].text for n_best in pipeline.translate(sources)]
            output.write("".join(f"{line}\n" for line in hypotheses).encode())
        pipeline.warn_if_unused()
        means = _plugin_scores(metrics, sources, hypotheses, references[0])
        warn_of_shifts(title, hypotheses, references[0])
        scorer = _scorer(references, arguments.target_lang or pipeline.direction[1], scoring)
        scores = ModelScores(
            **dict(scorer.scores(hypotheses, scoring)),
            search=search,
            overlap=Overlap.of([sources, *references], seen),
        )
        if arguments.json:
            labels = {"system": " + ".join(map(as_typed, arguments.models))} | label
            print(json.dumps(labels | scores.model_dump(exclude_none=True) | means), flush=True)
            continue
        lines = [str(scores), *_as_lines(means), *scores.conditions()]
        print(visible("\n".join([title, *lines, ""] if len(test_sets) > 1 else lines)), flush=True)


def _names(arguments: argparse.Namespace) -> dict[str, str]:
    from nmt.corpus.test_sets import set_names

    return set_names([*dict.fromkeys(arguments.source or ()), *arguments.test])


def _sets_in_files(arguments: argparse.Namespace, names: dict[str, str]) -> list[_TestSet]:
    from nmt.corpus.scored_files import read_scored

    sets = []
    for source, files in _references_by_source(arguments.source or [], arguments.reference):
        (sources,), references = read_scored([source], files, arguments.encoding)
        sets.append(_TestSet({"source": source}, names[source], sources, references))
    return sets


def _corpora(
    arguments: argparse.Namespace, names: dict[str, str], direction: tuple[str, str]
) -> list[_TestSet]:
    from nmt.corpus.directions import filled
    from nmt.corpus.finding import find_corpus
    from nmt.corpus.pairs import Languages
    from nmt.corpus.test_sets import TestText

    sets = []
    with tempfile.TemporaryDirectory() as scratch:
        for path in arguments.test:
            place = filled(path, direction), "--test", Languages(*direction)
            corpus = find_corpus(*place, arguments.encoding, Path(scratch))
            sources, *references = TestText.read({path: corpus}).columns
            sets.append(_TestSet({"test": names[path]}, names[path], sources, references))
    return sets


def _kept(arguments: argparse.Namespace, name: str) -> AbstractContextManager[IO[bytes]]:
    """Where a set's translations go."""
    if not arguments.output:
        return io.BytesIO()
    arguments.output.mkdir(parents=True, exist_ok=True)
    references = (file for group in arguments.reference for file in group)
    reads = [*arguments.models, *(arguments.source or ()), *references, *arguments.test]
    return opened_output(str(arguments.output / f"{name}.hyp"), reads)


def _plugin_scores(
    metrics: Metrics, sources: list[str], hypotheses: list[str], references: list[str]
) -> dict[str, float]:
    return {name: metric.mean(sources, hypotheses, references) for name, metric in metrics.items()}


def _as_lines(means: dict[str, float]) -> list[str]:
    return [f"{name} {mean:.4f}" for name, mean in means.items()]


def _references_by_source(
    sources: list[str], groups: list[list[str]]
) -> list[tuple[str, list[str]]]:
    """`groups` has the files of each --reference."""
    names = [name for group in groups for name in group]
    if len(sources) == 1:
        groups = [names]
    elif len(names) == len(sources):
        groups = [[name] for name in names]
    elif len(groups) != len(sources):
        raise UserError(
            f"there are {len(sources)} of --source, but {len(groups)} of --reference. Give one "
            "--reference for each source, followed by all the files of its references."
        )
    return list(zip(sources, groups, strict=True))


def _scorer(references: list[list[str]], language: str | None, scoring: str | None) -> "Scorer":
    from nmt.text.metrics import Scorer

    if scoring and not language:
        raise UserError("--scoring needs --target-lang, since Moses has rules for each language.")
    return Scorer(references, language)
