"""Open an audit of a project's labels."""

import time
from collections.abc import Callable
from dataclasses import replace
from math import inf

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.selections import WorkFilter
from labelthrift.core.values import Answer
from labelthrift.evaluation.audit import open_audit
from labelthrift.evaluation.audit_plan import sample_size
from labelthrift.evaluation.held_out import FEWEST_TASKS
from labelthrift.findings import say
from labelthrift.labelstudio.api import predictions
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.learners.inference import Predictions
from labelthrift.live.auditing import snapshot_of
from labelthrift.live.encoded import features_of
from labelthrift.live.project_ordering import same_project
from labelthrift.live.pull import pull
from labelthrift.options import OFF
from labelthrift.reporting.audits import USUAL_MINUTES, audit_offer, minutes_to_pass
from labelthrift.settings import Settings
from labelthrift.shipping.measuring import current_figures
from labelthrift.store.label_table import judgements_of
from labelthrift.store.models import freeze_model, load_stored
from labelthrift.store.projects import ProjectStore


def start_audit(
    settings: Settings, store: ProjectStore, minutes: float | None, tell: Callable[[str], object]
) -> None:
    """Freeze the labels and draw the sample. `tell` is first given what the minutes will buy."""
    if minutes is not None and not 0 < minutes < inf:
        raise LabelthriftError(f"--minutes cannot be {minutes:g}. Give a number above 0.")
    project = store.get()
    if project.link is None:
        raise store.not_connected()
    options = project.options
    if options.strategy == OFF:
        raise LabelthriftError(say("audit-needs-queue"))
    leads = WorkFilter.parse(options.lead).people_at(time.time())
    if options.lead and not leads:
        raise LabelthriftError(say("audit-needs-lead"))
    if project.split_from and project.splitting.since is None:
        raise LabelthriftError(say("audit-while-splitting"))
    if project.passed_audit and minutes is None:
        raise LabelthriftError(say("audit-has-passed"))
    figures = store.history.measurement()
    if figures.corpus is None or figures.basis != store.basis():
        figures = current_figures(settings, store)
    corpus = figures.corpus
    if corpus is None:
        raise LabelthriftError(say("audit-too-early", needed=figures.needed(FEWEST_TASKS)))
    if not corpus.stages[0].unchecked:
        raise LabelthriftError(say("audit-has-nothing"))
    minutes = minutes or minutes_to_pass(project, corpus) or USUAL_MINUTES
    tell(audit_offer(project, corpus, minutes))

    with open_studio(settings) as studio, store.database.lock(store.id, wait=None):
        project = store.get()
        remote = same_project(studio, store, project)
        pull(studio, remote, predictions.count_by_version(studio, store.id), store, project)
        stored = load_stored(store)
        if stored is None or stored.model.schema.questions != project.questions:
            raise LabelthriftError(say("audit-needs-model", reason=project.report.reason))

        def model_answers(task_ids: list[int]) -> dict[int, list[Answer]]:
            """Label these tasks with the model that is about to be frozen."""
            documents = store.mirror.documents(task_ids)
            features = features_of(store, stored.model, documents, store.mirror.hints(documents))
            return dict(
                zip(documents, Predictions(stored.model.models, features).answers(), strict=True)
            )

        snapshot = snapshot_of(project, judgements_of(store), store.mirror.contents())
        size = sample_size(corpus, minutes)
        audit = open_audit(snapshot, leads, size, project.failed_audits, time.time(), model_answers)
        if not audit.sample:
            raise LabelthriftError(say("audit-has-nothing"))
        # The old audit goes first, so that a crash cannot leave it with another's model.
        _call_off(store)
        freeze_model(store, "audit", stored)
        store.save(audit=audit)
    store.wake()


def call_off_audit(store: ProjectStore) -> None:
    """End an audit that cannot be finished, so that the usual work goes on."""
    with store.database.lock(store.id, wait=None):
        _call_off(store)
    store.wake()


def _call_off(store: ProjectStore) -> None:
    """Mark the project's audit as called off, if it has one. The caller holds the lock."""
    if audit := store.get().audit:
        store.save(audit=replace(audit, stale="called-off"))
