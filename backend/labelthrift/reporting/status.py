"""What a manager is told about a project. It needs only the database."""

import time
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

from labelthrift.core.questions import TaskType
from labelthrift.core.selections import WorkFilter
from labelthrift.evaluation.forecast import Forecast, forecast
from labelthrift.evaluation.promise import Promise
from labelthrift.evaluation.records import Estimate, LabelScore, Measurement, QuestionScore, Saving
from labelthrift.live.extra_params import extra_params_refusal
from labelthrift.options import OFF, ProjectOptions
from labelthrift.people.rates import Concern
from labelthrift.reporting.disagreements import disagreements_of
from labelthrift.reporting.figures import f1_sentence, saving_sentence
from labelthrift.reporting.promise_text import (
    DONE,
    MAY_REOPEN,
    current_promise,
    handover_notes,
    target_sentence,
)
from labelthrift.reporting.status_notes import (
    RESTORED_NOTE_SECONDS,
    encoder_notes,
    job_notes,
    label_notes,
    trouble,
    warnings_of,
)
from labelthrift.reporting.suggestion_text import suggestion_sentences
from labelthrift.reporting.summary import Situation, Summary, summary_of
from labelthrift.reporting.team_text import Alert, alerts_of, all_spells, current_concerns
from labelthrift.settings import Settings
from labelthrift.store import jobs
from labelthrift.store.database import JobKind
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import NO_MODEL, ChangedIn, Phase
from labelthrift.store.reviews import open_suspects
from labelthrift.store.tables import Project
from labelthrift.store.vectors import count_encoded

# No forecast or advice rests on figures once the work has grown by this factor since.
OUTGROWN = 1.2


class AnnotatorStatus(BaseModel):
    id: int
    annotations: int
    queue_url: str
    name: str
    lead: bool
    quality: float | None  # their estimated F1 against the truth
    concern: Concern | None


class StrategyChange(BaseModel):
    at: datetime
    strategy: str
    source: ChangedIn


class QuestionStatus(BaseModel):
    control: str
    job: TaskType
    labels: list[str]
    f1: Estimate | None  # on the controls, or else on the test tasks
    label_scores: list[LabelScore]
    stop_advised: bool
    stop_reason: str


class Status(ProjectOptions):
    """The options and the state. The keys are public: add, and never rename."""

    project: int
    strategy: str  # never None, like the language
    language: str
    state: Phase | Literal["error"]
    reason: str
    round: int
    tasks: int
    annotations: int  # all that were submitted, without skips
    annotations_seen: int
    stop_advised: bool
    stop_reason: str
    agreement: float | None
    annotators: list[AnnotatorStatus]
    job: TaskType | None  # None if nothing can be learned
    pa: dict[str, float]
    connected: bool
    up_to_date: bool
    queued: int
    controls: int
    learner: str | None
    encoder: str | None  # type: ignore[assignment]  # the one behind the published queue
    encoder_option: str
    encoded: int
    encoding: bool
    tagger: str | None
    last_round_at: datetime | None
    notes: list[str]
    title: str
    recheck_url: str | None
    labels_added: dict[str, datetime]
    f1: Estimate | None
    f1_reason: str
    saving: Saving
    saving_reason: str
    measured: Measurement
    measuring: bool
    strategy_history: list[StrategyChange]
    questions: list[QuestionStatus]
    unlearned: list[str]
    warnings: list[str]
    concerns: list[str]  # those of the warnings that name somebody
    alerts: dict[str, Alert] = Field(exclude=True)  # the parts of some of those, by their sentence
    forecast: Forecast | None  # for `target_f1`
    forecast_reason: str
    promise: Promise  # for `accuracy`
    promise_reason: str
    handed_over: int  # tasks that the model has finished
    handing_over: bool
    suggesting: list[str]  # the questions for which the editor shows the model's answers
    suggestions_reason: str
    summary: Summary
    deleted: bool  # in Label Studio
    disagreements: int  # that nobody has settled

    @property
    def is_live(self) -> bool:
        """Whether a change of its options can still reach Label Studio."""
        return self.connected and not self.deleted


def project_status(settings: Settings, store: ProjectStore) -> Status:
    # Read the jobs both before and after the project. A job ends by waking the project, and a
    # round ends by asking for jobs, so one of the readings always shows that work is left.
    before = jobs.of_project(store.database, store.id)
    measured = store.history.measurement()
    rounds = before[JobKind.ROUND]
    running = store.database.is_locked(store.id)
    if rounds.attempts and not running:  # the round may have ended since the first reading
        rounds = jobs.of_project(store.database, store.id)[JobKind.ROUND]
        running = store.database.is_locked(store.id)
    project = store.get()
    basis = store.basis()
    report = project.report
    options = project.options
    error, notes = trouble(store, project, rounds, running) if project.link else (None, [])
    if project.restored_at and time.time() - project.restored_at < RESTORED_NOTE_SECONDS:
        notes.append(
            f"The project's ordering settings had been changed in Label Studio, and were restored "
            f"at {_moment(project.restored_at):%Y-%m-%d %H:%M} UTC."
        )
    notes += store.history.repairs_since(time.time() - RESTORED_NOTE_SECONDS)
    if project.link and (refusal := extra_params_refusal(project)):
        notes.append(refusal)
    after = jobs.of_project(store.database, store.id)
    pending = {kind for kind, job in (*before.items(), *after.items()) if job.is_pending}
    encoded = count_encoded(store.database, store.id)
    notes += job_notes(after[JobKind.MEASURE], "the figures are old")
    notes += job_notes(after[JobKind.REFIT], "the model is old")
    notes += job_notes(after[JobKind.FINISH], "the model's labels are not current")
    handover_is_current = project.has_current_handover(basis)
    handed_over = store.handed.count() if project.handover else 0
    notes += handover_notes(project, handover_is_current, handed_over)
    notes += encoder_notes(project, after[JobKind.ENCODE], encoded)
    if project.link:
        notes += label_notes(project, open_suspects(measured, store.reviews))
    spells = all_spells(measured)
    leads = WorkFilter.parse(options.lead).people
    spells = [spell for spell in spells if spell.annotator not in leads]
    alerts = {str(alert): alert for alert in alerts_of(spells, report, options)}
    concerns = [*alerts, *report.strays]
    concerns *= report.phase != OFF  # nobody is watched then, and nothing can be redone
    warnings = [*concerns, *warnings_of(project, measured)]
    in_trouble = {person: spell.concern for person, spell in current_concerns(spells).items()}
    quality = {person.id: person.quality.value for person in measured.people if person.quality}
    learns = bool(project.questions or not project.bookmark)
    annotations = sum(report.annotators.values())
    has_grown = annotations > OUTGROWN * measured.annotations
    is_outdated = bool(measured.measured_at and (has_grown or measured.basis != basis))
    expected = None
    if options.target_f1:
        expected = forecast(Measurement() if is_outdated else measured, options.target_f1)
    promised, promise_reason = current_promise(store, measured, options.accuracy)
    up_to_date = pending.isdisjoint({JobKind.ROUND, JobKind.REFIT})
    reason = report.reason
    if project.link and project.handover and report.phase != OFF and report.unfinished == 0:
        is_final = handover_is_current and up_to_date and not pending
        reason = DONE if is_final else MAY_REOPEN
    disputes = disagreements_of(store, measured)
    if disputes.overruled:
        notes.append(
            f"On {len(disputes.overruled):,} tasks, the answer that was chosen on the team's page "
            "overrules a ground truth in Label Studio. Undo the choice there to let that count."
        )
    situation = Situation(
        options=options,
        figures=measured,
        questions=project.questions,
        state="error" if error else report.phase,
        is_connected=project.link is not None,
        is_deleted=store.is_missing(),
        is_read=project.bookmark is not None,
        has_queue=bool(report.queued) and report.unfinished is None,
        annotations=annotations,
        people=sum(map(bool, report.annotators.values())),
        by_lead=sum(report.annotators.get(lead, 0) for lead in leads),
        has_concerns=bool(concerns),
        has_warnings=bool(warnings),
        is_settled=all(report.advice_on(question).advised for question in project.questions),
        is_outdated=is_outdated,
        forecast=expected,
        promise=None if promised.confidence is None else promised,
        controls=report.controls,
        handed_over=handed_over,
        may_reopen=reason == MAY_REOPEN,
    )
    page = f"{settings.studio_link}/projects/{project.id}/data"
    links = {
        annotator: f"{page}?tab={tab.view_id}&labeling=1"
        for annotator, tab in project.tabs.items()
        if tab.view_id is not None
    }
    return Status(
        **options.model_dump(exclude={"job", "strategy", "encoder", "language"}),
        project=project.id,
        job=project.job if learns else None,
        language=project.language,
        strategy=options.strategy_for(project.job),
        pa=report.pa,
        stop_advised=report.stop_advised,
        stop_reason=report.stop_reason,
        agreement=report.agreement,
        state="error" if error else report.phase,
        reason=error or " ".join(filter(None, (reason, project.activity if running else None))),
        round=report.round,
        tasks=report.tasks,
        annotations=annotations,
        annotations_seen=report.annotations_seen,
        annotators=[
            AnnotatorStatus(
                id=annotator,
                annotations=count,
                queue_url=links.get(annotator, page),
                name=report.names.get(annotator, f"user {annotator}"),
                lead=annotator in leads,
                quality=quality.get(annotator, 1.0 if annotator in leads else None),
                concern=in_trouble.get(annotator),
            )
            for annotator, count in sorted(report.annotators.items())
        ],
        connected=project.link is not None,
        up_to_date=project.link is None or up_to_date,
        queued=report.queued,
        controls=report.controls,
        learner=report.learner,
        encoder=report.encoder,
        encoder_option=options.encoder,
        encoded=encoded,
        encoding=JobKind.ENCODE in pending,
        tagger=report.tagger,
        last_round_at=_moment(report.finished_at) if report.finished_at else None,
        notes=[*warnings, *notes, *report.notes, *report.data_notes],
        title=project.title or f"Project {project.id}",
        recheck_url=f"{page}?tab={project.recheck_tab.view_id}" if project.recheck_tab else None,
        labels_added={label: _moment(at) for label, at in report.labels_added.items()},
        f1=measured.f1,
        f1_reason=f1_sentence(measured, options.control_share) if learns else NO_MODEL,
        saving=measured.saving,
        saving_reason=saving_sentence(measured, options.control_share) if learns else NO_MODEL,
        measured=measured,
        measuring=JobKind.MEASURE in pending,
        strategy_history=strategy_history(store, project.job),
        questions=_questions(project, measured),
        unlearned=[name for name, _ in project.bookmark.schema.unlearned]
        if project.bookmark
        else [],
        warnings=warnings,
        concerns=concerns,
        alerts=alerts,
        forecast=expected,
        forecast_reason=target_sentence(expected, measured, is_outdated) if learns else NO_MODEL,
        promise=promised,
        promise_reason=promise_reason if learns else NO_MODEL,
        handed_over=handed_over,
        summary=summary_of(situation),
        deleted=situation.is_deleted,
        disagreements=disputes.count,
        handing_over=JobKind.FINISH in pending,
        suggesting=list(report.suggestions.active),
        suggestions_reason=" ".join(suggestion_sentences(project, measured.by_suggestions)),
    )


def strategy_history(store: ProjectStore, job: TaskType) -> list[StrategyChange]:
    history: list[StrategyChange] = []
    for change in store.history.changes():
        strategy = change.options.strategy_for(job)
        if not history or history[-1].strategy != strategy:
            at = datetime.fromtimestamp(change.at, UTC)
            history.append(StrategyChange(at=at, strategy=strategy, source=change.source))
    return history


def _questions(project: Project, measured: Measurement) -> list[QuestionStatus]:
    scores = {score.control: score for score in measured.questions}
    found: list[QuestionStatus] = []
    for question in project.questions:
        score = scores.get(question.name, QuestionScore(question.name))
        advice = project.report.advice_on(question)
        found.append(
            QuestionStatus(
                control=question.name,
                job=question.job,
                labels=list(question.labels),
                f1=score.f1 or score.test_f1,
                label_scores=list(score.labels or score.test_labels),
                stop_advised=advice.advised,
                stop_reason=advice.reason,
            )
        )
    return found


def _moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(round(timestamp), UTC)
