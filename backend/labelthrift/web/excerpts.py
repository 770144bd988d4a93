"""A few lines of a task's text, with some words marked."""

from collections.abc import Collection, Sequence

from labelthrift.core.values import PART_BREAK, Extent
from labelthrift.evaluation.records import Case
from labelthrift.store.mirror import Mirror

# An excerpt has at most this many characters.
LONGEST_EXCERPT = 300
# It begins this many before its first mark, for context.
BEFORE_FIRST_MARK = 100

# The pieces of a text, and whether each is marked.
Excerpt = list[tuple[str, bool]]


def readable_texts(mirror: Mirror, task_ids: Collection[int]) -> dict[int, str]:
    return {task.id: task.text.replace(PART_BREAK, "\n") for task in mirror.tasks({*task_ids})}


def excerpt(text: str, marked: Collection[Extent]) -> Excerpt:
    """Cut a few lines out of a text, from shortly before its first mark."""
    first = min(marked, default=(0, 0))[0]
    done = max(min(first - BEFORE_FIRST_MARK, len(text) - LONGEST_EXCERPT), 0)
    pieces = [("…" * (done > 0), False)]
    stop = done + LONGEST_EXCERPT
    for start, end in sorted(marked):
        if done <= start < stop:
            pieces += [(text[done:start], False), (text[start : (done := min(end, stop))], True)]
    return [*pieces, (text[done:stop] + "…" * (len(text) > stop), False)]


def excerpts_of(mirror: Mirror, cases: Sequence[Case]) -> dict[Case, Excerpt]:
    """Make the excerpt of each case whose task is still there."""
    texts = readable_texts(mirror, [case.task for case in cases])
    return {case: excerpt(texts[case.task], case.about) for case in cases if case.task in texts}
