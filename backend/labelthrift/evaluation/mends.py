"""Find the labelled tasks that hide the most errors for each second that mending them takes."""

from collections.abc import Iterator, Sequence

import numpy as np

from labelthrift.core.values import Answer, FloatArray
from labelthrift.evaluation.judged import Judged
from labelthrift.evaluation.records import Mend
from labelthrift.evaluation.work_log import WorkLog

# This many are listed. Others follow as these are mended.
MOST_LISTED = 100
# The model's answer is filled in where the annotation has none, if it is at least this likely.
LIKELY = 0.5


def to_mend(log: WorkLog, facets: Sequence[Judged], errors: FloatArray) -> tuple[Mend, ...]:
    """List the tasks to mend, by their expected errors per second, the most first.

    `errors` are expected in each submitted judgement, as far as colleagues bear the model out. A
    task is mended only once. Controls and test tasks are not, since they must be labelled blank.
    """
    if log.settings.job.spans_per_instance:  # People may have moved the given spans.
        return ()
    work = log.work
    is_open = ~work.is_certain & ~np.isin(work.rows, [*log.sample, *log.test_rows])
    is_open &= np.bincount(work.rows)[work.rows] == 1
    # The editor can be filled in only with the config's labels.
    config_labels = {
        (question.name, label) for question in log.settings.questions for label in question.labels
    }
    is_open &= [
        config_labels >= {(mark.question, mark.label) for mark in judgement.marks}
        for judgement in work.submitted
    ]
    worth = np.where(is_open, errors / log.honest_seconds, 0)
    places = (-worth).argsort(kind="stable")[:MOST_LISTED]
    return tuple(
        Mend(work.submitted[place].task_id, float(worth[place]), tuple(_additions(facets, place)))
        for place in places[worth[places] > 0].tolist()
    )


def _additions(facets: Sequence[Judged], place: int) -> Iterator[Answer]:
    """Yield the answers that the annotation at this place probably lacks."""
    for facet in facets:
        for _, question, item in facet.doubts(place, LIKELY):
            if item.given is None and item.likely:
                yield Answer(item.about, item.likely, question)
