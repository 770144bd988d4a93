"""The checks in their order, each with those that it depends on."""

from collections.abc import Iterable
from typing import Any

from labelthrift.core.errors import LabelthriftError
from labelthrift.doctor import installation
from labelthrift.doctor.findings import Check, Diagnosis
from labelthrift.doctor.project import ProjectLinks
from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.store.projects import ProjectStore, known_projects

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
    ("way-back", ProjectLinks.way_back, ("server", "project")),
    ("webhook", ProjectLinks.webhook, ("way-back",)),
    ("ordering", ProjectLinks.ordering, ("project",)),
    ("queue", ProjectLinks.queue, ("worker", "config", "webhook", "ordering")),
)


def examine(settings: Settings, project_id: int | None = None) -> Diagnosis:
    """Check one project, or else every connected one. It changes none of them."""
    shared = _run(SHARED, settings, None, {})
    checks = list(shared.values())
    if shared["database"].outcome == "passed":
        database = Database(settings)
        connected = (project.id for project in known_projects(database) if project.link)
        for number in [project_id] if project_id else connected:
            links = ProjectLinks(settings, ProjectStore(database, number))
            checks += _run(OF_A_PROJECT, links, number, shared).values()
    return Diagnosis(checks=checks)


def _run(
    steps: Iterable[Any], subject: object, project: int | None, earlier: dict[str, Check]
) -> dict[str, Check]:
    """Run these checks. One is skipped unless all that it needs passed, so a cause shows once."""
    checks: dict[str, Check] = {}
    for name, look, needs in steps:
        check = checks[name] = Check(name=name, project=project, outcome="skipped", finding="")
        known = earlier | checks
        if unmet := [known[need] for need in needs if known[need].outcome != "passed"]:
            waiting = f'Not checked until "{unmet[0].name}" passes.'
            check.finding = unmet[0].finding if unmet[0].outcome == "skipped" else waiting
            continue
        try:
            check.finding = look(subject)
            check.outcome = "passed"
        except LabelthriftError as error:
            check.finding = str(error)
            check.outcome = "failed"
            check.repair = getattr(error, "repair", None)
    return checks
