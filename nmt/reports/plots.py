"""Pictures, drawn by matplotlib: line charts of runs, and heat maps of attention."""

import io
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font

from nmt.models.recording import Matrix
from nmt.system.console import log, visible
from nmt.translation.attention import Inspection

_USUAL_FAMILY = "DejaVu Sans"  # comes with matplotlib
_STYLE = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_LINE_STYLES = list(product(["-o", "--s", ":^", "-.D"], colormaps["tab10"](range(10))))
_MAX_MARKED_POINTS = 25
_MAX_LABELLED_TOKENS = 60
_MAX_COLUMNS = 4
_MAX_PIXELS = 30e6
_TOKEN_INCHES = 0.17


def png(draw: Callable[[], Figure], texts: Iterable[str] = (), dpi: int = 150) -> bytes:
    """Draw a figure as PNG, with fonts for all characters in `texts`. Text is never markup."""
    characters = frozenset(character for character in "".join(texts) if not character.isascii())
    picture = io.BytesIO()
    with (
        matplotlib.rc_context(_STYLE | {"font.family": _families_for(characters)}),  # type: ignore[arg-type]
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # _families_for has warned already
        draw().savefig(picture, format="png", dpi=dpi, bbox_inches="tight")
    return picture.getvalue()


@cache
def _families_for(characters: frozenset[str]) -> list[str]:
    """Installed font families that cover these characters. Matplotlib does not search itself."""
    upright = [font for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400)]
    upright.sort(key=lambda font: (font.name != _USUAL_FAMILY, "Sans" not in font.name, font.name))
    families = [_USUAL_FAMILY]
    missing = set(map(ord, characters))
    for font in (entry for entry in upright if "Last Resort" not in entry.name):
        if missing and (covered := missing & get_font(font.fname).get_charmap().keys()):
            families.append(font.name)
            missing -= covered
    if missing:
        log.warning(
            f"No installed font has {''.join(map(chr, sorted(missing)[:10]))}, so pictures show "
            f"boxes. Install one, such as Noto Sans, and delete {matplotlib.get_cachedir()}."
        )
    return list(dict.fromkeys(families))


class Chart(NamedTuple):
    x_label: str
    y_label: str
    lines: Mapping[str, Sequence[tuple[float, float]]]  # each line's points, by its name
    title: str = ""


def charts_picture(charts: Sequence[Chart], names: Sequence[str]) -> bytes:
    """The charts in rows of two, above one legend. `names` fixes each line's colour."""
    columns = min(2, len(charts))
    rows = -(-len(charts) // 2)
    legend_columns = max(1, 55 * columns // (10 + max(map(len, names), default=0)))

    def draw() -> Figure:
        height = 3.2 * rows + 0.2 * len(names) / legend_columns
        figure = Figure((5 * columns, height), layout="constrained")
        drawn = {}
        for place, chart in enumerate(charts, start=1):
            axes = figure.add_subplot(rows, columns, place)
            for name, points in chart.lines.items():
                form, colour = _LINE_STYLES[names.index(name) % len(_LINE_STYLES)]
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


def heads_picture(inspection: Inspection) -> bytes:
    """One heat map for each head, with a row for each query. The heads must be of one kind."""
    heads = inspection.heads
    queries, keys = inspection.queries_and_keys(heads[0].kind)
    columns = min(len({head.number for head in heads}), _MAX_COLUMNS)
    if columns == 1:
        columns = min(len(heads), _MAX_COLUMNS)
    rows = -(-len(heads) // columns)
    width = columns * (_inches(keys) + 0.2) + 1.6
    height = rows * (_inches(queries) + 0.35) + 1
    dpi = min(200, int((_MAX_PIXELS / (width * height)) ** 0.5))
    figure = Figure((width, height), layout="constrained")

    def draw() -> Figure:
        for place, head in enumerate(heads):
            axes = figure.add_subplot(rows, columns, place + 1)
            is_leftmost = place % columns == 0
            is_lowest = place + columns >= len(heads)
            _draw_map(axes, head.weights, queries if is_leftmost else [], keys if is_lowest else [])
            axes.set_title(f"{head.kind}, layer {head.layer}, head {head.number}")
        image = axes.images[0]
        figure.colorbar(image, ax=figure.axes, shrink=0.5, aspect=30, pad=0.02, label="weight")
        return figure

    return png(draw, queries + keys, dpi)


def alignment_picture(inspection: Inspection) -> bytes:
    """Cross-attention, as the mean of all its heads."""
    mean = np.mean([head.weights for head in inspection.heads if head.kind == "cross"], axis=0)
    queries, keys = inspection.queries_and_keys("cross")

    def draw() -> Figure:
        figure = Figure((_inches(keys), _inches(queries)))
        _draw_map(figure.add_axes((0, 0, 1, 1)), mean, queries, keys, darkest=mean.max())
        return figure

    return png(draw, queries + keys, dpi=100)


def _draw_map(
    axes: Axes, weights: Matrix, queries: list[str], keys: list[str], darkest: float = 1
) -> None:
    axes.imshow(weights, cmap="Blues", vmin=0, vmax=darkest, aspect="auto", interpolation="nearest")
    for axis, tokens, rotation in ((axes.yaxis, queries, 0), (axes.xaxis, keys, 90)):
        if len(tokens) <= _MAX_LABELLED_TOKENS:  # a longer axis shows numbers
            axis.set_ticks(range(len(tokens)), list(map(visible, tokens)), rotation=rotation)
    axes.tick_params(length=0)
    axes.spines[:].set(visible=True, color="lightgrey")


def _inches(tokens: list[str]) -> float:
    return max(1.6, _TOKEN_INCHES * min(len(tokens), _MAX_LABELLED_TOKENS))
