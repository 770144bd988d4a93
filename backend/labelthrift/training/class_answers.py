"""From annotators' answers to labelled instances."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from labelthrift.core.questions import LeftOut, Question, TaskType
from labelthrift.core.ranges import expand
from labelthrift.core.values import BoolArray, IntArray
from labelthrift.features.instances import Instances
from labelthrift.training.facets import answers_to
from labelthrift.training.work import Work


@dataclass(frozen=True, eq=False)
class Answered:
    instances: IntArray
    annotations: IntArray  # positions among the submitted
    table: BoolArray  # a row per example, a column per label; what is not ticked is negative
    left_out: Counter[str]
    blank: IntArray  # instances that got no class, although one must apply


def answered_instances(
    instances: Instances, work: Work, places: IntArray, question: Question
) -> Answered:
    """What the annotations at these places say of each instance of their tasks."""
    rows = work.rows[places]
    asked, owners = expand(*(instances.rows.searchsorted(rows, side) for side in ("left", "right")))
    table = np.zeros((len(asked), len(question.labels)), dtype=bool)
    labelled = np.ones(len(asked), dtype=bool)
    bounds = owners.searchsorted(range(len(rows) + 1))
    left_out: Counter[str] = Counter()
    for place, (first, stop) in zip(places.tolist(), pairwise(bounds.tolist()), strict=True):
        annotation = work.submitted[place]
        own = {instances.about(int(asked[at])): at for at in range(first, stop)}
        if question.conditions:  # a question that was hidden has no answer, not even "no"
            marks = annotation.marks
            labelled[
                [at for instance, at in own.items() if not question.is_asked(marks, instance)]
            ] = False
        for answer in answers_to(question, annotation):
            if answer.about not in own:
                left_out[LeftOut.NOT_GIVEN] += 1
            elif answer.label in question.labels:
                table[own[answer.about], question.labels.index(answer.label)] = True
        if question.job is TaskType.RELATIONS and annotation.spans:
            stayed = {(span.start, span.end) for span in annotation.spans}
            unjudged = [instance for pair, instance in own.items() if not stayed.issuperset(pair)]
            labelled[unjudged] = False
            left_out[LeftOut.SPAN_CHANGED] += len(unjudged)
    # Where one class must apply, a blank was skipped, and is no "no" to all.
    blank = np.flatnonzero(labelled & ~table.any(axis=1) & question.exclusive)
    left_out[LeftOut.UNANSWERED] = len(blank)
    labelled[blank] = False
    kept = np.flatnonzero(labelled)
    return Answered(asked[kept], places[owners[kept]], table[kept], +left_out, asked[blank])
