"""The predictions that Label Studio should hold for us."""

from collections.abc import Collection, Mapping

from labelthrift.labelstudio.documents import Result
from labelthrift.labelstudio.ordering import QUEUE_VERSION
from labelthrift.labelstudio.results import content_of
from labelthrift.live import scores
from labelthrift.live.publisher import Publisher, TargetEntry
from labelthrift.store.mirror import Mirror
from labelthrift.store.records import Tab
from labelthrift.training.state import DEFAULT_STREAM, CheckReason, RoundState


def bands(tabs: Mapping[int, Tab]) -> dict[int, int]:
    """Give the band of scores of each queue, by its owner."""
    return {DEFAULT_STREAM: scores.DEFAULT_BAND} | {owner: tab.band for owner, tab in tabs.items()}


def in_queues(
    publisher: Publisher,
    state: RoundState,
    last: RoundState,
    tabs: Mapping[int, Tab],
    given_spans: Mapping[int, Result],
    suggestions: Mapping[int, Result],
) -> dict[int, TargetEntry]:
    """List the queues' entries. A task outside them that has something to show gets one behind.

    `last` is the state before. Each of the `suggestions` holds the task's given spans too.
    """
    wanted = {
        task: TargetEntry(scores.RETIRED, result, in_head=False)
        for task, result in suggestions.items()
    }
    # Our suggestions change in every round. So a task gets its own only when it reaches a queue's
    # head, unless the plan or the questions that are suggested have changed.
    is_switched = (state.plan, state.suggestions.active) != (last.plan, last.suggestions.active)
    may_wait = () if is_switched else state.suggestions.offers.keys() - state.must_be_blank
    published = publisher.ticks()
    # An unfinished task goes on showing what it showed to the first person. A newer suggestion
    # would come from a model that has learned their answer.
    unchanged = state.checks.keys() - state.must_be_blank - suggestions.keys()
    for owner, band in bands(tabs).items():
        queue = state.queues[owner]
        ticks = scores.assign(queue.tasks, band, published, {*state.controls, *state.checks})
        for place, task in enumerate(queue.tasks):
            given = given_spans[task]
            # Only the queue's own version can show given spans. Every task then has an entry, so
            # "Label All Tasks" never comes to an end while some task is free.
            is_hidden = state.checks.get(task) is CheckReason.LEAD and not given
            wanted[task] = TargetEntry(
                tick=ticks[task],
                result=suggestions.get(task, given),
                in_head=place < queue.head,
                given=content_of(given),
                may_wait=task in unchanged or (task in may_wait and place >= queue.head),
                version=tabs[owner].check_version if is_hidden else QUEUE_VERSION,
            )
    return wanted


def parked(mirror: Mirror, tasks: Collection[int]) -> dict[int, TargetEntry]:
    """Make predictions that only carry these tasks' given spans into the editor.

    Their score is below every queue's, so they do not affect which task is served next.
    """
    return {
        task: TargetEntry(scores.RETIRED, regions, in_head=False, given=content_of(regions))
        for task, regions in mirror.given(tasks).items()
    }


def to_park(publisher: Publisher, mirror: Mirror) -> set[int]:
    """List the tasks with given spans that no parked entry carries yet.

    Each task outside the queues needs one, because the editor shows no version but ours.
    """
    return {
        task
        for task, content in mirror.given_contents().items()
        if (entry := publisher.entries.get(task)) is None
        or (entry.tick, entry.content) != (scores.RETIRED, content)
    }
