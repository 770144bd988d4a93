"""Every task of a project with its labels: people's where there are any, or else the model's."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TextIO

from labelthrift.core import bio
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import Job, Task, precedence
from labelthrift.engine.features.index import TokenIndex
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.tasks import RemoteAnnotation, RemoteTask, changed_tasks
from labelthrift.labelstudio.given import extents
from labelthrift.labelstudio.ordering import PREDICT_VERSION
from labelthrift.labelstudio.results import Result, spans_of
from labelthrift.model.trained import ProjectModel
from labelthrift.service.actions.export_model import trained_model
from labelthrift.service.live.encoded import features_of
from labelthrift.service.live.read import Reader
from labelthrift.service.live.takeover import same_project
from labelthrift.service.settings import Settings
from labelthrift.service.store.projects import ProjectStore


class LabelledBy(StrEnum):
    HUMAN = "human"
    CONTROL = "control"  # also a person's work
    MODEL = "model"
    NOBODY = "nobody"  # the task was set aside


@dataclass(frozen=True)
class Finished:
    task: RemoteTask
    text: str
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
        reader = Reader(studio, same_project(studio, store, project), store, model.schema, shown)
        for page in changed_tasks(studio, store.id, None, bool(model.schema.given_from_name)):
            files = reader.mirror.file_texts([task.id for task in page])
            stored = {task.id: reader.stored(task, files) for task in page}
            submitted = {
                task.id: sorted((it for it in task.annotations if not it.skipped), key=precedence)
                for task in page
            }
            rest = [
                Task(task, each.text, extents(each.given))
                for task, each in stored.items()
                if each.text and not submitted[task]
            ]
            given = {task: each.given for task, each in stored.items()}
            predicted = model.suggest(
                rest, given, features_of(store.database, store.id, model, rest)
            )
            finished = []
            for task in page:
                by = LabelledBy.MODEL if task.id in predicted else LabelledBy.NOBODY
                if submitted[task.id]:
                    by = LabelledBy.CONTROL if task.id in controls else LabelledBy.HUMAN
                counts[by] += 1
                text, prediction = stored[task.id].text, predicted.get(task.id)
                finished.append(Finished(task, text, by, submitted[task.id], prediction))
            yield finished


def _write_json(file: TextIO, pages: Iterable[list[Finished]]) -> None:
    file.write("[")
    for place, each in enumerate(each for page in pages for each in page):
        result, confidence = each.prediction or ([], None)
        predicted = {"model_version": PREDICT_VERSION, "score": confidence, "result": result}
        task = {
            "id": each.task.id,
            "data": each.task.data,
            "meta": {"labelled_by": each.labelled_by, "confidence": confidence},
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


def _write_conll(file: TextIO, pages: Iterable[list[Finished]], model: ProjectModel) -> None:
    labels = model.schema.labels
    names = bio.names(" ".join(label.split()) for label in labels)
    for page in pages:
        labelled = [each for each in page if each.text]
        tasks = [Task(each.task.id, each.text) for each in labelled]
        index = TokenIndex.build(tasks, Tokenizer(model.about.recipe.language))
        for row, each in enumerate(labelled):
            file.write(f"# task = {each.task.id}\n# labelled_by = {each.labelled_by}\n")
            if each.prediction:
                file.write(f"# confidence = {each.prediction[1]:.3f}\n")
            result = each.prediction[0] if each.prediction else each.annotations[-1].result
            tokens = index.tokens_of(row)
            starts, ends = index.starts[tokens], index.ends[tokens]
            tags, _ = index.tags(row, spans_of(result, model.schema), labels)
            breaks = index.opens_sentence[tokens] & ~bio.is_inner(tags)  # never inside a span
            for place, tag in enumerate(tags):
                if place and breaks[place]:
                    file.write("\n")
                file.write(f"{each.text[starts[place] : ends[place]]}\t{names[tag]}\n")
            file.write("\n")
