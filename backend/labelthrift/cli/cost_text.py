"""The cost of an export, for a terminal."""

from typing import Any

from labelthrift.cli.terminal import console, print_table
from labelthrift.findings import hours_text


def print_cost(cost: dict[str, Any]) -> None:
    """Print the main figures of `CostStudy.cost`."""
    say = console().print
    say(
        f"{cost['annotations'] - cost['untimed']:,} timed annotations took "
        f"{hours_text(cost['hours'])}, or {hours_text(cost['clipped_hours'])} with outliers "
        f"clipped. Each 1,000 more like them will take about {hours_text(cost['hours_per_1000'])}."
    )
    paces = [
        (
            pace["id"],
            f"{pace['annotations']:,}",
            hours_text(pace["clipped_hours"]),
            f"{pace['relative_time']:.2f}",
        )
        for pace in cost["pace"]
    ]
    print_table(("Annotator", "Annotations", "Clipped", "Against the team's pace"), paces)
    drivers = [(driver["feature"], f"{driver['share']:.0%}") for driver in cost["drivers"]]
    print_table(("What drives the time", "Its share"), drivers)
    rest = cost["remaining"]
    if rest["tasks"]:
        say(f"The {rest['tasks']:,} unlabelled tasks will take about {hours_text(rest['hours'])}.")
    say(*cost["notes"], "--json also has the outliers, and the time models' errors.", sep="\n")
