"""The predictions that Label Studio should hold for us."""

from collections.abc import Container, Mapping, Set

from labelthrift.engine.queues.state import DEFAULT_STREAM, SPARE, RoundState
from labelthrift.labelstudio.results import content_of
from labelthrift.service.live import scores
from labelthrift.service.live.pre_annotations import PreAnnotations
from labelthrift.service.live.publisher import Publisher, TargetEntry
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.records import Tab


def bands(tabs: Mapping[int, Tab]) -> dict[int, int]:
    shared = {DEFAULT_STREAM: scores.DEFAULT_BAND} | ({SPARE: scores.SPARE_BAND} if tabs else {})
    return shared | {owner: tab.band for owner, tab in tabs.items()}


def in_queues(
    publisher: Publisher, state: RoundState, tabs: Mapping[int, Tab], shown: PreAnnotations
) -> dict[int, TargetEntry]:
    """A task outside the queues that has something to show gets an entry behind them."""
    wanted = {
        task: TargetEntry(scores.RETIRED, result, in_head=False)
        for task, result in shown.suggestions.items()
    }
    published = publisher.ticks()
    for owner, band in bands(tabs).items():
        queue = state.queues[owner]
        ticks = scores.assign(queue.tasks, band, published, {*state.controls, *queue.again})
        for place, task in enumerate(queue.tasks):
            given = shown.given[task]
            result = shown.suggestions.get(task, given)
            wanted[task] = TargetEntry(
                ticks[task], result, place < queue.head, content_of(given), task in shown.may_wait
            )
    return wanted


def emptied(publisher: Publisher, mirror: Mirror, tasks: Set[int]) -> dict[int, TargetEntry]:
    """Entries without suggestions, for those of these unqueued tasks that have one of ours."""
    return {
        task: TargetEntry(scores.RETIRED, regions, in_head=False, given=content_of(regions))
        for task, regions in mirror.given(tasks & publisher.entries.keys()).items()
    }


def to_park(publisher: Publisher, mirror: Mirror, queued: Container[int]) -> dict[int, TargetEntry]:
    """Entries that carry the spans of unqueued tasks. The editor shows no version but ours."""
    contents = mirror.given_contents()
    missing = [
        task
        for task, content in contents.items()
        if task not in queued and not publisher.is_parked(task, content)
    ]
    return {
        task: TargetEntry(scores.RETIRED, regions, in_head=False, given=contents[task])
        for task, regions in mirror.given(missing).items()
    }
