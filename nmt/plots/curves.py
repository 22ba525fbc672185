"""Line charts in which each run keeps its colour."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

from matplotlib import colormaps
from matplotlib.figure import Figure

from nmt.console import visible
from nmt.plots.rendering import png

Points = Sequence[tuple[float, float]]

_LOOKS = list(product(["-o", "--s", ":^", "-.D"], colormaps["tab10"](range(10))))
_MAX_MARKED_POINTS = 25


class Chart(NamedTuple):
    x_label: str
    y_label: str
    lines: Mapping[str, Points]  # by name
    title: str = ""


def charts_picture(charts: Sequence[Chart], names: Sequence[str]) -> bytes:
    """The charts in rows of two, above one legend. A line's look follows its place in `names`."""
    columns, rows = min(2, len(charts)), -(-len(charts) // 2)
    legend_columns = max(1, 55 * columns // (10 + max(map(len, names), default=0)))

    def draw() -> Figure:
        height = 3.2 * rows + 0.2 * len(names) / legend_columns
        figure, drawn = Figure((5 * columns, height), layout="constrained"), {}
        for place, chart in enumerate(charts, start=1):
            axes = figure.add_subplot(rows, columns, place)
            for name, points in chart.lines.items():
                form, colour = _LOOKS[names.index(name) % len(_LOOKS)]
                size = 4 if len(points) <= _MAX_MARKED_POINTS else 0
                x, y = ([point[n] for point in points] for n in (0, 1))
                (drawn[name],) = axes.plot(x, y, form, color=colour, markersize=size)
            axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
            axes.set_title(visible(chart.title), fontsize="medium")
            axes.grid(alpha=0.25)
        labels = [visible(name) for name in drawn]
        figure.legend(drawn.values(), labels, loc="outside lower center", ncols=legend_columns)
        return figure

    return png(draw, names, dpi=130)
