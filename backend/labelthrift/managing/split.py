"""Make a project of passages from a project of documents, and connect it."""

from collections.abc import Mapping
from typing import cast

from labelthrift.core.errors import LabelthriftError
from labelthrift.findings import say
from labelthrift.labelstudio.api import predictions
from labelthrift.labelstudio.api.client import Studio, open_studio
from labelthrift.labelstudio.api.passages import passages_project
from labelthrift.labelstudio.given import foreign_only
from labelthrift.labelstudio.passages import LINK, can_be_split, passages_config
from labelthrift.live.splitting import follow_documents
from labelthrift.managing.connection import Plan, checked_url, connect, plan_connection
from labelthrift.settings import Settings
from labelthrift.store.database import JobKind
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import ChangedIn, Splitting
from labelthrift.store.tables import Project

# If the documents' project is connected, the passages begin with its choice of these options.
CARRIED_OPTIONS = {"lead", "corpus_f1", "target_f1", "learn_from", "language", "encoder", "queues"}


def split_project(
    settings: Settings,
    documents: ProjectStore,
    url: str,
    changes: Mapping[str, object],
    source: ChangedIn = ChangedIn.COMMAND,
) -> tuple[int, list[str]]:
    """Make the passages of the first documents, and leave the others to a job. Safe to repeat.

    Returns the id of the passages' project, and notes.
    """
    database = documents.database
    link = (known := documents.find()) and known.link
    url = checked_url(url or (link.backend_url if link else settings.backend_url))
    with open_studio(settings) as studio, database.lock(documents.id, None, JobKind.SPLIT):
        plan = plan_connection(studio, documents, changes)
        remote = plan.remote
        if not can_be_split(plan.schema) or LINK in remote.label_config:
            raise LabelthriftError(say("split-refused", project=remote.id))
        config, left_out = passages_config(remote.label_config, remote.id, plan.schema)
        store = ProjectStore(
            database, documents.passages() or passages_project(studio, remote, config)
        )
        store.ensure()
        with database.lock(store.id, None, JobKind.SPLIT):
            # This begins a pass over all documents, which also repairs their passages.
            store.save(split_from=remote.id, splitting=Splitting(remote.created_at))
            project = cast(Project, store.find())
            follow_documents(settings, studio, store, project)
        if project.created_at is None:
            changes = _carried_options(studio, plan) | {**changes}
    notes = connect(settings, store, url, changes, source)
    if left_out:
        notes.append(say("split-left-out", names=left_out, project=remote.id))
    return store.id, notes


def _carried_options(studio: Studio, plan: Plan) -> dict[str, object]:
    """Give the options that passages begin with, and show the same model's pre-annotations."""
    options = plan.options.model_dump(include=CARRIED_OPTIONS, exclude_defaults=True)
    shown = plan.own_ordering.model_version
    if shown in foreign_only(predictions.count_by_version(studio, plan.remote.id)):
        options["pre_annotate_from"] = shown
    return options
