"""A paper's tables as CSV, Markdown or LaTeX."""

import csv
import io
from collections.abc import Sequence

import regex

from nmt.reports import as_cell
from nmt.reports.comparison import grouped
from nmt.reports.conditions import worst_overlap
from nmt.reports.records import RunRecord
from nmt.reports.seeds import MARK, METRICS, Column, System, Table, all_tables
from nmt.system.console import log
from nmt.system.errors import UserError

_CONDITIONS = "search", "pairs", "seen_in_training", "seen_in_validation", "overlap_is_complete"
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {"±": r"$\pm$", MARK: r"$^\dagger$"} | {mark: f"\\{mark}" for mark in "&%$#_{}"}


def _tables(runs: Sequence[RunRecord]) -> list[Table]:
    if not any(run.test_set for run in runs):
        raise UserError("none of these runs is finished and tested, so there is no score to write.")
    if unfinished := [run.name for run in runs if not run.test_set]:
        log.warning(
            f"These runs are not finished and tested, so left out: {', '.join(unfinished)}."
        )
    return all_tables(grouped(runs))


def as_csv(runs: Sequence[RunRecord]) -> bytes:
    rows = [
        {"test_set": number} | _row(table, system)
        for number, table in enumerate(_tables(runs), 1)
        for system in table.systems
    ]
    titles = list(dict.fromkeys(title for row in rows for title in row))
    writer = csv.DictWriter(output := io.StringIO(), titles, lineterminator="\n")
    writer.writerows([{title: as_cell(title) for title in titles}, *rows])
    return output.getvalue().encode()


def _row(table: Table, system: System) -> dict[str, object]:
    def title(column: Column) -> str:
        return "_".join(filter(None, [column.test_set, column.metric]))

    def figures(column: Column) -> dict[str, str]:
        mean, spread = [*system.figures(column), ""][:2]
        return {title(column): mean, f"{title(column)}_sd": spread}

    def test(column: Column) -> dict[str, str]:
        p_value = table.p_value(system, column)
        verdict = str(table.is_significant(system, column)).lower()
        cells = ("", "") if p_value is None else (f"{p_value:.4f}", verdict)
        return {f"{title(column)}_p": cells[0], f"{title(column)}_significant": cells[1]}

    texts = map(as_cell, (*table.languages, system.name))
    row: dict[str, object] = dict(zip(("source_lang", "target_lang", "system"), texts, strict=True))
    row["runs"] = system.runs
    for metric in METRICS:
        row |= figures(Column(metric))
    row |= {f"{metric}_signature": signature for metric, signature in table.signatures.items()}
    row |= zip(_CONDITIONS, _condition_cells(system), strict=True)
    row["significance_test"] = table.test_of(system)
    for column in sorted(table.columns, key=lambda column: column.test_set is not None):
        row |= figures(column) | test(column)
    return row


def _condition_cells(system: System) -> list[object]:
    """For the columns in `_CONDITIONS`. An empty cell means that it is not known."""
    searches = (
        scores.search for s in system.scores for scores in [s, *(s.directions or {}).values()]
    )
    search = " and ".join(dict.fromkeys(str(search) for search in searches if search))
    overlap = worst_overlap(system.scores)
    counts = [overlap.pairs, overlap.in_training, overlap.in_validation] if overlap else [""] * 3
    return [search, *counts, str(bool(overlap and overlap.is_complete)).lower()]


def as_markdown(runs: Sequence[RunRecord]) -> bytes:
    def escaped(text: str) -> str:
        return regex.sub(r"[\\`*_\[\]<>|&~$#!]", r"\\\g<0>", " ".join(text.split()))

    lines = []
    for table in _tables(runs):
        titles, *rows = (f"| {' | '.join(map(escaped, row))} |" for row in table.rows)
        rule = "|---" + "|--:" * (len(table.rows[0]) - 1) + "|"
        lines += [escaped(table.title), "", titles, rule, *rows, ""]
        lines += [*(f"- {escaped(note)}" for note in table.notes), ""]
    return "\n".join(lines).encode()


def as_latex(runs: Sequence[RunRecord]) -> bytes:
    def escaped(text: str) -> str:
        return " ".join(text.split()).translate(str.maketrans(_LATEX))

    lines = [r"% These tables need \usepackage{booktabs}."]
    for table in _tables(runs):
        titles, *rows = (rf"{' & '.join(map(escaped, row))} \\" for row in table.rows)
        lines += ["", *(f"% {' '.join(note.split())}" for note in [table.title, *table.notes])]
        columns = "l" + "r" * (len(table.rows[0]) - 1)
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", titles, r"\midrule"]
        lines += [*rows, r"\bottomrule", r"\end{tabular}"]
        if table.legend:
            lines.append(rf"\par{{\footnotesize {escaped(' '.join(table.legend))}\par}}")
    return "\n".join([*lines, ""]).encode()
