"""The job that measures F1, the saving and the team. It needs only the database."""

import time

from labelthrift.settings import Settings
from labelthrift.shipping.measuring import measure_and_save
from labelthrift.store import jobs
from labelthrift.store.database import JobKind
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Job

# It fits dozens of models, whose figures a few more annotations hardly move. So it rests this many
# seconds for each that it worked beyond the first. A correction cuts the rest short.
REST_FACTOR = 20
LEAST_REST = 5
LONGEST_REST = 900


def run(settings: Settings, store: ProjectStore, begun: Job) -> None:
    """Measure the project, ask for the jobs that act on the figures, and set the next rest."""
    started = time.process_time()
    last = store.history.measurement()
    # There are no figures while it is being read or encoded. A round asks again afterwards.
    figures = measure_and_save(settings, store)
    project = store.get()
    if figures and project.options.hand_over:
        store.request(JobKind.FINISH)
    # A round brings the tab up to date, serves the checks, and follows what is said of work.
    is_news = figures and (figures.spot_checks, figures.unread, figures.mends) != (
        last.spot_checks,
        last.unread,
        last.mends,
    )
    concerns_tab = figures and (project.recheck_tab or figures.disputed_tasks)
    if is_news or concerns_tab:
        store.wake()
    rest = min(REST_FACTOR * (time.process_time() - started - 1), LONGEST_REST)
    is_revised = figures and figures.revision != project.revision
    jobs.finish(store.database, begun, LEAST_REST if is_revised else max(rest, LEAST_REST))
