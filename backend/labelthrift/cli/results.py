"""The commands that take a project's results away: the labels and the report."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labelthrift.cli.projects import ProjectId, open_project
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.formats import Format
from labelthrift.settings import Settings

if TYPE_CHECKING:
    from labelthrift.evaluation.records import Measurement
    from labelthrift.shipping.write_labels import Written
    from labelthrift.store.projects import ProjectStore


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
    from labelthrift.evaluation.promise import Promise
    from labelthrift.shipping.measuring import promise_of_model
    from labelthrift.shipping.write_labels import write_labels

    (settings, store) = open_project(project)
    form = form or Format.of(out)
    promised = None
    if accuracy == 1:
        promised = Promise(accuracy)
        typer.echo("With --accuracy 1, only people's labels are trusted.")
    elif accuracy is not None:
        figures = _current_figures(settings, store)
        promised, sentence = promise_of_model(store, figures, accuracy)
        typer.echo(sentence)
    written = write_labels(settings, store, out, form, promised)
    _describe(written, project, out, form, has_promise=promised is not None)


def _describe(written: "Written", project: int, out: Path, form: Format, has_promise: bool) -> None:
    from labelthrift.shipping.finished import LabelledBy
    from labelthrift.shipping.splits import Split

    counts = written.counts
    sizes = written.splits
    notes = list(written.notes)
    people = counts[LabelledBy.HUMAN] + counts[LabelledBy.CONTROL]
    trusted = f", of which {written.trusted:,} are trusted" if has_promise else ""
    both = f" {counts[LabelledBy.BOTH]:,} have passages by both." if counts[LabelledBy.BOTH] else ""
    typer.echo(
        f"{out if form is Format.JSON else 'The project'} has {people:,} tasks labelled by people "
        f"({counts[LabelledBy.CONTROL]:,} of them controls) and {counts[LabelledBy.MODEL]:,} "
        f"labelled by the model{trusted}.{both}"
    )
    if form is Format.JSON:
        notes.append(
            f"Import it only into a new project. In project {project}, Label Studio would add a "
            "second copy of every task."
        )
    else:
        tests = f" and {sizes[Split.TEST]:,} to test ({written.tested_on})"
        typer.echo(
            f"The training set is in {out}, beside "
            f"{' and '.join(path.name for path in written.beside)}. It has "
            f"{sizes[Split.TRAIN]:,} tasks to train on{tests if written.tested_on else ''}."
        )
        if not written.tested_on and form is not Format.CONLL:
            notes.append("There is no test split, because people have labelled too few tasks.")
        if (
            not (has_promise or written.audit)
            and counts[LabelledBy.MODEL] + counts[LabelledBy.BOTH]
        ):
            notes.append(
                "It holds all the model's labels. --accuracy 0.95 keeps only the trusted ones, "
                "and --accuracy 1 none."
            )
    if counts[LabelledBy.NOBODY]:
        notes.append(f"{counts[LabelledBy.NOBODY]:,} tasks have no labels from anybody.")
    for note in notes:
        typer.echo(f"Note: {note}", err=True)


def audit(
    project: ProjectId,
    minutes: Annotated[
        float | None,
        typer.Option(help="The auditors' time. By default, what the goal needs, or 30."),
    ] = None,
) -> None:
    """Freeze the labels, and have a random sample labelled blank, to state how good they are."""
    from labelthrift.managing.auditing import start_audit
    from labelthrift.reporting.status import project_status

    settings, store = open_project(project)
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
    from labelthrift.reporting.status import project_status
    from labelthrift.web.final_report import final_report

    settings, store = open_project(project)
    _current_figures(settings, store)
    try:
        out.write_text(final_report(project_status(settings, store)), encoding="utf-8")
    except OSError as error:
        raise LabelthriftError(
            f"{out} cannot be written: {error.strerror}. Give --out another file."
        ) from None
    typer.echo(f"The report is in {out}.")


def _current_figures(settings: Settings, store: "ProjectStore") -> "Measurement":
    from labelthrift.shipping.measuring import current_figures

    notice = partial(typer.echo, "Measuring the latest work first.", err=True)
    return current_figures(settings, store, notice)
