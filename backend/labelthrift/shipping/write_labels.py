"""Write a project's labels as Label Studio's JSON, as CoNLL, or as a training set."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.formats import Format
from labelthrift.core.progress import OnProgress
from labelthrift.core.questions import TaskType
from labelthrift.evaluation.promise import Promise
from labelthrift.features.recipe import Recipe
from labelthrift.findings import say
from labelthrift.labels.hold_out import FEWEST_TESTS
from labelthrift.labels.resolve import Reason
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.people import Member, members
from labelthrift.labelstudio.api.projects import ProjectMissingError
from labelthrift.labelstudio.ordering import PREDICT_VERSION
from labelthrift.labelstudio.schema import Schema
from labelthrift.live.reading import read_project
from labelthrift.live.splitting import Documents
from labelthrift.model.trained import ProjectModel
from labelthrift.reporting.audits import audit_status, download_notes
from labelthrift.settings import Settings
from labelthrift.shipping.documents import are_in_step, count_lacking, whole_documents
from labelthrift.shipping.examples import Example, as_answered, examples_of, unlearned_labels
from labelthrift.shipping.finished import Finished, finished_tasks, refresh_audit
from labelthrift.shipping.manifest import manifest_of, own_files
from labelthrift.shipping.splits import Split, Splits, split
from labelthrift.shipping.teaching import encode_unlabelled
from labelthrift.shipping.training_sets import as_conll, as_doc_bin, as_json_lines
from labelthrift.store.models import load_frozen, load_stored
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Project
from labelthrift.training.task_labels import Label

WRITERS = {Format.CONLL: as_conll, Format.SPACY: as_doc_bin, Format.HUGGINGFACE: as_json_lines}
NO_MODEL_YET = "There is no model yet, so only people's labels are written."
ONLY_INTO_A_NEW_PROJECT = (
    "Import it only into a new project. In this one, Label Studio would add a second copy of every "
    "task."
)


def write_labels(
    settings: Settings,
    store: ProjectStore,
    out: Path,
    form: Format,
    promised: Promise | None,
    progress: OnProgress,
) -> tuple[str, list[str]]:
    """Write every task's labels to `out` in this format. Returns what was written, and notes.

    A training set gets a manifest beside it, and a file for any test split. Nothing is replaced
    until every file is whole.
    """
    project = store.get()
    stored = load_stored(store)
    last_read = stored.model if stored else project.bookmark
    if last_read is None:
        raise LabelthriftError(f"Project {store.id} has not been read yet. Try again in a moment.")
    if form is Format.CONLL and TaskType.SPANS not in {
        tag.job for tag in last_read.schema.questions
    }:
        raise LabelthriftError("CoNLL holds only spans that people mark. Give another --format.")
    try:
        paths, manifest = _paths(out, form)
        digests = own_files(manifest, [*paths.values()][1:]) if form in WRITERS else {}
        with open_studio(settings) as studio:
            reading = read_project(studio, store, project)
            people = members(studio)
        latest = refresh_audit(store, reading)
        # An accuracy asks for other labels than an audit is about.
        audit = latest if latest and latest.state == "done" and not promised else None
        if audit:
            stored = load_frozen(store, "audit")
        elif promised and promised.confidence is not None:
            if reading.is_revised:
                store.wake()
                raise LabelthriftError(say("promise-outdated"))
            stored = load_frozen(store, "promise")
        model = stored.model if stored else None
        encode_unlabelled(settings, store, model, progress)
        tasks = finished_tasks(store, reading, model, promised, audit, progress)
        split_notes: list[str] = []
        if project.split_from:
            passages = tasks
            tasks, split_notes = _as_documents(settings, project, passages)
            if audit and tasks is not passages and not are_in_step(tasks, passages):
                latest = replace(audit, stale="documents")
                audit = None
        elif passages_id := store.passages():
            split_notes = [say("labels-in-passages", project=passages_id)]
        schema = as_answered(reading.schema, tasks)
        unlearned = unlearned_labels(schema, stored, reading.renames)
        sources = Counter(task.labelled_by for task in tasks)
        summary = f"{out} is written. The tasks are labelled by: {_listed(sources)}."
        notes = [
            *(download_notes(latest, project, is_audited=audit is not None) if latest else ()),
            *(_unlearned_notes(schema, unlearned) if model else [NO_MODEL_YET]),
            *split_notes,
        ]
        if form is Format.JSON:
            _replace({out: _json(tasks, people)})
            return summary, [*notes, ONLY_INTO_A_NEW_PROJECT]
        splits, examples, set_notes = _training_set(project, tasks, schema, model, unlearned, form)
        files = {
            name: (paths[name], WRITERS[form](of_split, schema))
            for name, of_split in examples.items()
        }
        statement = audit_status(audit, project) if audit else None
        listing = manifest_of(project, schema, promised, statement, tasks, splits, files, digests)
        _replace({manifest: listing, **dict(files.values())})
        for name in paths.keys() - files.keys():  # an earlier test split may be trained on now
            paths[name].unlink(missing_ok=True)
    except OSError as error:
        raise LabelthriftError(
            f"{out} cannot be written: {error.strerror}. Give --out another file."
        ) from None
    sizes = _listed(Counter(splits.of_tasks))
    return f"{summary} The splits, which {manifest.name} lists, are: {sizes}.", notes + set_notes


def _listed(counts: Mapping[Any, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())


def _paths(out: Path, form: Format) -> tuple[dict[Split, Path], Path]:
    """The file of each split, and the manifest."""
    if form is Format.CONLL:
        return {Split.TRAIN: out}, out.with_name(f"{out.name}.manifest.json")
    test = out.with_name(f"{out.stem}.test{out.suffix}")
    return {Split.TRAIN: out, Split.TEST: test}, out.with_name(f"{out.stem}.manifest.json")


def _training_set(
    project: Project,
    tasks: Sequence[Finished],
    schema: Schema,
    model: ProjectModel | None,
    unlearned: Set[Label],
    form: Format,
) -> tuple[Splits, dict[Split, list[Example]], list[str]]:
    """Each task's split, the examples of each split that has any, and notes."""
    notes = []
    recipe = Recipe.of_questions(schema.questions, project.language, project.cuts)
    tokenizer = replace((model.about.recipe if model else recipe).tokenizer(), tagger=None)
    usable = [task for task in tasks if task.is_usable]
    examples = {
        example.finished.task.id: example
        for example in examples_of(usable, schema, unlearned, tokenizer)
    }
    splits = split(tasks, project.options, with_test=form is not Format.CONLL)
    if form is Format.CONLL:
        trained = (place for place, name in enumerate(splits.of_tasks) if name is Split.TRAIN)
        unknown = [
            place
            for place in trained
            if None in examples[tasks[place].task.id].tags(schema.questions)
        ]
        for place in unknown:
            splits.of_tasks[place] = Split.LEFT_OUT
        if unknown:
            notes.append(
                f"{len(unknown):,} tasks are left out, because they were not checked for every "
                "label and CoNLL cannot say so. The other formats can."
            )
    by_split: dict[Split, list[Example]] = {}
    for task, name in zip(tasks, splits.of_tasks, strict=True):
        if name is not Split.LEFT_OUT:
            by_split.setdefault(name, []).append(examples[task.task.id])
    if form is not Format.CONLL and len(by_split.get(Split.TEST, ())) < FEWEST_TESTS:
        notes.append(
            f"There is no test split of the {FEWEST_TESTS} tasks that a score needs. Label more "
            "tasks, and write it again."
        )
    if not (Split.TRAIN in by_split and schema.questions):
        raise LabelthriftError(
            " ".join(["No task has spans or classes to train on.", *notes])
            + ("" if model else " There is no model yet either.")
            + " Label some that are no test tasks, or give --format json."
        )
    return splits, by_split, notes


def _unlearned_notes(schema: Schema, unlearned: Set[Label]) -> list[str]:
    """Say of each question whether it has no model, or a label that its model has not learned."""
    notes = []
    for question in schema.questions:
        labels = [label for label in question.labels if (question.name, label) in unlearned]
        if len(labels) == len(question.labels):
            notes.append(
                f'The question "{question.name}" has no model, so only people\'s answers to it are '
                "written."
            )
        elif labels:
            notes.append(f'The model has not learned "{labels[0]}" yet, so only people give it.')
    return notes


def _as_documents(
    settings: Settings, project: Project, passages: list[Finished]
) -> tuple[list[Finished], list[str]]:
    """Join passages into their documents, with notes. If those are gone, the passages remain."""
    try:
        with open_studio(settings) as studio:
            documents = whole_documents(Documents(studio, project), passages)
    except ProjectMissingError as gone:
        return passages, [str(gone)]
    # Each of these notes is made unless its count is 0.
    counts = {
        "documents-joined": len(documents),
        "documents-lacking": count_lacking(documents),
        "documents-with-own-work": sum(
            not whole.resolved and any(not work.skipped for work in whole.task.annotations)
            for whole in documents
        ),
    }
    notes = [
        say(code, count=count, project=project.split_from)
        for code, count in counts.items()
        if count
    ]
    return documents, notes


def _replace(contents: Mapping[Path, bytes]) -> None:
    """Write these files, which are in one folder, and replace none until all are whole."""
    with TemporaryDirectory(prefix=".labelthrift-", dir=next(iter(contents)).parent) as folder:
        for path, content in contents.items():
            Path(folder, path.name).write_bytes(content)
        for path in contents:
            Path(folder, path.name).replace(path)


def _json(tasks: Sequence[Finished], people: Mapping[int, Member]) -> bytes:
    """Write the tasks as Label Studio's JSON, with one on each line."""
    lines = ",\n".join(json.dumps(_json_task(task, people)) for task in tasks)
    return f"[\n{lines}\n]\n".encode()


def _json_task(finished: Finished, people: Mapping[int, Member]) -> dict[str, object]:
    """A task in Label Studio's shape, with the one annotation or prediction that counts."""
    task = finished.task
    ours: dict[str, object] = {"labelled_by": finished.labelled_by, "confidence": None}
    annotations = []
    predictions = []
    # These are the annotations that count in it, of which a document has one for each passage.
    work = [
        (part.resolved.counting.owner, annotation.lead_time)
        for part in finished.parts
        for annotation in part.task.annotations
        if part.resolved and annotation.id == part.resolved.counting.id
    ]
    if work:
        # The authors stand here and not in `completed_by`. Another Label Studio would take a number
        # there for one of its own users, and refuse the file for an address that it does not know.
        owners = map(people.get, dict(work))
        ours["annotators"] = [owner and owner.email for owner in owners]
    if finished.passages:
        ours["passages"] = [
            {"start": passage.start, "labelled_by": passage.labelled_by}
            for passage in finished.passages
        ]
    if resolved := finished.resolved:
        counting = resolved.counting
        lead_times = [lead_time for _, lead_time in work if lead_time is not None]
        annotations.append(
            {
                "id": counting.id,
                "result": finished.result,
                "ground_truth": counting.ground_truth or resolved.reason is Reason.MANAGER,
                "lead_time": sum(lead_times) if lead_times else None,
            }
        )
        if not resolved.is_usable:
            ours["left_out"] = True
    elif finished.source:
        ours["confidence"] = score = finished.sureness
        predictions.append(
            {"model_version": PREDICT_VERSION, "score": score, "result": finished.result}
        )
    if finished.trusted is not None:
        ours["trusted"] = finished.trusted
    return {
        "id": task.id,
        "data": task.data,
        "meta": _with_own(task.meta, ours),
        "annotations": annotations,
        "predictions": predictions,
    }


def _with_own(meta: Mapping[str, object], ours: Mapping[str, object]) -> dict[str, object]:
    """Add our keys to a task's `meta`, without losing any of its own.

    Before a key of the task's that we need too, `own_` is put until the name is free.
    """
    merged = dict(meta)
    for key in ours.keys() & meta.keys():
        free = key
        while free in merged:
            free = f"own_{free}"
        merged[free] = meta[key]
    return merged | {**ours}
