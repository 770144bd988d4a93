"""What the evidence says of each item, in the columns of a model's scores."""

import numpy as np

from labelthrift.core import bio
from labelthrift.core.questions import Question
from labelthrift.core.ranges import expand, within
from labelthrift.core.values import BoolArray, IntArray
from labelthrift.features.features import Features
from labelthrift.features.index import TokenIndex
from labelthrift.features.terms import Terms
from labelthrift.learners.scoring import column_count


def claims(question: Question, terms: Terms, tasks: Features) -> BoolArray:
    """Tabulate what the evidence claims, with a row per item.

    The columns are the terms' claims, the other model's, and one more. That one says whether the
    other model has seen the item's text.
    """
    covered = tasks.hints.covers(tasks.index)[tasks.item_rows, None]
    return np.hstack([_of_terms(question, terms, tasks), _of_hints(question, tasks), covered])


def _of_terms(question: Question, terms: Terms, tasks: Features) -> BoolArray:
    """What the terms claim.

    An instance is said to have the label of each term that lies within it.
    """
    index = tasks.index
    instances = tasks.instances
    firsts, stops, labels = terms.found_in(index, question)
    if instances is None:
        return _tagged(question, index, firsts, stops, labels)
    rows = index.token_rows[firsts]
    items, matches = within(tasks.item_bounds, rows)
    if question.job.spans_per_instance:
        starts, ends = instances.outer_extents()[items].T
        is_inside = (starts <= index.starts[firsts[matches]]) & (
            index.ends[stops[matches] - 1] <= ends
        )
        items = items[is_inside]
        matches = matches[is_inside]
    return _ticked(question, len(instances), items, labels[matches])


def _of_hints(question: Question, tasks: Features) -> BoolArray:
    """Tabulate the other model's claims. An instance needs a hint about its very spans."""
    index = tasks.index
    instances = tasks.instances
    rows, labels, ends = tasks.hints.about(index, question)
    if instances is None:
        firsts, stops = index.tokens_touched(rows, ends[:, :2]).T
        return _tagged(question, index, firsts, stops, labels)
    items, hints = within(tasks.item_bounds, rows)
    width = 2 * question.job.spans_per_instance
    extents = instances.extents[items].reshape(len(items), width)
    is_same = (extents == ends[hints, :width]).all(axis=1)
    return _ticked(question, len(instances), items[is_same], labels[hints[is_same]])


def _tagged(
    question: Question, index: TokenIndex, firsts: IntArray, stops: IntArray, labels: IntArray
) -> BoolArray:
    """Tabulate these labelled runs of tokens as claims of a BIO tag for each token."""
    tokens, spans = expand(firsts, np.maximum(stops, firsts))
    tags = bio.tags_of(labels[spans], inner=tokens > firsts[spans])
    return _ticked(question, len(index.lexemes), tokens, tags)


def _ticked(question: Question, size: int, items: IntArray, columns: IntArray) -> BoolArray:
    """Make a table of `size` items by the question's columns, which is true in these cells."""
    table = np.zeros((size, column_count(question)), dtype=bool)
    table[items, columns] = True
    return table
