"""How fast a model reads."""

import time
from collections.abc import Callable, Sequence
from itertools import accumulate

from threadpoolctl import threadpool_limits

from labelthrift.core.values import Task

# It is timed on about this many words.
TIMED_WORDS = 600


def words_per_second(
    run: Callable[[Sequence[Task]], object], tasks: Sequence[Task]
) -> float | None:
    """`run` must keep to one thread of its own. Its first call, which loads it, is not timed."""
    words = [*accumulate(len(each.text.split()) for each in tasks)]
    if not (words and words[-1]):
        return None
    count = next((at for at, it in enumerate(words, 1) if it >= TIMED_WORDS), len(words))
    with threadpool_limits(1):
        run([min(tasks[:count], key=lambda each: len(each.text))])
        started = time.thread_time()
        run(tasks[:count])
        return words[count - 1] / max(time.thread_time() - started, 1e-6)
