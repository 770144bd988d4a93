from dataclasses import fields

import numpy as np
import pytest

from labelthrift.core.questions import TaskType
from labelthrift.core.values import Task
from labelthrift.features.recipe import Recipe
from labelthrift.store.pool_cache import current_pool


@pytest.fixture
def texts(sentences):
    return {task: each.text for task, each in enumerate(sentences[:200], start=1)}


def cached(path, texts, language="en", job=TaskType.SPANS):
    """The pool, and the tasks that had to be read for it."""
    read = set()

    def read_tasks(task_ids):
        read.update(task_ids)
        return [Task(task, texts[task]) for task in task_ids]

    hashes = {task: Task(task, text).content_hash for task, text in texts.items()}
    return current_pool(path, hashes, read_tasks, Recipe(job, language)), read


def assert_same(one, other):
    for field in fields(one.index):
        assert np.array_equal(getattr(one.index, field.name), getattr(other.index, field.name))
    assert np.array_equal(one.topics, other.topics)
    assert np.array_equal(one.text_features, other.text_features)
    if one.instances is not None:
        assert np.array_equal(one.instances.bags.keys, other.instances.bags.keys)
        assert np.array_equal(one.instances.vocabulary.idf, other.instances.vocabulary.idf)
        assert not (one.instances.bags.matrix != other.instances.bags.matrix).nnz


def test_only_new_and_changed_texts_are_read_and_the_result_equals_a_rebuild(tmp_path, texts):
    path = tmp_path / "pool.npz"
    cached(path, texts)
    assert cached(path, texts)[1] == set()

    del texts[5]
    texts |= {7: "Rewritten entirely.", 0: "An earlier id.", 900: "A later one."}
    extended, read = cached(path, texts)
    assert read == {0, 7, 900}
    assert_same(extended, cached(tmp_path / "fresh.npz", texts)[0])
    assert cached(path, texts, language="nl")[1] == set(texts)


@pytest.mark.parametrize("kept_bytes", [0, 10, 20_000])
@pytest.mark.parametrize("job", [TaskType.SPANS, TaskType.CHOICES])
def test_a_damaged_index_is_rebuilt_to_the_same_result(tmp_path, texts, kept_bytes, job):
    path = tmp_path / "pool.npz"
    whole, _ = cached(path, texts, job=job)
    assert_same(whole, cached(path, texts, job=job)[0])
    path.write_bytes(path.read_bytes()[:kept_bytes])
    assert_same(whole, cached(path, texts, job=job)[0])
    assert list(tmp_path.glob("*.npz")) == [path]
