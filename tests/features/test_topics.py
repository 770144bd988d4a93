import numpy as np
import pytest

from labelthrift.core.values import Task
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import Recipe


def topics_of(texts):
    return Pool.build([Task(*task) for task in enumerate(texts)], Recipe()).topics


def test_texts_with_the_same_words_share_a_topic():
    themes = ["heart valve murmur", "lung cough wheeze", "bone hip fracture"]
    topics = topics_of([f"{theme} {number}" for number in range(10) for theme in themes])
    assert sorted(topics[:3]) == [0, 1, 2]
    assert (topics == np.tile(topics[:3], 10)).all()


@pytest.mark.parametrize("count", [0, 1, 5, 50])
def test_a_pool_of_duplicates_is_one_topic(count):
    assert len(set(topics_of(["same"] * count))) == min(count, 1)
