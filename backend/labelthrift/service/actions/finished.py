"""Every task of a project with its labels: people's where there are any, or else the model's."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from math import inf
from typing import NamedTuple

from labelthrift.core import bio
from labelthrift.core.questions import Job
from labelthrift.core.selections import WorkFilter
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import PART_BREAK, Answer, Span, Task, precedence
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.measures.promise import Promise
from labelthrift.labelstudio.api import predictions
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.tasks import RemoteAnnotation, RemoteTask, changed_tasks
from labelthrift.labelstudio.documents import Document, Result
from labelthrift.labelstudio.marks import marks_in
from labelthrift.labelstudio.ordering import TRUSTED_VERSION
from labelthrift.labelstudio.renames import renamed
from labelthrift.labelstudio.schema import Schema
from labelthrift.model.trained import ProjectModel
from labelthrift.service.live import task_reader
from labelthrift.service.live.encoded import suggested
from labelthrift.service.live.reader import Reader
from labelthrift.service.live.takeover import same_project
from labelthrift.service.settings import Settings
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.reviews import Reviews, is_chosen
from labelthrift.service.store.tables import Review


class LabelledBy(StrEnum):
    HUMAN = "human"
    CONTROL = "control"  # also a person's work
    MODEL = "model"
    NOBODY = "nobody"  # the task was set aside


class TaggedToken(NamedTuple):
    start: int
    end: int
    tag: str
    opens_sentence: bool


@dataclass(frozen=True)
class Finished:
    task: RemoteTask
    document: Document | None  # None if it is set aside
    labelled_by: LabelledBy
    annotations: list[RemoteAnnotation]  # the one that counts is last
    prediction: tuple[Result, float] | None
    trusted: bool | None  # None unless an accuracy was asked for and the model labelled it
    result: Sequence[object]  # what counts for it, with the labels' present names

    @property
    def text(self) -> str:
        return self.document.text.replace(PART_BREAK, "\n") if self.document else ""

    def marks(self, schema: Schema) -> list[Answer]:
        assert self.document is not None
        return marks_in(self.result, self.document, schema)


def finished_pages(
    settings: Settings, store: ProjectStore, model: ProjectModel, promised: Promise | None
) -> Iterator[list[Finished]]:
    project, controls = store.get(), store.progress().state.controls
    shown = project.bookmark.shown_version if project.bookmark else ""
    reviews, renames = Reviews(store.database, store.id).by_task(), project.renames or {}
    untrained = WorkFilter.parse(project.options.no_training_from)
    least = inf if promised is None or promised.confidence is None else promised.confidence
    with open_studio(settings) as studio:
        remote = same_project(studio, store, project)
        reader = Reader(
            studio, remote, store, model.schema, shown, renames, project.options.learn_from
        )
        # Tasks that were handed over under this promise or a stricter one are trusted as they are.
        handed, done = {}, project.handover
        if promised and done and done.written is not None and done.accuracy >= promised.accuracy:
            stored = predictions.read_all(studio, store.id, TRUSTED_VERSION)
            handed = {each.task_id: (each.result, each.score) for each in stored}
            if done.accuracy == promised.accuracy:  # people are asked for all the others
                least = inf
        for page in changed_tasks(studio, store.id, None, reader.reads_predictions):
            fetched = reader.fetched(page)
            read = [reader.tasks.read(task, fetched) for task in page]
            documents = {each.id: each.document for each in read if not each.set_aside}
            submitted = {
                task.id: _submitted(task, reviews.get(task.id), untrained) for task in page
            }
            rest = {task: each for task, each in documents.items() if not submitted[task]}
            predicted = suggested(store, model, rest, task_reader.hints_of(read))
            predicted |= {task: handed[task] for task in handed.keys() & rest.keys()}
            finished = []
            for task in page:
                by = LabelledBy.MODEL if task.id in predicted else LabelledBy.NOBODY
                if submitted[task.id]:
                    by = LabelledBy.CONTROL if task.id in controls else LabelledBy.HUMAN
                document, prediction = documents.get(task.id), predicted.get(task.id)
                own, trusted = submitted[task.id], None
                if prediction and promised:
                    trusted = task.id in handed or prediction[1] >= least
                by_model = prediction[0] if prediction else []
                result = renamed(own[-1].result, reader.renames) if own else by_model
                finished.append(Finished(task, document, by, own, prediction, trusted, result))
            yield finished


def _submitted(
    task: RemoteTask, review: Review | None, untrained: WorkFilter
) -> list[RemoteAnnotation]:
    """The one that the manager chose is the ground truth. Work that trains nothing comes first."""
    found = [each for each in task.annotations if not each.skipped]
    if chosen := [each.id for each in found if is_chosen(review, each.id, each.submitted_at)]:
        found = [replace(each, ground_truth=each.id in chosen) for each in found]
    return sorted(found, key=lambda each: (each not in untrained, precedence(each)))


def tagged_tokens(
    page: Sequence[Finished], model: ProjectModel
) -> Iterator[tuple[Finished, list[TaggedToken]]]:
    """Of the tasks that have a text. Of spans that overlap, the longest gets a token's one tag."""
    schema, recipe = model.schema, model.about.recipe
    labels, marking = (
        span_labels(schema),
        {it.name for it in schema.questions if it.job is Job.SPANS},
    )
    names = bio.names(" ".join(label.split()) for label in labels)
    labelled = [(each, each.document) for each in page if each.document]
    tasks = [Task(each.task.id, document.text) for each, document in labelled]
    index = TokenIndex.build(tasks, Tokenizer(recipe.language, cuts=recipe.cuts))
    for row, (each, _) in enumerate(labelled):
        spans = (
            Span(*it.about[0], it.label) for it in each.marks(schema) if it.question in marking
        )
        tags, _ = index.tags(row, spans, labels)
        at = index.tokens_of(row)
        breaks = index.opens_sentence[at] & ~bio.is_inner(tags)  # never inside a span
        columns = (
            index.starts[at].tolist(),
            index.ends[at].tolist(),
            [names[it] for it in tags],
            breaks.tolist(),
        )
        yield each, list(map(TaggedToken._make, zip(*columns, strict=True)))


def span_labels(schema: Schema) -> list[str]:
    return [label for each in schema.questions if each.job is Job.SPANS for label in each.labels]
