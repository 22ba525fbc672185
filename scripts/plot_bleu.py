"""Draw test BLEU against minutes of training. Each point is a run with that budget.

python -m scripts.plot_bleu bleu.png --minutes 5 20 120 --bleu 11.7 17.1 24.0 --title WMT14
"""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure


def plot(budgets: Sequence[float], scores: Mapping[str, Sequence[float]], title: str) -> Figure:
    figure = Figure(figsize=(6, 3.8), dpi=130, layout="constrained")
    axes = figure.subplots()
    for (name, bleu), marker in zip(scores.items(), "os", strict=False):
        axes.plot(budgets, bleu, marker=marker, label=name)
        for point in zip(budgets, bleu, strict=True):
            above = {"xytext": (0, 6), "textcoords": "offset points", "ha": "center"}
            axes.annotate(f"{point[1]:.1f}", point, fontsize=8, **above)
    axes.set(xlabel="minutes of training", ylabel="test BLEU", xlim=(0, None))
    axes.set_title(title, fontsize=9, parse_math=False)
    axes.margins(y=0.1)
    axes.legend(loc="lower right", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--minutes", type=float, nargs="+", required=True)
    parser.add_argument("--bleu", type=float, nargs="+", required=True)
    parser.add_argument("--title", default="")
    arguments = parser.parse_args()
    if len(arguments.minutes) != len(arguments.bleu):
        parser.error("give one score for each number of minutes")
    plot(arguments.minutes, {"nmt": arguments.bleu}, arguments.title).savefig(arguments.picture)


if __name__ == "__main__":
    main()
