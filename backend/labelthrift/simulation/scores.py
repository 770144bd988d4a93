"""Micro-averaged F1 on a fixed test set, from 0 to 1."""

from collections.abc import Collection, Iterable, Sequence
from statistics import fmean

from labelthrift.core.questions import Question, marks_of
from labelthrift.core.scores import Scored, f1_of, score
from labelthrift.core.values import Answer, IntArray, Judgement
from labelthrift.features.features import Features
from labelthrift.features.views import view_for
from labelthrift.learners.inference import DIRECTION, Fitted, answers_of_model


class Scorer:
    """Scores models on a test set.

    An answer is right if its label and the offsets of what it is about match exactly. As in a live
    project, a question about marked spans is put to the annotators' own.
    """

    def __init__(
        self, features: Features, gold: Collection[Judgement], questions: Sequence[Question]
    ) -> None:
        """Prepare each question's items and right answers. `gold` is in the features' order."""
        spans = [(row, span.as_answer) for row, work in enumerate(gold) for span in work.spans]
        self.views = {question.name: view_for(question, features, spans) for question in questions}
        self.unjudged = [work.unjudged for work in gold]
        marked = [
            (row, mark) for row, work in enumerate(gold) for mark in marks_of(questions, work)
        ]
        asked = (label for question in questions for label in question.labels)
        self.labels = sorted({*asked, *(mark.label for _, mark in marked)})
        self.marked = self._scored(marked)

    def f1(self, models: Sequence[Fitted]) -> float:
        """The mean of the questions' F1s."""
        return fmean(f1_of(self.match_counts(models).sum(axis=1)))

    def match_counts(self, models: Sequence[Fitted]) -> IntArray:
        """Count the right, predicted and marked answers, by question and by each of `labels`."""
        predicted = self._scored(
            (row, answer)
            for fitted in models
            if fitted.question.facet != DIRECTION
            for row, answer in answers_of_model(fitted, self.views[fitted.question.name])
            if answer.label not in self.unjudged[row]
        )
        return score(predicted, self.marked, len(self.views), len(self.labels))

    def _scored(self, answers: Iterable[tuple[int, Answer]]) -> set[Scored]:
        """Put the places of its question and its label before each answer and its task's row."""
        names = list(self.views)
        return {
            (names.index(answer.question), self.labels.index(answer.label), row, answer)
            for row, answer in answers
        }
