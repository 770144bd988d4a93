"""A strategy and a learner from outside labelthrift. entry_points.txt, beside it, offers them."""

from dataclasses import dataclass

import numpy as np

from labelthrift.core.questions import TaskType
from labelthrift.features.recipe import Recipe
from labelthrift.learners.protocol import Posterior
from labelthrift.strategies.protocol import Strategy

STRATEGY = Strategy(
    name="shortest-first",
    jobs=set(TaskType),
    description="The quickest task first.",
    rank=lambda tasks: tasks.seconds.argsort(kind="stable"),
)


@dataclass(frozen=True, eq=False)
class Memory:
    """Gives each word that it has seen its last tag."""

    recipe: Recipe
    trained_on: str
    words: np.ndarray
    tags: np.ndarray

    def decisions(self, features):
        known = dict(zip(self.words.tolist(), self.tags.tolist(), strict=True))
        return np.array([known.get(word, 0) for word in _words(features).tolist()], dtype=int)

    def confidence(self, features):
        return np.isin(_words(features), self.words).astype(float)

    def posterior(self, features):
        columns = np.unique(self.tags)
        probabilities = (self.decisions(features)[:, None] == columns).astype(float)
        return Posterior(1 - self.confidence(features), probabilities, columns)

    def arrays(self):
        return {"seen": self.words, "tags": self.tags}


class MemoryLearner:
    name = "memory"

    def suits(self, recipe):
        return recipe.job is TaskType.SPANS

    def fit(self, examples, start):
        features, tags = examples.features, examples.targets
        return Memory(features.recipe, str(len(tags)), _words(features), tags)

    def load(self, question, recipe, trained_on, arrays):
        return Memory(recipe, trained_on, arrays["seen"], arrays["tags"])


def _words(features):
    return features.index.lexicon[features.index.lexemes, 0]


LEARNER = MemoryLearner()
