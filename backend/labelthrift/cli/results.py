"""The commands that take a project's results away: the model, the labels and the report."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from labelthrift.cli.projects import ProjectId, open_project
from labelthrift.core.errors import LabelthriftError

CONLL_SUFFIXES = (".conll", ".bio", ".iob")


class Format(StrEnum):
    JSON = "json"
    CONLL = "conll"


def export_model(
    project: ProjectId, out: Annotated[Path, typer.Option(help="A new or empty folder.")]
) -> None:
    """Save the project's model, for use without Label Studio."""
    from labelthrift.service.actions.export_model import write_model

    write_model(open_project(project)[1], out)
    typer.echo(f"The model is in {out}. Its README.md shows how to use it.")


def predict(
    project: ProjectId,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The file to write.")],
    form: Annotated[
        Format | None, typer.Option("--format", help="Usually told from the file's name.")
    ] = None,
) -> None:
    """Write every task with its labels: people's where there are any, or else the model's."""
    from labelthrift.service.actions.write_labels import LabelledBy, write_labels

    as_conll = form is Format.CONLL if form else out.suffix.lower() in CONLL_SUFFIXES
    counts = write_labels(*open_project(project), out, as_conll)
    people = counts[LabelledBy.HUMAN] + counts[LabelledBy.CONTROL]
    typer.echo(
        f"{out} has {people:,} tasks labelled by people ({counts[LabelledBy.CONTROL]:,} of them "
        f"controls) and {counts[LabelledBy.MODEL]:,} labelled by the model."
    )
    if not as_conll:
        typer.echo(
            f"Note: Import it only into a new project. In project {project}, Label Studio would "
            "add a second copy of every task.",
            err=True,
        )
    if counts[LabelledBy.NOBODY]:
        typer.echo(
            f"Note: {counts[LabelledBy.NOBODY]:,} were set aside, and have no labels.", err=True
        )


def report(
    project: ProjectId,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The HTML file to write.")],
) -> None:
    """Write the project's hours, F1 and saving as one page."""
    from labelthrift.service.actions.status import project_status
    from labelthrift.service.background.measure_chore import measured
    from labelthrift.web.final_report import final_report

    settings, store = open_project(project)
    status = project_status(settings, store)
    if status.measuring or status.measured.measured_at is None:
        typer.echo("Measuring the latest work first.", err=True)
        if figures := measured(settings, store):
            store.history.save_measurement(figures)
    try:
        out.write_text(final_report(project_status(settings, store)), encoding="utf-8")
    except OSError as error:
        raise LabelthriftError(
            f"{out} cannot be written: {error.strerror}. Give --out another file."
        ) from None
    typer.echo(f"The report is in {out}.")
