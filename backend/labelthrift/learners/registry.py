"""Every learner: ours, and those that other packages offer as `labelthrift.learners`."""

from importlib.metadata import entry_points

from labelthrift.features.recipe import Recipe
from labelthrift.learners import encoder_crf, logistic, svm
from labelthrift.learners.crf import learner as crf
from labelthrift.learners.protocol import Learner

# A new model comes from the first that suits its recipe.
LEARNERS: list[Learner] = [
    *(plugin.load() for plugin in entry_points(group="labelthrift.learners")),
    crf.LEARNER,
    svm.LEARNER,
    encoder_crf.LEARNER,
    logistic.LEARNER,
]


def learner_for(recipe: Recipe) -> Learner:
    """Find the first learner that suits this recipe."""
    return next(learner for learner in LEARNERS if learner.suits(recipe))


def learner_named(name: str) -> Learner | None:
    return next((learner for learner in LEARNERS if learner.name == name), None)
