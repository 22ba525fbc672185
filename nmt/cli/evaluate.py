"""Score translations against references, with sacreBLEU and chrF; --json adds chrF++.

nmt evaluate --hypotheses output.en --reference test.en
nmt evaluate --hypotheses old.en new.en --reference test.en    # is the difference significant?
nmt evaluate --model runs/de-en --source test.de --reference test.en

Each --source is scored alone, against the --reference in the same place.
--target-lang also picks BLEU's tokenizer. By default that is the one for the model's language.
"""

import argparse
import codecs
import json
from typing import TYPE_CHECKING, Any, NamedTuple

from nmt.cli import options
from nmt.system.console import log, visible
from nmt.system.errors import UserError
from nmt.system.files import as_typed

if TYPE_CHECKING:
    from nmt.config.options import Options
    from nmt.text.line_metric import LineMetric
    from nmt.text.metrics import Scorer

Metrics = dict[str, "LineMetric"]

_SHOWN_STRETCHES = 5


class _TestSet(NamedTuple):
    texts: list[list[str]]  # the source, or each system's translations
    references: list[list[str]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    files: dict[str, Any] = {"action": "extend", "nargs": "+", "metavar": "FILE"}
    system = parser.add_mutually_exclusive_group(required=True)
    system.add_argument("--hypotheses", **files, help="translations; one file for each system")
    system.add_argument("--model", dest="models", action="extend", **options.MODELS)
    add = parser.add_argument
    add("--source", action="append", metavar="FILE", help="text for --model; one for each test set")
    each_set = "one file for each set of references"
    add("--reference", action="append", nargs="+", required=True, metavar="FILE", help=each_set)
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
    if bool(arguments.models) != bool(arguments.source) and (arguments.models or not metrics):
        raise UserError("--model and --source go together.")
    if arguments.models:
        _evaluate_model(arguments, checked, metrics)
        return
    if arguments.glossary or checked.model_fields_set - {"split", "protect"}:
        raise UserError("the options of search need --model. Hypotheses are scored as they are.")
    _evaluate_hypotheses(arguments, metrics)


def _evaluate_hypotheses(arguments: argparse.Namespace, metrics: Metrics) -> None:
    from nmt.reports.significance import EXPLANATION, estimates

    if not codecs.lookup(arguments.encoding).name.startswith("utf-8"):
        log.warning("--encoding applies to the hypotheses too, but nmt translate writes UTF-8.")
    names = arguments.hypotheses
    reference_names = [name for group in arguments.reference for name in group]
    if len(names) > 1 and len(reference_names) > 1:
        log.info(f"Each system is scored against all {len(reference_names)} references.")
    texts, references = _read(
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
        _warn_of_shifts(name, hypotheses, references[0])
        scores = scorer.scores(hypotheses, arguments.scoring)
        means = _plugin_scores(metrics, sources, hypotheses, references[0])
        figures = {"system": name, **scores.model_dump(exclude_none=True), **means}
        phrases = []
        for metric, estimate in zip(scorer.metrics, intervals, strict=False):
            figures |= estimate.as_dict(metric.lower())
            phrases += [f"{metric} {estimate}"] if estimate.margin is not None else []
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
    from nmt.job.lineage import seen_by
    from nmt.job.scoring import scoring_for
    from nmt.store.scores import ModelScores, Overlap, Search

    groups = _references_by_source(arguments.source, arguments.reference)
    test_sets = [_read([source], names, arguments.encoding) for source, names in groups]
    pipeline = options.open_pipeline(arguments, checked, checks_target=False)
    if len(arguments.models) > 1:
        log.info(f"The {len(arguments.models)} models are scored together, as one ensemble.")
    seen = SeenText.joined([seen_by(path) for path in arguments.models])
    engine = pipeline.model.engine_name
    search = Search.of(pipeline.task.options, engine, arguments.precision, arguments.glossary or ())
    scoring = arguments.scoring or scoring_for(pipeline.model.config)
    for name, (sources, references) in zip(arguments.source, test_sets, strict=True):
        with pipeline.model.progress_bar("Translating", sources[0]):
            hypotheses = [n_best[0].text for n_best in pipeline.translate(sources[0])]
        pipeline.warn_if_unused()
        means = _plugin_scores(metrics, sources[0], hypotheses, references[0])
        _warn_of_shifts(name, hypotheses, references[0])
        scorer = _scorer(references, arguments.target_lang or pipeline.direction[1], scoring)
        scores = ModelScores(
            **dict(scorer.scores(hypotheses, scoring)),
            search=search,
            overlap=Overlap.of([*sources, *references], seen),
        )
        if arguments.json:
            labels = {"system": " + ".join(map(as_typed, arguments.models)), "source": name}
            print(json.dumps(labels | scores.model_dump(exclude_none=True) | means))
            continue
        lines = [str(scores), *_as_lines(means), *scores.conditions()]
        print(visible("\n".join([name, *lines, ""] if len(test_sets) > 1 else lines)))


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


def _read(names: list[str], reference_names: list[str], encoding: str) -> _TestSet:
    from nmt.corpus.readers import read_aligned
    from nmt.text.metrics import is_tab_separated, split_references

    contents = read_aligned([*reference_names, *names], encoding)
    files = contents[: len(reference_names)]
    texts = contents[len(reference_names) :]
    if not any(line.strip() for line in files[0]):
        raise UserError(f"there is nothing to score: {reference_names[0]} is empty.")
    _warn_of_odd_text(reference_names, files, dict(zip(names, texts, strict=True)))
    for name, lines in zip(names, texts, strict=True):
        if is_tab_separated([line.strip() for line in lines]):
            log.warning(f"Most lines of {name} hold a tab. All its columns count as one text.")
            return _TestSet(texts, files)
    references = []
    for name, lines in zip(reference_names, files, strict=True):
        references += (columns := split_references(lines))
        if len(columns) > 1:
            log.info(f"{name} is read as {len(columns)} references, separated by tabs.")
    return _TestSet(texts, references)


def _scorer(references: list[list[str]], language: str | None, scoring: str | None) -> "Scorer":
    from nmt.text.metrics import Scorer

    if scoring and not language:
        raise UserError("--scoring needs --target-lang, since Moses has rules for each language.")
    return Scorer(references, language)


def _warn_of_shifts(name: str, hypotheses: list[str], references: list[str]) -> None:
    from nmt.text.shifts import shifted_stretches

    for first, last in shifted_stretches(hypotheses, references)[:_SHOWN_STRETCHES]:
        log.warning(
            f"{name} is out of step with its reference from line {first:,} to {last:,}, which "
            "makes the score wrong. Look for a lost or an extra line where that stretch starts."
        )


def _warn_of_odd_text(
    names: list[str], references: list[list[str]], others: dict[str, list[str]]
) -> None:
    from nmt.corpus.corpus_warnings import subword_marks

    for name, lines in (dict(zip(names, references, strict=True)) | others).items():
        for marks in subword_marks(lines):
            log.warning(f"{name} is {marks}, which makes the score wrong. Join the words first.")
    if empty := sum(not "".join(lines).strip() for lines in zip(*references, strict=True)):
        log.warning(
            f"{empty:,} of {len(references[0]):,} lines have an empty reference. Whatever a system "
            "writes there lowers its score."
        )
