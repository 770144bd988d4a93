"""The job that measures F1, the saving and the team. It needs only the database."""

import time
from operator import attrgetter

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
# Picks the figures that a round acts on.
FOR_A_ROUND = attrgetter("spot_checks", "unread", "mends")


def run(settings: Settings, store: ProjectStore, begun: Job) -> None:
    """Measure the project, ask for the jobs that act on the figures, and set the next rest."""
    started = time.process_time()
    last = store.history.measurement()
    # There are no figures while it is being read or encoded. A round asks again afterwards.
    figures = measure_and_save(settings, store)
    project = store.get()
    if figures:
        if project.options.hand_over:
            store.request(JobKind.FINISH)
        # A round serves the checks, follows what is said of work, and brings the tab up to date.
        is_news = FOR_A_ROUND(figures) != FOR_A_ROUND(last)
        if is_news or project.recheck_tab or figures.disputed_tasks:
            store.wake()
    rest = min(REST_FACTOR * (time.process_time() - started - 1), LONGEST_REST)
    is_revised = figures and figures.revision != project.revision
    jobs.finish(store.database, begun, LEAST_REST if is_revised else max(rest, LEAST_REST))
