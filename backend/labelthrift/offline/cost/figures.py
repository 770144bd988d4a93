"""What `labelthrift cost` reports. The field names are its JSON keys."""

from dataclasses import dataclass

HOUR = 3600


@dataclass(frozen=True)
class AnnotatorPace:
    id: str
    annotations: int
    hours: float
    clipped_hours: float
    median_seconds: float
    relative_time: float  # against the team's model, on the same tasks


@dataclass(frozen=True)
class Driver:
    feature: str
    seconds_each: float
    share: float


@dataclass(frozen=True)
class Outlier:
    position: int
    annotation: int
    annotator: str
    seconds: float
    predicted_seconds: float


@dataclass(frozen=True)
class Remaining:
    tasks: int
    hours: float  # for one annotation each, without breaks
    hours_with_outliers: float


@dataclass(frozen=True)
class Cost:
    annotations: int
    annotators: int
    untimed: int
    skips: int
    hours: float
    clipped_hours: float
    hours_per_1000: float
    # Cross-validated, from the spans that were marked, and from those that a CRF expects.
    error_factor: dict[str, float | None]
    error_factor_unlabelled: dict[str, float | None]
    pace: list[AnnotatorPace]
    drivers: list[Driver]
    too_long: int
    too_short: int
    outliers: list[Outlier]
    remaining: Remaining
    notes: list[str]
