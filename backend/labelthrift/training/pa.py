"""PA, the cost of a missed positive: negatives per positive in the initial random set.

Tasks that a model chose hold far more positives than the pool does, so they never count.
"""

from collections.abc import Mapping
from dataclasses import replace

from labelthrift.core.values import BoolArray
from labelthrift.training.state import Classes

# These are the sizes of the paper's initial set and of its batch.
INITIAL = 100
BATCH = 20
# For a pool of more instances than this, the paper has larger ones.
LARGE_POOL = 50_000
LARGE_INITIAL = 1000
LARGE_BATCH = 200
# The initial set has at least this many instances.
LEAST_INITIAL = 20
# It takes at most one in this many of a small pool, so that some are left to choose from.
SMALL_POOL_PARTS = 5
# Once any class is ready, the others are waited for until the set is this many times its size.
# 300 draws find a class of 1% nineteen times in twenty.
PATIENCE = 3


def initial_size(instances: int) -> int:
    """Give the size of the initial random set for a pool of so many instances."""
    if instances > LARGE_POOL:
        return LARGE_INITIAL
    return min(INITIAL, max(LEAST_INITIAL, instances // SMALL_POOL_PARTS))


def batch_size(instances: int) -> int:
    return LARGE_BATCH if instances > LARGE_POOL else BATCH


def fix_pa(known: Classes, samples: Mapping[str, BoolArray], needed: int) -> Classes:
    """Gives each class its PA, once. `samples` says which randomly served instances have it."""
    ready = {
        label: _ratio(sample)
        for label, sample in samples.items()
        if len(sample) >= needed and sample.any() and not sample.all()
    }
    return replace(known, pa=ready | known.pa)


def costs(known: Classes, samples: Mapping[str, BoolArray]) -> dict[str, float]:
    """Give each class its cost of a miss, which is its PA.

    A class without a PA gets a provisional one, as if the next draw were what is missing.
    """
    return {label: _ratio(sample) for label, sample in samples.items()} | known.pa


def is_enough(done: int, needed: int, missing: tuple[str, ...], labels: tuple[str, ...]) -> bool:
    """Whether the random set can end, given the classes that still lack a PA."""
    return len(missing) < len(labels) and (not missing or done >= PATIENCE * needed)


def _ratio(sample: BoolArray) -> float:
    """Give negatives / positives, each counted as at least 1."""
    positives = int(sample.sum())
    return max(len(sample) - positives, 1) / max(positives, 1)
