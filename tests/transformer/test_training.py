"""Fine-tuning, on generated labels and with a base of one layer."""

import signal
from dataclasses import replace

import pytest

from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer, Task
from labelthrift.transformer.batches import IGNORED, batches_of
from labelthrift.transformer.pieces import Splitter
from labelthrift.transformer.plan import Example
from labelthrift.transformer.running import Transformer


def test_a_killed_training_goes_on_from_its_last_checkpoint(with_torch, tiny_base, tmp_path):
    out = tmp_path / "model"
    command = "tests/transformer/train_classes.py", out, tiny_base
    with_torch(*command, exit_code=-signal.SIGKILL)
    resumed, figures = with_torch(*command).stdout.splitlines()
    assert (resumed[:8], figures) == ("Resuming", "41 1.0 1.0 True")
    assert not (out / ".training").exists()

    # Only the end of this text says what it is about.
    long = "Bring 3 plum. " * 70 + "Bring 3 hammer. " * 400
    assert Transformer(out).answers([Task(0, long)]) == [[Answer((), "tool", "kind")]]


@pytest.fixture
def splitter(tiny_base):
    return Splitter(tiny_base, 64)


def test_a_span_at_the_end_of_a_long_text_is_trained_on(splitter):
    text = "word " * 300 + "Zorblax"
    example = Example(text, (Answer(((1500, 1507),), "A"),))
    batches = batches_of([example], Question(TaskType.SPANS, ("A",)), splitter, 0)
    windows = [each for batch in batches for each in batch]
    assert max(len(each["input_ids"]) for each in windows) == 64
    assert any(each["labels"][-4:] in ([1, 2, 2, IGNORED], [2, 2, 2, IGNORED]) for each in windows)


def test_the_budget_holds_and_peoples_labels_count_three_times(splitter):
    question = Question(TaskType.CHOICES, ("people", "model"), exclusive=True)
    peoples = Example("a b c d", (Answer((), "people"),))
    models = replace(peoples, answers=(Answer((), "model"),), by_people=False)
    batches = batches_of([peoples] * 100 + [models] * 700, question, splitter, 12_000)
    labels = [each["labels"] for batch in batches for each in batch]
    assert (len(labels), labels.count(0)) == (2000, 600)
