"""The command that checks every link."""

from typing import Annotated

import typer

from labelthrift.cli import terminal
from labelthrift.cli.option_flags import AsJson
from labelthrift.settings import Settings

MARKS = {"passed": "ok", "failed": "FAILED", "skipped": "skipped"}


def doctor(
    project: Annotated[
        int | None, typer.Option(min=1, max=2**31 - 1, help="Without it, every connected project.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check every link from Label Studio to the queue. Exits with 1 if one is broken."""
    with terminal.progress("Checking"):
        from labelthrift.doctor.examination import examine

        diagnosis = examine(Settings.load(), project)
    if as_json:
        typer.echo(diagnosis.model_dump_json(indent=2))
    else:
        # The shared checks come first, and have no project. Each project's get a heading.
        headed_project = None
        for check in diagnosis.checks:
            if check.project != headed_project:
                headed_project = check.project
                typer.echo(f"\nProject {headed_project}")
            typer.echo(f"{MARKS[check.outcome]:<8}{check.name:<14}{check.finding}")
        if diagnosis.ok and headed_project is None:
            typer.echo("\nNo project is connected yet. The dashboard has a button for each.")
    raise typer.Exit(0 if diagnosis.ok else 1)
