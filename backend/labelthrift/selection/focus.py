"""Give most places in a queue to the labels that matter most."""

import re
from collections.abc import Sequence

import numpy as np

from labelthrift.core import bio
from labelthrift.core.questions import label_text
from labelthrift.core.values import FloatArray, IntArray
from labelthrift.features.features import Features
from labelthrift.features.token_features import STEM, token_features
from labelthrift.features.vectors import ROWS_PER_BLOCK, centre_of, from_codes, unit
from labelthrift.selection.scored import ScoredTasks

# A task that surely has the label teaches no more than one that has it with this chance.
LIKELY = 0.5
# The label's name leads the search too, until the model finds it in this many items.
FEWEST_FOUND = 3
SHARPNESS = 30.0  # a likeness that is higher by a tenth counts twenty times as much
TURNS = 4  # one place in this many goes by the strategy
FAVOURED_PLACES = 120  # more than the head of any queue


def leads(label: str, scored: ScoredTasks) -> list[FloatArray]:
    """Guess how much of this label each task has: by the models, and at first by its name too."""
    expected = np.zeros(len(scored.tasks.index))
    times_found = 0
    for question, (view, posterior) in zip(scored.questions, scored.posteriors, strict=False):
        if label not in question.labels:
            continue
        place = question.labels.index(label)
        # For spans, a label's column is the tag that begins one of its entities.
        column = bio.tags_of(np.array(place), np.array(False)) if view.instances is None else place
        probabilities = posterior.probabilities @ (posterior.columns == column)
        expected += view.sum_by_task(probabilities.clip(max=LIKELY))
        times_found += int((probabilities > LIKELY).sum())
    guesses = (
        [expected, _like_name(label, scored.tasks)] if times_found < FEWEST_FOUND else [expected]
    )
    return [guess for guess in guesses if guess.any()]


def in_turns(usual: IntArray, favoured: Sequence[IntArray], turn: int) -> IntArray:
    """Merge the strategy's `usual` order with the `favoured` ones of the labels in focus.

    One place in `TURNS` goes by the usual order, and the others go to the favoured ones in turn.
    `turn` counts the work so far, so each new queue goes on in step.
    """
    if not favoured:
        return usual
    by_strategy, *hunts = (iter(lane.tolist()) for lane in (usual, *favoured))
    head: dict[int, None] = {}
    for place in range(turn, turn + min(FAVOURED_PLACES, len(usual))):
        is_usual = place % TURNS == TURNS - 1
        hunted = place - place // TURNS
        lane = by_strategy if is_usual else hunts[hunted % len(hunts)]
        head[next(task for task in lane if task not in head)] = None
    return np.concatenate([np.fromiter(head, np.int64), usual[~np.isin(usual, [*head])]])


def _like_name(label: str, tasks: Features) -> FloatArray:
    """Score each task by exp(SHARPNESS * its likeness to a label's name) - 1.

    The likeness is the highest cosine of any of its items. Without an encoder, it is the share of
    the name's stems that the task has.
    """
    name = label_text(label)
    index = tasks.index
    likeness = np.zeros(len(tasks.index))
    if tasks.vectors is None:
        stems = {token_features(word, "")[STEM] for word in re.findall(r"\w+", name)}
        for stem in stems:
            has_it = (index.lexicon[:, STEM] == stem)[index.lexemes]
            likeness[index.token_rows[has_it]] += 1 / len(stems)
        return np.expm1(SHARPNESS * likeness)
    vectors = tasks.vectors
    centre = centre_of(vectors.table, vectors.places)
    direction = unit(from_codes(vectors.described[name][0]) - centre)
    for first in range(0, len(vectors), ROWS_PER_BLOCK):
        block = slice(first, first + ROWS_PER_BLOCK)
        np.maximum.at(
            likeness, tasks.item_rows[block], vectors.directions(centre, block) @ direction
        )
    return np.expm1(SHARPNESS * likeness)
