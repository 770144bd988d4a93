"""F1 against annotator hours, drawn as SVG."""

from functools import lru_cache
from threading import Lock

from matplotlib.figure import Figure

from labelthrift.engine.measures.records import Measurement
from labelthrift.offline.simulation.plots import PALETTE, svg

MOST_SWITCHES_NAMED = 6
# Matplotlib's settings are global, and pages are served from several threads.
_DRAWING = Lock()


@lru_cache(maxsize=32)
def curve_svg(figures: Measurement, narrow: bool = False) -> str:
    with _DRAWING:
        figure = Figure(figsize=(3.8, 3) if narrow else (7, 3.1), layout="constrained")
        axes = figure.subplots()
        curves = {"controls": figures.curve, "test set": figures.test_curve}
        for (name, curve), colour, marker in zip(curves.items(), PALETTE, "os", strict=False):
            if curve:
                hours, values = [at.hours for at in curve], [at.f1.value for at in curve]
                low, high = [at.f1.low for at in curve], [at.f1.high for at in curve]
                axes.fill_between(hours, low, high, color=colour, alpha=0.18, linewidth=0)
                axes.vlines(hours, low, high, color=colour, alpha=0.4)
                axes.plot(hours, values, f"{marker}-", color=colour, markersize=4, label=name)
        if figures.test_curve:
            axes.legend(loc="center right", frameon=False)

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
