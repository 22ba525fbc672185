"""Draw the positions and the masks of docs/model.md, from the code that the model runs.

python -m scripts.draw_tour docs/pictures
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from nmt.models.attention import KeyValues, Masking
from nmt.models.positions import sinusoids
from nmt.reports.plots import png


def positions() -> Figure:
    table = sinusoids(torch.arange(50), 128).numpy()
    figure = Figure((9, 3.2), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[2, 1])
    figure.colorbar(left.imshow(table, cmap="RdBu", aspect="auto"))
    left.set(title="Each row is added to one token's embedding", xlabel="column", ylabel="position")
    figure.colorbar(right.imshow(table @ table.T, cmap="Blues", aspect="auto"))
    right.set(title="Their dot products depend on distance alone", xlabel="position")
    return figure


def masks() -> Figure:
    tokens = ["A", "dog", "runs", "on", "grass", "</s>", "(pad)", "(pad)"]
    unused = torch.empty(1, 1, len(tokens), 1)
    memory = KeyValues(unused, unused, torch.tensor([[[[each != "(pad)" for each in tokens]]]]))
    maskings = {
        "Encoder: no padding": Masking(),
        "Decoder: no later token": Masking(causal=True),
        "Encoder, model.window=3": Masking(window=3),
        "Decoder, model.window=3": Masking(causal=True, window=3),
    }
    figure = Figure((9, 2.4), layout="constrained")
    for axes, (title, masking) in zip(figure.subplots(1, 4), maskings.items(), strict=True):
        visible = masking.mask(memory).expand(1, 1, len(tokens), -1)[0, 0]
        inputs = ["<s>", *tokens[:5], *tokens[6:]] if masking.causal else tokens
        axes.pcolormesh(visible[:6].numpy(), cmap="Blues", vmin=-0.1, vmax=1.4, edgecolors="white")
        axes.set_xticks(np.arange(8) + 0.5, inputs, rotation=90)
        axes.set_yticks(np.arange(6) + 0.5, inputs[:6])
        axes.set(title=title, aspect="equal", ylim=(6, 0), frame_on=False)
        axes.tick_params(length=0)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for draw in (positions, masks):
        (folder / f"{draw.__name__}.png").write_bytes(png(draw, dpi=110))
