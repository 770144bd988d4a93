"""Simulated annotators. They copy the file's labels, and differ in their times and mistakes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from labelthrift.core.values import NOTHING_OFFERED, Judgement
from labelthrift.offline.simulation.effort import (
    NOISE,
    Effort,
    fixed_cost_seconds,
    non_linear_seconds,
    standard_seconds,
)
from labelthrift.offline.simulation.reactions import TRUSTING, Habits
from labelthrift.offline.simulation.team import REALISTIC, Member

if TYPE_CHECKING:
    from labelthrift.offline.simulation.splits import Split

STANDARD, RECORDED = "standard", "recorded"
Label = TypeVar("Label")


@dataclass(frozen=True)
class Annotator:
    description: str
    seconds: Callable[[Effort], float] | None  # None replays the recorded lead times
    misses: float = 0.0
    team: tuple[Member, ...] = ()  # they take its place, and err by the order of their work
    habits: Habits = field(default_factory=Habits)

    def work(self, split: "Split", seed: int) -> dict[int, Judgement]:
        """What they would submit for each task. It does not depend on the order of work."""
        texts, draws = split.texts, np.random.default_rng([seed, 1])
        # Where several people labelled a task, one of them does so again.
        gold = {**split.gold} | {
            task: own[draws.integers(len(own))] for task, own in split.versions.items()
        }
        gold = {task: replace(each, offered=NOTHING_OFFERED) for task, each in gold.items()}
        if self.seconds is None:
            return dict(gold)
        random = np.random.default_rng(seed)
        noises = random.lognormal(sigma=NOISE, size=len(gold)).tolist()

        def noticed(labels: Iterable[Label]) -> tuple[Label, ...]:
            return tuple(label for label in labels if random.random() >= self.misses)

        work = {}
        for (task, each), noise in zip(gold.items(), noises, strict=True):
            each = replace(each, answers=noticed(each.answers))
            if split.pool.instances is None:  # otherwise any spans are given
                each = replace(each, spans=noticed(each.spans))
            seconds = self.seconds(Effort.of(texts[task], each)) * noise
            work[task] = replace(each, lead_time=seconds)
        return work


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
