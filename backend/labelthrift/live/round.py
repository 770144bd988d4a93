"""One round of a connected project: pull, learn, rank and push."""

import logging
import time
from dataclasses import replace

from labelthrift.core.hashing import fingerprint
from labelthrift.engine.round import Round
from labelthrift.findings import finding, say
from labelthrift.labelstudio.api.client import Studio
from labelthrift.labelstudio.api.projects import RemoteProject
from labelthrift.labelstudio.given import foreign_only
from labelthrift.labelstudio.ordering import TRUSTED_VERSION
from labelthrift.live import notes, their_predictions
from labelthrift.live.auditing import follow_audit
from labelthrift.live.encoded import by_hash
from labelthrift.live.learn import learn_in_round, needs_full_fit
from labelthrift.live.project_ordering import same_project, shows_ours
from labelthrift.live.pull import pull
from labelthrift.live.push import Push, stand_down
from labelthrift.live.recount import recount
from labelthrift.live.redo import note_doubted, tasks_to_redo
from labelthrift.live.reopening import follow_overlap
from labelthrift.live.report import report_of
from labelthrift.live.state import ProjectState
from labelthrift.options import OFF
from labelthrift.selection.sharing import IN_USE_SECONDS
from labelthrift.store.database import JobKind
from labelthrift.store.pool_cache import delete_pool
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Report
from labelthrift.store.tables import PastRound, Project
from labelthrift.store.vectors import VectorStore
from labelthrift.suggestions.records import Suggest
from labelthrift.training.state import RoundState

log = logging.getLogger(__name__)


def run_live_round(studio: Studio, project: Project, state: ProjectState) -> None:
    """Run one round: update our copy, order the tasks unless that is off, and tidy up."""
    store = state.store
    began = time.monotonic()
    controls_before = project.report.controls
    remote = follow_overlap(studio, same_project(studio, store, project), store, project)
    if shows_ours(remote.ordering):
        project.shown_at = studio.now
    store.save(title=remote.title, shown_at=project.shown_at)
    push = Push(studio, remote, store, project)
    versions = push.publisher.versions
    if project.options.strategy == OFF:
        _stand_aside(studio, remote, store, project, push, began)
        follow_audit(store, project)
    else:
        pull(studio, remote, versions, store, project, may_pause=push.saved.joined_after is None)
        follow_audit(store, project)
        state.update(project)
        _learn_rank_and_push(project, state, push, remote.overlap, studio.now, began)
        if project.is_partly_read:
            store.wake()
        else:
            recount(studio, remote, store, project)
    push.sweep()
    _watch_handover(store, project, versions.get(TRUSTED_VERSION, 0), controls_before)


def _learn_rank_and_push(
    project: Project, state: ProjectState, push: Push, overlap: int, now: float, began: float
) -> None:
    """Learn from our copy, publish the next queues, ask for the slow jobs, and record the round.

    `now` is by Label Studio's clock, and `began` is the round's start by the monotonic one.
    """
    store = state.store
    last_report = project.report
    foreign = foreign_only(push.publisher.versions)
    tabs = push.tabs_for(state.annotations)
    published = push.published()
    personal = tuple(owner for owner in tabs if owner not in push.leads)
    settings = replace(
        state.settings,
        tab_owners=personal,
        present=push.present(personal, published),
        suggest=push.suggest,
        leads=tuple(sorted(push.leads & tabs.keys())),
        # In a shared queue without overlap, Label Studio itself serves the skipped tasks last.
        unfinished=frozenset(
            push.started - state.window.handed_over if personal or overlap > 1 else ()
        ),
        redo=tasks_to_redo(state, overlap),
        audit=project.to_audit,
        is_frozen=project.is_frozen,
        mends=state.mends if _is_mending(project, push.suggest) else {},
    )
    # Fingerprint all that the queues depend on. If none of it has changed since the last round, the
    # queues stay, and only the settings and the tabs are put right.
    in_use = [now - queue.used_at < IN_USE_SECONDS for queue in published.queues.values() if tabs]
    inputs_but_vectors = fingerprint(
        *(project.options, settings, overlap, in_use, project.renames, project.is_partly_read),
        *(state.learned_from, state.generation, push.their_model),
        foreign if project.options.learn_from or push.their_model else None,
    )
    inputs = f"{inputs_but_vectors} {state.texts and len(state.texts.hashes)}"
    has_lost_model = last_report.phase == "ordering" and settings.questions and not state.stored
    is_unchanged = inputs == last_report.inputs and published == push.saved and not has_lost_model
    if is_unchanged and not push.lacks_given_spans(published.queued):
        push.settings_and_tabs(tabs, published)
        return

    pool = state.pool(lambda done, of: store.save(activity=f"Indexed {done:,} of {of:,} tasks."))
    if personal:
        settings = replace(settings, beyond=push.beyond(state.text_hashes.keys() - state.annotated))
    window = state.window
    this_round = Round(
        pool, state.usable(pool), settings, published, now, window.handed_over, window.last_task
    )
    learned = learn_in_round(state, this_round)
    if needs_full_fit(state):
        store.request(JobKind.REFIT)
    ranked = this_round.rank(learned, state.scores)
    if project.is_partly_read:  # annotations that are not read yet must not pass for new ones
        ranked = replace(ranked, joined_after=None, seen=None, stopping={})
    elif push.is_overtaken(published, ranked):
        # The plan is out of date already, so publish nothing and have another round plan again.
        store.wake()
        return
    note_doubted(state, [*settings.redo, *ranked.prefilled])
    unanswered = push.queues(ranked, tabs)

    is_encoding = _keep_vectors_current(project, state, ranked)
    findings = [
        *notes.about_head_start(project.options, settings, foreign, pool),
        *their_predictions.findings(project.options, push.their_name, push.their_model),
    ]
    if unanswered:
        findings.append(finding("theirs-unanswered", tasks=unanswered))
        inputs = ""  # so that the next round runs in full, and asks their backend again
    report = report_of(
        project, state, this_round, learned, ranked, overlap, findings, lambda: push.members
    )
    # Do not measure again for more vectors alone, until the last. It would slow the encoding.
    if not (is_encoding and last_report.inputs.startswith(inputs_but_vectors)):
        # A correction cannot wait, and nor can somebody who may have stopped reading.
        is_urgent = (
            report.revision != last_report.revision
            or report.hasty_people > last_report.hasty_people
        )
        store.request(JobKind.MEASURE, at_once=is_urgent)
    last_annotation = state.annotations[-1].id if state.annotations else None
    _record(store, project, replace(report, inputs=inputs), began, last_annotation)


def _is_mending(project: Project, suggest: Suggest) -> bool:
    """Whether tasks that probably hide errors are to be served again.

    They are on the way to a goal, unless an audit has frozen the labels or suggestions are off.
    """
    is_wanted = project.options.corpus_f1 and suggest in (Suggest.AUTO, Suggest.ALWAYS)
    return bool(is_wanted and not project.is_frozen)


def _keep_vectors_current(project: Project, state: ProjectState, ranked: RoundState) -> bool:
    """Delete the vectors that nothing needs, and ask for others. Returns if any are missing."""
    store = state.store
    texts = state.texts
    if texts is None:
        # There is no encoder, so this deletes the vectors that any earlier one has left.
        VectorStore(store.database, store.id, state.plain_recipe).forget(())
        delete_pool(state.cache, "vector")
        is_missing = project.asked_encoder is not None
    else:
        unneeded = texts.hashes.difference(
            state.text_hashes.values(), by_hash(state.settings.descriptions)
        )
        if project.handover:  # each newer model looks at those tasks again
            unneeded -= {*store.handed.text_hashes().values()}
        texts.store.forget(() if project.is_partly_read else unneeded)
        is_missing = state.recipe.encoder is None or not (
            state.pool().is_readable.all() or state.to_encode(ranked.queued).keys() <= texts.hashes
        )
    if is_missing and state.text_hashes:
        # A new choice is tried at once, however long the last one's failures made the pause.
        store.request(JobKind.ENCODE, at_once=state.encoding is None)
    return is_missing


def _stand_aside(
    studio: Studio,
    remote: RemoteProject,
    store: ProjectStore,
    project: Project,
    push: Push,
    began: float,
) -> None:
    """Keep a project whose strategy is off connected, with its own sampling and no queues."""

    def empty_queues(warnings: list[str]) -> None:
        """Take the tasks out of the queues, and record a round that says why."""
        push.no_queues()
        _record(store, project, project.report.switched_off(say("strategy-off"), warnings), began)

    if project.job.spans_per_instance:  # our predictions go on carrying the given spans
        try:
            pull(studio, remote, push.publisher.versions, store, project)
            if project.report.phase != OFF or push.lacks_given_spans(()):
                empty_queues([say("still-shown")])
        finally:  # an unsupported config must not keep the project in our order
            push.settings_and_tabs({}, RoundState())
        return
    warnings = stand_down(studio, remote, store, project)
    try:
        if project.handover or project.audit:  # A correction must still reach them.
            pull(studio, remote, push.publisher.versions, store, project)
    finally:
        if project.report.phase != OFF:
            empty_queues(warnings)


def _watch_handover(store: ProjectStore, project: Project, written: int, controls: int) -> None:
    """Ask for the job if the options have changed, or the model's labels are lost or outdated.

    `controls` were labelled before this round. Each new one checks the model's labels at once,
    because the measure job may rest for minutes and a broken promise should not wait for it.
    """
    handover = project.handover
    is_due = project.options.hand_over
    if handover:
        is_as_it_was = (handover.written, controls) == (written, project.report.controls)
        is_due = not (is_as_it_was and project.has_current_handover(store.basis()))
    if is_due:
        store.request(JobKind.FINISH)


def _record(
    store: ProjectStore,
    project: Project,
    report: Report,
    began: float,
    last_annotation_id: int | None = None,
) -> None:
    """Give the report the next round's number, and save it together with the round's history."""
    past = PastRound(
        project_id=store.id,
        number=project.report.round + 1,
        finished_at=time.time(),
        seconds=time.monotonic() - began,
        phase=report.phase,
        options=project.options,
        annotations_seen=report.annotations_seen,
        last_annotation_id=last_annotation_id,
    )
    project.report = replace(report, round=past.number, finished_at=past.finished_at)
    store.record_round(past, project.report)
    log.info("%s, %d annotations, %.1f s", past.phase, past.annotations_seen, past.seconds)
