"""What the pages show, gathered from the database and from Label Studio."""

from dataclasses import dataclass
from itertools import pairwise

from labelthrift.core.errors import LabelthriftError
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.projects import project_titles
from labelthrift.options import OFF, OPTIONS, ProjectOptions
from labelthrift.reporting.audits import USUAL_MINUTES, audit_offer, minutes_to_pass
from labelthrift.reporting.status import Status, project_status
from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.store.projects import ProjectStore, known_projects
from labelthrift.store.records import ChangedIn
from labelthrift.store.tables import Failure
from labelthrift.strategies.registry import STRATEGIES, fitting
from labelthrift.web.forms import field_text, field_texts

LISTED = 8
MOST_CHANGES = 30
AUDIT_MINUTES = 5, 15, 30, 60
OFF_LINE = "Label Studio's own order. Nothing is trained or measured."


@dataclass(frozen=True)
class Listed:
    id: int
    title: str
    status: Status | None  # None if we hold nothing of it


@dataclass(frozen=True)
class Overview:
    projects: list[Listed]
    backend_url: str  # a guess
    problem: str | None


@dataclass(frozen=True)
class OptionChange:
    at: float
    source: ChangedIn
    name: str
    old: str
    new: str


@dataclass(frozen=True)
class ProjectView:
    status: Status
    fields: dict[str, str]  # the options as they were set; the status has what `auto` stands for
    strategies: dict[str, str]  # each with a line about it, the default first
    history: list[OptionChange]
    set_aside: list[int]
    failures: list[Failure]
    has_model: bool
    audit_offers: dict[int, str]  # what each number of minutes would buy
    audit_minutes: int  # those that are chosen at first


def overview(settings: Settings, database: Database, own_address: str) -> Overview:
    """List every project, the connected ones first and then the newest.

    If Label Studio does not answer, the list has the projects that we hold, and the problem.
    """
    stored = known_projects(database)
    statuses = {
        project.id: project_status(settings, ProjectStore(database, project.id))
        for project in stored
    }
    titles = {number: status.title for number, status in statuses.items()}
    problem = None
    try:
        with open_studio(settings) as studio:
            titles |= project_titles(studio)
    except LabelthriftError as error:
        problem = str(error)
    listed = [Listed(number, title, statuses.get(number)) for number, title in titles.items()]
    listed.sort(key=lambda row: (not (row.status and row.status.connected), -row.id))
    in_use = (project.link.backend_url for project in reversed(stored) if project.link)
    return Overview(listed, settings.backend_url or next(in_use, own_address), problem)


def project_view(settings: Settings, store: ProjectStore) -> ProjectView:
    """Gather all that a project's own page shows."""
    status = project_status(settings, store)
    project = store.get()
    corpus = status.corpus
    advised = (corpus and minutes_to_pass(project, corpus)) or USUAL_MINUTES
    return ProjectView(
        status,
        field_texts(project),
        {name: STRATEGIES[name].description for name in fitting(project.job)} | {OFF: OFF_LINE},
        _history(store)[:MOST_CHANGES],
        store.mirror.first_set_aside(LISTED),
        store.history.latest_failures(LISTED),
        store.fit() is not None,
        {
            minutes: audit_offer(project, corpus, minutes)
            for minutes in sorted({*AUDIT_MINUTES, advised})
        }
        if corpus and corpus.stages[0].unchecked
        else {},
        advised,
    )


def _history(store: ProjectStore) -> list[OptionChange]:
    """List each change of an option, the latest first.

    What was given at `connect` counts as a change from the defaults.
    """
    changes = store.history.changes()
    project = store.get()
    options = pairwise([ProjectOptions(), *(change.options for change in changes)])
    return [
        OptionChange(change.at, change.source, name, old, new)
        for change, both in reversed([*zip(changes, options, strict=True)])
        for name in OPTIONS
        for old, new in [[field_text(name, version, project) for version in both]]
        # A file may be replaced by another of the same name.
        if old != new or name in (change.files or ())
    ]
