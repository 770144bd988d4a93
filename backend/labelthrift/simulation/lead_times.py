"""The lead times of an export, as the time models take them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelthrift.core.values import IntArray, Judgement
from labelthrift.features.index import TokenIndex
from labelthrift.features.time_features import (
    edits_of,
    entity_counts,
    text_features,
    time_features,
    with_edits,
)
from labelthrift.learners.time_models import robust
from labelthrift.learners.time_models.model import Timings

ANY_ENTITY = ("entity",)


def entity_tags(index: TokenIndex, annotations: Sequence[Judgement]) -> IntArray:
    """Tag the spans as BIO without their labels, which the time features do not need."""
    rows = index.task_ids.searchsorted([annotation.task_id for annotation in annotations])
    spans = [
        [replace(span, label=ANY_ENTITY[0]) for span in annotation.spans]
        for annotation in annotations
    ]
    return index.tags(rows, spans, ANY_ENTITY)[0]


def export_timings(index: TokenIndex, annotations: Sequence[Judgement]) -> Timings:
    """The time features, the lead time and the annotator of each annotation."""
    rows = index.task_ids.searchsorted([annotation.task_id for annotation in annotations])
    counts = entity_counts(entity_tags(index, annotations), index.lengths[rows])
    blank = time_features(text_features(index)[rows], *counts.T)
    features = with_edits(blank, edits_of(annotations))
    seconds = np.array([annotation.lead_time for annotation in annotations], dtype=np.float64)
    return Timings(
        features, seconds, np.array([annotation.annotator for annotation in annotations])
    )


def with_clipped_times(
    index: TokenIndex, annotations: Sequence[Judgement]
) -> tuple[list[Judgement], list[str]]:
    """Clip outlying lead times and predict missing ones, and note how many there were."""
    timings = export_timings(index, annotations)
    _, clipped = robust.clip(timings)
    missing = int(np.isnan(timings.seconds).sum())
    notes = []
    # A missing time is NaN, which differs from everything, so those are taken off.
    if outliers := (clipped != timings.seconds).sum() - missing:
        notes.append(f"{outliers:,} of {len(clipped):,} lead times were outliers, and are clipped.")
    if missing:
        notes.append(f"{missing:,} of {len(clipped):,} lead times were missing, and are predicted.")
    pairs = zip(annotations, clipped.tolist(), strict=True)
    return [replace(annotation, lead_time=seconds) for annotation, seconds in pairs], notes
