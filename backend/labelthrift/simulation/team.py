"""A simulated team that errs as real people do: each at their own rate, and more as they tire."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from math import inf
from typing import TypeVar

import numpy as np

from labelthrift.core.questions import TaskType, first_job
from labelthrift.core.values import Answer, Judgement, Span
from labelthrift.simulation.effort import NOISE, Material, standard_seconds

Mark = TypeVar("Mark", Span, Answer)
# Somebody who has stopped reading submits a task in about this time.
UNREAD_SECONDS = 1.0


@dataclass(frozen=True)
class Member:
    """One person of a simulated team, with their speed and their chances of a mistake."""

    slowness: float = 1.0
    misses: float = 0.0
    swaps: float = 0.0
    fatigue: float = 0.0  # both rates grow by this share in each hour of their work
    stops_reading: tuple[float, float] = (inf, inf)  # from and until which of their own tasks


# The rates are within what Rodrigues et al. found of paid workers. One person in four is poor.
REALISTIC = (
    Member(1.2, misses=0.05, swaps=0.03, fatigue=0.5),
    Member(1.0, misses=0.12, swaps=0.06, fatigue=1.0),
    Member(0.8, misses=0.35, swaps=0.12, fatigue=1.0),
    Member(0.9, misses=0.10, swaps=0.05, fatigue=0.5, stops_reading=(50, 130)),
)


@dataclass(frozen=True, eq=False)
class Team:
    """Several simulated annotators.

    They work side by side, so a task goes to whoever is new to it and has worked the least.
    """

    members: tuple[Member, ...]
    material: Material
    seed: int

    def answer(self, gold: Judgement, done: Collection[Judgement]) -> Judgement:
        """What the next member submits for this task, after the work that is `done`.

        The same call always gives the same annotation. Members' ids start at 1.
        """
        spent = dict.fromkeys(range(1, len(self.members) + 1), 0.0)
        for work in done:
            spent[work.annotator] += work.lead_time or 0
        authors = [work.annotator for work in done if work.task_id == gold.task_id]
        person = min(spent, key=lambda who: (who in authors, spent[who]))
        member = self.members[person - 1]
        turn = [work.annotator for work in done].count(person)
        chance = np.random.default_rng([self.seed, gold.task_id, *authors])
        noise = chance.lognormal(sigma=NOISE)
        tiredness = 1 + member.fatigue * spent[person] / 3600
        is_unread = member.stops_reading[0] <= turn < member.stops_reading[1]
        # Somebody who does not read misses and swaps all that they can.
        rates = (1.0, 1.0) if is_unread else (member.misses * tiredness, member.swaps * tiredness)
        submitted = replace(
            gold, annotator=person, answers=self._with_slips(gold.answers, *rates, chance)
        )
        if first_job(self.material.questions) is TaskType.SPANS:  # otherwise any spans are given
            submitted = replace(submitted, spans=self._with_slips(gold.spans, *rates, chance))
        seconds = (
            standard_seconds(self.material.texts[gold.task_id], submitted) + self.material.context
        )
        seconds = UNREAD_SECONDS if is_unread else seconds * member.slowness
        return replace(submitted, lead_time=seconds * noise)

    def _with_slips(
        self, marks: tuple[Mark, ...], misses: float, swaps: float, chance: np.random.Generator
    ) -> tuple[Mark, ...]:
        """Miss and swap some of these marks. Where one class must apply, nothing can be missed."""
        submitted = set()
        questions = {asked.name: asked for asked in self.material.questions}
        for mark in marks:
            question = questions.get(mark.question)
            is_needed = question and (question.exclusive or question.usually_one)
            if chance.random() < misses and not is_needed:
                continue
            others = [label for label in question.labels if label != mark.label] if question else []
            is_swapped = chance.random() < swaps and others
            submitted.add(
                replace(mark, label=others[chance.integers(len(others))]) if is_swapped else mark
            )
        return tuple(sorted(submitted))
