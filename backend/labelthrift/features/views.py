"""The features on which one question is learned and answered. Rows stay those of the tasks."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from labelthrift.core.hashing import text_hash
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer
from labelthrift.features.features import Features
from labelthrift.features.instances import Instances


def view_for(
    question: Question, tasks: Features, spans: Iterable[tuple[int, Answer]] = ()
) -> Features:
    """The features that this question is put to.

    A question about marked spans needs those, each with its task's row.
    """
    if question.marked_in:
        marked = (span for span in spans if span[1].question in question.marked_in)
        return _about_marked(tasks, question.job, marked)
    view = tasks.view_of(question.job)
    if question.part is None:
        return view
    kept = np.flatnonzero(view.index.parts == question.part)
    vectors = None if view.vectors is None else view.vectors.select(kept)
    index = view.index.only_part(question.part)
    return Features(view.recipe, index, None, vectors=vectors, hints=view.hints)


def _about_marked(tokens: Features, job: TaskType, spans: Iterable[tuple[int, Answer]]) -> Features:
    """The features of these spans, or of their pairs.

    An instance's vector is the mean of its tokens' vectors, since nothing else was encoded.
    """
    labelled = {(row, *span.about[0]): span.label for row, span in sorted(spans, reverse=True)}
    places = sorted(labelled)
    table = np.array(places, dtype=np.int64).reshape(-1, 3)
    labels = np.array([text_hash(labelled[place]) for place in places], dtype=np.uint64)
    firsts, stops = tokens.index.tokens_touched(table[:, 0], table[:, 1:]).T
    has_words = firsts < stops
    index = tokens.index.with_given(table[has_words, 0], table[has_words, 1:])
    instances = Instances.of_marked(index, job, labels[has_words])
    vectors = None
    if tokens.vectors is not None:
        ends = instances.outer_extents()
        vectors = tokens.vectors.pooled(*index.tokens_touched(instances.rows, ends).T)
    recipe = replace(tokens.recipe, job=job)
    return Features(recipe, index, instances, vectors=vectors, hints=tokens.hints)
