"""F1 against annotator hours, drawn as SVG."""

from functools import lru_cache
from threading import Lock

from matplotlib import rc_context
from matplotlib.figure import Figure

from labelthrift.evaluation.records import Measurement
from labelthrift.simulation.plots import svg

# Up to this many hours, the axis counts minutes.
LONGEST_IN_MINUTES = 2
# Matplotlib's settings are global, and pages are served from several threads.
_DRAWING = Lock()
# Whatever is drawn in this colour follows the reader's theme.
INK = "#010203"
COLOURS = {"axes.facecolor": "none"} | dict.fromkeys(
    ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), INK
)
IN_BOTH_THEMES = "svg{color:#55606e} @media (prefers-color-scheme: dark){svg{color:#a9b4c2}}"
LINES = ("#2b8fd0", "#e0701f")


@lru_cache(maxsize=32)
def curve_svg(figures: Measurement) -> str:
    """Draw F1 with its interval against the time spent.

    It is cached, since the same measurement is shown on every load of a page.
    """
    with _DRAWING, rc_context(COLOURS):  # type: ignore[arg-type]
        figure = Figure(figsize=(6, 3), layout="constrained")
        axes = figure.subplots()
        points = *figures.curve, *figures.test_curve
        is_short = all(point.hours < LONGEST_IN_MINUTES for point in points)
        unit, scale = ("Minutes", 60) if is_short else ("Hours", 1)
        curves = {"random tasks": figures.curve, "test set": figures.test_curve}
        for (name, curve), colour, marker in zip(curves.items(), LINES, "os", strict=False):
            if curve:
                times = [scale * point.hours for point in curve]
                values = [point.f1.value for point in curve]
                low = [point.f1.low for point in curve]
                high = [point.f1.high for point in curve]
                axes.fill_between(times, low, high, color=colour, alpha=0.18, linewidth=2)
                axes.plot(times, values, f"{marker}-", color=colour, markersize=4, label=name)
        if figures.test_curve:
            axes.legend(loc="lower right", frameon=False)

        axes.set(xlabel=f"{unit} of labelling", ylabel="F1", xlim=(0, None))
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        figure.set_facecolor("none")
        return (
            svg(figure)
            .replace(INK, "currentColor")
            .replace("</style>", f"{IN_BOTH_THEMES}</style>", 1)
        )
