"""What labelthrift has found out about a project, in the words of one catalogue.

The code decides which findings hold and gives their values. `catalogue.toml` has every word, and
says who may read each finding and what remedies it. Pages, `status` and the report only choose.
"""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.resources import files
from math import ceil, floor
from string import Formatter
from typing import Any, Literal

CATALOGUE = tomllib.loads(files(__package__).joinpath("catalogue.toml").read_text("utf-8"))
# A list of labels names only this many, and counts the others.
MOST_NAMED = 5


@dataclass(frozen=True)
class Finding:
    """It is worded when it is made, so a stored one needs no entry in a later catalogue."""

    code: str
    text: str
    headline: str = ""
    # A concern names a person, a warning puts the figures in doubt, and data was set aside.
    level: Literal["concern", "warning", "note", "data"] = "note"
    audience: Literal["manager", "client"] = "manager"
    action: str = ""  # what a piece of advice asks for, as `status --json` names it
    button: str = ""  # the title of its remedy
    link: str = ""  # where that leads, from the project's overview
    redo: str = ""  # or else the work that it has done again, as --redo names it
    person: str = ""  # the id of the annotator whom a concern is about

    def __str__(self) -> str:
        return self.text


def finding(code: str, /, **values: object) -> Finding:
    """Word the catalogue's entry of this code with these values."""
    fields: dict[str, Any] = {
        name: _Wording().format(template, **values).strip()
        for name, template in CATALOGUE[code].items()
    }
    return Finding(code, **fields)


def say(code: str, /, **values: object) -> str:
    """Give only the text of a finding, for a place that has no button."""
    return finding(code, **values).text


def hours_text(hours: float) -> str:
    return f"{hours * 60:.0f} min" if hours < 1 else f"{hours:,.1f} h"


def _named(labels: Sequence[str]) -> str:
    more = f" and {len(labels) - MOST_NAMED} more" if len(labels) > MOST_NAMED else ""
    return ", ".join(f'"{label}"' for label in labels[:MOST_NAMED]) + more


def audited_text(figure: Any) -> str:
    """Word an audited figure. Its range is rounded outwards, so that no rounding passes a goal."""
    return (
        f"{figure.value:.3f} ({_rounded_down(figure.low)} to {ceil(figure.high * 1000) / 1000:.3f})"
    )


def _rounded_down(share: float) -> str:
    return f"{floor(share * 1000) / 1000:.3f}"


f1_text = "{0.value:.2f} ({0.low:.2f} to {0.high:.2f})".format
# What the catalogue may put after a colon, besides Python's own formats.
FORMATS: dict[str, Callable[[Any], str]] = {
    "f1": f1_text,
    "audited": audited_text,
    "floor": _rounded_down,
    "hours": hours_text,
    "named": _named,
    "percent": lambda share: f"{100 * share:g}%",
    "day": lambda moment: f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d}",
    "minute": lambda moment: f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M}",
    "second": lambda moment: f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%S}",
}


class _Wording(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        return FORMATS[format_spec](value) if format_spec in FORMATS else format(value, format_spec)
