"""The commands that keep running."""

from importlib import import_module
from typing import Annotated

import typer

from labelthrift.corpus.values import Job
from labelthrift.errors import LabelthriftError
from labelthrift.settings import Settings


def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs a password.")] = (
        "127.0.0.1"
    ),
    port: Annotated[int, typer.Option(min=1, max=65535)] = 9090,
) -> None:
    """Run the backend. Without REDIS_URL it also runs the rounds."""
    from labelthrift.web.server import run_server

    run_server(_service_settings(), host, port)


def worker() -> None:
    """Run rounds from the Redis at REDIS_URL."""
    from redis import RedisError
    from rq import Worker

    from labelthrift.jobs.runners import JOB_MODULE, QUEUE_NAME, open_redis, redis_advice
    from labelthrift.store.database import Database

    settings = _service_settings()
    connection = open_redis(settings)
    Database.migrated(settings)
    import_module(JOB_MODULE)  # once here, and not in the fork of every job
    try:
        rq_worker = Worker([QUEUE_NAME], connection=connection)
        typer.echo("The worker is waiting for rounds.", err=True)
        rq_worker.work(logging_level="INFO" if settings.log_level == "DEBUG" else "WARNING")
    except RedisError as error:
        raise LabelthriftError(redis_advice(error)) from None


def demo(
    job: Annotated[Job, typer.Option(help="The kind of project.")] = Job.SPANS,
    tasks: Annotated[int, typer.Option(min=1, max=20_000, help="Sentences to generate.")] = 3000,
) -> None:
    """Start a Label Studio and the backend on generated clinical-style sentences."""
    from labelthrift.demo.run import run_demo

    run_demo(job, tasks, typer.echo)


def _service_settings() -> Settings:
    settings = Settings.load()
    settings.require_studio()
    settings.start_logging()
    return settings
