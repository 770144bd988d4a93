"""Choose the labelled tasks that a colleague is to label blank, within a share of the time."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from labelthrift.core.hashing import drawn_by_weight
from labelthrift.core.values import FloatArray, IntArray, Standing
from labelthrift.evaluation.comparisons import Comparisons
from labelthrift.evaluation.concerns import Suspicion
from labelthrift.evaluation.judged import WORDS_OF_OVERHEAD
from labelthrift.evaluation.work_log import WorkLog

# Spot checks are planned to take at most this share of the team's time.
SHARE_OF_TIME = 0.05
# A check is priced at this many times its expected seconds, since those vary.
SLACK = 1.15
# A run of work is checked until this many of its tasks have been compared.
ENOUGH = 10
# A long run gets one more check for each this many of its tasks.
ONE_MORE_FOR = 50
# Checks that no suspicion asks for leave the time of this many tasks for one that may come.
RESERVE = 2.5
MOST_AT_ONCE = 8


def spot_checks(
    log: WorkLog, compared: Comparisons, suspicions: Sequence[Suspicion], asked: Sequence[int]
) -> tuple[int, ...]:
    """List the tasks to check next, the most urgent first. `asked` are all that were served so far.

    Open suspicions come first. Each person's work is sampled after them, to show its quality.
    """
    work = log.work
    task_ids = log.pool.index.task_ids[work.rows]
    is_open = np.array(
        [
            len(work.table[judgement.task_id].submitted) == 1
            and judgement.standing is Standing.USUAL
            for judgement in work.submitted
        ]
    )
    # A check is any work on an asked task but the first.
    _, firsts = np.unique(task_ids[log.in_order], return_index=True)
    later = np.delete(log.in_order, firsts)
    checks = later[np.isin(task_ids[later], asked)]
    # The hours may have short lead times raised, so count the lesser as earned.
    recorded = work.column("lead_time", float)
    earned = SHARE_OF_TIME * np.fmin(log.seconds, recorded).sum()
    seconds_left = earned - log.seconds[checks].sum()
    is_open &= ~work.is_certain & ~np.isin(work.rows, log.test_rows)
    # A task that somebody has skipped is not served as a check, so it must not hold a place.
    is_open &= ~np.isin(task_ids, log.skipped_tasks)

    people = [np.flatnonzero(work.people == person) for person in np.unique(work.people)]
    # A task is priced by its length and the slowest pace, since anybody may be the one to take it.
    effort = log.pool.index.lengths[work.rows] + WORDS_OF_OVERHEAD
    prices = (
        SLACK * effort * max(log.seconds[places].sum() / effort[places].sum() for places in people)
    )

    def wanted(runs: Sequence[IntArray], weights: FloatArray) -> list[int]:
        """Draw from each run in turn, by these weights for each second."""
        drawn = []
        for places in runs:
            lacking = (
                log.pool.needed(ENOUGH)
                + len(places) // ONE_MORE_FOR
                - compared.is_compared[places].sum()
            )
            free = places[is_open[places]]
            order = drawn_by_weight(task_ids[free], (weights / prices)[free], "spot checks")
            drawn.append(free[order][: max(lacking, 0)].tolist())
        return [place for turn in zip_longest(*drawn) for place in turn if place is not None]

    people.sort(key=lambda places: compared.is_compared[places].sum())
    latest_first = sorted(suspicions, key=lambda run: -work.ids[run.places[-1]])
    # A suspicion is settled soonest by the most doubtful tasks, and quality needs a fairer sample.
    urgent = wanted([run.places for run in latest_first if not run.is_proven], compared.doubt**2)
    # Take tasks while the earned time lasts. Somebody who works alone has nobody to check them.
    chosen: list[int] = []
    for place in dict.fromkeys([*urgent, *wanted(people, compared.doubt)] if people[1:] else ()):
        seconds_left -= prices[place]
        if (
            seconds_left < (0 if place in urgent else RESERVE * prices.mean())
            or len(chosen) == MOST_AT_ONCE
        ):
            break
        chosen.append(int(task_ids[place]))
    return tuple(chosen)
