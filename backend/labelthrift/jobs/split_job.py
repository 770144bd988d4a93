"""The job that gives new and edited documents their passages. Each round asks for it."""

from labelthrift.labelstudio.api.client import open_studio
from labelthrift.live.splitting import follow_documents
from labelthrift.settings import Settings
from labelthrift.store import jobs
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Job

# Once all documents have their passages, it rests this long before it looks again.
REST_SECONDS = 20


def run(settings: Settings, store: ProjectStore, begun: Job) -> None:
    """Follow one page of documents, and go on at once if there may be more."""
    project = store.get()
    with open_studio(settings) as studio:
        has_more = project.link and follow_documents(settings, studio, store, project)
    if has_more:
        store.wake()
        jobs.carry_on(store.database, begun)
    else:
        jobs.finish(store.database, begun, REST_SECONDS)
