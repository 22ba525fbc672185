"""Attention weights as heat maps. A row is a query, and its weights add up to one."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nmt.console import visible
from nmt.inspection import Head, Inspection, Matrix
from nmt.plots.rendering import png

_TOKEN_INCHES = 0.17
_MAX_LABELLED_TOKENS = 60
_MAX_COLUMNS = 4
_MAX_PIXELS = 30e6


def heads_picture(inspection: Inspection) -> bytes:
    """One map for each head. They are all of one kind."""
    heads = inspection.heads
    queries, keys = inspection.queries_and_keys(heads[0].kind)
    columns = min(len({head.number for head in heads}), _MAX_COLUMNS)
    if columns == 1:
        columns = min(len(heads), _MAX_COLUMNS)
    rows = -(-len(heads) // columns)
    width, height = columns * (_inches(keys) + 0.2) + 1.6, rows * (_inches(queries) + 0.35) + 1
    dpi = min(200, int((_MAX_PIXELS / (width * height)) ** 0.5))
    figure = Figure((width, height), layout="constrained")
    return png(partial(_draw_heads, figure, columns, heads, queries, keys), queries + keys, dpi)


def _draw_heads(
    figure: Figure, columns: int, heads: list[Head], queries: list[str], keys: list[str]
) -> Figure:
    for place, head in enumerate(heads):
        axes = figure.add_subplot(-(-len(heads) // columns), columns, place + 1)
        is_leftmost, is_lowest = place % columns == 0, place + columns >= len(heads)
        _draw_map(axes, head.weights, queries if is_leftmost else [], keys if is_lowest else [])
        axes.set_title(f"{head.kind}, layer {head.layer}, head {head.number}")
    figure.colorbar(axes.images[0], ax=figure.axes, shrink=0.5, aspect=30, pad=0.02, label="weight")
    return figure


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
        if len(tokens) <= _MAX_LABELLED_TOKENS:  # else the axis counts places
            axis.set_ticks(range(len(tokens)), list(map(visible, tokens)), rotation=rotation)
    axes.tick_params(length=0)
    axes.spines[:].set(visible=True, color="lightgrey")


def _inches(tokens: list[str]) -> float:
    return max(1.6, _TOKEN_INCHES * min(len(tokens), _MAX_LABELLED_TOKENS))
