import os

import pytest
from hypothesis import settings

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Judgement, Task
from labelthrift.demo.sentences import LABELS, generate
from labelthrift.engine.round import Round
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import Recipe
from labelthrift.training.settings import RoundSettings
from labelthrift.training.state import RoundState

pytest_plugins = ["tests.support.servers", "tests.support.pytorch"]

# Each process that a test starts would compile all its imports again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def sentences():
    return generate(1500)


@pytest.fixture(scope="session")
def pool(sentences):
    """A task's id is its position among the sentences."""
    return Pool.build([Task(place, each.text) for place, each in enumerate(sentences)], Recipe())


@pytest.fixture(scope="session")
def learned(pool, sentences):
    """What is learned from the first 40 sentences."""
    annotations = [Judgement(task, task, 1, sentences[task].spans, 10, 0) for task in range(40)]
    return Round(
        pool, annotations, RoundSettings((Question(TaskType.SPANS, LABELS),)), RoundState(), 0
    ).learn()
