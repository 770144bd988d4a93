"""The job that puts the model's trusted labels onto their tasks, or takes them back."""

from labelthrift.settings import Settings
from labelthrift.shipping.hand_over import follow_options
from labelthrift.store import jobs
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Job

# Every round may ask for this job, so it rests between two.
REST_SECONDS = 5


def run(settings: Settings, store: ProjectStore, begun: Job) -> None:
    """Bring the model's labels in Label Studio in line with the project's options."""
    follow_options(settings, store)
    jobs.finish(store.database, begun, REST_SECONDS)
