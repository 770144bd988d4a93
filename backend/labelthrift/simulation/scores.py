"""Micro-averaged F1 on a fixed test set, from 0 to 1."""

from collections.abc import Collection, Sequence
from statistics import fmean

import numpy as np

from labelthrift.core.questions import Question
from labelthrift.core.scores import f1_of, score
from labelthrift.core.values import IntArray, Judgement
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
        self.gold = {
            question.name: {
                (row, mark) for row, work in enumerate(gold) for mark in question.marks_of(work)
            }
            for question in questions
        }
        self.unjudged = [work.unjudged for work in gold]
        # The question with the fewest answers to find has the roughest F1.
        self.positives = min(map(len, self.gold.values()))

    def f1(self, models: Sequence[Fitted]) -> float:
        return fmean(self.f1s(models).values())

    def f1s(self, models: Sequence[Fitted]) -> dict[str, float]:
        """Each question's F1, by its name."""
        return {
            name: float(f1_of(self.match_counts(name, models).sum(axis=0))) for name in self.gold
        }

    def label_f1(self, label: str, models: Sequence[Fitted]) -> float:
        """The F1 of one label, over all questions that have it."""
        counts = np.vstack([self.match_counts(name, models, label) for name in self.gold])
        return float(f1_of(counts.sum(axis=0)))

    def match_counts(
        self, name: str, models: Sequence[Fitted], only: str | None = None
    ) -> IntArray:
        """Count one question's right, predicted and marked answers, in a row for each label.

        With `only`, the answers with any other label are left out.
        """
        answered = {
            (row, answer)
            for fitted in models
            if fitted.question.name == name and fitted.question.facet != DIRECTION
            for row, answer in answers_of_model(fitted, self.views[name])
            if answer.label not in self.unjudged[row]
        }
        labels = sorted({answer.label for _, answer in answered | self.gold[name]})
        # No counts by task are needed, so all answers are scored as those of one task, in row 0.
        predicted, marked = (
            {
                (0, labels.index(answer.label), row, answer)
                for row, answer in side
                if only in (None, answer.label)
            }
            for side in (answered, self.gold[name])
        )
        return score(predicted, marked, tasks=1, labels=len(labels)).reshape(-1, 3)
