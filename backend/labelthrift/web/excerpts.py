"""A few lines of a task's text, with some words marked."""

from collections.abc import Collection

from labelthrift.core.values import PART_BREAK, Extent
from labelthrift.service.store.mirror import Mirror

# An excerpt has at most this many characters.
LONGEST_EXCERPT = 300
# It begins this many before its first mark, for context.
BEFORE_FIRST_MARK = 100


def readable_texts(mirror: Mirror, task_ids: Collection[int]) -> dict[int, str]:
    return {task.id: task.text.replace(PART_BREAK, "\n") for task in mirror.tasks({*task_ids})}


def excerpt(text: str, marked: Collection[Extent]) -> list[tuple[str, bool]]:
    """Its pieces, and whether each is marked. It starts shortly before the first mark."""
    first = min(marked, default=(0, 0))[0]
    done = max(min(first - BEFORE_FIRST_MARK, len(text) - LONGEST_EXCERPT), 0)
    pieces = [("…" * (done > 0), False)]
    stop = done + LONGEST_EXCERPT
    for start, end in sorted(marked):
        if done <= start < stop:
            pieces += [(text[done:start], False), (text[start : (done := min(end, stop))], True)]
    return [*pieces, (text[done:stop] + "…" * (len(text) > stop), False)]
