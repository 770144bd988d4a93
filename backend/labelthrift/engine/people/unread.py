"""Notice work that was submitted faster than anybody could have read it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelthrift.core.questions import TaskType
from labelthrift.core.values import FloatArray, Judgement, Standing
from labelthrift.engine.people.spells import Spell, spells, spells_of
from labelthrift.engine.pool import Pool

# Nobody reads a text in less than this many seconds, plus one for so many words.
SECONDS_TO_SUBMIT = 1.0
WORDS_PER_SECOND = 10
# So few words take no time to read.
WORDS_AT_A_GLANCE = 4
# A text's class may be plain from its first words, so only this many of them must be read.
WORDS_FOR_A_CLASS = 30
# Honest people differ in speed, but none is this many times as fast as the team's usual pace.
TOO_FAST = 3.5
# A task takes about as long to open and submit as it takes to read this many words.
WORDS_OF_OVERHEAD = 5
# Being faster than both limits by a factor of e is this much evidence, as log odds.
EVIDENCE_PER_LOG = 5.0
# One task gives at most this much either way, so that it takes a run of them.
MOST_EVIDENCE = 2.0


def noting_unread(
    pool: Pool, annotations: Sequence[Judgement], is_set_aside: bool = True
) -> list[Judgement]:
    """Mark the unread annotations. If they are set aside, they neither train nor set a pace."""
    # An import marks what it brings as ground truth, and its lead times may mean anything.
    timed = [it for it in annotations if it.seconds and not (it.skipped or it.ground_truth)]
    if not timed:
        return list(annotations)
    timed.sort(key=lambda each: each.id)
    evidence, people = _evidence(pool, timed), np.array([each.annotator for each in timed])
    unread = {
        timed[place].id
        for own in (np.flatnonzero(people == each) for each in np.unique(people))
        for place in own[spells(evidence[own])].tolist()
        if not _is_vouched_for(timed[place])
    }
    found = []
    for judgement in annotations:
        if judgement.id in unread:
            judgement = replace(judgement, unread=True)
            if is_set_aside:
                judgement = replace(judgement, standing=Standing.LEFT_OUT, times=False)
        found.append(judgement)
    return found


def unread_spells(annotations: Sequence[Judgement]) -> tuple[Spell, ...]:
    """The annotations must have been through `noting_unread`."""
    submitted = sorted(
        (it for it in annotations if not (it.skipped or _is_vouched_for(it))), key=lambda it: it.id
    )
    people = sorted({each.annotator for each in submitted if each.unread})
    work = ([each for each in submitted if each.annotator == person] for person in people)
    return tuple(
        spell
        for own in work
        for spell in spells_of("unread", own, [each.unread for each in own], annotations)
    )


def _is_vouched_for(annotation: Judgement) -> bool:
    """Whoever has saved it again, or confirmed it, has read it."""
    was_updated = annotation.updated_at > annotation.submitted_at + 1
    return annotation.by_lead or annotation.standing is Standing.APPROVED or was_updated


def _evidence(pool: Pool, timed: Sequence[Judgement]) -> FloatArray:
    seconds = np.array([each.lead_time for each in timed], dtype=np.float64)
    words = pool.index.lengths[pool.rows(each.task_id for each in timed)]
    if pool.recipe.job is not TaskType.SPANS:
        words = words.clip(max=WORDS_FOR_A_CLASS)
    effort = words + WORDS_OF_OVERHEAD
    usual = _usual_pace(seconds / effort) * effort
    limit = np.minimum(SECONDS_TO_SUBMIT + words / WORDS_PER_SECOND, usual / TOO_FAST)
    evidence = (EVIDENCE_PER_LOG * np.log(limit / seconds)).clip(-MOST_EVIDENCE, MOST_EVIDENCE)
    # A few words are read at a glance, so a second on them says nothing either way.
    is_quick = seconds < 2 * SECONDS_TO_SUBMIT
    evidence[is_quick & ((words <= WORDS_AT_A_GLANCE) | (evidence < 0) & (seconds < usual / 2))] = 0
    return np.asarray(evidence)


def _usual_pace(paces: FloatArray) -> float:
    """The median over the time worked, and not over the tasks, of which haste does so many."""
    paces = np.sort(paces)
    spent = paces.clip(max=np.quantile(paces, 0.95)).cumsum()  # a lunch break is no work
    return float(paces[spent.searchsorted(spent[-1] / 2)])
