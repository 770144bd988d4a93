"""Simulated annotators who follow the demo project's queue, so that its dashboard has curves."""

import random
import time
from collections.abc import Callable, Mapping

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.values import Annotation, Answer, Job, Span
from labelthrift.demo.sentences import Sentence
from labelthrift.labelstudio.api import seeding
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.config import Schema
from labelthrift.labelstudio.results import Result, answered, result_of
from labelthrift.offline.simulation.annotators import NOISE, Effort, standard_seconds
from labelthrift.service.actions.configure import change_options
from labelthrift.service.actions.status import Status, project_status
from labelthrift.service.settings import Settings
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Source

ANNOTATIONS, BATCH = 240, 24
# More than the usual tenth, so that there is a saving to show after a few hundred annotations.
CONTROL_SHARE = 0.3
SLOWNESS = {"A": 1.0, "B": 0.8, "C": 1.4}


def work_midway(
    settings: Settings,
    store: ProjectStore,
    sentences: Mapping[str, Sentence],
    say: Callable[[str], object],
) -> None:
    """`sentences` are by their text. At most half of them are labelled."""
    mirror, chance = Mirror(store.database, store.id), random.Random(0)
    total = min(ANNOTATIONS, len(sentences) // 2)
    change_options(settings, store, {"control_share": CONTROL_SHARE}, Source.COMMAND)
    with open_studio(settings) as studio:
        people = {
            seeding.create_user(studio, "Simulated annotator", name): slowness
            for name, slowness in SLOWNESS.items()
        }
        for done in range(0, total, BATCH):
            settled(settings, store, lambda status: status.annotations_seen == done)  # noqa: B023
            bookmark = store.get().bookmark
            assert bookmark is not None
            batch = store.progress().state.queued[: min(BATCH, total - done)]
            texts, given = {task.id: task.text for task in mirror.tasks(batch)}, mirror.given(batch)
            with store.database.lock(store.id, wait=None):  # one round per batch is quicker
                for task in batch:
                    sentence, person = sentences[texts[task]], chance.choice(list(people))
                    effort = Effort.of(sentence.text, Annotation(0, 0, 0, sentence.spans, None, 0))
                    noise = chance.lognormvariate(0, NOISE)
                    seconds = standard_seconds(effort) * people[person] * noise
                    result = _result(sentence, given[task], bookmark.schema)
                    seeding.create_annotation(studio, task, person, result, seconds)
            if (done + BATCH) % (2 * BATCH) == 0:
                say(f"Simulated annotators have labelled {done + len(batch)} of {total}.")
    say("Measuring F1 and the saving.")
    settled(settings, store, lambda status: status.measured.annotations == total)


def settled(settings: Settings, store: ProjectStore, is_so: Callable[[Status], bool]) -> Status:
    while not ((status := project_status(settings, store)).up_to_date and is_so(status)):
        if status.state == "error":
            raise LabelthriftError(status.reason)
        time.sleep(0.2)
    return status


def _result(sentence: Sentence, given: Result, schema: Schema) -> Result:
    def about(*spans: Span) -> tuple[tuple[int, int], ...]:
        return tuple((span.start, span.end) for span in spans)

    if schema.job is Job.SPANS:
        return result_of(sentence.spans, sentence.text, schema)
    answers = {
        Job.CHOICES: [Answer((), sentence.specialty)],
        Job.TYPING: [Answer(about(span), span.label) for span in sentence.spans],
        Job.RELATIONS: [Answer(about(*pair), schema.labels[0]) for pair in sentence.links],
    }
    return answered(given, answers[schema.job], schema)
