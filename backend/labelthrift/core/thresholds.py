"""Thresholds count evidence. They are set for sentences, and fewer documents give as much."""

from math import ceil, sqrt

from labelthrift.core.questions import TaskType

# A text of up to this many tokens counts as one sentence.
LONG_SENTENCE = 40
# With fewer controls than these, the interval of F1, or of the time saved, would say nothing.
FEWEST_SCORED = 20
FEWEST_CONTROLS = 50
# A lead's labels move the model most over their first sentences, about a quarter of an hour's.
FEWEST_BY_LEAD = 50
# However long documents are, nothing is concluded from fewer than this many.
FEWEST_DOCUMENTS = 5


def task_worth(job: TaskType, tokens: float) -> float:
    """Say how many sentences' worth of evidence a task of this length gives.

    A document's answers often go wrong together, so its worth grows only with the root of its
    length. A class of the whole text is one answer, however long that is.
    """
    return 1.0 if job is TaskType.CHOICES else sqrt(max(tokens / LONG_SENTENCE, 1))


def tasks_needed(sentences: int, worth: float) -> int:
    """Count the tasks of this `worth` that give as much evidence as so many sentences."""
    return max(ceil(sentences / worth), min(sentences, FEWEST_DOCUMENTS))


def checks_needed(worth: float) -> int:
    """Count the tasks that a lead must label. A model learns from all of a document's length."""
    return tasks_needed(FEWEST_BY_LEAD, worth**2)
