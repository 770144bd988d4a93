"""Each labelled task as seen by models that trained neither on it nor on its neighbours."""

import numpy as np

from labelthrift.core.questions import Job, Question
from labelthrift.core.values import Extent, IntArray
from labelthrift.engine.lessons.lessons import MARKED, PREDICTED, Mistake
from labelthrift.engine.lessons.question_lessons import QuestionLessons
from labelthrift.engine.measures.bootstrap import f1_of
from labelthrift.engine.measures.work_log import WorkLog
from labelthrift.engine.reading import Fitted

FOLDS = 6
FEWEST_TASKS = 20
# A model is said to guess only on this many examples that no model picked.
FEWEST_TO_JUDGE = 40
# Skill is 0 for guessing, and 1 for no mistake. Luck alone gives about 1 / sqrt(examples).
LEAST_SKILL, LUCK = 0.1, 1.5


class HeldOut:
    """For one question. `tally` and `suspicions` have a row for each of `log.rows`."""

    def __init__(self, log: WorkLog, lessons: QuestionLessons) -> None:
        self.log, self.lessons, rows = log, lessons, log.rows
        self.tally = np.zeros((len(rows), len(lessons.labels), 3), dtype=np.int64)
        self.suspicions = np.zeros((len(rows), len(lessons.labels), 2))
        self.folds = log.neighbourhoods(rows, FOLDS) + FOLDS * ~log.is_held_with_controls(rows)
        self.models: dict[int, list[Fitted]] = {}  # for each fold, those that did not see it
        self.mistakes: list[Mistake] = []
        for fold in np.unique(self.folds).tolist() if len(rows) >= FEWEST_TASKS else ():
            held = self.folds == fold
            self.models[fold] = models = lessons.fit(rows[~held])
            self.tally[held] = lessons.tally(models, rows[held])
            self.suspicions[held] = lessons.suspicions(models, rows[held])
            self.mistakes += lessons.mistakes(models, rows[held])

    def suspected(self, row: int, column: int, side: int) -> tuple[Extent, ...]:
        (fold,) = self.folds[self.log.rows == row].tolist()
        return self.lessons.suspected(self.models[fold], row, column, side)

    @property
    def of_controls(self) -> IntArray:
        return np.asarray(self.tally[np.isin(self.log.rows, self.log.controls)])

    def is_guessing(self) -> bool:
        """Whether answers drawn at random, as often as the model gives each, would do as well."""
        unpicked, lessons = self.log.unpicked, self.lessons
        totals = self.tally[np.isin(self.log.rows, unpicked)].sum(axis=0)[lessons.counts_in_f1]
        examples = int(np.isin(lessons.main.example_rows, unpicked).sum())
        return len(unpicked) >= FEWEST_TO_JUDGE and is_guessing(lessons.question, totals, examples)


def is_guessing(question: Question, totals: IntArray, examples: int) -> bool:
    """`totals` is a tally with a row for each label."""
    if min(examples, totals[:, MARKED].sum() * 2) < FEWEST_TO_JUDGE:
        return False
    f1 = float(f1_of(totals.sum(axis=0)))
    if question.job is Job.SPANS:  # no span is found by chance
        return f1 < LEAST_SKILL
    by_luck = totals[:, PREDICTED] @ totals[:, MARKED] / examples
    chance = 2 * by_luck / (totals[:, PREDICTED].sum() + totals[:, MARKED].sum())
    # Where everything has the same class, there is nothing to be better at.
    return bool(chance < 1 and f1 - chance < (1 - chance) * max(LEAST_SKILL, LUCK / examples**0.5))
