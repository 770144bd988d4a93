"""What the editor shows in each queued task: given spans, and our or their pre-annotations."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import compress

from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.state import RoundState
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.documents import Result, extents
from labelthrift.model.trained import ProjectModel
from labelthrift.service.live import their_predictions
from labelthrift.service.live.their_predictions import TheirModel
from labelthrift.service.store.mirror import Mirror

# Their model is asked about a queue's head and this many more, which a fast annotator may reach.
ASKED_BEYOND_HEAD = 4


@dataclass(frozen=True)
class PreAnnotations:
    given: dict[int, Result]
    suggestions: dict[int, Result] = field(default_factory=dict)  # each holds the given spans too
    unanswered: int = 0  # tasks that their backend was asked about in vain
    may_wait: bool = False  # they change every round, so only the heads are kept up to date


def ours(mirror: Mirror, model: ProjectModel, pool: Pool, state: RoundState) -> PreAnnotations:
    readable = compress(state.queued, pool.is_readable[pool.rows(state.queued)])
    suggested = model.suggest(mirror.documents(state.queued), pool.select(pool.rows(readable)))
    return PreAnnotations(
        mirror.given(state.queued),
        {task: result for task, (result, _) in suggested.items()},
        may_wait=True,
    )


def theirs(
    studio: Studio, mirror: Mirror, model: TheirModel, state: RoundState, started: Collection[int]
) -> PreAnnotations:
    """`started` are tasks outside the queues that Label Studio will serve again."""
    given = mirror.given([*state.queued, *started])
    soon = [
        task
        for queue in state.queues.values()
        for task in queue.tasks[: 1 if queue.idle else queue.head + ASKED_BEYOND_HEAD]
    ]
    found = their_predictions.results(studio, mirror.project_id, model, given, soon)
    whole = {
        task: result
        for task, result in found.items()
        if result and set(extents(given[task])) <= set(extents(result))
    }
    return PreAnnotations(given, whole, len({*soon} - found.keys()) if model.backend else 0)
