"""Simulated annotators who follow the demo project's queue, so that its dashboard has curves."""

import random
import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import TaskType
from labelthrift.core.values import Annotation, Answer, Extent, Span
from labelthrift.demo.sentences import Sentence
from labelthrift.labelstudio.api import seeding
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.documents import Document, Result
from labelthrift.labelstudio.schema import Schema
from labelthrift.labelstudio.suggestions import result_of
from labelthrift.offline.simulation.effort import NOISE, Effort, standard_seconds
from labelthrift.service.actions.configure import change_options
from labelthrift.service.actions.status import Status, project_status
from labelthrift.service.settings import Settings
from labelthrift.service.store.mirror import Mirror
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.records import Source

# The team labels this many tasks, which is enough for every figure of the dashboard.
ANNOTATIONS = 240
# It waits for a new order after this many, so that the strategy shows in the curve.
BATCH = 24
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
            documents = mirror.documents(batch)
            with store.database.lock(store.id, wait=None):  # one round per batch is quicker
                for task in batch:
                    sentence, person = sentences[documents[task].text], chance.choice(list(people))
                    effort = Effort.of(sentence.text, Annotation(0, 0, 0, sentence.spans, None, 0))
                    noise = chance.lognormvariate(0, NOISE)
                    seconds = standard_seconds(effort) * people[person] * noise
                    result = _result(sentence, documents[task], bookmark.schema)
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


def _result(sentence: Sentence, document: Document, schema: Schema) -> Result:
    def about(*spans: Span) -> tuple[Extent, ...]:
        return tuple((span.start, span.end) for span in spans)

    (question,) = schema.questions
    answers = [Answer(about(span), span.label) for span in sentence.spans]
    if question.job is TaskType.CHOICES:
        answers = [Answer((), sentence.specialty)]
    elif question.job is TaskType.RELATIONS:
        answers = [Answer(about(*pair), question.labels[0]) for pair in sentence.links]
    return result_of((replace(it, question=question.name) for it in answers), document, schema)
