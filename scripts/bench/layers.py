"""The paper's Table 1, measured: the time of each kind of layer, by sequence length.

    python -m scripts.bench layers --plot layers.png

A pass is forward and backward. The layers take turns, and each time is a median.
"""

import statistics
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

from nmt.config.architectures import TransformerSettings
from nmt.data.batch import Packed
from nmt.device import Runtime, tune_process
from nmt.models.recurrent import GRU
from nmt.models.transformer import SelfAttention
from nmt.reports.plots import png
from scripts.bench import harness

Layer = Callable[[Tensor, Packed], Tensor]  # from (tokens, width) to the same


def layers_of(width: int, window: int, device: torch.device) -> dict[str, Layer]:
    full, windowed = (
        SelfAttention(TransformerSettings(d_model=width, heads=4, window=each), False).to(device)
        for each in (None, window)
    )
    gru = GRU(width, width).to(device)
    convolution = nn.Conv1d(width, width, 3, padding=1).to(device)
    return {
        "self-attention": lambda x, text: full(x, text, None),
        f"window of {window}": lambda x, text: windowed(x, text, None),
        "recurrence (GRU)": lambda x, _: gru.read(x[None])[0],
        "convolution of 3": lambda x, _: convolution(x.T[None])[0].T,
    }


def time_pass(layer: Layer, x: Tensor, text: Packed) -> harness.Turn:
    with harness.timed() as turn:
        layer(x, text).sum().backward()
        x.grad[0, 0].item()  # waits for a GPU
    turn.amount = len(x)
    return turn


def draw(lengths: Sequence[int], times: dict[str, list[float]], title: str) -> Figure:
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    for (name, each), marker in zip(times.items(), "os^D", strict=True):
        axes.loglog(lengths, each, marker=marker, markersize=4, label=name)
    axes.set(xlabel="tokens", ylabel="milliseconds, forward and backward", title=title)
    axes.set_xticks(lengths, [f"{length:,}" for length in lengths])
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    axes.legend()
    return figure


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--lengths", type=int, nargs="+", default=[32 * 2**n for n in range(8)])
    parser.add_argument("--width", type=int, default=256)
    parser.add_argument("--window", type=int, default=32)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="a PNG")
    harness.add_rounds(parser)


def run(arguments: Namespace) -> None:
    tune_process()
    runtime = Runtime.for_training(arguments.device, "fp32")
    harness.print_machine(runtime)
    layers = layers_of(arguments.width, arguments.window, runtime.device)
    title = f"One layer of width {arguments.width}; {runtime}"
    print(f"{title}. Milliseconds, and the ratio to self-attention.")
    print(f"{'tokens':>6}" + "".join(f"{name:>19}" for name in layers))

    times: dict[str, list[float]] = {name: [] for name in layers}
    for length in arguments.lengths:
        x = torch.randn(length, arguments.width, device=runtime.device, requires_grad=True)
        text = Packed.from_flat(np.zeros(length), np.array([length])).to(runtime.device)
        systems = {name: partial(time_pass, layer, x, text) for name, layer in layers.items()}
        results = harness.take_turns(systems, arguments.rounds)
        row = f"{length:6,}"
        for name, turns in results.items():
            times[name].append(1000 * statistics.median(turn.seconds for turn in turns))
            ratio = statistics.median(harness.ratios(results["self-attention"], turns))
            row += f"{times[name][-1]:11.1f} ({ratio:5.2f})"
        print(row, flush=True)
    if arguments.plot:
        arguments.plot.write_bytes(png(lambda: draw(arguments.lengths, times, title), dpi=130))
