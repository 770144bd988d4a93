"""What an audit's sample shows of all the labels: precision, recall and F1, each with its range."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import hypot
from typing import NamedTuple

import numpy as np

from labelthrift.core.questions import Question
from labelthrift.core.scores import MARKED, PREDICTED, errors_and_answers
from labelthrift.core.values import Answer, IntArray
from labelthrift.evaluation.proof import highest_rate, independent_trials, lowest_rate
from labelthrift.evaluation.records import INTERVAL, Estimate

# A label gets figures of its own if the auditors gave it this often.
FEWEST_OF_LABEL = 10
# The model labels about as well as the team if it is shown to be at most this far behind.
SMALL_GAP = 0.02


@dataclass(frozen=True)
class Part:
    """The quality of some of the labels. A figure is None if the sample has no answer for it."""

    tasks: int
    checked: int
    f1: Estimate | None
    precision: Estimate | None
    recall: Estimate | None


@dataclass(frozen=True)
class Statement:
    whole: Part  # as it is delivered, with the corrections of a lead
    people: Part  # this part and the next are as they were frozen, without the auditors' own tasks
    model: Part
    labels: dict[str, Part]
    unchecked: int  # the tasks of the sample that no auditor has labelled blank
    auditors: dict[int, int]  # how many tasks each one checked

    @property
    def is_model_as_good(self) -> bool:
        """Whether the low end of the range of the difference shows the model to match the team."""
        model = self.model.f1
        people = self.people.f1
        if model is None or people is None:
            return False
        luck = hypot(model.value - model.low, people.high - people.value)
        return model.value - people.value - luck >= -SMALL_GAP


class Compared(NamedTuple):
    """A task of the sample, with its frozen labels and its auditor's."""

    given: set[Answer]
    true: set[Answer]
    is_by_people: bool
    auditor: int | None  # None if nobody has checked it


def label_titles(marks: Iterable[Answer], questions: Sequence[Question]) -> list[str]:
    """Name each answer's label, together with its question where there are several."""
    return [f"{mark.question}: {mark.label}" if questions[1:] else mark.label for mark in marks]


def statement_of(
    sample: Sequence[Compared],
    questions: Sequence[Question],
    sizes: tuple[int, int, int],
    right_labels: Mapping[str, int],
    is_corrected: bool,
    risk: float,
) -> Statement:
    """Work out the figures of the whole, of each part and of each label.

    `sizes` count the tasks of people, of the model, and those taken as right with `right_labels`.
    If the sample `is_corrected`, the auditors' labels replace the frozen ones and count as right.
    """
    checked = [task for task in sample if task.auditor is not None]
    tallies = [
        [
            Counter(label_titles(marks, questions))
            for marks in (task.given & task.true, task.given, task.true)
        ]
        for task in checked
    ]
    labels = sorted(
        {label for of_task in tallies for tally in of_task for label in tally} | {*right_labels}
    )
    # These are the match counts of each checked task and label.
    counts = np.array(
        [[[tally[label] for tally in of_task] for label in labels] for of_task in tallies], int
    )
    counts = counts.reshape(len(checked), len(labels), 3)
    delivered = counts[:, :, [MARKED] * 3] if is_corrected else counts
    certain = (
        delivered.sum(axis=0) + np.array([right_labels.get(label, 0) for label in labels])[:, None]
    )

    usual_size = max(sum(len(task.given) for task in checked), 1) / max(len(checked), 1)

    def part(
        rows: IntArray, known: IntArray, drawn: Sequence[Compared], drawable: int, tasks: int
    ) -> Part:
        """Estimate the figures of `tasks` tasks. Of those `drawable`, `rows` were checked."""
        # A large task that is unchecked may hide more errors, so it counts as several.
        unchecked = sum(
            max(len(task.given) / usual_size, 1) for task in drawn if task.auditor is None
        )
        figures = (
            share_right(rows, known, sides, drawable - len(drawn), unchecked, risk)
            for sides in ((PREDICTED, MARKED), (PREDICTED,), (MARKED,))
        )
        return Part(tasks, len(rows), *figures)

    def part_of(is_by_people: bool, tasks: int) -> Part:
        """Estimate the figures of people's frozen labels alone, or of the model's."""
        rows = counts[[task.is_by_people == is_by_people for task in checked]].sum(axis=1)
        drawn = [task for task in sample if task.is_by_people == is_by_people]
        return part(rows, rows.sum(axis=0), drawn, tasks, tasks)

    by_people, by_model, _ = sizes
    of_all = sample, by_people + by_model, sum(sizes)
    return Statement(
        whole=part(counts.sum(axis=1), certain.sum(axis=0), *of_all),
        people=part_of(is_by_people=True, tasks=by_people),
        model=part_of(is_by_people=False, tasks=by_model),
        labels={
            label: part(counts[:, column], certain[column], *of_all)
            for column, label in enumerate(labels)
            if counts[:, column, MARKED].sum() >= FEWEST_OF_LABEL
        },
        unchecked=len(sample) - len(checked),
        auditors=Counter(task.auditor for task in checked if task.auditor is not None),
    )


def share_right(
    sample: IntArray,
    known: IntArray,
    sides: Sequence[int],
    undrawn: int,
    unchecked: float,
    risk: float,
) -> Estimate | None:
    """Estimate F1, precision or recall, by the `sides` of the match counts, as a ratio of sums.

    The `known` counts are certain, and the `undrawn` tasks err at about the rate of the `sample`.
    An `unchecked` task may be wholly wrong or wholly right, and so may its like among the undrawn.
    """
    errors, answers = errors_and_answers(sample, sides)
    if not answers.any():
        return None
    rate = errors.sum() / answers.sum()
    # The undrawn tasks are a sample too, so the fewer they are, the further their rate can stray.
    trials = independent_trials(errors, answers, len(sides)) * undrawn / (undrawn + len(sample))
    unknown = trials * unchecked / len(sample)
    highest = highest_rate(rate * trials + unknown, trials + unknown, risk)
    lowest = lowest_rate(rate * trials, trials + unknown, INTERVAL[0])
    # These have the likeliest case, the worst and the best.
    wrong_tasks = undrawn * np.array([rate, highest, lowest]) + unchecked * np.array([rate, 1, 0])
    known_errors, known_answers = errors_and_answers(known, sides)
    all_answers = max(known_answers + (undrawn + unchecked) * answers.mean(), 1)
    return Estimate(*(1 - (known_errors + wrong_tasks * answers.mean()) / all_answers).tolist())
