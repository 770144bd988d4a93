"""labelthrift as a model for the `label-studio-ml` command. It needs the extra `ml`."""

import multiprocessing
import shutil
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from threading import Lock
from typing import Any, ClassVar

from label_studio_ml.model import LabelStudioMLBase
from pydantic_core import to_jsonable_python
from rq import get_current_job

from labelthrift.core.errors import LabelthriftError
from labelthrift.jobs.running import run_job
from labelthrift.labelstudio.events import project_of
from labelthrift.settings import Settings
from labelthrift.shipping.predict import PredictTask, predict
from labelthrift.store import jobs, server
from labelthrift.store.database import Database, JobKind

__all__ = ["LabelthriftBackend"]

if not version("label-studio-ml").startswith("1."):
    raise LabelthriftError(
        f"label-studio-ml {version('label-studio-ml')} never passes events on to this backend, so "
        "no Submit would reorder the queue. Install label-studio-ml==1.0.9, or use `labelthrift "
        "serve`."
    )


class LabelthriftBackend(LabelStudioMLBase):  # type: ignore[misc]
    """Runs the same rounds as `labelthrift serve`. Projects are connected by command."""

    _scheduler: ClassVar[subprocess.Popen[bytes] | None] = None
    _starting: ClassVar[Lock] = Lock()

    def __init__(self, **kwargs: Any) -> None:
        """Count the call to /setup and start the scheduler, if this is the server's process."""
        super().__init__(**kwargs)
        # label-studio-ml builds a model for each /setup, and in the process of each event.
        if multiprocessing.parent_process() is None and get_current_job() is None:
            server.note_setup(_database())
            self._keep_scheduler_running()

    def predict(self, tasks: list[dict[str, Any]], **kwargs: Any) -> list[Any]:
        answers = predict(_database(), [PredictTask.model_validate(task) for task in tasks])
        return list(to_jsonable_python(answers))

    def process_event(
        self, event: str, data: dict[str, Any], job_id: str, additional_params: dict[str, Any]
    ) -> None:
        """Ask for a round of the event's project, or of all if it names none."""
        # label-studio-ml would keep a copy of every event, texts included, for ever.
        if "workdir" in additional_params:
            shutil.rmtree(additional_params["workdir"], ignore_errors=True)
        project_id = project_of(data)
        jobs.wake(_database(), [project_id] if project_id else None)
        # After a restart there is no scheduler until /setup is called, which a round causes.
        if project_id and server.live_heartbeat(_database()) is None:
            run_job(JobKind.ROUND, project_id)

    @classmethod
    def _keep_scheduler_running(cls) -> None:
        """Run the scheduler in a process. A thread's locks would be copied into every fork."""
        with cls._starting:
            if cls._scheduler is None or cls._scheduler.poll() is not None:
                command = [sys.executable, "-m", "labelthrift.jobs.standalone"]
                cls._scheduler = subprocess.Popen(command, stdin=subprocess.PIPE)
                server.beat(_database(), problem=None)  # its own first one is seconds away


@cache
def _database() -> Database:
    """Open and migrate the database, once in each process."""
    settings = Settings.load()
    settings.require_studio()
    return Database.migrated(settings)
