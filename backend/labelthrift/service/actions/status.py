"""What a manager is told about a project. It needs only the database."""

import time
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel

from labelthrift.core.questions import Job
from labelthrift.engine.measures.records import (
    Estimate,
    LabelScore,
    Measurement,
    QuestionScore,
    Saving,
)
from labelthrift.labelstudio.data_notes import guessing_warning
from labelthrift.service.actions.configure import extra_params_refusal
from labelthrift.service.actions.figures import f1_sentence, saving_sentence
from labelthrift.service.live.notes import NO_MODEL
from labelthrift.service.options import OFF, ProjectOptions
from labelthrift.service.settings import Settings
from labelthrift.service.store import chores
from labelthrift.service.store.database import Lane
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Phase, Source
from labelthrift.service.store.schedule import TIMER_SECONDS, live_heartbeat
from labelthrift.service.store.tables import Chore, Project
from labelthrift.service.store.vectors import count_encoded

# A round may wait this long before it is an error, since a worker may be starting or busy.
PATIENCE_SECONDS = 30
MENTION_AFTER_SECONDS = 3
STALE_AFTER_SECONDS = 4 * TIMER_SECONDS
UNTAKEN_SECONDS, UNTAKEN_REQUESTS = 600, 20
# Several workers may begin the encode chore during one download, and that is no failure.
ENCODE_TRIES = 5
RESTORED_NOTE_SECONDS = 24 * 3600
NO_SERVER = (
    "No labelthrift server is running, so the queue is not refreshed. Start `labelthrift serve` "
    "with the same MODEL_DIR and DATABASE_URL as this command."
)


class AnnotatorStatus(BaseModel):
    id: int
    annotations: int
    queue_url: str
    name: str


class StrategyChange(BaseModel):
    at: datetime
    strategy: str
    source: Source


class QuestionStatus(BaseModel):
    control: str
    job: Job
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
    annotations_seen: int
    stop_advised: bool
    stop_reason: str
    agreement: float | None
    annotators: list[AnnotatorStatus]
    job: Job | None  # None if nothing can be learned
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


def project_status(settings: Settings, store: ProjectStore) -> Status:
    # Read the chores both before and after the project. A chore ends by waking the project, and a
    # round ends by asking for chores, so one of the readings always shows that work is left.
    before = {lane: chores.find(store.database, store.id, lane) for lane in Lane}
    measured = store.history.measurement()
    project = store.get()
    running = store.database.is_locked(store.id)
    if project.attempts and not running:
        project = store.get()  # the round may have ended since the first reading
        running = store.database.is_locked(store.id)
    report, options = project.report, project.options
    error, notes = _trouble(store, project, running) if project.link else (None, [])
    if project.restored_at and time.time() - project.restored_at < RESTORED_NOTE_SECONDS:
        notes.append(
            f"The project's ordering settings had been changed in Label Studio, and were restored "
            f"at {_moment(project.restored_at):%Y-%m-%d %H:%M} UTC."
        )
    if project.link and (refusal := extra_params_refusal(project)):
        notes.append(refusal)
    after = {lane: chores.find(store.database, store.id, lane) for lane in Lane}
    pending = {lane for lane, it in (*before.items(), *after.items()) if it and it.wanted > it.done}
    encoded = count_encoded(store.database, store.id)
    notes += _chore_notes(project, after[Lane.MEASURE], "the figures are old")
    notes += _chore_notes(project, after[Lane.REFIT], "the model is old")
    notes += _encoder_notes(project, after[Lane.ENCODE], encoded)
    warnings, learns = _warnings(project, measured), bool(project.questions or not project.bookmark)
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
        reason=error
        or " ".join(filter(None, (report.reason, project.activity if running else None))),
        round=report.round,
        tasks=report.tasks,
        annotations_seen=report.annotations_seen,
        annotators=[
            AnnotatorStatus(
                id=annotator,
                annotations=count,
                queue_url=links.get(annotator, page),
                name=report.names.get(annotator, f"user {annotator}"),
            )
            for annotator, count in sorted(report.annotators.items())
        ],
        connected=project.link is not None,
        up_to_date=project.link is None
        or (project.done >= project.wanted and Lane.REFIT not in pending),
        queued=report.queued,
        controls=report.controls,
        learner=report.learner,
        encoder=report.encoder,
        encoder_option=options.encoder,
        encoded=encoded,
        encoding=Lane.ENCODE in pending,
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
        measuring=Lane.MEASURE in pending,
        strategy_history=strategy_history(store, project.job),
        questions=_questions(project, measured),
        unlearned=[name for name, _ in project.bookmark.schema.unlearned]
        if project.bookmark
        else [],
        warnings=warnings,
    )


def queue_age(project: Project) -> float | None:
    """Seconds since a round last refreshed the queue, or found that it needed nothing."""
    checked_at = project.wake_at - TIMER_SECONDS if project.wake_at else project.report.finished_at
    return max(time.time() - checked_at, 0) if checked_at else None


def strategy_history(store: ProjectStore, job: Job) -> list[StrategyChange]:
    history: list[StrategyChange] = []
    for change in store.history.changes():
        strategy = change.options.strategy_for(job)
        if not history or history[-1].strategy != strategy:
            at = datetime.fromtimestamp(change.at, UTC)
            history.append(StrategyChange(at=at, strategy=strategy, source=change.source))
    return history


def _questions(project: Project, measured: Measurement) -> list[QuestionStatus]:
    scores = {each.control: each for each in measured.questions}
    found: list[QuestionStatus] = []
    for question in project.questions:
        # A measurement from a release that learned one question has only that one's figures.
        usual = QuestionScore(question.name, measured.f1, measured.labels)
        score = scores.get(question.name, QuestionScore("") if scores or found else usual)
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


def _warnings(project: Project, measured: Measurement) -> list[str]:
    guessing = {each.control for each in measured.questions if each.is_guessing}
    failing = (each for each in project.questions if each.name in guessing)
    return [*project.report.warnings, *(guessing_warning(it.name, it.job) for it in failing)]


def _trouble(store: ProjectStore, project: Project, running: bool) -> tuple[str | None, list[str]]:
    """Why the queue is not being kept in order, and what may soon keep it from that."""
    heartbeat = live_heartbeat(store.database)
    if heartbeat is None:
        return NO_SERVER, []
    waited = time.time() - project.waiting_since if project.waiting_since else 0.0
    delay = heartbeat.problem or (
        f"A round has been waiting for {waited:.0f} s. Other projects may be keeping the workers "
        "busy. If not, check that a worker is alive, with the server's MODEL_DIR and DATABASE_URL."
    )
    if waited > PATIENCE_SECONDS:
        return delay, []
    notes = [delay] if heartbeat.problem and waited > MENTION_AFTER_SECONDS else []
    if project.error is None and project.attempts > running:
        return (
            "The last round was killed before it finished, and will be tried again. If this goes "
            "on, check the worker's log and memory."
        ), notes
    age = queue_age(project) or 0
    if project.error is None and running and project.report.queued and age > STALE_AFTER_SECONDS:
        return (
            f"No round has finished for {age:.0f} s, so the queue may have run out. One is "
            f"running. {project.activity or ''} If it makes no progress, restart its worker."
        ), notes
    return project.error, notes


def _encoder_notes(project: Project, chore: Chore | None, encoded: int) -> list[str]:
    is_wanted = project.link and project.asked_encoder and project.options.strategy != OFF
    if not is_wanted or chore is None or chore.wanted <= chore.done:
        return []
    encoding, in_use = project.current_encoding, project.report.encoder
    meanwhile = "the order goes by those" if in_use else "tasks are ordered without an encoder"
    if encoding and encoding.problem:
        outcome = "New texts are not being encoded" if in_use else meanwhile.capitalize()
        return [f"{outcome}. {encoding.problem}"]
    if stalled := _chore_notes(project, chore, "texts are not being encoded", ENCODE_TRIES):
        return stalled
    if not (encoding and encoding.encoder):
        return [f"The encoder is being fetched. Meanwhile, {meanwhile}."]
    goal = f" of about {encoding.wanted:,}" if encoding.wanted > encoded else ""
    return [f"The encoder has read {encoded:,}{goal} tasks so far. Meanwhile, {meanwhile}."]


def _chore_notes(project: Project, chore: Chore | None, outcome: str, tries: int = 1) -> list[str]:
    if chore is None or chore.wanted <= chore.done:
        return []
    if chore.attempts > tries:
        return [f"The {chore.lane} job keeps failing, so {outcome}. Check its log and memory."]
    long_ago = time.time() - UNTAKEN_SECONDS
    is_old = (project.report.finished_at or long_ago) < long_ago
    is_old |= chore.wanted - chore.done > UNTAKEN_REQUESTS
    if is_old and not chore.attempts and chore.not_before < long_ago:
        return [
            f"Nothing has taken the {chore.lane} job, so {outcome}. Add a `labelthrift worker`."
        ]
    return []


def _moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(round(timestamp), UTC)
