"""Every learner: ours, and those that other packages offer as `labelthrift.learners`."""

from importlib.metadata import entry_points

from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.learners.crf.learner import CrfLearner
from labelthrift.engine.learners.encoder_crf import EncoderCrfLearner
from labelthrift.engine.learners.logistic import LogisticLearner
from labelthrift.engine.learners.protocol import Learner
from labelthrift.engine.learners.svm import SvmLearner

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
