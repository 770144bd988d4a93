"""What a manager is told about a project. It needs only the database."""

from datetime import UTC, datetime
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from labelthrift.core.questions import TaskType
from labelthrift.core.selections import WorkFilter
from labelthrift.evaluation.forecast import Forecast, forecast
from labelthrift.evaluation.promise import Promise
from labelthrift.evaluation.records import (
    Corpus,
    Estimate,
    LabelScore,
    Measurement,
    QuestionScore,
    Saving,
)
from labelthrift.findings import Finding, finding, say
from labelthrift.labelstudio.passages import pays_to_split
from labelthrift.live.extra_params import extra_params_refusal
from labelthrift.options import OFF, ProjectOptions
from labelthrift.people.rates import Concern
from labelthrift.reporting.audits import AuditStatus, audit_status, measure_name
from labelthrift.reporting.concerns import current_spells, label_findings, open_concerns
from labelthrift.reporting.disagreements import disagreements_of
from labelthrift.reporting.figures import f1_reason, forecast_reason, saving_reason
from labelthrift.reporting.health import health_findings, why_stalled
from labelthrift.reporting.llm import LlmStatus, llm_status, source_findings
from labelthrift.reporting.promises import current_promise, handover_findings
from labelthrift.reporting.suggesting import suggestions_reason
from labelthrift.reporting.summary import Summary, summary_of
from labelthrift.settings import Settings
from labelthrift.store import jobs
from labelthrift.store.database import JobKind
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import ChangedIn, Phase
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
    exclusive: bool = Field(exclude=True)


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
    llm: LlmStatus | None  # type: ignore[assignment]
    encoded: int
    encoding: bool
    tagger: str | None
    last_round_at: datetime | None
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
    forecast: Forecast | None  # for `target_f1`
    forecast_reason: str
    promise: Promise  # for `accuracy`
    promise_reason: str
    corpus: Corpus | None
    audit: AuditStatus | None
    handed_over: int  # tasks that the model has finished
    handing_over: bool
    suggesting: list[str]  # the questions for which the editor shows the model's answers
    suggestions_reason: str
    deleted: bool  # in Label Studio
    disagreements: int  # that nobody has settled
    # The summary and the pages also need these, which are no keys of the JSON.
    findings: list[Finding] = Field(exclude=True)
    measure: str = Field(exclude=True)  # what the F1 of all labels is called
    is_read: bool = Field(exclude=True)  # False until a round has found the project's questions
    has_queue: bool = Field(exclude=True)
    is_outdated: bool = Field(exclude=True)  # the figures are of much less work, or other labels
    may_split: bool = Field(exclude=True)  # its texts are long, and can be cut into passages
    passages: int | None = Field(exclude=True)  # the project that it was split into
    failed_audits: int = Field(exclude=True)
    may_reopen: bool = Field(exclude=True)  # a newer model may give handed-over tasks back

    @property
    def is_live(self) -> bool:
        """Whether a change of its options can still reach Label Studio."""
        return self.connected and not self.deleted

    @property
    def is_settled(self) -> bool:
        """Whether the model's answers to every question have stopped changing."""
        return all(question.stop_advised for question in self.questions)

    def for_client(self, *levels: str) -> list[str]:
        """The findings that may leave the team, in a report or on a model's card."""
        return [reported.text for reported in self.found(*levels) if reported.audience == "client"]

    def found(self, *levels: str) -> list[Finding]:
        """List the findings of these levels, level by level."""
        return [
            reported for level in levels for reported in self.findings if reported.level == level
        ]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def concerns(self) -> list[str]:
        return [*map(str, self.found("concern"))]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warnings(self) -> list[str]:
        return [*map(str, self.found("concern", "warning"))]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def notes(self) -> list[str]:
        return [*map(str, self.found("concern", "warning", "note", "data"))]

    @computed_field  # type: ignore[prop-decorator]
    @cached_property
    def summary(self) -> Summary:
        return summary_of(self)


def project_status(settings: Settings, store: ProjectStore) -> Status:
    """Gather all that `status` and the dashboard say of a project, from the database alone."""
    # Read the jobs both before and after the project. A job ends by waking the project, and a
    # round ends by asking for jobs, so one of the readings always shows that work is left.
    before = jobs.of_project(store.database, store.id)
    measured = store.history.measurement()
    rounds = before[JobKind.ROUND]
    is_running = store.database.is_locked(store.id)
    if rounds.attempts and not is_running:  # The round may have ended since the first reading.
        rounds = jobs.of_project(store.database, store.id)[JobKind.ROUND]
        is_running = store.database.is_locked(store.id)
    project = store.get()
    basis = store.basis()
    after = jobs.of_project(store.database, store.id)
    pending = {kind for kind, job in (*before.items(), *after.items()) if job.is_pending}
    up_to_date = pending.isdisjoint({JobKind.ROUND, JobKind.REFIT})

    report = project.report
    options = project.options
    encoded = count_encoded(store.database, store.id)
    handover_is_current = project.has_current_handover(basis)
    handed_over = store.handed.count() if project.handover else 0
    disputes = disagreements_of(store, measured)
    llm = llm_status(store, project, measured)
    findings = [
        *open_concerns(project, measured),
        *(health_findings(store, project, after, encoded) if project.link else ()),
        *handover_findings(project, handover_is_current, handed_over),
        *source_findings(project, measured, llm),
        *label_findings(store, project, measured),
        *(reported for reported in report.findings if reported.level != "concern"),
    ]
    if project.link and (refusal := extra_params_refusal(project)):
        findings.append(finding("remark", text=refusal))
    if project.audit and project.audit.later_work and not project.audit.stale:
        findings.append(finding("labels-audited-before", count=project.audit.later_work))
    if project.split_from and project.splitting.since is None:
        findings.append(finding("splitting", project=project.split_from))
    error = why_stalled(store, project, rounds, is_running) if project.link else None
    reason = report.reason
    may_reopen = False
    if project.link and project.handover and report.phase != OFF and report.unfinished == 0:
        may_reopen = bool(pending) or not handover_is_current
        reason = say("may-reopen" if may_reopen else "work-done")
    if is_running and project.activity:
        reason += f" {project.activity}"

    annotations = sum(report.annotators.values())
    has_grown = annotations > OUTGROWN * measured.annotations
    # Before there is a model, there are no figures that could be out of date.
    is_outdated = bool(
        basis.model_kind and measured.measured_at and (has_grown or measured.basis != basis)
    )
    target_forecast = None
    if options.target_f1:
        target_forecast = forecast(Measurement() if is_outdated else measured, options.target_f1)
    promised, promise_reason = current_promise(store, measured, options.accuracy)
    reasons = {
        "f1_reason": f1_reason(measured, options.control_share),
        "saving_reason": saving_reason(measured, options.control_share),
        "forecast_reason": say("figures-outdated")
        if target_forecast and is_outdated
        else forecast_reason(target_forecast, measured),
        "promise_reason": promise_reason,
    }
    can_learn = project.questions or not project.bookmark
    unlearned = project.bookmark.schema.unlearned if project.bookmark else ()
    page = f"{settings.studio_link}/projects/{project.id}/data"
    return Status(
        **options.model_dump(exclude={"job", "strategy", "encoder", "language", "llm"}),
        **(reasons if can_learn else dict.fromkeys(reasons, say("no-model"))),
        project=project.id,
        job=project.job if can_learn else None,
        language=project.language,
        strategy=options.strategy_for(project.job),
        pa=report.pa,
        stop_advised=report.stop_advised,
        stop_reason=report.stop_reason,
        agreement=report.agreement,
        state="error" if error else report.phase,
        reason=error or reason,
        round=report.round,
        tasks=report.tasks,
        annotations=annotations,
        annotations_seen=report.annotations_seen,
        annotators=_annotators(project, measured, findings, page),
        connected=project.link is not None,
        up_to_date=project.link is None or up_to_date,
        queued=report.queued,
        controls=report.controls,
        learner=report.learner,
        encoder=report.encoder,
        encoder_option=options.encoder,
        encoded=encoded,
        llm=llm,
        encoding=JobKind.ENCODE in pending,
        tagger=report.tagger,
        last_round_at=report.finished_at and round(report.finished_at),
        title=project.title or f"Project {project.id}",
        recheck_url=f"{page}?tab={project.recheck_tab.view_id}" if project.recheck_tab else None,
        labels_added={label: round(added_at) for label, added_at in report.labels_added.items()},
        f1=measured.f1,
        saving=measured.saving,
        measured=measured,
        measuring=JobKind.MEASURE in pending,
        strategy_history=strategy_history(store, project.job),
        questions=_questions(project, measured),
        unlearned=[name for name, _ in unlearned],
        forecast=target_forecast,
        promise=promised,
        corpus=measured.corpus if project.questions else None,
        audit=project.audit and audit_status(project.audit, project),
        may_split=bool(
            project.bookmark and pays_to_split(project.bookmark.schema, measured.task_worth)
        ),
        passages=store.passages(),
        failed_audits=project.failed_audits,
        handed_over=handed_over,
        deleted=store.is_missing(),
        disagreements=disputes.count,
        handing_over=JobKind.FINISH in pending,
        suggesting=report.suggestions.active,
        suggestions_reason=suggestions_reason(project, measured.by_suggestions),
        findings=findings,
        measure=measure_name(project.questions),
        is_read=project.bookmark is not None,
        has_queue=bool(report.queued) and report.unfinished is None,
        is_outdated=is_outdated,
        may_reopen=may_reopen,
    )


def _annotators(
    project: Project, measured: Measurement, findings: list[Finding], page: str
) -> list[AnnotatorStatus]:
    """List the annotators. Somebody has a concern only while a finding names them."""
    leads = WorkFilter.parse(project.options.lead).people
    named = {reported.person for reported in findings}
    spells = current_spells(measured).items()
    concerns = {person: spell.concern for person, spell in spells if str(person) in named}
    quality = dict.fromkeys(leads, 1.0)
    quality |= {person.id: person.quality.value for person in measured.people if person.quality}
    links = {
        person: f"{page}?tab={tab.view_id}&labeling=1"
        for person, tab in project.tabs.items()
        if tab.view_id is not None
    }
    return [
        AnnotatorStatus(
            id=person,
            annotations=count,
            queue_url=links.get(person, page),
            name=project.report.names.get(person, f"user {person}"),
            lead=person in leads,
            quality=quality.get(person),
            concern=concerns.get(person),
        )
        for person, count in sorted(project.report.annotators.items())
    ]


def strategy_history(store: ProjectStore, job: TaskType) -> list[StrategyChange]:
    """List the changes of options that changed the strategy, the earliest first."""
    history: list[StrategyChange] = []
    for change in store.history.changes():
        strategy = change.options.strategy_for(job)
        if not history or history[-1].strategy != strategy:
            changed_at = datetime.fromtimestamp(change.at, UTC)
            history.append(StrategyChange(at=changed_at, strategy=strategy, source=change.source))
    return history


def _questions(project: Project, measured: Measurement) -> list[QuestionStatus]:
    """Give each question's scores and its advice on stopping."""
    scores = {score.control: score for score in measured.questions}
    statuses: list[QuestionStatus] = []
    for question in project.questions:
        score = scores.get(question.name, QuestionScore(question.name))
        advice = project.report.advice_on(question)
        statuses.append(
            QuestionStatus(
                control=question.name,
                job=question.job,
                labels=list(question.labels),
                f1=score.f1 or score.test_f1,
                label_scores=list(score.labels or score.test_labels),
                stop_advised=advice.advised,
                stop_reason=advice.reason,
                exclusive=question.exclusive,
            )
        )
    return statuses
