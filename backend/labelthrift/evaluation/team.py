"""Each annotator's time, and how well people agree where their tasks overlap."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from labelthrift.core.questions import Question, marks_of
from labelthrift.core.values import Answer, FloatArray, IntArray, usable_seconds
from labelthrift.evaluation.bootstrap import estimate
from labelthrift.evaluation.records import Agreement, Disagreement, Dispute, Person
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.labels.resolve import LabelTable, Reason
from labelthrift.learners.time_models import robust
from labelthrift.training.folds import out_of_fold
from labelthrift.training.work import TIME_FITS

LATEST = 50
MOST_DISPUTES = 10
FOLDS = 5
FEWEST_SHARED_TASKS = 10


def people(log: WorkLog) -> tuple[Person, ...]:
    """Sum up each annotator's hours, and their usual seconds beside the predicted ones."""
    timings = log.timings
    predicted = _held_out_seconds(log)
    in_order = log.in_order
    annotated = []
    annotators = log.work.column("annotator", int)
    for annotator in np.unique(annotators).tolist():
        places = in_order[annotators[in_order] == annotator]
        timed = places[timings.seconds[places] > 0]
        work = [log.work.submitted[place] for place in places]
        hours = float(log.seconds[places].sum()) / 3600
        recorded = sum(usable_seconds(judgement.lead_time) or 0 for judgement in work) / 3600
        seconds, expected = (
            _median(values[timed[-LATEST:]]) for values in (timings.seconds, predicted)
        )
        unread = sum(judgement.unread for judgement in work)
        ignored = sum(
            not (judgement.times or judgement.unread or judgement.editor) for judgement in work
        )
        annotated.append(
            Person(annotator, len(places), hours, recorded, seconds, expected, ignored, unread)
        )
    return tuple(annotated)


def agreement(log: WorkLog, rows: IntArray) -> Agreement:
    """Measure how well people agree on those of these tasks that several have labelled."""
    match_counts = []
    for task in log.pool.index.task_ids[rows].tolist():
        # Whoever corrects an answer has seen it, so a correction is no second opinion.
        submitted = log.work.table[task].submitted
        latest = {work.annotator: work for work in submitted if not work.editor}
        if len(latest) > 1:
            given = (marks_of(log.settings.questions, work) for work in latest.values())
            pairs = combinations(given, 2)
            counts = [(len(one & other), len(one), len(other)) for one, other in pairs]
            match_counts.append(np.sum(counts, axis=0))
    has_enough = len(match_counts) >= FEWEST_SHARED_TASKS and np.any(match_counts)
    return Agreement(len(match_counts), estimate(np.array(match_counts)) if has_enough else None)


def disagreements(table: LabelTable, questions: Sequence[Question]) -> list[Disagreement]:
    """List the tasks on which people differ and that nobody has settled, the latest first."""
    disputed = (resolved for resolved in table.values() if resolved.reason is Reason.DISPUTED)
    listed = []
    for resolved in sorted(disputed, key=lambda resolved: -resolved.submitted[-1].id):
        given = [(voice.owner, marks_of(questions, voice)) for voice in resolved.heard]
        disputes = tuple(
            Dispute(
                mark.label,
                mark.about,
                tuple(person for person, marks in given if mark in marks),
                mark.question,
            )
            for mark in sorted(disputed_marks([marks for _, marks in given]))[:MOST_DISPUTES]
        )
        if disputes:  # or else they differ only in something that no model learns
            people = tuple(dict.fromkeys(person for person, _ in given))
            listed.append(Disagreement(resolved.counting.task_id, people, disputes))
    return listed


def disputed_marks(given: Sequence[set[Answer]]) -> set[Answer]:
    """Find the answers that some of these people gave, and not all of them."""
    return set.union(*given) - set.intersection(*given)


def _held_out_seconds(log: WorkLog) -> FloatArray:
    """Predict each annotation's seconds by a time model that has not seen them."""
    timings = log.timings
    fit = TIME_FITS[log.settings.time_model]
    places = np.arange(len(timings.seconds))
    predicted = np.full(len(places), np.nan)
    if len(places) >= FOLDS:
        for held_out, model in out_of_fold(
            lambda trained: fit(timings.only(trained)), places % FOLDS, places
        ):
            predicted[held_out] = model.seconds_of(timings.only(held_out))
    return predicted


def _median(values: FloatArray) -> float | None:
    """Give the median, or None if there are no values or any of them is unknown."""
    return float(np.median(values)) if len(values) and np.isfinite(values).all() else None


def task_seconds(log: WorkLog) -> FloatArray:
    """Predict the seconds of each task of the pool, by its text and the pace so far."""
    features = log.pool.time_features()
    predicted = robust.fit(replace(log.timings, features=features[log.work.rows])).seconds(features)
    # The model gives a typical time, and a total needs the mean. So scale by the hours so far.
    scale = log.honest_seconds.sum() / predicted[log.work.rows].sum()
    return np.asarray(scale * predicted)
