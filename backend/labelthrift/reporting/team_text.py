"""Who needs help and what to do about it, in a manager's words."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from labelthrift.core.selections import TaskRanges, WorkFilter
from labelthrift.evaluation.records import Departure, Measurement
from labelthrift.options import ProjectOptions
from labelthrift.people.rates import Concern
from labelthrift.people.spells import Spell
from labelthrift.selection.activity import IDLE_SECONDS
from labelthrift.store.records import Report

# What each concern is, and what to do. The gravest comes first.
CONCERNS: dict[Concern, tuple[str, str]] = {
    "unread": ("has submitted {count} tasks faster than anybody could read them", "Talk to them."),
    "misses": (
        "has left out far more than is usual here, over {count} tasks",
        "Go through their examples on the team's page with them, or suggest a break.",
    ),
    "mislabels": (
        "has chosen a wrong label far more often than is usual here, over {count} tasks",
        "Go through the guidelines with them, using their examples on the team's page.",
    ),
}
WITHOUT_LEAD = (
    "F1 is only agreement with the team, so it cannot show a mistake that everybody makes. Name "
    "somebody whose labels are right as --lead. A quarter of an hour of their time measures F1 "
    "against them, shows where the team departs from them, and corrects the model."
)


@dataclass(frozen=True)
class Alert:
    """A warning about a person. The dashboard has a button where `status` names the flag."""

    annotator: int
    text: str
    tasks: int  # that could be labelled again
    whose: str  # as --redo names those tasks

    def __str__(self) -> str:
        redo = f" To have {self.tasks:,} tasks labelled again, add {self.whose} to --redo."
        return self.text + redo * bool(self.tasks)


def all_spells(figures: Measurement) -> list[Spell]:
    return [spell for person in figures.people for spell in person.spells]


def current_concerns(spells: Collection[Spell]) -> dict[int, Spell]:
    """The gravest spell that each person is in."""
    current = (spell for spell in spells if spell.is_current)
    by_gravity = sorted(current, key=lambda spell: -[*CONCERNS].index(spell.concern))
    return {spell.annotator: spell for spell in by_gravity}


def alerts_of(spells: Collection[Spell], report: Report, options: ProjectOptions) -> list[Alert]:
    """Warn of a spell while it goes on, until the manager has its tasks redone.

    Unread work gets a warning after its end too, as long as it leaves tasks without usable labels.
    """
    current = current_concerns(spells).values()
    found = []
    whose = WorkFilter.parse(options.redo)
    tests = TaskRanges.parse(options.test_tasks)
    for spell in (spell for spell in spells if spell in current or spell.concern == "unread"):
        # The option counts at once, and not only when the next round has queued the tasks.
        if all(whose.names(spell.annotator, moment) for moment in (spell.since, spell.until)):
            continue
        tasks = np.array(spell.undone, dtype=np.int64)
        undone = len(np.setdiff1d(tasks[~tests.hold(tasks)], report.redo))
        is_in_hand = whose.names(spell.annotator, spell.until) or np.isin(tasks, report.redo).any()
        goes_on = spell.is_current and time.time() - spell.until < IDLE_SECONDS
        if undone or (goes_on and not is_in_hand):
            what, advice = CONCERNS[spell.concern]
            name = report.names.get(spell.annotator, "Somebody")
            text = f"{name} {what.format(count=f'{len(spell.annotations):,}')}, {_when(spell)}."
            found.append(
                Alert(
                    spell.annotator,
                    f"{text} Colleagues' work on some of those tasks bears that out. {advice}",
                    undone,
                    _whose(spell),
                )
            )
    return found


def departure_sentence(each: Departure) -> str:
    if each.team is None:
        what = f"leaves out what the lead calls {each.lead}"
    elif each.lead is None:
        what = f"says {each.team} where the lead says nothing"
    elif each.team == each.lead:
        what = f"gives {each.team} other bounds than the lead"
    else:
        what = f"says {each.team} where the lead says {each.lead}"
    return f"The team {what}, {each.count:,} times in {each.of:,}."


def _when(spell: Spell) -> str:
    since, until = (datetime.fromtimestamp(moment, UTC) for moment in (spell.since, spell.until))
    start = f"{since:%Y-%m-%d %H:%M}"
    return f"since {start} UTC" if spell.is_current else f"from {start} to {until:%H:%M} UTC"


def _whose(spell: Spell) -> str:
    since, until = (datetime.fromtimestamp(moment, UTC) for moment in (spell.since, spell.until))
    return f"{spell.annotator}:{since:%Y-%m-%dT%H:%M:%S}..{until:%Y-%m-%dT%H:%M:%S}"
