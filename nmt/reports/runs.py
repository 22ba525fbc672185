"""A report on runs: as text for a terminal, as a page, as JSON or as a picture."""

import json
from base64 import b64encode
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from nmt.reports import render_page
from nmt.reports.comparison import Rows, differing_settings, each_once, grouped
from nmt.reports.findings import findings_of
from nmt.reports.records import RunRecord
from nmt.reports.seeds import all_tables, further_table, mean_tables
from nmt.system.console import visible

_UNLIMITED_WIDTH = 10_000  # or cells would be cut to fit the terminal


def as_text(runs: Sequence[RunRecord]) -> str:
    paragraphs = []
    for group in (groups := grouped(runs)):
        paragraphs += [group.title, _aligned(group.score_rows), "\n".join(group.notes)]
        if table := further_table(group):
            paragraphs += [_aligned(table.rows), "\n".join(table.legend)]
    for table in mean_tables(groups):
        paragraphs += [table.title, _aligned(table.rows), "\n".join(table.legend)]
    return visible("\n\n".join(filter(None, paragraphs)))


def as_summary(runs: Sequence[RunRecord]) -> str:
    """Only the tables for a paper."""
    tables = all_tables(grouped(runs))
    blocks = ([table.title, _aligned(table.rows), *table.legend] for table in tables)
    return visible("\n\n".join(map("\n".join, blocks)))


def as_page(records: Sequence[RunRecord]) -> bytes:
    runs = [run for run in each_once(records) if run.is_run]
    with findings_of(groups := grouped(records)) as findings:
        return render_page(
            "runs.html",
            names=[record.name for record in each_once(records)],
            runs=runs,
            groups=groups,
            settings=differing_settings(runs),
            further_table=further_table,
            means=mean_tables(groups),
            curves=_curves(runs) if runs else [],
            findings=findings,
        )


def _curves(runs: Sequence[RunRecord]) -> list[str]:
    from nmt.reports.charts import curve_pictures  # matplotlib is slow to import

    return [b64encode(picture).decode() for picture in curve_pictures(runs)]


def as_json(runs: Sequence[RunRecord]) -> bytes:
    with findings_of(grouped(runs)) as findings:
        test_sets = [found.as_json() for found in findings]
    report = {"test_sets": test_sets, "not_tested": [run.name for run in runs if not run.test_set]}
    text = json.dumps(report, indent=2, ensure_ascii=False)
    return f"{text}\n".encode(errors="backslashreplace")


def as_picture(runs: Sequence[RunRecord]) -> bytes:
    from nmt.reports.charts import overview_picture

    return overview_picture(runs)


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
