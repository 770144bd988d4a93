"""Simulated annotators who follow the demo project's queue, so that its dashboard has curves."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer, Judgement
from labelthrift.demo.sentences import Sentence
from labelthrift.files.dataset import untimed
from labelthrift.labelstudio.api import predictions, seeding
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.offered import marks_in
from labelthrift.labelstudio.suggestions import result_of
from labelthrift.managing.configure import change_options
from labelthrift.reporting.status import Status, project_status
from labelthrift.settings import Settings
from labelthrift.simulation.effort import Material
from labelthrift.simulation.reactions import Habits
from labelthrift.simulation.team import Member, Team
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import ChangedIn

# The team labels this many tasks, which is enough for every figure of the dashboard.
ANNOTATIONS = 360
# It waits for a new order after this many, so that the strategy shows in the curve.
BATCH = 30
# More than the usual tenth, so that there is a saving to show after a few hundred annotations.
CONTROL_SHARE = 0.2
MEMBERS = {
    "A": Member(1.0, misses=0.04, swaps=0.03),
    "B": Member(0.9, misses=0.06, swaps=0.03),
    "C": Member(1.3, misses=0.03, swaps=0.02),
    "D": Member(0.9, misses=0.7, swaps=0.05),
}
# The last one does not look at suggestions closely either.
CARELESS = Habits(rescued=0.2)


def work_midway(
    settings: Settings,
    store: ProjectStore,
    sentences: Mapping[str, Sentence],
    say: Callable[[str], object],
) -> None:
    """Have the simulated team label a part of the project.

    `sentences` are by their text. At most half of them are labelled.
    """
    bookmark = store.get().bookmark
    assert bookmark is not None
    schema = bookmark.schema
    total = min(ANNOTATIONS, len(sentences) // 2)
    submitted = list[Judgement]()
    texts: dict[int, str] = {}
    gold: dict[int, Judgement] = {}
    # The two dictionaries are filled below, as each task comes up.
    material = Material(schema.questions, texts, gold)
    team = Team(tuple(MEMBERS.values()), material, seed=0)
    change_options(settings, store, {"control_share": CONTROL_SHARE}, ChangedIn.COMMAND)
    with open_studio(settings) as studio:
        users = [seeding.create_user(studio, "Simulated annotator", name) for name in MEMBERS]
        while len(submitted) < total:
            settled(settings, store, lambda status: status.annotations == len(submitted))
            with store.database.lock(store.id, wait=None):  # one round per batch is quicker
                batch = store.progress().state.queued[: min(BATCH, total - len(submitted))]
                documents = store.mirror.documents(batch)
                shown = {
                    entry.task_id: entry for entry in predictions.read_of(studio, store.id, batch)
                }
                for task in batch:
                    texts[task] = documents[task].text
                    gold[task] = _true(task, sentences[texts[task]], *schema.questions)
                    work = team.answer(gold[task], submitted)
                    shown_marks = marks_in(shown[task].result, documents[task], schema)
                    if offered := [
                        mark for mark in shown_marks if mark.question == schema.questions[0].name
                    ]:
                        habits = CARELESS if work.annotator == len(users) else Habits()
                        work = habits.react(work, offered, material, seed=0)
                    result = result_of(work.marks, documents[task], schema)
                    user = users[work.annotator - 1]
                    seconds = work.lead_time or 0
                    seeding.create_annotation(studio, task, user, result, seconds, shown[task].id)
                    submitted.append(work)
            if len(submitted) % (2 * BATCH) == 0:
                say(f"Simulated annotators have labelled {len(submitted)} of {total}.")
    say("Measuring the model and the team.")
    settled(settings, store, lambda status: status.measured.annotations == total)


def settled(settings: Settings, store: ProjectStore, is_so: Callable[[Status], bool]) -> Status:
    """Wait until the project is up to date and its status meets `is_so`, and return that."""
    while not ((status := project_status(settings, store)).up_to_date and is_so(status)):
        if status.state == "error":
            raise LabelthriftError(status.reason)
        time.sleep(0.2)
    return status


def _true(task: int, sentence: Sentence, question: Question) -> Judgement:
    """The annotation that the sentence's template implies."""
    spans = sentence.spans
    if question.job is TaskType.SPANS:
        return untimed(task, (replace(span, question=question.name) for span in spans))
    answers = [span.as_answer for span in spans]
    if question.job is TaskType.CHOICES:
        spans = ()
        answers = [Answer((), sentence.specialty)]
    elif question.job is TaskType.RELATIONS:
        answers = [
            Answer(one.as_answer.about + other.as_answer.about, question.labels[0])
            for one, other in sentence.links
        ]
    return untimed(task, spans, (replace(answer, question=question.name) for answer in answers))
