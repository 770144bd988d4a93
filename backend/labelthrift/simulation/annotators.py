"""Simulated annotators. They copy the file's labels, and differ in their times and mistakes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from labelthrift.core.values import NOTHING_OFFERED, Judgement
from labelthrift.simulation.effort import (
    NOISE,
    fixed_cost_seconds,
    non_linear_seconds,
    standard_seconds,
)
from labelthrift.simulation.reactions import STUDIED, TRUSTING, Habits
from labelthrift.simulation.team import REALISTIC, Member

if TYPE_CHECKING:
    from labelthrift.simulation.splits import Split

STANDARD = "standard"
RECORDED = "recorded"


@dataclass(frozen=True)
class Annotator:
    """One kind of simulated annotator, as `--annotator` names it."""

    description: str
    seconds: Callable[[str, Judgement], float] | None  # None replays the recorded lead times
    misses: float = 0.0
    team: tuple[Member, ...] = ()  # they take its place, and err by the order of their work
    habits: Habits = STUDIED

    def work(self, split: "Split", seed: int) -> dict[int, Judgement]:
        """What they would submit for each task. It does not depend on the order of work."""
        version_chance = np.random.default_rng([seed, 1])
        chance = np.random.default_rng(seed)
        noises = iter(chance.lognormal(sigma=NOISE, size=len(split.gold)).tolist())

        def noticed(marks: Iterable[Any]) -> tuple[Any, ...]:
            return tuple(mark for mark in marks if chance.random() >= self.misses)

        work = {}
        for task, gold in split.gold.items():
            # Where several people labelled a task, one of them does so again.
            if versions := split.versions.get(task):
                gold = versions[version_chance.integers(len(versions))]
            submitted = replace(gold, offered=NOTHING_OFFERED, answers=noticed(gold.answers))
            if split.pool.instances is None:  # otherwise any spans are given
                submitted = replace(submitted, spans=noticed(gold.spans))
            seconds = gold.lead_time
            if self.seconds:
                seconds = self.seconds(split.texts[task], submitted) * next(noises)
            work[task] = replace(submitted, lead_time=seconds and seconds + split.context)
        return work

    def seconds_by_hand(self, split: "Split") -> float:
        """How long they would take to label every task of the pool."""
        return sum(work.lead_time or 0 for work in self.work(split, seed=0).values())


ANNOTATORS = {
    STANDARD: Annotator("a simulated annotator", standard_seconds),
    "fixed-cost": Annotator("a simulated annotator with mostly fixed times", fixed_cost_seconds),
    "non-linear": Annotator("a simulated annotator with non-linear times", non_linear_seconds),
    "careless": Annotator("a simulated annotator who misses 15%", standard_seconds, misses=0.15),
    "study": Annotator(
        "a simulated annotator who misses 8% and mislabels 5%",
        standard_seconds,
        team=(Member(misses=0.08, swaps=0.055),),
    ),
    "trusting": Annotator(
        "a simulated annotator who lets half of the model's mistakes through",
        standard_seconds,
        habits=TRUSTING,
    ),
    "team": Annotator(
        "a simulated team of four who err and tire", standard_seconds, team=REALISTIC
    ),
    RECORDED: Annotator("simulated annotators with the export's labels and lead times", None),
}
