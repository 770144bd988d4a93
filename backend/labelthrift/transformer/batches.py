"""From examples to the batches of a whole training, within a budget of word pieces."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np

from labelthrift.core import bio
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Span, trimmed
from labelthrift.transformer.pieces import Splitter
from labelthrift.transformer.plan import Example

# On a CPU, training reads this many pieces. The default models take about ten minutes for them.
BUDGET = 300_000
# However many examples there are, people's are read this often. A small set is read at most that.
FEWEST_EPOCHS = 2
MOST_EPOCHS = 10
# People's examples count this many times, unless they would then outweigh the model's.
REPEATS = 3
PIECES_PER_BATCH = 256
# A small set gets smaller batches, so that it has about this many steps.
FEWEST_STEPS = 100
IGNORED = -100  # Transformers' label for a piece that has no loss
# It has `input_ids` and `labels`, which are the names that Transformers expects.
Window = dict[str, Any]


def batches_of(
    examples: Sequence[Example], question: Question, splitter: Splitter, budget: float
) -> list[list[Window]]:
    """Make all the batches of a training, in as many epochs as `budget` word pieces buy.

    The epochs are kept within their limits. The same examples always give the same batches, and
    each holds windows of about equal length.
    """
    by_people: list[Window] = []
    by_model: list[Window] = []
    for example in examples:
        (by_people if example.by_people else by_model).extend(_windows(example, question, splitter))
    repeats = min(max(_size(by_model) // max(_size(by_people), 1), 1), REPEATS)
    epoch = by_people * repeats + by_model
    epochs = min(max(budget / _size(epoch), FEWEST_EPOCHS / repeats), MOST_EPOCHS)
    generator = np.random.default_rng(0)
    order = np.concatenate([generator.permutation(len(epoch)) for _ in range(ceil(epochs))])
    windows = [epoch[place] for place in order[: ceil(epochs * len(epoch))]]
    most_pieces = min(PIECES_PER_BATCH, _size(windows) / FEWEST_STEPS)
    batches: list[list[Window]] = [[]]
    for window in sorted(windows, key=lambda window: len(window["input_ids"])):
        if batches[-1] and (len(batches[-1]) + 1) * len(window["input_ids"]) > most_pieces:
            batches.append([])
        batches[-1].append(window)
    return batches


def _size(windows: Sequence[Window]) -> int:
    """How many word pieces these windows have."""
    return sum(len(window["input_ids"]) for window in windows)


def _windows(example: Example, question: Question, splitter: Splitter) -> list[Window]:
    """The example's windows with their labels. Every window of a long text gets its classes."""
    windows = splitter.windows(example.text)
    if question.job is not TaskType.SPANS:
        given = {answer.label for answer in example.answers}
        ticks = [float(label in given) for label in question.labels]
        labels = int(np.argmax(ticks)) if question.exclusive else ticks
        return [{"input_ids": window.ids, "labels": labels} for window in windows]
    spans = [Span(*answer.about[0], answer.label) for answer in example.answers]
    tagged = []
    for window in windows:
        starts, ends = np.transpose([trimmed(extent, example.text) for extent in window.offsets])
        has_text = starts < ends
        tags = np.full(len(window), IGNORED)
        tags[has_text], _ = bio.encode(spans, starts[has_text], ends[has_text], question.labels)
        if has_text.any():
            tagged.append({"input_ids": window.ids, "labels": tags.tolist()})
    return tagged
