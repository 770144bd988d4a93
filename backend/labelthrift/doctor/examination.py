"""The checks in their order, each with those that it depends on."""

from collections.abc import Iterable
from typing import Any

from labelthrift.core.errors import LabelthriftError
from labelthrift.doctor import installation, project
from labelthrift.doctor.findings import Check, Diagnosis
from labelthrift.labelstudio.api.client import open_studio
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
    ("project", project.connected, ("database", "token")),
    ("config", project.config, ("project",)),
    ("encoder", project.encoder, ("config",)),
    ("llm", project.llm, ("config",)),
    ("way-back", project.way_back, ("server", "project")),
    ("webhook", project.webhook, ("way-back",)),
    ("ordering", project.ordering, ("project",)),
    ("queue", project.queue, ("worker", "config", "webhook", "ordering")),
)


def examine(settings: Settings, project_id: int | None = None) -> Diagnosis:
    """Check one project, or else every connected one. It changes none of them."""
    shared = _run(SHARED, settings, project_id=None, earlier={})
    checks = list(shared.values())
    if shared["database"].outcome == "passed":
        connected = (stored.id for stored in known_projects(Database(settings)) if stored.link)
        for number in [project_id] if project_id else connected:
            checks += _run(OF_A_PROJECT, settings, number, shared).values()
    return Diagnosis(checks=checks)


def _run(
    steps: Iterable[Any], settings: Settings, project_id: int | None, earlier: dict[str, Check]
) -> dict[str, Check]:
    """Run these checks. One is skipped unless all that it needs passed, so a cause shows once."""
    checks: dict[str, Check] = {}
    for name, look, needs in steps:
        check = checks[name] = Check(name=name, project=project_id, outcome="skipped", finding="")
        so_far = earlier | checks
        if unmet := [so_far[need] for need in needs if so_far[need].outcome != "passed"]:
            waiting = f'Not checked until "{unmet[0].name}" passes.'
            # A skipped check hands its own finding on, so that it names the one that failed.
            check.finding = unmet[0].finding if unmet[0].outcome == "skipped" else waiting
            continue
        try:
            if project_id:
                with open_studio(settings) as studio:
                    check.finding = look(studio, ProjectStore(Database(settings), project_id))
            else:
                check.finding = look(settings)
            check.outcome = "passed"
        except LabelthriftError as error:
            check.finding = str(error)
            check.outcome = "failed"
            check.repair = getattr(error, "repair", None)
    return checks
