"""F1 against annotator hours, drawn as SVG."""

from functools import lru_cache
from threading import Lock

from matplotlib.figure import Figure

from labelthrift.measuring.records import Measurement
from labelthrift.simulation.plots import PALETTE, svg

MOST_SWITCHES_NAMED = 6
# Matplotlib's settings are global, and pages are served from several threads.
_DRAWING = Lock()


@lru_cache(maxsize=32)
def curve_svg(figures: Measurement, narrow: bool = False) -> str:
    with _DRAWING:
        figure = Figure(figsize=(3.8, 3) if narrow else (7, 3.1), layout="constrained")
        axes = figure.subplots()
        hours, f1 = [at.hours for at in figures.curve], [at.f1 for at in figures.curve]
        low, high = [each.low for each in f1], [each.high for each in f1]
        axes.fill_between(hours, low, high, color=PALETTE[0], alpha=0.18, linewidth=0)
        axes.vlines(hours, low, high, color=PALETTE[0], alpha=0.4)
        axes.plot(hours, [each.value for each in f1], "o-", color=PALETTE[0], markersize=4)

        # Strategies under which nothing was labelled would be drawn on top of each other.
        switches = {each.hours: each.strategy for each in figures.switches}
        for at in switches:
            axes.axvline(at, color="#666666", linestyle=":", linewidth=1)
        for place, (at, name) in enumerate(list(switches.items())[-MOST_SWITCHES_NAMED:]):
            side = "right" if at > 0.75 * figures.hours else "left"
            axes.text(at, 0.03 + 0.08 * (place % 3), f" {name} ", ha=side, color="#444444")

        axes.set(xlabel="Annotator hours", ylabel="F1", ylim=(0, 1.02))
        axes.set_xlim(left=0)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        return svg(figure)
