"""What a round leaves for `status` and the dashboard."""

import logging
import time
from collections import Counter
from dataclasses import replace

from labelthrift.core.selections import WorkFilter
from labelthrift.engine.learners.registry import learner_for
from labelthrift.engine.queues.activity import Activity
from labelthrift.labelstudio.data_notes import repair_warnings
from labelthrift.labelstudio.renames import in_force
from labelthrift.service.live import notes, their_predictions
from labelthrift.service.live.queue_heads import explain_heads
from labelthrift.service.live.rank import Outcome
from labelthrift.service.live.visit import Visit
from labelthrift.service.store.records import Report, StopAdvice
from labelthrift.service.store.tables import PastRound

log = logging.getLogger(__name__)


def of_round(visit: Visit, outcome: Outcome, unanswered: int) -> Report:
    snapshot, learned, state = outcome.snapshot, outcome.learned, outcome.state
    pool, settings, usable = outcome.round.pool, outcome.round.settings, outcome.round.annotations
    submitted = Counter(each.annotator for each in snapshot.outlines if not each.skipped)
    activity = Activity(usable, state.joined_after or 0)
    working = [] if outcome.tabs else activity.working
    names, emails = _people(visit, {*outcome.tabs, *submitted})
    advice = {each.name: notes.stop_advice(each, learned, state) for each in settings.questions}
    first, stability, pa = StopAdvice(reason=notes.NO_MODEL), None, {}
    for question in settings.questions[:1]:
        first, stability = advice[question.name], state.stopping_of(question).stability
        pa = {it: pa for it, pa in state.classes[question.key].pa.items() if it in question.labels}
    counts = Counter[str]()
    for each in (visit.mirror.set_aside(), visit.mirror.span_problems(), learned.repairs):
        counts.update(each)
    unfinished = None if state.queued else visit.mirror.count_unfinished(visit.remote.overlap)
    return Report(
        phase="ordering" if learned.can_order or not settings.questions else "warming-up",
        reason=notes.reason(settings, learned, state, len(snapshot.window.text_hashes), unfinished),
        unfinished=unfinished,
        tasks=visit.mirror.counts()[0],
        queued=len(state.queued),
        annotations_seen=learned.annotations if learned.models else submitted.total(),
        annotators=dict.fromkeys(outcome.tabs, 0) | dict(submitted),
        names=names,
        emails=emails,
        unknown_labels=learned.unknown_labels,
        controls=len(outcome.round.labelled & state.controls.keys()),
        learner=learner_for(pool.recipe).name if settings.questions else None,
        encoder=pool.recipe.encoder.name if pool.recipe.encoder else None,
        tagger=pool.recipe.tagger,
        pa={} if pool.recipe.encoder else pa,
        labels_added=state.labels_added,
        agreement=stability,
        stop_advised=first.advised,
        stop_reason=first.reason,
        stop_advice=advice,
        warnings=(
            *repair_warnings(counts, learned.marks),
            *notes.stray_warnings(state, activity, names, visit.studio.now),
        ),
        notes=(
            *([notes.STILL_READING] if visit.is_partly_read else []),
            *notes.unlearned_notes(snapshot.schema),
            *snapshot.start.notes,
            *notes.start_notes(visit.options, settings, visit.publisher.foreign_versions, pool),
            *their_predictions.notes(visit.options, visit.their_name, visit.their_model),
            *notes.unanswered_notes(unanswered),
            *notes.queue_notes(visit.options, visit.remote.overlap, state),
            *notes.rename_notes(in_force(visit.project.renames or {}, snapshot.schema)),
            *notes.left_out_notes(settings, pool, usable),
        ),
        data_notes=tuple(notes.data_notes(learned, counts)),
        head=explain_heads(pool, learned, settings, state, working),
    )


def record(visit: Visit, report: Report, last_annotation_id: int | None) -> None:
    now = time.time()
    past = PastRound(
        project_id=visit.project.id,
        number=visit.project.report.round + 1,
        finished_at=now,
        seconds=visit.watch.seconds,
        phase=report.phase,
        options=visit.options,
        annotations_seen=report.annotations_seen,
        last_annotation_id=last_annotation_id,
    )
    visit.store.record_round(past, replace(report, round=past.number, finished_at=now))
    log.info("%s, %d annotations, %s", past.phase, past.annotations_seen, visit.watch)


def _people(visit: Visit, annotators: set[int]) -> tuple[dict[int, str], dict[int, str]]:
    """The annotators' names, and the email addresses of the people whom the options name."""
    options, last = visit.options, visit.project.report
    named = WorkFilter.parse([*options.no_training_from, *options.no_timing_from]).people
    names, emails = last.names, last.emails
    if annotators - names.keys() or named - emails.keys():
        names = names | {person: member.name for person, member in visit.members.items()}
        emails = emails | {person: member.email for person, member in visit.members.items()}
    return (
        {person: names.get(person) or "A deleted user" for person in annotators},
        {person: emails.get(person) or str(person) for person in named},
    )
