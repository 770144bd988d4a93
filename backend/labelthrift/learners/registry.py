"""Every learner: ours, and those that other packages offer as `labelthrift.learners`."""

from importlib.metadata import entry_points

from labelthrift.features.recipe import Recipe
from labelthrift.learners.crf.learner import CrfLearner
from labelthrift.learners.encoder_crf import EncoderCrfLearner
from labelthrift.learners.logistic import LogisticLearner
from labelthrift.learners.protocol import Learner
from labelthrift.learners.svm import SvmLearner

# A new model comes from the first that suits its recipe.
LEARNERS: list[Learner] = [
    *(plugin.load() for plugin in entry_points(group="labelthrift.learners")),
    CrfLearner(),
    SvmLearner(),
    EncoderCrfLearner(),
    LogisticLearner(),
]


def learner_for(recipe: Recipe) -> Learner:
    return next(learner for learner in LEARNERS if learner.suits(recipe))


def learner_named(name: str) -> Learner | None:
    return next((learner for learner in LEARNERS if learner.name == name), None)
