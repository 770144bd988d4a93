"""What an audit's sample shows of all the labels: precision, recall and F1, each with its range."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelthrift.core.scores import MARKED, PREDICTED, errors_and_answers, score
from labelthrift.core.values import Answer, BoolArray, IntArray
from labelthrift.evaluation.proof import highest_rate, independent_trials, lowest_rate
from labelthrift.evaluation.records import INTERVAL, Estimate

# A label gets figures of its own if the auditors gave it this often.
FEWEST_OF_LABEL = 10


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
    people: Part  # this part and the next leave out whatever the auditors have labelled
    model: Part
    labels: dict[str, Part]
    taken_as_right: int  # the tasks that the auditors had labelled before
    skipped: int
    auditors: dict[int, int]  # how many tasks each one checked

    @property
    def parts(self) -> dict[str, Part]:
        """Every part that has figures, by its title in a table."""
        labels = {f'The label "{label}"': part for label, part in self.labels.items()}
        parts = {
            "All labels": self.whole,
            "People's part": self.people,
            "The model's part": self.model,
        }
        return {title: part for title, part in (parts | labels).items() if part.f1}


@dataclass(frozen=True, eq=False)
class Sample:
    """The tasks that the auditors have labelled, and how many more they have skipped."""

    given: Sequence[set[Answer]]  # the frozen labels
    true: Sequence[set[Answer]]
    is_by_people: BoolArray
    skipped: int
    auditors: Counter[int]


def statement_of(
    sample: Sample,
    sizes: tuple[int, int],
    taken_as_right: Sequence[set[Answer]],
    is_corrected: bool,
    risk: float,
) -> Statement:
    """Work out the figures. `sizes` are the people's and the model's tasks that could be drawn.

    If the sample `is_corrected`, the auditors' labels replace the frozen ones and count as right.
    """
    every_side = (*sample.given, *sample.true, *taken_as_right)
    labels = sorted({(mark.question, mark.label) for marks in every_side for mark in marks})
    columns = {label: column for column, label in enumerate(labels)}

    def counted(given: Sequence[set[Answer]], true: Sequence[set[Answer]]) -> IntArray:
        found, marked = (
            {
                (row, columns[mark.question, mark.label], mark)
                for row, marks in enumerate(side)
                for mark in marks
            }
            for side in (given, true)
        )
        return score(found, marked, len(given), len(labels))

    counts = counted(sample.given, sample.true)
    delivered = [*(sample.true if is_corrected else sample.given), *taken_as_right]
    known = counted(delivered, [*sample.true, *taken_as_right]).sum(axis=0)
    unseen = sum(sizes) - len(counts)

    def part(tasks: int, rows: IntArray, known_counts: IntArray, unseen_tasks: int) -> Part:
        figures = (
            share_right(rows, known_counts, sides, unseen_tasks, sample.skipped, risk)
            for sides in ((PREDICTED, MARKED), (PREDICTED,), (MARKED,))
        )
        return Part(tasks, len(rows), *figures)

    tasks = sum(sizes) + len(taken_as_right)
    by_task = counts.sum(axis=1)
    people, model = (
        part(size, by_task[own], by_task[own].sum(axis=0), size - own.sum())
        for size, own in zip(sizes, (sample.is_by_people, ~sample.is_by_people), strict=True)
    )
    has_one_question = len({question for question, _ in labels}) == 1
    return Statement(
        whole=part(tasks, by_task, known.sum(axis=0), unseen),
        people=people,
        model=model,
        labels={
            label if has_one_question else f"{question}: {label}": part(
                tasks, counts[:, column], known[column], unseen
            )
            for (question, label), column in columns.items()
            if counts[:, column, MARKED].sum() >= FEWEST_OF_LABEL
        },
        taken_as_right=len(taken_as_right),
        skipped=sample.skipped,
        auditors=dict(sample.auditors),
    )


def share_right(
    sample: IntArray, known: IntArray, sides: Sequence[int], unseen: int, skipped: int, risk: float
) -> Estimate | None:
    """Estimate F1, precision or recall, by the `sides` of the match counts, as a ratio of sums.

    The `known` counts are certain. The `unseen` tasks err at about the rate of the `sample`.
    A skipped task may be wholly wrong or wholly right, so it widens the range at both ends.
    """
    errors, answers = errors_and_answers(sample, sides)
    if not answers.any():
        return None
    rate = errors.sum() / answers.sum()
    # The unseen tasks are a sample too, so the fewer they are, the further their rate can stray.
    trials = independent_trials(errors, answers) * unseen / (unseen + len(sample))
    unknown = trials * skipped / len(sample)
    rates = (
        rate,
        highest_rate(rate * trials + unknown, trials + unknown, risk),
        lowest_rate(rate * trials, trials + unknown, INTERVAL[0]),
    )
    known_errors, known_answers = errors_and_answers(known, sides)
    unseen_answers = unseen * answers.mean()
    wrong = (known_errors + np.array(rates) * unseen_answers) / max(
        known_answers + unseen_answers, 1
    )
    return Estimate(*(1 - wrong).tolist())
