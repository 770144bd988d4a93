"""What the editor shows in each queued task: given spans, and our or their pre-annotations."""

from collections.abc import Collection
from dataclasses import dataclass, field

from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.documents import Result, extents
from labelthrift.labelstudio.schema import Schema
from labelthrift.labelstudio.suggestions import result_of
from labelthrift.live import their_predictions
from labelthrift.live.their_predictions import TheirModel
from labelthrift.store.mirror import Mirror
from labelthrift.training.state import RoundState

# Their model is asked about a queue's head and this many more, which a fast annotator may reach.
ASKED_BEYOND_HEAD = 4


@dataclass(frozen=True)
class PreAnnotations:
    given: dict[int, Result]
    suggestions: dict[int, Result] = field(default_factory=dict)  # each holds the given spans too
    unanswered: int = 0  # tasks that their backend was asked about in vain
    # Ours change in every round. So these tasks get theirs only when they reach a queue's head.
    may_wait: Collection[int] = ()


def ours(mirror: Mirror, schema: Schema, state: RoundState, last: RoundState) -> PreAnnotations:
    """Work out what each queued task shows of our own model. `last` is the state before."""
    documents = mirror.documents(state.queued)
    suggestions = state.suggestions
    shown = {
        task: result_of(answers, document, schema)
        for task, document in documents.items()
        if (answers := state.shown_in(task))
    }
    given = {task: document.for_editor(document.given) for task, document in documents.items()}
    # After a change of plan, or of the questions that are suggested, no task may wait.
    is_switched = (state.plan, suggestions.active) != (last.plan, last.suggestions.active)
    may_wait = () if is_switched else suggestions.offers.keys() - state.must_be_blank
    return PreAnnotations(given, shown, may_wait=may_wait)


def theirs(
    studio: Studio,
    mirror: Mirror,
    schema: Schema,
    model: TheirModel,
    state: RoundState,
    started: Collection[int],
) -> PreAnnotations:
    """Fetch what the queued tasks show of another model, apart from those that must be blank.

    `started` are tasks outside the queues that Label Studio will serve again.
    """
    given = mirror.given([*state.queued, *started])
    blank = state.must_be_blank
    soon = [
        task
        for queue in state.queues.values()
        for task in queue.tasks[: 1 if queue.idle else queue.head + ASKED_BEYOND_HEAD]
        if task not in blank
    ]
    their_results = their_predictions.results(
        studio, mirror.project_id, model, schema, given.keys() - blank, soon
    )
    # A result replaces the task's given spans in the editor, so it must hold them all.
    with_given_spans = {
        task: result
        for task, result in their_results.items()
        if result and set(extents(given[task])) <= set(extents(result))
    }
    return PreAnnotations(
        given, with_given_spans, len({*soon} - their_results.keys()) if model.backend else 0
    )
