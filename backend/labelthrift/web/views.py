"""What the pages show, gathered from the database and from Label Studio."""

from collections.abc import Collection
from dataclasses import dataclass

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.selections import AUTO
from labelthrift.core.values import PART_BREAK, Extent
from labelthrift.engine.queues.state import DEFAULT_STREAM
from labelthrift.engine.strategies.registry import STRATEGIES, chosen, fitting
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.projects import project_titles
from labelthrift.service.actions.status import Status, project_status
from labelthrift.service.options import OFF, ProjectOptions
from labelthrift.service.settings import Settings
from labelthrift.service.store.database import Database
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.models import has_model
from labelthrift.service.store.projects import ProjectStore, known_projects
from labelthrift.service.store.records import Queued
from labelthrift.service.store.tables import Failure, PastRound

LISTED = 8
LONGEST_EXCERPT = 240
OFF_LINE = "Label Studio's own order. Nothing is trained or measured."


@dataclass(frozen=True)
class Listed:
    id: int
    title: str
    status: Status | None  # None if it is not connected


@dataclass(frozen=True)
class Overview:
    projects: list[Listed]
    backend_url: str  # a guess
    problem: str | None


@dataclass(frozen=True)
class HeadRow:
    queued: Queued
    queue: str
    pieces: list[tuple[str, bool]]  # of the text, and whether each is a doubtful word


@dataclass(frozen=True)
class ProjectView:
    status: Status
    options: ProjectOptions  # as they were set, where the status has what `auto` stands for
    strategies: dict[str, str]
    notes: list[str]
    data_notes: tuple[str, ...]
    set_aside: list[int]
    head: list[HeadRow]
    rounds: list[PastRound]
    failures: list[Failure]
    has_model: bool


@dataclass(frozen=True)
class TeamView:
    status: Status
    names: dict[int, str]
    texts: dict[int, str]  # of the tasks that are listed


def team_view(settings: Settings, store: ProjectStore) -> TeamView:
    status = project_status(settings, store)
    listed = {each.task for each in status.measured.disagreements}
    listed |= {each.task for each in status.measured.recheck}
    texts = _texts(Mirror(store.database, store.id), listed)
    return TeamView(status, {each.id: each.name for each in status.annotators}, texts)


def overview(settings: Settings, database: Database, own_address: str) -> Overview:
    connected = [project for project in known_projects(database) if project.link]
    statuses = {it.id: project_status(settings, ProjectStore(database, it.id)) for it in connected}
    titles, problem = {number: status.title for number, status in statuses.items()}, None
    try:
        with open_studio(settings) as studio:
            titles |= project_titles(studio)
    except LabelthriftError as error:
        problem = str(error)
    listed = [Listed(number, title, statuses.get(number)) for number, title in titles.items()]
    listed.sort(key=lambda each: (each.status is None, -each.id))
    in_use = (project.link.backend_url for project in reversed(connected) if project.link)
    return Overview(listed, settings.backend_url or next(in_use, own_address), problem)


def project_view(settings: Settings, store: ProjectStore) -> ProjectView:
    status, project = project_status(settings, store), store.get()
    report, mirror = project.report, Mirror(store.database, store.id)
    texts = _texts(mirror, [each.task for each in report.head])
    owners = report.names | {DEFAULT_STREAM: "Label All Tasks"}
    return ProjectView(
        status,
        project.options,
        {AUTO: f"The default for this kind of project: {chosen(None, project.job)}."}
        | {name: STRATEGIES[name].description for name in fitting(project.job)}
        | {OFF: OFF_LINE},
        [note for note in status.notes if note not in (*report.data_notes, *status.warnings)],
        report.data_notes,
        mirror.first_set_aside(LISTED),
        [
            HeadRow(each, owners.get(each.owner, ""), _pieces(texts[each.task], each.doubts))
            for each in report.head
            if each.task in texts
        ],
        store.history.latest_rounds(LISTED),
        store.history.latest_failures(LISTED),
        has_model(store.database, store.id),
    )


def _texts(mirror: Mirror, task_ids: Collection[int]) -> dict[int, str]:
    return {task.id: task.text.replace(PART_BREAK, "\n") for task in mirror.tasks(task_ids)}


def _pieces(text: str, marked: tuple[Extent, ...]) -> list[tuple[str, bool]]:
    pieces, done = [], 0
    for start, end in marked:
        if end <= LONGEST_EXCERPT:
            pieces += [(text[done:start], False), (text[start:end], True)]
            done = end
    return [*pieces, (text[done:LONGEST_EXCERPT] + "…" * (len(text) > LONGEST_EXCERPT), False)]
