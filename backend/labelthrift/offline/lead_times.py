"""The lead times of an export, as the time models take them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelthrift.core.values import IntArray, Judgement
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.time_models import robust
from labelthrift.engine.time_models.features import (
    edits_of,
    entity_counts,
    text_features,
    time_features,
    with_edits,
)
from labelthrift.engine.time_models.model import Timings

ANY_ENTITY = ("entity",)


def entity_tags(index: TokenIndex, annotations: Sequence[Judgement]) -> IntArray:
    """BIO tags without labels, which is all that the time features need."""
    rows = index.task_ids.searchsorted([each.task_id for each in annotations])
    spans = [[replace(it, label=ANY_ENTITY[0]) for it in each.spans] for each in annotations]
    return index.tags(rows, spans, ANY_ENTITY)[0]


def export_timings(index: TokenIndex, annotations: Sequence[Judgement]) -> Timings:
    rows = index.task_ids.searchsorted([each.task_id for each in annotations])
    counts = entity_counts(entity_tags(index, annotations), index.lengths[rows])
    blank = time_features(text_features(index)[rows], *counts.T)
    features = with_edits(blank, edits_of(annotations))
    seconds = np.array([each.lead_time for each in annotations], dtype=np.float64)
    return Timings(features, seconds, np.array([each.annotator for each in annotations]))


def with_clipped_times(
    index: TokenIndex, annotations: Sequence[Judgement]
) -> tuple[list[Judgement], list[str]]:
    """The annotations, and notes on what was changed."""
    timings = export_timings(index, annotations)
    _, clipped = robust.clip(timings)
    missing = int(np.isnan(timings.seconds).sum())
    changes = {
        "were outliers, and are clipped": int((clipped != timings.seconds).sum()) - missing,
        "were missing, and are predicted": missing,
    }
    return (
        [replace(a, lead_time=time) for a, time in zip(annotations, clipped.tolist(), strict=True)],
        [f"{n:,} of {len(clipped):,} lead times {what}." for what, n in changes.items() if n],
    )
