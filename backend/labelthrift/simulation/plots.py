"""Learning curves, drawn as SVG."""

from io import StringIO
from itertools import cycle

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from labelthrift.simulation.comparison import Comparison
from labelthrift.simulation.curves import sampled
from labelthrift.strategies.registry import RANDOM, STRATEGIES

POINTS = 150
# Okabe and Ito's colours, which colour-blind readers can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
COLOURS = dict(zip((name for name in STRATEGIES if name != RANDOM), cycle(PALETTE)))
# In this first share of a chart the curves rise from 0. The axis fits what comes after it.
STEEP_START = 0.1
SPREAD = (10, 90)  # percentiles over the runs


def draw(axes: Axes, comparison: Comparison, axis: str) -> None:
    """Draw each strategy's mean F1 against "seconds" or "labels", with its spread.

    A line ends where the shortest of its runs does.
    """
    in_hours = comparison.seconds >= 5 * 3600
    scale = 1 if axis == "labels" else 3600 if in_hours else 60
    lowest = 1.0
    for strategy, runs in comparison.runs.items():
        end = min(len(run.selected) if axis == "labels" else run.seconds for run in runs)
        grid = np.linspace(0, end, POINTS)
        f1 = sampled(comparison.curves(strategy), grid, axis)
        colour = COLOURS.get(strategy, "#444444")
        style = "--" if strategy == RANDOM else "-"
        axes.plot(grid / scale, f1.mean(axis=0), style, color=colour, label=strategy)
        low, high = np.percentile(f1, SPREAD, axis=0)
        lowest = min(lowest, low[round(STEEP_START * POINTS) :].min())
        axes.fill_between(grid / scale, low, high, color=colour, alpha=0.15, linewidth=0)
    time = f"{'Hours' if in_hours else 'Minutes'} of annotation"
    axes.set_xlabel(f"Labelled {comparison.scenario.unit}" if axis == "labels" else time)
    axes.set_ylabel("F1")
    axes.set_xlim(left=0)
    axes.set_ylim(bottom=max(lowest - 0.1 * (axes.get_ylim()[1] - lowest), 0))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)


def curves_svg(comparison: Comparison, axis: str) -> str:
    figure = Figure(figsize=(5.5, 4), layout="constrained")
    draw(figure.subplots(), comparison, axis)
    return svg(figure)


def svg(figure: Figure) -> str:
    """Render a figure as SVG to embed in a page, always with the same text."""
    text = StringIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "labelthrift"}):
        unsigned = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(text, format="svg", metadata=unsigned)
    return text.getvalue()[text.getvalue().index("<svg") :]
