"""How large an audit must be, and how much more work makes the proof of a goal cheapest."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from labelthrift.evaluation.proof import highest_rate, risk_after
from labelthrift.evaluation.records import Corpus, Stage

# An audit is likely to pass if the errors that are expected would pass at this part of its risk.
# That leaves room for an unlucky sample, so that about four such audits in five pass.
CAUTION = 0.15
# What more work will bring is only a forecast, so it must spare this many times its own hours.
WEIGHT_OF_WORK = 1.5
# An audit draws at least so many tasks, where there are that many.
SMALLEST_SAMPLE = 10
# These shares of the unchecked tasks are considered for a sample. More would be no sample.
SHARES = np.geomspace(0.0005, 0.5, 80)


@dataclass(frozen=True)
class Way:
    """More labelling, and then an audit that is likely to pass."""

    hours: float
    audit_hours: float


def sample_size(corpus: Corpus, minutes: float) -> int:
    """Count the tasks that an audit of these minutes draws."""
    tasks = max(round(60 * minutes / corpus.seconds_per_task), SMALLEST_SAMPLE)
    return min(tasks, corpus.stages[0].unchecked)


def expected_low(corpus: Corpus, stage: Stage, tasks: Any, risk: float) -> Any:
    """Predict the low end of an audit's range, for a number of tasks or an array of them.

    It is 1 - the unchecked share of the tasks * their error rate. Outside the sample, that rate is
    Clopper and Pearson's upper bound, if the sample has just the errors that are expected.
    """
    all_tasks = 3600 * corpus.hours_by_hand / corpus.seconds_per_task
    unchecked_share = max(stage.unchecked, 1) / all_tasks
    rate = min((1 - stage.audited_f1) / unchecked_share, 1)
    unseen_share = 1 - tasks / max(stage.unchecked, 1)
    trials = corpus.trials_per_task * tasks * unseen_share
    in_sample = 0 if corpus.is_corrected else (1 - unseen_share) * rate
    return 1 - unchecked_share * (
        in_sample + unseen_share * highest_rate(rate * trials, trials, risk)
    )


def cheapest_way(corpus: Corpus, goal: float, failures: int) -> Way | None:
    """Find the stage at which work and audit together take least. None if no audit would pass."""
    ways = []
    # An audit is to prove the goal, and not to reach it by correcting much of the project.
    for stage in (stage for stage in corpus.stages if stage.unchecked and stage.audited_f1 >= goal):
        sizes = (SHARES * stage.unchecked).clip(min=min(SMALLEST_SAMPLE, stage.unchecked))
        passing = sizes[expected_low(corpus, stage, sizes, CAUTION * risk_after(failures)) >= goal]
        if len(passing):
            ways.append(Way(stage.hours, float(passing[0]) * corpus.seconds_per_task / 3600))
    return min(ways, key=lambda way: WEIGHT_OF_WORK * way.hours + way.audit_hours, default=None)
