"""What a round leaves for `status` and the dashboard."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from labelthrift.core.thresholds import checks_needed
from labelthrift.engine.round import Round
from labelthrift.findings import Finding, finding, say
from labelthrift.labelstudio.api.people import Member
from labelthrift.labelstudio.renames import in_force
from labelthrift.learners.registry import learner_for
from labelthrift.live import notes
from labelthrift.live.state import ProjectState
from labelthrift.store.records import Report, StopAdvice
from labelthrift.store.tables import Project
from labelthrift.training.settings import Learned
from labelthrift.training.state import RoundState


def report_of(
    project: Project,
    state: ProjectState,
    this_round: Round,
    learned: Learned,
    ranked: RoundState,
    overlap: int,
    studio_findings: Sequence[Finding],
    members: Callable[[], Mapping[int, Member]],
) -> Report:
    """Sum up a round: its phase, its counts, the advice on stopping and its findings.

    `members` asks Label Studio who its users are.
    """
    pool = this_round.pool
    settings = this_round.settings
    submitted = Counter(work.owner for work in state.annotations if not work.skipped)
    authors = {work.annotator for work in state.annotations if work.editor}
    annotators = dict.fromkeys([*settings.tab_owners, *settings.leads, *authors], 0)
    annotators |= submitted
    names = project.report.names
    emails = project.report.emails
    named = project.options.named_people
    if annotators.keys() - names.keys() or named - emails.keys():  # somebody is new to us
        names = names | {person: member.name for person, member in members().items()}
        emails = emails | {person: member.email for person, member in members().items()}
    names = {person: names.get(person) or "A deleted user" for person in annotators}
    by_lead = sum(
        judgement.by_lead and judgement.trains and not judgement.skipped
        for judgement in this_round.annotations
    )
    advice = {
        question.name: notes.stop_advice(
            question,
            learned,
            ranked,
            by_lead if settings.has_lead else None,
            checks_needed(this_round.pool.task_worth),
        )
        for question in settings.questions
    }
    # The report's own advice, stability and PA are those of the first question, if there is one.
    first_advice = StopAdvice(reason=say("no-model"))
    stability = None
    pa = {}
    if settings.questions:
        first = settings.questions[0]
        first_advice = advice[first.name]
        stability = ranked.stopping_of(first).stability
        known = ranked.classes[first.key].pa
        pa = {label: ratio for label, ratio in known.items() if label in first.labels}
    counts = Counter[str]()
    for problems in (state.mirror.set_aside(), state.mirror.span_problems(), learned.repairs):
        counts.update(problems)
    # A lead can always check more, and that keeps no project from being finished.
    has_work = (
        settings.redo
        or settings.audit
        or ranked.prefilled
        or ranked.checks.keys() < {*ranked.queued}
    )
    unfinished = None if has_work else state.mirror.count_unfinished(overlap)
    renames = in_force(project.renames or {}, state.schema)
    return Report(
        phase="ordering" if learned.can_order or not settings.questions else "warming-up",
        reason=notes.reason(settings, learned, ranked, len(state.window.text_hashes), unfinished),
        unfinished=unfinished,
        tasks=state.mirror.counts()[0],
        queued=len(ranked.queued) if has_work else 0,
        annotations_seen=learned.annotations if learned.models else submitted.total(),
        annotators=annotators,
        names=names,
        emails={person: emails.get(person) or str(person) for person in named},
        hasty_people=len({*this_round.work.people[this_round.work.is_hasty]}),
        revision=state.version.revision,
        unknown_labels=learned.unknown_labels,
        controls=len(this_round.labelled & ranked.controls.keys()),
        learner=learner_for(pool.recipe).name if settings.questions else None,
        encoder=pool.recipe.encoder.name if pool.recipe.encoder else None,
        tagger=pool.recipe.tagger,
        pa={} if pool.recipe.encoder else pa,
        labels_added=ranked.labels_added,
        agreement=stability,
        stop_advised=first_advice.advised,
        stop_reason=first_advice.reason,
        stop_advice=advice,
        findings=(
            *([finding("still-reading")] if project.is_partly_read else []),
            *notes.unlearned(state.schema),
            *(finding("remark", text=note) for note in state.start.notes),
            *studio_findings,
            *notes.about_queues(project.options, overlap, ranked, len(settings.redo)),
            *(finding("renamed", old=old, new=new) for old, new in renames.items()),
            *notes.left_out(settings, pool, this_round.annotations),
            *notes.about_data(learned, counts),
            *notes.strays(ranked, this_round.activity, names, this_round.now),
        ),
        redo=settings.redo,
        suggest=settings.suggest,
        suggestions=ranked.suggestions.summary(),
    )
