"""How fast a model reads."""

import time
from collections.abc import Callable, Sequence

from threadpoolctl import threadpool_limits

from labelthrift.core.values import Task

# It is timed on about this many words.
TIMED_WORDS = 600


def words_per_second(
    run: Callable[[Sequence[Task]], object], tasks: Sequence[Task]
) -> float | None:
    """How many words `run` reads in a second, on the one thread that it must keep to.

    Its first call, which loads it, is not timed.
    """
    timed = []
    words = 0
    for task in tasks:
        if words < TIMED_WORDS:
            timed.append(task)
            words += len(task.text.split())
    if not words:
        return None
    with threadpool_limits(1):
        run([min(timed, key=lambda task: len(task.text))])
        started = time.thread_time()
        run(timed)
        return words / max(time.thread_time() - started, 1e-6)
