"""From examples to the batches of a whole training, within a budget of word pieces."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from labelthrift.core import bio
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Span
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


class Window(NamedTuple):
    ids: list[int]
    labels: list[int] | list[float] | int


def batches_of(
    examples: Sequence[Example], question: Question, splitter: Splitter, budget: float
) -> list[list[Window]]:
    """The same examples always give the same batches. Each holds windows of about equal length."""
    peoples, models = (
        [
            it
            for each in examples
            if each.by_people is by
            for it in _windows(each, question, splitter)
        ]
        for by in (True, False)
    )
    repeats = min(max(_size(models) // max(_size(peoples), 1), 1), REPEATS)
    epoch = peoples * repeats + models
    epochs = min(max(budget / _size(epoch), FEWEST_EPOCHS / repeats), MOST_EPOCHS)
    chance = np.random.default_rng(0)
    order = np.concatenate([chance.permutation(len(epoch)) for _ in range(ceil(epochs))])
    windows = [epoch[at] for at in order[: ceil(epochs * len(epoch))]]
    most = min(PIECES_PER_BATCH, _size(windows) / FEWEST_STEPS)
    batches: list[list[Window]] = [[]]
    for each in sorted(windows, key=lambda it: len(it.ids)):
        if batches[-1] and (len(batches[-1]) + 1) * len(each.ids) > most:
            batches.append([])
        batches[-1].append(each)
    return batches


def _size(windows: Sequence[Window]) -> int:
    return sum(len(each.ids) for each in windows)


def _windows(example: Example, question: Question, splitter: Splitter) -> list[Window]:
    """Every window of a long text gets the text's classes."""
    pieces, labels = splitter.pieces(example.text), question.labels
    windows = splitter.windows(pieces)
    if question.job is not TaskType.SPANS:
        given = {each.label for each in example.answers}
        ticks = [float(label in given) for label in labels]
        own = int(np.argmax(ticks)) if question.exclusive else ticks
        return [Window(splitter.ids(pieces, each), own) for each in windows]
    spans = [Span(it.about[0][0], it.about[0][1], it.label) for it in example.answers]
    tags, kept = np.full(len(pieces.ids), IGNORED), pieces.has_text
    tags[kept], _ = bio.encode(spans, pieces.starts[kept], pieces.ends[kept], labels)
    before, after = ([IGNORED] * len(each) for each in (splitter.before, splitter.after))
    return [
        Window(splitter.ids(pieces, each), [*before, *tags[each].tolist(), *after])
        for each in windows
        if (tags[each] != IGNORED).any()
    ]
