"""The commands that act on one project."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from labelthrift.cli.option_flags import AsJson, with_option_flags
from labelthrift.core import logs
from labelthrift.core.errors import LabelthriftError
from labelthrift.findings import say
from labelthrift.settings import Settings

if TYPE_CHECKING:
    from labelthrift.store.projects import ProjectStore

ProjectId = Annotated[
    int, typer.Option(min=1, max=2**31 - 1, help="The number in the project's address.")
]
BackendUrl = Annotated[str, typer.Option(help="The backend, as Label Studio reaches it.")]


@with_option_flags
def connect(
    project: ProjectId,
    changes: dict[str, object],
    backend_url: BackendUrl = "",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what was found and what would change.")
    ] = False,
) -> None:
    """Register the backend and its webhook, and start ordering. Safe to repeat."""
    with working_on(project, "Reading the project") as (settings, store):
        from labelthrift.managing import connection
        from labelthrift.managing.dry_run import describe_connection

        if dry_run:
            notes = describe_connection(settings, store, changes)
        else:
            notes = connection.connect(settings, store, backend_url, changes)
    if dry_run:
        typer.echo("\n".join(notes))
    else:
        warn(notes)
        typer.echo(f"It is connected. Follow it with `labelthrift status --project {project}`.")


@with_option_flags
def split(
    project: ProjectId,
    changes: dict[str, object],
    backend_url: BackendUrl = "",
    as_json: AsJson = False,
) -> None:
    """Make a second project of these documents' passages, and connect it. Safe to repeat."""
    with working_on(project, "Making the first passages") as (settings, store):
        from labelthrift.managing.split import split_project

        passages, notes = split_project(settings, store, backend_url, changes)
    warn(notes)
    done = say("split-done", documents=project, project=passages)
    typer.echo(json.dumps({"project": passages, "notes": notes}) if as_json else done)


@with_option_flags
def configure(project: ProjectId, changes: dict[str, object]) -> None:
    """Change a project's options. The next round, which starts at once, applies them."""
    with working_on(project, "Checking the options") as (settings, store):
        from labelthrift.managing.configure import change_options
        from labelthrift.store.records import ChangedIn

        notes = change_options(settings, store, changes, ChangedIn.COMMAND)
    warn(notes)
    typer.echo(f"The options of project {project} are saved, and a round is due.")


def disconnect(
    project: ProjectId,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also delete our copy of it, its model and history.")
    ] = False,
    now: Annotated[
        bool, typer.Option("--now", help="Leave no prediction for editors that may be open.")
    ] = False,
) -> None:
    """Remove what labelthrift added to a project, and restore its settings."""
    with working_on(project, "Disconnecting") as (settings, store):
        from labelthrift.managing import disconnection

        notes = disconnection.disconnect(settings, store, and_purge=purge, now=now)
    warn(notes)
    typer.echo(f"Project {project} is disconnected{' and purged' if purge else ''}.")


def status(
    project: ProjectId,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print what was measured, as CSV.")] = False,
    verbose: Annotated[
        bool, typer.Option("--verbose", "-v", help="Print the details too.")
    ] = False,
) -> None:
    """Say how good the model is, what the next hour will bring, and what to do now."""
    from labelthrift.cli.status_text import status_text
    from labelthrift.reporting import measures_csv
    from labelthrift.reporting.status import project_status

    if as_json and as_csv:
        raise LabelthriftError("Give either --json or --csv, not both.")
    current = project_status(*open_project(project))
    if as_csv:
        typer.echo(measures_csv.as_csv(current.measured), nl=False)
    else:
        typer.echo(current.model_dump_json(indent=2) if as_json else status_text(current, verbose))


def open_project(project: int) -> tuple[Settings, "ProjectStore"]:
    """Load the settings, start the log, and open the project's store for a command."""
    from labelthrift.store.database import Database
    from labelthrift.store.projects import ProjectStore

    settings = Settings.load()
    settings.start_logging()
    logs.about(project)
    return settings, ProjectStore(Database.migrated(settings), project)


@contextmanager
def working_on(project: int, doing: str) -> Iterator[tuple[Settings, "ProjectStore"]]:
    """Open the project for a command that may be slow, and show what it is doing meanwhile."""
    from labelthrift.cli import terminal

    with terminal.progress(doing):
        yield open_project(project)


def warn(warnings: list[str]) -> None:
    for warning in warnings:
        typer.echo(f"Note: {warning}", err=True)
