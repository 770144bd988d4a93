"""Write a project's labels as Label Studio's JSON, as CoNLL, or as a training set."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import Job
from labelthrift.engine.measures.promise import Promise
from labelthrift.labelstudio.ordering import PREDICT_VERSION
from labelthrift.model.trained import ProjectModel
from labelthrift.service.actions.export_model import trained_model
from labelthrift.service.actions.finished import Finished, LabelledBy, finished_pages, tagged_tokens
from labelthrift.service.actions.training_sets import write_training_set
from labelthrift.service.formats import Format
from labelthrift.service.settings import Settings
from labelthrift.service.store.projects import ProjectStore


@dataclass(frozen=True)
class Written:
    files: list[Path]
    counts: Counter[LabelledBy]
    trusted: int
    splits: Counter[str]  # of a training set


def write_labels(
    settings: Settings,
    store: ProjectStore,
    out: Path,
    form: Format,
    promised: Promise | None = None,
) -> Written:
    """Nothing is replaced until every file is whole."""
    model, counts, trusted = trained_model(store), Counter[LabelledBy](), Counter[bool | None]()
    if form is Format.CONLL and model.schema.job is not Job.SPANS:
        raise LabelthriftError(f"CoNLL cannot hold a {model.schema.job} job. Give --format json.")

    def pages() -> Iterator[list[Finished]]:
        for page in finished_pages(settings, store, model, promised):
            counts.update(each.labelled_by for each in page)
            trusted.update(each.trusted for each in page)
            yield page

    try:
        with TemporaryDirectory(prefix=".labelthrift-", dir=out.parent) as folder:
            partial, splits = Path(folder, out.name), Counter[str]()
            if form in (Format.SPACY, Format.HUGGINGFACE):
                splits = write_training_set(
                    partial, pages(), model, store.get(), promised, form is Format.SPACY
                )
            else:
                with partial.open("w", encoding="utf-8") as file:
                    file.writelines(
                        _conll(pages(), model) if form is Format.CONLL else _json(pages())
                    )
            made = sorted(Path(folder).iterdir(), key=lambda each: len(each.name))
            files = [each.replace(out.parent / each.name) for each in made]
            return Written(files, counts, trusted[True], splits)
    except OSError as error:
        raise LabelthriftError(
            f"{out} cannot be written: {error.strerror}. Give --out another file."
        ) from None


def _json(pages: Iterable[list[Finished]]) -> Iterator[str]:
    yield "["
    for place, each in enumerate(each for page in pages for each in page):
        result, confidence = each.prediction or ([], None)
        predicted = {"model_version": PREDICT_VERSION, "score": confidence, "result": result}
        ours = {"labelled_by": each.labelled_by, "confidence": confidence}
        task = {
            "id": each.task.id,
            "data": each.task.data,
            "meta": _with_own(
                each.task.meta, ours if each.trusted is None else ours | {"trusted": each.trusted}
            ),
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
        yield f"{',' if place else ''}\n{json.dumps(task)}"
    yield "\n]\n"


def _with_own(meta: Mapping[str, object], ours: Mapping[str, object]) -> dict[str, object]:
    """The task's own keys stay. Before one that we need too, `own_` is put until it is free."""
    merged = dict(meta)
    for key in ours.keys() & meta.keys():
        free = key
        while free in merged:
            free = f"own_{free}"
        merged[free] = meta[key]
    return merged | {**ours}


def _conll(pages: Iterable[list[Finished]], model: ProjectModel) -> Iterator[str]:
    for each, tokens in (it for page in pages for it in tagged_tokens(page, model)):
        yield f"# task = {each.task.id}\n# labelled_by = {each.labelled_by}\n"
        if each.prediction:
            yield f"# confidence = {each.prediction[1]:.3f}\n"
        if each.trusted is not None:
            yield f"# trusted = {json.dumps(each.trusted)}\n"
        for place, token in enumerate(tokens):
            gap = "\n" if place and token.opens_sentence else ""
            yield f"{gap}{each.text[token.start : token.end]}\t{token.tag}\n"
        yield "\n"
