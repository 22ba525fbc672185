"""A report on runs: as text for a terminal, as a page, or as a picture."""

from base64 import b64encode
from collections.abc import Sequence
from statistics import mean

from rich.console import Console
from rich.table import Table
from rich.text import Text

from nmt.reports import render_page
from nmt.reports.comparison import Group, Rows, RunRecord, differing_settings, each_once, grouped
from nmt.reports.conditions import has_overlap, overlap_cell
from nmt.reports.plots import Chart, charts_picture
from nmt.reports.seeds import NOTE, mean_tables, seed_rows
from nmt.system.console import visible

_UNLIMITED_WIDTH = 10_000  # or cells would be cut to fit the terminal


def as_text(runs: Sequence[RunRecord]) -> str:
    paragraphs = []
    for group in grouped(runs):
        paragraphs += [visible(group.title), _aligned(group.score_rows)]
        paragraphs.append(visible("\n".join(group.notes)))
        paragraphs += [_aligned(rows), NOTE] if (rows := seed_rows(group)) else []
    for table in mean_tables(runs):
        paragraphs += [visible(table.title), _aligned(table.rows)]
    return "\n\n".join(filter(None, paragraphs))


def as_page(runs: Sequence[RunRecord]) -> bytes:
    names = [run.name for run in each_once(runs)]
    return render_page(
        "runs.html",
        names=names,
        groups=grouped(runs),
        settings=differing_settings(each_once(runs)),
        seed_rows=seed_rows,
        seed_note=NOTE,
        means=mean_tables(runs),
        curves=[
            charts_picture(_learning_curves(members), names) for members in _by_validation_set(runs)
        ],
        length_picture=lambda group: charts_picture([_by_length(group)], names),
        base64=lambda picture: b64encode(picture).decode(),
    )


def as_picture(runs: Sequence[RunRecord]) -> bytes:
    charts = []
    for alike in (every := _by_validation_set(runs)):
        by_steps, by_minutes, _, loss = _learning_curves(alike)
        by_length = [_by_length(group) for group in grouped(alike) if group.test_set]
        title = f"Runs validated as {alike[0].name}" if len(every) > 1 else ""
        for chart in (by_steps, by_minutes, loss, *by_length):
            charts.append(chart._replace(title="\n".join(filter(None, [title, chart.title]))))
    return charts_picture(charts, [run.name for run in each_once(runs)])


def _by_validation_set(runs: Sequence[RunRecord]) -> list[list[RunRecord]]:
    valid_sets = dict.fromkeys(run.valid_set for run in runs)
    return [[run for run in runs if run.valid_set == valid_set] for valid_set in valid_sets]


def _aligned(rows: Rows) -> str:
    table = Table(box=None, pad_edge=False)
    for place, title in enumerate(rows[0]):
        table.add_column(title, justify="right" if place else "left")
    for row in rows[1:]:
        table.add_row(*(Text(visible(cell)) for cell in row))
    console = Console(width=_UNLIMITED_WIDTH, color_system=None)
    with console.capture() as printed:
        console.print(table)
    return "\n".join(map(str.rstrip, printed.get().splitlines()))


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
    return Chart("source length", "test BLEU", lines, title)
