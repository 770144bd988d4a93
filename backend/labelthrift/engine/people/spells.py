"""Find the stretches of somebody's work in which they were in trouble."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from labelthrift.core.values import BoolArray, FloatArray, Judgement, Standing
from labelthrift.engine.people.rates import Concern

# A spell needs this much evidence, as log odds. People are watched all day, and a false accusation
# is worse than a late one, so chance must reach it about once in 100,000 tasks.
EVIDENCE_TO_BEGIN = 12.0
# It ends on this much evidence of the opposite.
EVIDENCE_TO_END = 5.0


@dataclass(frozen=True)
class Spell:
    """A run of one person's annotations."""

    concern: Concern
    annotator: int
    since: float
    until: float
    annotations: tuple[int, ...]  # their ids
    is_current: bool  # it reaches the person's latest work
    undone: tuple[int, ...]  # those of its tasks that nobody else has labelled or confirmed


def spells_of(
    concern: Concern,
    own: Sequence[Judgement],
    in_trouble: Sequence[bool] | BoolArray,
    everybody: Sequence[Judgement],
) -> Iterator[Spell]:
    """`own` is one person's work, in its order."""
    if not any(in_trouble):
        return
    others = (it for it in everybody if it.annotator != own[0].annotator)
    done = {each.task_id for each in others if not (each.skipped or each.unread)}
    done |= {work.task_id for work in own if work.standing is Standing.APPROVED}
    for is_spell, places in groupby(range(len(own)), in_trouble.__getitem__):
        if is_spell:
            run = [own[place] for place in places]
            yield Spell(
                concern=concern,
                annotator=run[0].annotator,
                since=min(each.submitted_at for each in run),
                until=max(each.submitted_at for each in run),
                annotations=tuple(each.id for each in run),
                is_current=run[-1] is own[-1],
                undone=tuple(it.task_id for it in run if it.task_id not in done),
            )


def spells(evidence: FloatArray) -> BoolArray:
    """For each annotation in the order of work, whether it lies in a spell.

    `evidence` is each one's log likelihood ratio of trouble against none. This is Viterbi's
    algorithm for two states, which keeps only by how much trouble is ahead.
    """
    found, totals = np.zeros(len(evidence), dtype=bool), np.append(0, evidence).cumsum()
    if (totals - np.minimum.accumulate(totals)).max() <= EVIDENCE_TO_BEGIN:
        return found
    leads = [-EVIDENCE_TO_BEGIN]
    for each in evidence.tolist():
        leads.append(min(max(leads[-1], -EVIDENCE_TO_BEGIN), EVIDENCE_TO_END) + each)
    in_trouble = leads[-1] > 0
    for place in reversed(range(len(evidence))):
        found[place] = in_trouble
        in_trouble = leads[place] > (-EVIDENCE_TO_BEGIN if in_trouble else EVIDENCE_TO_END)
    return found
