"""Find the stretches of somebody's work in which they were in trouble."""

from dataclasses import dataclass

import numpy as np

from labelthrift.core.values import BoolArray, FloatArray
from labelthrift.people.rates import Concern

# A run is suspected on this much evidence, as log odds. Chance reaches it about once in 3,000
# tasks, which costs a few checks and accuses nobody.
EVIDENCE_TO_BEGIN = 8.0
# It ends on this much evidence of the opposite.
EVIDENCE_TO_END = 5.0


@dataclass(frozen=True)
class Spell:
    """A run of one person's annotations, which colleagues' work has shown to be wrong."""

    concern: Concern
    annotator: int
    since: float
    until: float
    annotations: tuple[int, ...]  # their ids
    is_current: bool  # it reaches the person's latest work
    undone: tuple[int, ...]  # those of its tasks that nobody else has labelled or confirmed


def spells(evidence: FloatArray) -> BoolArray:
    """For each annotation in the order of work, whether it lies in a spell.

    `evidence` is each one's log likelihood ratio of trouble against none. This is Viterbi's
    algorithm for two states, which keeps only by how much trouble is ahead.
    """
    in_spell = np.zeros(len(evidence), dtype=bool)
    # Most work has no stretch with enough evidence, which is quick to see.
    totals = np.append(0, evidence).cumsum()
    if (totals - np.minimum.accumulate(totals)).max() <= EVIDENCE_TO_BEGIN:
        return in_spell
    leads = [-EVIDENCE_TO_BEGIN]
    for odds in evidence.tolist():
        leads.append(min(max(leads[-1], -EVIDENCE_TO_BEGIN), EVIDENCE_TO_END) + odds)
    # Go back from the last annotation, along the likeliest path.
    in_trouble = leads[-1] > 0
    for place in reversed(range(len(evidence))):
        in_spell[place] = in_trouble
        in_trouble = leads[place] > (-EVIDENCE_TO_BEGIN if in_trouble else EVIDENCE_TO_END)
    return in_spell
