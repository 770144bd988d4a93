"""The job that puts the model's trusted labels onto their tasks, or takes them back."""

import os

from labelthrift.service.actions.hand_over import follow_options
from labelthrift.service.background import chore
from labelthrift.service.settings import Settings
from labelthrift.service.store.database import JobKind
from labelthrift.service.store.projects import ProjectStore

NICENESS, REST_SECONDS = 10, 5


def run(project_id: int) -> None:
    os.nice(NICENESS)
    chore.run_slow(project_id, JobKind.FINISH, _finish)


def _finish(settings: Settings, store: ProjectStore) -> float:
    follow_options(settings, store)
    return REST_SECONDS
