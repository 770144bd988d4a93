"""The job that puts the model's trusted labels onto their tasks, or takes them back."""

from labelthrift.service.actions.hand_over import follow_options
from labelthrift.service.settings import Settings
from labelthrift.service.store import jobs
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.tables import Job

# Every round may ask for this job, so it rests between two.
REST_SECONDS = 5


def run(settings: Settings, store: ProjectStore, begun: Job) -> None:
    follow_options(settings, store)
    jobs.finish(store.database, begun, REST_SECONDS)
