"""The commands that act on one project."""

from typing import TYPE_CHECKING, Annotated

import typer

from labelthrift.core import logs
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.values import Job
from labelthrift.service.options import STRATEGY_NAMES, ProjectOptions, QueueMode, TimeModelName
from labelthrift.service.settings import Settings

if TYPE_CHECKING:
    from labelthrift.service.store.projects import ProjectStore

ProjectId = Annotated[
    int, typer.Option(min=1, max=2**31 - 1, help="The number in the project's address.")
]
Strategy = Annotated[str | None, typer.Option(help=f"One of {', '.join(STRATEGY_NAMES)}.")]
Queues = Annotated[QueueMode | None, typer.Option(help="One queue for all, or a tab for each.")]
ControlShare = Annotated[
    float | None, typer.Option(help="The part of the work that is served at random, from 0 to 1.")
]
PreAnnotate = Annotated[
    bool | None,
    typer.Option("--pre-annotate/--no-pre-annotate", help="Show the model's answers in tasks."),
]
TimeModel = Annotated[TimeModelName | None, typer.Option(help="How lead times are fitted.")]
Language = Annotated[str | None, typer.Option(help="The spaCy code of the texts' language.")]
Control = Annotated[str | None, typer.Option(help="Which tag to learn, if there are several.")]
JobName = Annotated[Job | None, typer.Option(help="Overrules what the labelling config suggests.")]
PerSecond = Annotated[
    bool | None,
    typer.Option("--per-second/--no-per-second", help="Have closest-init-pa divide by seconds."),
]
WarmUp = Annotated[int | None, typer.Option(help="The size of the initial random set.")]
PreAnnotateFrom = Annotated[
    str | None, typer.Option(help="Another model's version to go on showing, auto or none.")
]
TestTasks = Annotated[
    str | None, typer.Option(help="Ids that are scored and never trained on: 1-200,305 or none.")
]
WHOSE = "A user's id or email, days such as 2026-03-01..2026-03-15, or none. Repeat it for more."
NoTrainingFrom = Annotated[list[str] | None, typer.Option(help=f"Ignore these labels. {WHOSE}")]
NoTimingFrom = Annotated[list[str] | None, typer.Option(help=f"Ignore these lead times. {WHOSE}")]
ReCheck = Annotated[
    bool | None,
    typer.Option("--re-check/--no-re-check", help="Keep a tab of annotations to look at again."),
]


def connect(
    context: typer.Context,
    project: ProjectId,
    backend_url: Annotated[str, typer.Option(help="The backend, as Label Studio reaches it.")] = "",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what was found and what would change.")
    ] = False,
    strategy: Strategy = None,
    queues: Queues = None,
    control_share: ControlShare = None,
    pre_annotate: PreAnnotate = None,
    time_model: TimeModel = None,
    language: Language = None,
    control: Control = None,
    job: JobName = None,
    per_second: PerSecond = None,
    warm_up: WarmUp = None,
    pre_annotate_from: PreAnnotateFrom = None,
    test_tasks: TestTasks = None,
    no_training_from: NoTrainingFrom = None,
    no_timing_from: NoTimingFrom = None,
    re_check: ReCheck = None,
) -> None:
    """Register the backend and its webhook, and start ordering. Safe to repeat."""
    from labelthrift.service.actions import connection
    from labelthrift.service.actions.dry_run import describe_connection

    settings, store = open_project(project)
    if dry_run:
        typer.echo(describe_connection(settings, store, _changes(context)))
        return
    _warn(connection.connect(settings, store, backend_url, _changes(context)))
    typer.echo(f"Project {project} is connected: {_described(store)}.")
    typer.echo(f"Follow it with `labelthrift status --project {project}`.")


def configure(
    context: typer.Context,
    project: ProjectId,
    strategy: Strategy = None,
    queues: Queues = None,
    control_share: ControlShare = None,
    pre_annotate: PreAnnotate = None,
    time_model: TimeModel = None,
    language: Language = None,
    control: Control = None,
    job: JobName = None,
    per_second: PerSecond = None,
    warm_up: WarmUp = None,
    pre_annotate_from: PreAnnotateFrom = None,
    test_tasks: TestTasks = None,
    no_training_from: NoTrainingFrom = None,
    no_timing_from: NoTimingFrom = None,
    re_check: ReCheck = None,
) -> None:
    """Change a project's options. The next round, which starts at once, applies them."""
    from labelthrift.service.actions.configure import change_options
    from labelthrift.service.store.records import Source

    settings, store = open_project(project)
    change_options(settings, store, _changes(context), Source.COMMAND)
    typer.echo(f"Project {project}: {_described(store)}.")


def disconnect(
    project: ProjectId,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also delete our copy of it, its model and history.")
    ] = False,
) -> None:
    """Remove what labelthrift added to a project, and restore its settings."""
    from labelthrift.service.actions import connection

    _warn(connection.disconnect(*open_project(project), and_purge=purge))
    typer.echo(f"Project {project} is disconnected{' and purged' if purge else ''}.")


def status(
    project: ProjectId,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON document.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print what was measured, as CSV.")] = False,
) -> None:
    """Say whether a project is being ordered, and if not, why."""
    from labelthrift.cli.status_text import status_text
    from labelthrift.service.actions import figures
    from labelthrift.service.actions.status import project_status

    if as_json and as_csv:
        raise LabelthriftError("Give either --json or --csv, not both.")
    found = project_status(*open_project(project))
    if as_csv:
        typer.echo(figures.as_csv(found.measured), nl=False)
    else:
        typer.echo(found.model_dump_json(indent=2) if as_json else status_text(found))


def open_project(project: int) -> tuple[Settings, "ProjectStore"]:
    from labelthrift.service.store.database import Database
    from labelthrift.service.store.projects import ProjectStore

    settings = Settings.load()
    settings.start_logging()
    logs.about(project)
    return settings, ProjectStore(Database.migrated(settings), project)


def _changes(context: typer.Context) -> dict[str, object]:
    """Each project option has a flag of the same name."""
    given = {name: context.params[name] for name in ProjectOptions.model_fields}
    return {name: value for name, value in given.items() if value not in ((), [])}


def _described(store: "ProjectStore") -> str:
    project = store.get()
    options, job = project.options, project.job
    return (
        f"job {job}, strategy {options.strategy_for(job)}"
        f"{' per second' if options.per_second else ''}, {options.queues} queues, control share "
        f"{options.control_share:g}, pre-annotation {'on' if options.pre_annotate else 'off'}"
    )


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        typer.echo(f"Note: {warning}", err=True)
