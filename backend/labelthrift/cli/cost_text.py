"""The cost of an export, for a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from labelthrift.cli.terminal import console, table
from labelthrift.offline.cost.figures import HOUR, Cost
from labelthrift.offline.simulation.findings import duration


def print_cost(cost: Cost) -> None:
    out = console()
    for section in (_totals, _pace, _drivers, _outliers, _errors, _remaining):
        for part in section(cost):
            out.print(part)
    for note in cost.notes:
        out.print(f"Note: {note}")


def _totals(cost: Cost) -> Iterator[RenderableType]:
    timed = cost.annotations - cost.untimed
    yield (
        f"{timed:,} {'annotation' if timed == 1 else 'annotations'} by {len(cost.pace)} "
        f"{'person' if len(cost.pace) == 1 else 'people'} took {_hours(cost.hours)}, or "
        f"{_hours(cost.clipped_hours)} with outliers clipped."
    )
    if cost.untimed or cost.skips:
        yield f"Left out: {cost.untimed:,} without a lead time or text, and {cost.skips:,} skips."


def _pace(cost: Cost) -> Iterator[RenderableType]:
    yield "\nPace. The last column compares each person with the team's model on the same tasks."
    yield table(
        ("Annotator", "Annotations", "Time", "Clipped", "Median", "Relative time"),
        (
            (
                *(each.id, f"{each.annotations:,}", _hours(each.hours)),
                *(_hours(each.clipped_hours), duration(each.median_seconds)),
                f"{each.relative_time:.2f}",
            )
            for each in cost.pace
        ),
    )


def _drivers(cost: Cost) -> Iterator[RenderableType]:
    if not cost.drivers:
        return
    yield "What drives the time. Words, IDF and syntactic entropy all grow with the text."
    yield table(
        ("Feature", "Seconds each", "Share of the time"),
        ((each.feature, f"{each.seconds_each:.2f}", f"{each.share:.0%}") for each in cost.drivers),
    )


def _outliers(cost: Cost) -> Iterator[RenderableType]:
    yield f"Outliers: {cost.too_long:,} far longer than predicted, {cost.too_short:,} far shorter."
    if cost.outliers:
        yield table(
            ("Annotation", "Annotator", "Took", "Predicted"),
            (
                (
                    str(it.annotation),
                    it.annotator,
                    *map(duration, (it.seconds, it.predicted_seconds)),
                )
                for it in cost.outliers
            ),
        )


def _errors(cost: Cost) -> Iterator[RenderableType]:
    if None not in cost.error_factor.values():
        yield "Error factor, five-fold. At 2, a typical prediction is double or half the real time."
        yield table(
            ("Model", "Spans known", "Before labelling"),
            (
                (name, f"{factor:.2f}", f"{cost.error_factor_unlabelled[name]:.2f}")
                for name, factor in cost.error_factor.items()
            ),
        )


def _remaining(cost: Cost) -> Iterator[RenderableType]:
    rest = cost.remaining
    if rest.tasks:
        yield (
            f"The {rest.tasks:,} unlabelled tasks will take about {_hours(rest.hours)} for one "
            f"annotation each, or {_hours(rest.hours_with_outliers)} with outliers as so far."
        )
    else:
        yield (
            "The export holds no unlabelled task. Each 1,000 more annotations like these will "
            f"take about {_hours(cost.hours_per_1000)}."
        )


def _hours(hours: float) -> str:
    return duration(hours * HOUR)
