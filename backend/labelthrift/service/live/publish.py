"""Write a round's queues to Label Studio, and put its settings and tabs right."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from labelthrift.core.values import Annotation
from labelthrift.engine.queues.holds import LONGEST_HOLD
from labelthrift.engine.queues.state import RoundState
from labelthrift.labelstudio.renames import in_force, renamed
from labelthrift.model.trained import ProjectModel
from labelthrift.service.live import shown, wanted
from labelthrift.service.live.personal_tabs import remove_tabs, restore_tabs
from labelthrift.service.live.project_ordering import take_over
from labelthrift.service.live.publisher import TargetEntry
from labelthrift.service.live.rank import Outcome
from labelthrift.service.live.recheck_tab import keep_recheck_tab, remove_recheck_tab
from labelthrift.service.live.visit import Visit
from labelthrift.service.options import OFF
from labelthrift.service.store.records import Tab

MOST_STARTED_PER_ROUND = 200


def queues(visit: Visit, outcome: Outcome) -> int:
    """Returns for how many tasks the project's own model was asked in vain."""
    state, showing = outcome.state, _to_show(visit, outcome)
    entries(visit, wanted.in_queues(visit.publisher, state, outcome.tabs, showing), state)
    repair(visit, outcome.tabs, state)
    return showing.unanswered


def entries(visit: Visit, queued: dict[int, TargetEntry], state: RoundState) -> None:
    progress, publisher = visit.progress, visit.publisher
    visit.store.save_state(progress.state.on_the_way_to(state), None)
    may_be_open = visit.studio.now - visit.project.shown_at < LONGEST_HOLD
    publisher.publish(queued | wanted.to_park(publisher, visit.mirror, queued), may_be_open)
    progress.state, progress.entries = state, dict(publisher.entries)
    visit.store.save_state(state, progress.entries)


def repair(visit: Visit, tabs: Mapping[int, Tab], state: RoundState) -> None:
    studio, store, project = visit.studio, visit.store, visit.project
    if visit.publisher.entries:
        take_over(studio, store, project, visit.remote.ordering, visit.assisted)
    if visit.options.strategy != OFF and visit.options.wants_recheck_tab(state):
        keep_recheck_tab(studio, store, project)
    else:
        remove_recheck_tab(studio, store, project)
    if tabs:
        restore_tabs(studio, store, project, tabs, visit.members)
    else:
        remove_tabs(studio, store, project)


def sweep(visit: Visit, annotations: list[Annotation]) -> None:
    """Delete some of our predictions that no editor can still have open."""
    progress, publisher = visit.progress, visit.publisher
    expired = publisher.expired(_started(visit, annotations), visit.mirror.given_contents())
    if expired or publisher.entries != progress.entries:
        visit.store.save_state(progress.state, None)
        publisher.delete(expired)
        visit.store.save_state(progress.state, publisher.entries)


def _to_show(visit: Visit, outcome: Outcome) -> shown.PreAnnotations:
    pool, state, mirror = outcome.round.pool, outcome.state, visit.mirror
    if visit.options.pre_annotate and outcome.learned.models:
        model = ProjectModel.of(outcome.learned.models, outcome.snapshot.schema, pool)
        return shown.ours(mirror, model, pool, state)
    if visit.their_model and not visit.options.pre_annotate:
        started = _started(visit, outcome.snapshot.outlines) - visit.publisher.entries.keys()
        some = sorted(started)[:MOST_STARTED_PER_ROUND]
        found = shown.theirs(visit.studio, mirror, visit.their_model, state, some)
        renames = in_force(visit.project.renames or {}, outcome.snapshot.schema)
        return replace(
            found,
            suggestions={task: renamed(it, renames) for task, it in found.suggestions.items()},
        )
    return shown.PreAnnotations(mirror.given(state.queued))


def _started(visit: Visit, annotations: list[Annotation]) -> set[int]:
    """Tasks that were skipped or lack their second annotation, which Label Studio serves again."""
    submitted = Counter(each.task_id for each in annotations if not each.skipped)
    return {it.task_id for it in annotations if submitted[it.task_id] < visit.remote.overlap}
