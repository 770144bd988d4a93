"""PA, the cost of a missed positive: negatives per positive in the initial random set.

Tasks that a model chose hold far more positives than the pool does, so they never count.
"""

from collections.abc import Mapping

from labelthrift.corpus.values import BoolArray
from labelthrift.learning.settings import WarmUp

# The paper's initial set and batch, and those for a large pool.
INITIAL, BATCH = 100, 20
LARGE_POOL, LARGE_INITIAL, LARGE_BATCH = 50_000, 1000, 200
# A small pool is not used up by its initial set.
LEAST_INITIAL, SMALL_POOL_PARTS = 20, 5
# Once any class is ready, the others are waited for until the set is this many times its size.
# 300 draws find a class of 1% nineteen times in twenty.
PATIENCE = 3


def initial_size(instances: int) -> int:
    if instances > LARGE_POOL:
        return LARGE_INITIAL
    return min(INITIAL, max(LEAST_INITIAL, instances // SMALL_POOL_PARTS))


def batch_size(instances: int) -> int:
    return LARGE_BATCH if instances > LARGE_POOL else BATCH


def fix_pa(
    fixed: Mapping[str, float], labels: tuple[str, ...], sample: BoolArray, needed: int
) -> tuple[dict[str, float], WarmUp]:
    """`sample` has a row per randomly served instance and a column per label."""
    pa = dict(fixed)
    ready = len(sample) >= needed
    for label, positives in zip(labels, sample.sum(axis=0).tolist(), strict=True):
        if ready and label not in pa and 0 < positives < len(sample):
            pa[label] = (len(sample) - positives) / positives
    return pa, WarmUp(len(sample), needed, tuple(label for label in labels if label not in pa))


def is_over(warm_up: WarmUp, labels: tuple[str, ...]) -> bool:
    if len(warm_up.missing) == len(labels):
        return False
    return not warm_up.missing or warm_up.done >= PATIENCE * warm_up.needed


def provisional_pa(sample: BoolArray) -> float:
    """For a class that the random set still lacks: as if the next draw were the exception."""
    positives = int(sample.sum())
    return max(len(sample) - positives, 1) / max(positives, 1)
