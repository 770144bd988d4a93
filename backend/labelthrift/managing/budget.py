"""What labelling will take, as far as the lengths of the texts tell before anybody has begun."""

from collections.abc import Iterator, Sequence
from math import ceil
from statistics import fmean

from labelthrift.core.questions import TaskType
from labelthrift.core.thresholds import FEWEST_SCORED, task_worth, tasks_needed
from labelthrift.findings import say
from labelthrift.labelstudio.passages import pays_to_split
from labelthrift.labelstudio.schema import Schema
from labelthrift.selection.controls import EARLY_FACTOR

# Some scripts have no spaces, so a word is taken to be this many bytes.
BYTES_PER_WORD = 6
# These stand in until there are lead times. Spans are marked as well as read.
SECONDS_PER_TASK = 2
WORDS_PER_MINUTE = {TaskType.CHOICES: 240}
USUAL_WORDS_PER_MINUTE = 100


def budget(texts: Sequence[str], tasks: int, schema: Schema, control_share: float) -> Iterator[str]:
    """Say what so many `tasks` like these take by hand, and when their model will get a score."""
    if not (texts and schema.questions):
        return
    words = fmean(len(text.encode()) for text in texts) / BYTES_PER_WORD
    pace = WORDS_PER_MINUTE.get(schema.job, USUAL_WORDS_PER_MINUTE)
    hours_per_task = (SECONDS_PER_TASK + 60 * words / pace) / 3600
    worth = task_worth(schema.job, words)
    yield say("budget", words=words, pace=pace, tasks=tasks, hours=tasks * hours_per_task)
    if control_share:
        until_score = ceil(
            tasks_needed(FEWEST_SCORED, worth) / min(EARLY_FACTOR * control_share, 1)
        )
        code = "budget-score" if until_score <= tasks else "budget-no-score"
        yield say(code, tasks=until_score, hours=until_score * hours_per_task)
    if pays_to_split(schema, worth):
        yield say("budget-split")
