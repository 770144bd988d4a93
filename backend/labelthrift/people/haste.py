"""Notice runs of work that came faster than most people read. That alone proves nothing."""

from collections.abc import Sequence

import numpy as np
from more_itertools import map_reduce

from labelthrift.core.questions import TaskType
from labelthrift.core.values import BoolArray, IntArray, Judgement, Standing
from labelthrift.people.spells import spells

# Few people read a text in less than this many seconds, plus one for so many words.
SECONDS_TO_SUBMIT = 1.0
WORDS_PER_SECOND = 10
# So few words take no time to read.
WORDS_AT_A_GLANCE = 4
# A text's class may be plain from its first words, so only this many of them must be read.
WORDS_FOR_A_CLASS = 30
# Being faster than the limit by a factor of e is this much evidence, as log odds.
EVIDENCE_PER_LOG = 5.0
# One task gives at most this much either way, so that it takes a run of them.
MOST_EVIDENCE = 2.0


def is_hasty(judgements: Sequence[Judgement], words: IntArray, job: TaskType) -> BoolArray:
    """Say of each judgement whether it lies in a run that came faster than people read.

    `words` are the lengths of the texts. The limit depends on the text alone, so that no later
    colleague's pace can change the answer.
    """
    seconds = np.array([_seconds_to_judge(work) for work in judgements], dtype=np.float64)
    words = words if job is TaskType.SPANS else words.clip(max=WORDS_FOR_A_CLASS)
    limits = SECONDS_TO_SUBMIT + words / WORDS_PER_SECOND
    evidence = (EVIDENCE_PER_LOG * np.log(limits / seconds)).clip(-MOST_EVIDENCE, MOST_EVIDENCE)
    # A few words are read at a glance, so a second on them says nothing either way.
    evidence[(words <= WORDS_AT_A_GLANCE) & (seconds < 2 * SECONDS_TO_SUBMIT)] = 0
    timed = np.flatnonzero(np.isfinite(seconds)).tolist()
    in_order = sorted(timed, key=lambda place: judgements[place].id)
    in_run = np.zeros(len(judgements), dtype=bool)
    for places in map_reduce(in_order, lambda place: judgements[place].annotator).values():
        in_run[places] = spells(evidence[places])
    return in_run


def _seconds_to_judge(work: Judgement) -> float | None:
    """Give the seconds by which this work's haste is judged.

    They are None for work that somebody has looked at again, and for an import, whose times may be
    any.
    """
    is_vouched_for = work.by_lead or work.standing is Standing.APPROVED or work.was_updated
    if is_vouched_for or work.ground_truth:
        return None
    return work.lead_time if work.unread else work.seconds
