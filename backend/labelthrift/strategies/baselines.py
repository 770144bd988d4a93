"""The usual strategies, which the others are compared with."""

from labelthrift.core.questions import TaskType
from labelthrift.strategies.protocol import Strategy

# Margin sampling is from Scheffer et al. (2001).
MARGIN = Strategy(
    name="margin",
    jobs=set(TaskType),
    description="The closest call between two answers first. It ignores time.",
    rank=lambda tasks: tasks.gap().argsort(kind="stable"),
)

ENTROPY = Strategy(
    name="entropy",
    jobs=set(TaskType),
    description="The most uncertain task first. It often loses to random order on the clock.",
    rank=lambda tasks: (-tasks.entropy()).argsort(kind="stable"),
)

# This is also the order of the warm-up.
RANDOM_ORDER = Strategy(
    name="random",
    jobs=set(TaskType),
    description="One fixed random order. The model is still trained and measured.",
    rank=lambda tasks: tasks.lottery.argsort(kind="stable"),
    needs_pa=True,  # so that it is the paper's baseline
    published=True,
)
