"""The checks in their order, each with those that it depends on."""

from functools import partial

from labelthrift.service.doctor import installation
from labelthrift.service.doctor.findings import Diagnosis
from labelthrift.service.doctor.project import ProjectLinks
from labelthrift.service.settings import Settings
from labelthrift.service.store.database import Database
from labelthrift.service.store.projects import ProjectStore, known_projects

SHARED = (
    ("database", installation.database, ()),
    ("server", installation.server, ("database",)),
    ("redis", installation.redis, ()),
    ("worker", installation.worker, ("database", "redis")),
    ("label-studio", installation.label_studio, ()),
    ("token", installation.token, ("label-studio",)),
)
OF_A_PROJECT = (
    ("project", ProjectLinks.project, ("database", "token")),
    ("config", ProjectLinks.config, ("project",)),
    ("encoder", ProjectLinks.encoder, ("config",)),
    ("way-back", ProjectLinks.way_back, ("project", "server")),
    ("webhook", ProjectLinks.webhook, ("way-back",)),
    ("ordering", ProjectLinks.ordering, ("project",)),
    ("queue", ProjectLinks.queue, ("worker", "config", "webhook", "ordering")),
)


def examine(settings: Settings, project_id: int | None = None) -> Diagnosis:
    """Of one project, or else of every connected one. It changes none of them."""
    diagnosis = Diagnosis()
    passed = {
        name: diagnosis.run(name, partial(look, settings), after) for name, look, after in SHARED
    }
    if passed["database"]:
        database = Database(settings)
        connected = (each.id for each in known_projects(database) if each.link)
        for number in [project_id] if project_id else connected:
            links = ProjectLinks(settings, ProjectStore(database, number))
            for name, link, after in OF_A_PROJECT:
                diagnosis.run(name, partial(link, links), after, number)
    return diagnosis
