"""A report's charts: learning curves, and BLEU by length."""

from collections.abc import Sequence
from statistics import mean

from nmt.reports.comparison import Group, each_once, grouped
from nmt.reports.conditions import has_overlap, overlap_cell
from nmt.reports.plots import Chart, charts_picture
from nmt.reports.records import RunRecord


def curve_pictures(runs: Sequence[RunRecord]) -> list[bytes]:
    """One for each validation set."""
    names = [run.name for run in runs]
    return [charts_picture(_learning_curves(alike), names) for alike in _by_validation_set(runs)]


def overview_picture(records: Sequence[RunRecord]) -> bytes:
    charts = []
    for alike in (every := _by_validation_set([run for run in records if run.is_run])):
        by_steps, by_minutes, _, loss = _learning_curves(alike)
        title = f"Runs validated as {alike[0].name}" if len(every) > 1 else ""
        charts += [chart._replace(title=title) for chart in (by_steps, by_minutes, loss)]
    charts += [_by_length(group) for group in grouped(records) if group.test_set]
    return charts_picture(charts, [run.name for run in each_once(records)])


def _by_validation_set(runs: Sequence[RunRecord]) -> list[list[RunRecord]]:
    valid_sets = dict.fromkeys(run.valid_set for run in runs)
    return [[run for run in runs if run.valid_set == valid_set] for valid_set in valid_sets]


def _learning_curves(runs: Sequence[RunRecord]) -> list[Chart]:
    def chart(unit: str, y_label: str, metric: str) -> Chart:
        x, scale = ("step", 1) if unit == "steps" else ("seconds", 60)
        lines = {
            run.name: [(row[x] / scale, row[metric]) for row in run.metrics if metric in row]
            for run in runs
        }
        return Chart(unit, y_label, lines)

    return [
        chart("steps", "validation BLEU", "valid_bleu"),
        chart("minutes", "validation BLEU", "valid_bleu"),
        chart("steps", "validation perplexity", "valid_perplexity"),
        chart("steps", "training loss", "loss"),
    ]


def _by_length(group: Group) -> Chart:
    lines = {
        run.name: [(mean(bucket.lengths), bucket.bleu[place]) for bucket in group.buckets]
        for place, run in enumerate(group.runs)
    }
    scores = group.stored_scores
    most = "Largest test overlap" if len(scores) > 1 else "Test overlap"
    title = f"{most}: {overlap_cell(scores)}" if has_overlap(scores) else ""
    return Chart(
        f"{'source' if group.has_sources else 'reference'} length", "test BLEU", lines, title
    )
