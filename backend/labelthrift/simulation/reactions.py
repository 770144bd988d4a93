"""What suggestions do to a simulated annotator's labels and time.

The figures are fitted to Greinacher's study of 66 people (2017).
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from labelthrift.core.questions import TaskType, first_job, in_text_order, marks_of, span_questions
from labelthrift.core.values import Answer, Judgement, Offered, Span
from labelthrift.simulation.effort import Material, standard_seconds

# Accepting, correcting and deleting take these shares of the time that it takes to add an answer.
ACCEPTING = 0.55
CORRECTING = 1.2
DELETING = 0.4
# The standard annotator adds a span of usual length in about this time.
SECONDS_TO_ADD_A_SPAN = 4.0
# Choosing a task's classes takes this share of its time, as marking does in news.
SHARE_OF_CHOOSING = 0.47


@dataclass(frozen=True)
class Habits:
    """How somebody treats suggestions. Each field is a chance, and the defaults are the study's."""

    rescued: float = 0.7  # a suggestion at the right place prevents a slip there
    keeps: float = 0.14  # of a wrong label or extent
    keeps_invented: float = 0.07  # of a suggestion where there is nothing
    overlooks: float = 0.02  # of an answer that is not suggested, in a task where others are

    def react(
        self, unaided: Judgement, shown: Collection[Answer], material: Material, seed: int
    ) -> Judgement:
        """What they submit when these suggestions are shown.

        `unaided` is what they would submit if the task were blank.
        """
        # Seeding by the task makes the reaction the same in whatever order the tasks come.
        chance = np.random.default_rng([seed, unaided.task_id, 2])
        unaided_marks = marks_of(material.questions, unaided)
        truth = marks_of(material.questions, material.gold[unaided.task_id])
        suggestions = {in_text_order(answer) for answer in shown}
        # Where labels are ticked one by one, no answer stands in another's place.
        ticked = {
            question.name
            for question in material.questions
            if question.job is not TaskType.SPANS and not question.exclusive
        }

        def in_place_of(suggestion: Answer, marks: set[Answer]) -> set[Answer]:
            if suggestion.question in ticked:
                return marks & {suggestion}
            return {mark for mark in marks if suggestion.rivals(mark)}

        # An answer where nothing is suggested may be overlooked.
        noticed = {
            mark for suggestion in suggestions for mark in in_place_of(suggestion, unaided_marks)
        }
        marks = {
            mark
            for mark in sorted(unaided_marks)
            if mark in noticed or chance.random() >= self.overlooks
        }
        # A wrong suggestion may be kept. Otherwise it may lead them to the right answer there.
        for suggestion in sorted(suggestions):
            right = in_place_of(suggestion, truth)
            keeps = self.keeps if right else self.keeps_invented
            if suggestion not in truth and chance.random() < keeps:
                marks = marks - in_place_of(suggestion, marks) | {suggestion}
            elif chance.random() < self.rescued:
                marks = marks - in_place_of(suggestion, unaided_marks) | right
        aided = _with_marks(unaided, marks, material)
        aided = replace(aided, offered=Offered.of(suggestions, marks))
        factor = seconds_for(aided, material) / seconds_for(unaided, material)
        return replace(aided, lead_time=unaided.lead_time and unaided.lead_time * factor)


STUDIED = Habits()
TRUSTING = Habits(keeps=0.5, keeps_invented=0.5, overlooks=0.5)


def _with_marks(annotation: Judgement, marks: set[Answer], material: Material) -> Judgement:
    """Replace an annotation's marks. Given spans stay, and links keep their direction."""
    marking = span_questions(material.questions)
    spans = [
        Span(*mark.about[0], mark.label, mark.question)
        for mark in marks
        if mark.question in marking
    ]
    given = (span for span in annotation.spans if span.question not in marking)
    directed = {in_text_order(answer): answer for answer in annotation.answers}
    answers = (directed.get(mark, mark) for mark in marks if mark.question not in marking)
    return replace(annotation, spans=(*sorted([*given, *spans]),), answers=(*sorted(answers),))


def seconds_for(annotation: Judgement, material: Material) -> float:
    """The standard annotator's time, with what the annotation's suggestions add or save.

    An accepted or a corrected suggestion takes its share of the time to add an answer, in place of
    that time. A deleted one comes on top. At most half of the blank task's time is saved.
    """
    blank = standard_seconds(material.texts[annotation.task_id], annotation) + material.context
    offered = annotation.offered
    to_add = SECONDS_TO_ADD_A_SPAN
    if first_job(material.questions) is not TaskType.SPANS:
        to_add = SHARE_OF_CHOOSING * blank / max(len(annotation.answers), 1)
    extra = (ACCEPTING - 1) * len(offered.accepted) + (CORRECTING - 1) * len(offered.corrected)
    return max(blank + to_add * (extra + DELETING * len(offered.deleted)), blank / 2)
