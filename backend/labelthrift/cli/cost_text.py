"""The cost of an export, for a terminal."""

from typing import Any

from labelthrift.cli.terminal import console, print_table
from labelthrift.simulation.cost_study import HOUR
from labelthrift.simulation.findings import duration


def print_cost(cost: dict[str, Any]) -> None:
    """Print the figures of `CostStudy.cost` as sentences and tables."""
    say = console().print
    timed = cost["annotations"] - cost["untimed"]
    people = len(cost["pace"])
    say(
        f"{timed:,} {'annotation' if timed == 1 else 'annotations'} by {people} "
        f"{'person' if people == 1 else 'people'} took {_hours(cost['hours'])}, or "
        f"{_hours(cost['clipped_hours'])} with outliers clipped."
    )
    if cost["untimed"] or cost["skips"]:
        say(
            "Left out: {untimed:,} without a lead time or text, and {skips:,} skips.".format_map(
                cost
            )
        )

    say("\nPace. The last column compares each person with the team's model on the same tasks.")
    _print_records(
        cost["pace"],
        id=("Annotator", str),
        annotations=("Annotations", "{:,}".format),
        hours=("Time", _hours),
        clipped_hours=("Clipped", _hours),
        median_seconds=("Median", duration),
        relative_time=("Relative time", "{:.2f}".format),
    )
    if cost["drivers"]:
        say("What drives the time. Words, IDF and syntactic entropy all grow with the text.")
    _print_records(
        cost["drivers"],
        feature=("Feature", str),
        seconds_each=("Seconds each", "{:.2f}".format),
        share=("Share of the time", "{:.0%}".format),
    )
    say(
        "Outliers: {too_long:,} far longer than predicted, {too_short:,} far shorter.".format_map(
            cost
        )
    )
    _print_records(
        cost["outliers"],
        annotation=("Annotation", str),
        annotator=("Annotator", str),
        seconds=("Took", duration),
        predicted_seconds=("Predicted", duration),
    )
    if None not in cost["error_factor"].values():
        say("Error factor, five-fold. At 2, a typical prediction is double or half the real time.")
        rows = [
            (name, f"{factor:.2f}", f"{cost['error_factor_unlabelled'][name]:.2f}")
            for name, factor in cost["error_factor"].items()
        ]
        print_table(("Model", "Spans known", "Before labelling"), rows)

    rest = cost["remaining"]
    if rest["tasks"]:
        say(
            f"The {rest['tasks']:,} unlabelled tasks will take about {_hours(rest['hours'])} for "
            f"one annotation each, or {_hours(rest['hours_with_outliers'])} with outliers as so "
            "far."
        )
    else:
        say(
            "The export holds no unlabelled task. Each 1,000 more annotations like these will "
            f"take about {_hours(cost['hours_per_1000'])}."
        )
    for note in cost["notes"]:
        say(f"Note: {note}")


def _print_records(records: list[dict[str, Any]], **columns: Any) -> None:
    """Print a table. Each keyword is a key of the records, with its title and how it is shown."""
    rows = [[show(record[key]) for key, (_, show) in columns.items()] for record in records]
    print_table([title for title, _ in columns.values()], rows)


def _hours(hours: float) -> str:
    return duration(hours * HOUR)
