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
    """The texts of those of these tasks that exist, with a line break between fields."""
    return {task.id: task.text.replace(PART_BREAK, "\n") for task in mirror.tasks({*task_ids})}


def excerpt(text: str, marked: Collection[Extent]) -> Excerpt:
    """Cut a few lines out of a text, from shortly before its first mark.

    An ellipsis stands wherever text is left out. A mark that overlaps an earlier one is skipped.
    """
    first_mark = min(marked, default=(0, 0))[0]
    position = max(min(first_mark - BEFORE_FIRST_MARK, len(text) - LONGEST_EXCERPT), 0)
    pieces = [("…" if position else "", False)]
    stop = position + LONGEST_EXCERPT
    for start, end in sorted(marked):
        if position <= start < stop:
            pieces.append((text[position:start], False))
            position = min(end, stop)
            pieces.append((text[start:position], True))
    return [*pieces, (text[position:stop] + ("…" if len(text) > stop else ""), False)]


def excerpts_of(mirror: Mirror, cases: Sequence[Case]) -> dict[Case, Excerpt]:
    """Make the excerpt of each case whose task is still there."""
    texts = readable_texts(mirror, [case.task for case in cases])
    return {case: excerpt(texts[case.task], case.about) for case in cases if case.task in texts}
