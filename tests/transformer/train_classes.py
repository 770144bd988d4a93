"""Train on generated texts into a folder. The first run kills itself after a checkpoint."""

import os
import signal
import sys
from pathlib import Path

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer
from labelthrift.transformer.plan import Example, Plan
from labelthrift.transformer.shipping import train_into

WORDS = {"fruit": "apple pear plum cherry", "tool": "hammer saw drill wrench"}
out, base = Path(sys.argv[1]), sys.argv[2]
is_first, steps = not out.exists(), []


def plan():
    assert is_first
    examples = [
        Example(f"Bring {count} {word}.", (Answer((), label, "kind"),))
        for label, words in WORDS.items()
        for word in words.split()
        for count in range(5)
    ]
    question = Question(TaskType.CHOICES, (*WORDS,), exclusive=True, name="kind")
    tests = tuple(Example(it.text.replace("Bring", "Buy"), it.answers) for it in examples[::3])
    return Plan(question, "en", base, (*examples,), tests, ((),) * len(tests))


def progress(step, total):
    steps.append(step)
    if is_first and step == 45:
        os.kill(os.getpid(), signal.SIGKILL)


outcome = train_into(out, "this test", plan, progress, print)
print(
    steps[0],
    outcome.trained.scores.f1.value,
    outcome.quantised.scores.f1.value,
    outcome.ships_trained,
)
