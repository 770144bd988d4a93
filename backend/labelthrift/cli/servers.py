"""The commands that keep running."""

from typing import Annotated

import typer

from labelthrift.core.questions import TaskType
from labelthrift.settings import Settings


def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs a password.")] = (
        "127.0.0.1"
    ),
    port: Annotated[int, typer.Option(min=1, max=65535)] = 9090,
) -> None:
    """Run the backend and the dashboard. Without REDIS_URL it also runs the rounds."""
    from labelthrift.web.server import run_server

    run_server(_service_settings(), host, port)


def worker() -> None:
    """Run rounds from the Redis at REDIS_URL."""
    from labelthrift.jobs.worker import run_worker
    from labelthrift.store.database import Database

    settings = _service_settings()
    # Bring the database up to date before any job opens it.
    Database.migrated(settings)
    run_worker(settings)


def demo(
    job: Annotated[TaskType, typer.Option(help="The kind of project.")] = TaskType.SPANS,
    tasks: Annotated[int, typer.Option(min=1, max=20_000, help="Sentences to generate.")] = 3000,
    midway: Annotated[
        bool, typer.Option("--midway", help="Have simulated annotators label a part first.")
    ] = False,
) -> None:
    """Start a Label Studio and the backend on generated clinical-style sentences."""
    from labelthrift.demo.run import run_demo

    run_demo(job, tasks, midway, typer.echo)


def _service_settings() -> Settings:
    """Load and check the settings of a long-running process, and start its log."""
    settings = Settings.load()
    settings.require_studio()
    settings.start_logging()
    return settings
