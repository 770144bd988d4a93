"""The values that every layer shares. Offsets are code points; times are epoch seconds."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Task:
    id: int
    text: str


@dataclass(frozen=True, slots=True, order=True)
class Span:
    start: int
    end: int
    label: str


@dataclass(frozen=True, slots=True)
class Annotation:
    id: int
    task_id: int
    annotator: int
    spans: tuple[Span, ...]
    lead_time: float | None
    submitted_at: float
    skipped: bool = False
    ground_truth: bool = False
