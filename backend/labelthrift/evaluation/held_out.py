"""Each labelled task as seen by models that trained neither on it nor on its neighbours."""

from collections.abc import Iterator, Sequence

import numpy as np

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.scores import MARKED, PREDICTED, f1_of
from labelthrift.core.values import IntArray
from labelthrift.evaluation.sources import Folds, as_on_the_rest, by_source
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.learners.inference import Predictions
from labelthrift.training.folds import out_of_fold
from labelthrift.training.questions import QuestionTrainingSet
from labelthrift.training.training_set import Difference

FOLDS = 6
FEWEST_TASKS = 20
# A model is said to guess only on this many examples that no model picked.
FEWEST_TO_JUDGE = 40
# Skill is 0 for guessing and 1 for no mistake. A model with less than this is guessing.
LEAST_SKILL = 0.1
# Luck alone gives a skill of about 1 / sqrt(examples). A model must have this many times that.
LUCK = 1.5


class HeldOut:
    """One question's models of the folds, and what they say of the labelled tasks."""

    def __init__(self, log: WorkLog, training_set: QuestionTrainingSet) -> None:
        """Fit the models of the folds and score their tasks, unless too few are labelled."""
        self.log = log
        self.training_set = training_set
        # The rows of each fold, with the models that did not see them.
        folds: Folds = []
        if len(log.rows) >= log.pool.needed(FEWEST_TASKS):
            folds = out_of_fold(training_set.fit, log.folds(FOLDS), log.rows)
        self.models = list(as_on_the_rest(log, folds))
        self.sources = by_source(log, training_set, folds)
        # It has a row for each of `log.rows`.
        self.match_counts = np.zeros((len(log.rows), len(training_set.labels), 3), dtype=np.int64)
        self.differences: list[Difference] = []
        for rows, models in self.models:
            self.match_counts[np.isin(log.rows, rows)] = training_set.match_counts(models, rows)
            self.differences += training_set.differences(models, rows)

    @property
    def of_controls(self) -> IntArray:
        """The match counts of the controls alone."""
        return np.asarray(self.match_counts[np.isin(self.log.rows, self.log.controls)])

    def is_guessing(self) -> bool:
        """Whether answers drawn at random, as often as the model gives each, would do as well."""
        unpicked = self.log.unpicked
        training_set = self.training_set
        totals = self.match_counts[np.isin(self.log.rows, unpicked)].sum(axis=0)[
            training_set.counts_in_f1
        ]
        examples = int(np.isin(training_set.main.example_rows, unpicked).sum())
        return len(unpicked) >= FEWEST_TO_JUDGE and is_guessing(
            training_set.question, totals, examples
        )


def predictions_by_fold(questions: Sequence[HeldOut]) -> Iterator[tuple[IntArray, Predictions]]:
    """Give the rows of each fold, with what the models of all questions say of them."""
    for of_fold in zip(*(question.models for question in questions), strict=True):
        rows = of_fold[0][0]
        models = [fitted for _, of_question in of_fold for fitted in of_question]
        yield rows, Predictions(models, questions[0].log.pool.select(rows))


def is_guessing(question: Question, totals: IntArray, examples: int) -> bool:
    """Whether a model's F1 is hardly above that of answers drawn at random.

    Its skill is (F1 - chance) / (1 - chance), as in Cohen's kappa. `totals` is the match counts
    with a row for each label. With too few `examples`, no model is said to guess.
    """
    if min(examples, totals[:, MARKED].sum() * 2) < FEWEST_TO_JUDGE:
        return False
    f1 = float(f1_of(totals.sum(axis=0)))
    if question.job is TaskType.SPANS:  # no span is found by chance
        return f1 < LEAST_SKILL
    by_luck = totals[:, PREDICTED] @ totals[:, MARKED] / examples
    chance = 2 * by_luck / (totals[:, PREDICTED].sum() + totals[:, MARKED].sum())
    # Where everything has the same class, there is nothing to be better at.
    return bool(chance < 1 and f1 - chance < (1 - chance) * max(LEAST_SKILL, LUCK / examples**0.5))
