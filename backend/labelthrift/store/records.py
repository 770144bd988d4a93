"""Documents that are stored as JSON. A new field needs a default, so that old ones still open."""

from dataclasses import dataclass, field
from typing import Literal

from labelthrift.formats.label_config import SpanSchema

Phase = Literal["starting", "warming-up", "ordering", "off"]


@dataclass(frozen=True)
class Link:
    """Our entry among the project's ML backends."""

    backend_id: int
    backend_url: str
    checked_at: float = 0.0


@dataclass(frozen=True)
class Bookmark:
    """How far the project has been read."""

    since: float
    schema: SpanSchema


@dataclass(frozen=True)
class Entry:
    """One of our predictions as it stands in Label Studio."""

    prediction_id: int
    tick: int  # the score, in whole steps
    content: str  # a fingerprint of the result
    written_at: float


@dataclass(frozen=True)
class Tab:
    band: int
    view_id: int | None = None


@dataclass(frozen=True)
class Report:
    """The outcome of the latest round that finished."""

    phase: Phase = "starting"
    reason: str = "The first round is reading and indexing the project."
    round: int = 0
    inputs: str = ""  # a fingerprint of everything that the round depended on
    tasks: int = 0
    queued: int = 0
    annotations_seen: int = 0
    annotators: dict[int, int] = field(default_factory=dict)
    controls: int = 0
    tagger: str | None = None
    notes: tuple[str, ...] = ()
    finished_at: float | None = None
