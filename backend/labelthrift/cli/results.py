"""The commands that take a project's results away: the labels and the report."""

from pathlib import Path
from typing import Annotated

import typer

from labelthrift.cli import terminal
from labelthrift.cli.projects import ProjectId, open_project, warn, working_on
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.formats import Format


def predict(
    project: ProjectId,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The file to write.")],
    form: Annotated[
        Format | None, typer.Option("--format", help="Usually told from the file's name.")
    ] = None,
    accuracy: Annotated[
        float | None,
        typer.Option(min=0.5, max=1, help="Mark the model's labels that are right this often."),
    ] = None,
) -> None:
    """Write every task with its labels: people's where there are any, or else the model's."""
    form = form or Format.of(out)
    with terminal.progress("Reading the project", "Labelling") as advance:
        from labelthrift.evaluation.promise import Promise
        from labelthrift.shipping.measuring import current_figures, promise_of_model
        from labelthrift.shipping.write_labels import write_labels

        settings, store = open_project(project)
        promised = None
        if accuracy == 1:
            promised = Promise(accuracy)
        elif accuracy is not None:
            promised, sentence = promise_of_model(store, current_figures(settings, store), accuracy)
            typer.echo(sentence)
        summary, notes = write_labels(settings, store, out, form, promised, advance)
    typer.echo(summary)
    warn(notes)


def audit(
    project: ProjectId,
    minutes: Annotated[
        float | None,
        typer.Option(help="The auditors' time. By default, what the goal needs, or 30."),
    ] = None,
) -> None:
    """Freeze the labels, and have a random sample labelled blank, to state how good they are."""
    with working_on(project, "Measuring and freezing the labels") as (settings, store):
        from labelthrift.managing.auditing import start_audit
        from labelthrift.reporting.status import project_status

        start_audit(settings, store, minutes, typer.echo)
        status = project_status(settings, store)
    typer.echo(" ".join(status.audit.sentences if status.audit else ()))
    for lead in (annotator for annotator in status.annotators if annotator.lead):
        typer.echo(f"The queue of {lead.name} is at {lead.queue_url}")


def report(
    project: ProjectId,
    out: Annotated[Path, typer.Option(dir_okay=False, help="The HTML file to write.")],
) -> None:
    """Write the quality of the labels and of the model, and the hours, as one page for a client."""
    with working_on(project, "Measuring the latest work") as (settings, store):
        from labelthrift.reporting.status import project_status
        from labelthrift.shipping.measuring import current_figures
        from labelthrift.web.final_report import final_report

        current_figures(settings, store)
        page = final_report(project_status(settings, store))
    try:
        out.write_text(page, encoding="utf-8")
    except OSError as error:
        raise LabelthriftError(
            f"{out} cannot be written: {error.strerror}. Give --out another file."
        ) from None
    typer.echo(f"The report is in {out}.")
