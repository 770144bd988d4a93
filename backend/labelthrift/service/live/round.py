"""One round of a connected project: read, learn, rank and publish."""

from dataclasses import replace

from labelthrift.core.hashing import fingerprint
from labelthrift.engine.queues.sharing import IN_USE_SECONDS
from labelthrift.engine.queues.state import RoundState
from labelthrift.engine.round import Round
from labelthrift.labelstudio.ordering import TRUSTED_VERSION
from labelthrift.service.live import notes, publish, rank, report, wanted
from labelthrift.service.live.audit import audit
from labelthrift.service.live.encode import keep_vectors_current
from labelthrift.service.live.learn import Modelling
from labelthrift.service.live.personal_tabs import remove_tabs
from labelthrift.service.live.project_ordering import give_back
from labelthrift.service.live.read import read_project
from labelthrift.service.live.recheck_tab import remove_recheck_tab
from labelthrift.service.live.snapshot import Snapshot
from labelthrift.service.live.visit import Visit
from labelthrift.service.options import OFF
from labelthrift.service.store import chores, schedule
from labelthrift.service.store.database import JobKind
from labelthrift.service.store.models import load_stored
from labelthrift.service.store.revisions import current_basis


def run_live_round(visit: Visit) -> None:
    annotations = []
    if visit.options.strategy != OFF:
        schema = read_project(visit, may_pause=visit.progress.state.joined_after is None)
        snapshot = Snapshot(visit.settings, visit.mirror, visit.project, schema)
        annotations = snapshot.outlines
        _order(visit, snapshot)
        if visit.is_partly_read:
            schedule.wake(visit.store.database, [visit.project.id])
        else:
            audit(visit)
    elif visit.project.job.spans_per_instance:
        _only_show_given_spans(visit)
    else:
        _stand_aside(visit)
        if visit.project.handover:  # a correction must still reach the model's labels
            read_project(visit)
    publish.sweep(visit, annotations)
    _watch_handover(visit)


def _watch_handover(visit: Visit) -> None:
    """Ask for the job if the options have changed, or the model's labels are lost or outdated."""
    store, done, options = visit.store, visit.project.handover, visit.options
    is_due = (done and done.accuracy) != (options.accuracy if options.hand_over else None)
    if done:
        is_due |= done.written != visit.publisher.versions.get(TRUSTED_VERSION, 0)
        is_due |= done.made_from != current_basis(store.database, store.id)
    if is_due:
        chores.request(store.database, store.id, JobKind.FINISH)


def _order(visit: Visit, snapshot: Snapshot) -> None:
    store, now = visit.store, visit.studio.now
    modelling = Modelling(store, load_stored(store.database, store.id), snapshot)
    tabs, state = rank.personal_tabs(visit, snapshot), rank.state_as_published(visit)
    present = rank.present(visit, tabs, state)
    besides_vectors = fingerprint(
        *(visit.options, visit.remote.overlap, visit.remote.tasks, sorted(tabs), present),
        *(snapshot.version, modelling.version, visit.mirror.given_contents()),
        tabs and [now - each.used_at < IN_USE_SECONDS for each in state.queues.values()],
        *(visit.project.renames, visit.is_partly_read, sorted(snapshot.window.handed_over)),
        visit.options.learn_from and visit.publisher.foreign_versions,
        visit.their_model and (visit.their_model, visit.publisher.foreign_versions),
    )
    inputs = f"{besides_vectors} {snapshot.texts and len(snapshot.texts.hashes)}"
    unchanged = inputs == visit.project.report.inputs and state == visit.progress.state
    has_lost_model = (
        visit.project.report.phase == "ordering" and snapshot.schema.tags and not modelling.stored
    )
    if (
        unchanged
        and not has_lost_model
        and not wanted.to_park(visit.publisher, visit.mirror, set(state.queued))
    ):
        publish.repair(visit, tabs, state)
        return

    pool = snapshot.pool(
        lambda done, total: store.note_activity(f"Indexed {done:,} of {total:,} tasks.")
    )
    visit.watch.lap("load")
    learned, usable = modelling.for_round(pool, state, now)
    visit.watch.lap("learn")
    settings = replace(
        snapshot.settings, tab_owners=tuple(tabs), present=present, assisted=visit.assisted
    )
    this_round = Round(pool, usable, settings, state, visit.studio.now, snapshot.window.handed_over)
    state = this_round.rank(learned)
    if visit.is_partly_read:  # annotations that are not read yet must not pass for new ones
        state = replace(state, joined_after=None, seen=None, stopping={})
    outcome = rank.Outcome(snapshot, this_round, learned, state, tabs)
    visit.watch.lap("rank")
    unanswered = publish.queues(visit, outcome)
    visit.watch.lap("publish")
    is_encoding = keep_vectors_current(visit, snapshot, pool, outcome.state)
    # Do not measure again for more vectors alone, until the last. It would slow the encoding.
    if not (is_encoding and visit.project.report.inputs.startswith(besides_vectors)):
        chores.request(store.database, store.id, JobKind.MEASURE)
    report.record(
        visit,
        replace(report.of_round(visit, outcome, unanswered), inputs="" if unanswered else inputs),
        max((each.id for each in snapshot.outlines), default=None),
    )


def _stand_aside(visit: Visit) -> None:
    """The project stays connected, with its own settings and none of our queues."""
    studio, store, project = visit.studio, visit.store, visit.project
    warnings = give_back(studio, store, visit.own_ordering) if project.original else []
    remove_recheck_tab(studio, store, project)
    remove_tabs(studio, store, project)
    if project.report.phase != OFF:
        _empty_queues(visit, warnings)


def _only_show_given_spans(visit: Visit) -> None:
    """The project has its own sampling, while our predictions go on carrying the given spans."""
    try:
        read_project(visit)
        if visit.project.report.phase != OFF or wanted.to_park(visit.publisher, visit.mirror, ()):
            _empty_queues(visit, [notes.STILL_SHOWN])
    finally:  # an unsupported config must not keep the project in our order
        publish.repair(visit, {}, RoundState())


def _empty_queues(visit: Visit, warnings: list[str]) -> None:
    publish.entries(visit, {}, visit.progress.state.paused())
    last = visit.project.report.without_advice()
    off = replace(last, phase=OFF, reason=notes.OFF_REASON, inputs="", queued=0, notes=(*warnings,))
    report.record(visit, off, None)
