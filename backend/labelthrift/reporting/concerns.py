"""Which people and which labels the manager should look at."""

import time
from collections.abc import Iterator

import numpy as np

from labelthrift.core.selections import TaskRanges, WorkFilter
from labelthrift.evaluation.records import Departure, Measurement
from labelthrift.findings import Finding, finding, say
from labelthrift.labelstudio.data_notes import guessing_warning
from labelthrift.options import OFF
from labelthrift.people.rates import Concern
from labelthrift.people.spells import Spell
from labelthrift.selection.activity import IDLE_SECONDS
from labelthrift.store.projects import ProjectStore
from labelthrift.store.reviews import open_suspects
from labelthrift.store.tables import Project

# Somebody who is in several spells at once is told of the gravest, which is the last of these.
BY_GRAVITY: list[Concern] = ["mislabels", "misses", "unread"]
# Once the manager has talked to somebody, they are named again only after this many more tasks.
TASKS_AFTER_A_TALK = 30


def open_concerns(project: Project, figures: Measurement) -> Iterator[Finding]:
    """Name those who need help or work outside the queues, unless the manager has seen to it."""
    report = project.report
    if report.phase == OFF:  # Nobody is watched then, and nothing can be redone.
        return
    strays = (concern for concern in report.findings if concern.level == "concern")
    for concern in (*_spells_to_mend(project, figures), *strays):
        annotations_at_talk = (project.talked or {}).get(concern.person)
        is_due = annotations_at_talk is None or report.annotators[
            int(concern.person)
        ] >= annotations_at_talk + figures.needed(TASKS_AFTER_A_TALK)
        if is_due:
            yield concern


def current_spells(figures: Measurement) -> dict[int, Spell]:
    """Find the gravest spell that each person is in."""
    current = (spell for person in figures.people for spell in person.spells if spell.is_current)
    by_gravity = sorted(current, key=lambda spell: BY_GRAVITY.index(spell.concern))
    return {spell.annotator: spell for spell in by_gravity}


def _spells_to_mend(project: Project, figures: Measurement) -> Iterator[Finding]:
    """Warn of a spell while it goes on, until the manager has its tasks redone.

    Unread work gets a warning after its end too, as long as it leaves tasks without usable labels.
    """
    report = project.report
    current = current_spells(figures).values()
    leads = WorkFilter.parse(project.options.lead).people
    redo = WorkFilter.parse(project.options.redo)
    tests = TaskRanges.parse(project.options.test_tasks)
    spells = (
        spell for person in figures.people if person.id not in leads for spell in person.spells
    )
    for spell in (spell for spell in spells if spell in current or spell.concern == "unread"):
        # The option counts at once, and not only when the next round has queued the tasks.
        if all(redo.names(spell.annotator, moment) for moment in (spell.since, spell.until)):
            continue
        tasks = np.array(spell.undone, dtype=np.int64)
        undone = len(np.setdiff1d(tasks[~tests.hold(tasks)], report.redo))
        is_in_hand = redo.names(spell.annotator, spell.until) or np.isin(tasks, report.redo).any()
        goes_on = spell.is_current and time.time() - spell.until < IDLE_SECONDS
        if undone or (goes_on and not is_in_hand):
            yield finding(
                "concern" if undone else "concern-redone",
                name=report.names.get(spell.annotator, "Somebody"),
                what=say(f"has-{spell.concern}", count=len(spell.annotations)),
                when=say("spell-current" if spell.is_current else "spell-past", spell=spell),
                advice=say(f"help-{spell.concern}"),
                spell=spell,
                tasks=undone,
                hours=undone * figures.hours / figures.annotations,
            )


def label_findings(
    store: ProjectStore, project: Project, figures: Measurement
) -> Iterator[Finding]:
    """Warn of a model that only guesses, and say which older work may lack a newer label."""
    guessing = {score.control for score in figures.questions if score.is_guessing}
    for question in project.questions:
        if question.name in guessing:
            yield guessing_warning(question)
    gone = project.report.unknown_labels
    for label, added_at in project.report.labels_added.items():
        suspects = open_suspects(figures, store.reviews)
        count = sum(suspect.new_label and suspect.label == label for suspect in suspects)
        if gone:
            yield finding("label-replaced", label=label, at=added_at, gone=gone[0])
        else:
            yield finding(
                "label-lacking" if count else "label-added", label=label, at=added_at, count=count
            )


def departure_reason(departure: Departure) -> str:
    """Say how the team departs from the lead."""
    if departure.team is None:
        code = "departs-by-missing"
    elif departure.lead is None:
        code = "departs-by-adding"
    else:
        code = "departs-by-bounds" if departure.team == departure.lead else "departs-by-label"
    return say(code, departure=departure)
