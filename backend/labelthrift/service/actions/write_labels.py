"""Every task of a project with its labels: people's where there are any, or else the model's."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import TextIO

from labelthrift.core import bio
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import Job
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import Task, precedence
from labelthrift.engine.features.index import TokenIndex
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.tasks import RemoteAnnotation, RemoteTask, changed_tasks
from labelthrift.labelstudio.documents import Document, Result
from labelthrift.labelstudio.ordering import PREDICT_VERSION
from labelthrift.labelstudio.quotes import located
from labelthrift.labelstudio.results import spans_of
from labelthrift.model.trained import ProjectModel
from labelthrift.service.actions.export_model import trained_model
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


@dataclass(frozen=True)
class Finished:
    task: RemoteTask
    document: Document | None  # None if it is set aside
    labelled_by: LabelledBy
    annotations: list[RemoteAnnotation]  # the one that counts is last
    prediction: tuple[Result, float] | None


def write_labels(
    settings: Settings, store: ProjectStore, out: Path, as_conll: bool
) -> Counter[LabelledBy]:
    model = trained_model(store)
    if as_conll and model.schema.job is not Job.SPANS:
        raise LabelthriftError(f"CoNLL cannot hold a {model.schema.job} job. Give --format json.")
    counts: Counter[LabelledBy] = Counter()
    partial = out.parent / f".{out.name}.partial"
    try:
        with partial.open("w", encoding="utf-8") as file:
            pages = _finished(settings, store, model, counts)
            _write_conll(file, pages, model) if as_conll else _write_json(file, pages)
        partial.replace(out)
    except OSError as error:
        raise LabelthriftError(
            f"{out} cannot be written: {error.strerror}. Give --out another file."
        ) from None
    finally:
        if partial.is_file():
            partial.unlink()
    return counts


def _finished(
    settings: Settings, store: ProjectStore, model: ProjectModel, counts: Counter[LabelledBy]
) -> Iterator[list[Finished]]:
    project, controls = store.get(), store.progress().state.controls
    shown = project.bookmark.shown_version if project.bookmark else ""
    with open_studio(settings) as studio:
        remote, reviews = (
            same_project(studio, store, project),
            Reviews(store.database, store.id).by_task(),
        )
        reader = Reader(studio, remote, store, model.schema, shown, project.renames or {})
        for page in changed_tasks(studio, store.id, None, model.schema.given is not None):
            fetched = reader.fetched(page)
            read = (reader.tasks.read(task, fetched) for task in page)
            documents = {each.id: each.document for each in read if not each.set_aside}
            submitted = {task.id: _submitted(task, reviews.get(task.id)) for task in page}
            rest = {task: each for task, each in documents.items() if not submitted[task]}
            predicted = suggested(store, model, rest)
            finished = []
            for task in page:
                by = LabelledBy.MODEL if task.id in predicted else LabelledBy.NOBODY
                if submitted[task.id]:
                    by = LabelledBy.CONTROL if task.id in controls else LabelledBy.HUMAN
                counts[by] += 1
                document, prediction = documents.get(task.id), predicted.get(task.id)
                finished.append(Finished(task, document, by, submitted[task.id], prediction))
            yield finished


def _submitted(task: RemoteTask, review: Review | None) -> list[RemoteAnnotation]:
    """The one that the manager chose is the ground truth."""
    found = [each for each in task.annotations if not each.skipped]
    if chosen := [each.id for each in found if is_chosen(review, each.id, each.submitted_at)]:
        found = [replace(each, ground_truth=each.id in chosen) for each in found]
    return sorted(found, key=precedence)


def _write_json(file: TextIO, pages: Iterable[list[Finished]]) -> None:
    file.write("[")
    for place, each in enumerate(each for page in pages for each in page):
        result, confidence = each.prediction or ([], None)
        predicted = {"model_version": PREDICT_VERSION, "score": confidence, "result": result}
        task = {
            "id": each.task.id,
            "data": each.task.data,
            "meta": _with_own(each.task.meta, labelled_by=each.labelled_by, confidence=confidence),
            "annotations": [
                {"id": it.id, "result": it.result, "ground_truth": it.ground_truth}
                | {
                    "lead_time": it.lead_time,
                    "completed_by": it.annotator if it.annotator > 0 else None,
                }
                for it in each.annotations
            ],
            "predictions": [predicted] if each.prediction else [],
        }
        file.write(f"{',' if place else ''}\n{json.dumps(task)}")
    file.write("\n]\n")


def _with_own(meta: Mapping[str, object], **ours: object) -> dict[str, object]:
    """The task's own keys stay. One that we need too gets `own_` before its name."""
    return {f"own_{key}" if key in ours else key: value for key, value in meta.items()} | ours


def _write_conll(file: TextIO, pages: Iterable[list[Finished]], model: ProjectModel) -> None:
    """A token has one tag, so of spans that overlap the longest is written."""
    schema, recipe = model.schema, model.about.recipe
    labels = [label for each in schema.questions if each.job is Job.SPANS for label in each.labels]
    names = bio.names(" ".join(label.split()) for label in labels)
    for page in pages:
        labelled = [(each, each.document) for each in page if each.document]
        tasks = [Task(each.task.id, document.text) for each, document in labelled]
        index = TokenIndex.build(tasks, Tokenizer(recipe.language, cuts=recipe.cuts))
        for row, (each, document) in enumerate(labelled):
            file.write(f"# task = {each.task.id}\n# labelled_by = {each.labelled_by}\n")
            if each.prediction:
                file.write(f"# confidence = {each.prediction[1]:.3f}\n")
            result = each.prediction[0] if each.prediction else each.annotations[-1].result
            tokens = index.tokens_of(row)
            starts, ends = index.starts[tokens], index.ends[tokens]
            plain, _ = located(result, document, schema.span_sources)
            tags, _ = index.tags(row, spans_of(plain, schema), labels)
            breaks = index.opens_sentence[tokens] & ~bio.is_inner(tags)  # never inside a span
            for place, tag in enumerate(tags):
                if place and breaks[place]:
                    file.write("\n")
                file.write(f"{document.text[starts[place] : ends[place]]}\t{names[tag]}\n")
            file.write("\n")
