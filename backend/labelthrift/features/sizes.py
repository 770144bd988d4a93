"""Sizes that the papers give in sentences or abstracts, for pools of longer texts."""

from math import ceil

from labelthrift.core.thresholds import LONG_SENTENCE
from labelthrift.features.features import Features

# Abstracts of up to this many tokens get the papers' own sizes, as sentences do.
LONG_ABSTRACT = 400
BATCH_SIZE = 20
# A batch has at least this many tasks, since one or two documents show too little of a project.
FEWEST_TASKS = 3


def mean_length(pool: Features) -> float:
    return float(pool.index.lengths.sum() / max(len(pool.index), 1))


def as_much_text(count: int, of_length: int, pool: Features) -> int:
    """How many tasks have as many tokens as `count` texts of this length, but at most `count`."""
    return min(count, max(ceil(count * of_length / max(mean_length(pool), 1)), FEWEST_TASKS))


def batch_tasks(pool: Features) -> int:
    """Count the tasks of one batch: the papers' 20 sentences, or as much text in longer ones."""
    return as_much_text(BATCH_SIZE, LONG_SENTENCE, pool)
