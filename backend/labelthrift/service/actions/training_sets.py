"""A training set for spaCy or Hugging Face, its test split, and a manifest of who labelled what."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from labelthrift.core.language import ANY_LANGUAGE
from labelthrift.core.questions import Job
from labelthrift.core.selections import TaskRanges, WorkFilter
from labelthrift.core.values import Answer, trimmed
from labelthrift.engine.measures.promise import Promise
from labelthrift.model.trained import ProjectModel
from labelthrift.service.actions.finished import (
    Finished,
    LabelledBy,
    TaggedToken,
    span_labels,
    tagged_tokens,
)
from labelthrift.service.options import ProjectOptions
from labelthrift.service.store.tables import Project

SPAN_GROUP = "sc"  # where spaCy's span categoriser looks
TRAIN, TEST, LEFT_OUT = "train", "test", "left out"


def write_training_set(
    path: Path,
    pages: Iterable[list[Finished]],
    model: ProjectModel,
    project: Project,
    promised: Promise | None,
    for_spacy: bool,
) -> Counter[str]:
    """The test split and the manifest go beside `path`. Returns the tasks in each split."""
    paths = {TRAIN: path, TEST: path.with_name(f"{path.stem}.test{path.suffix}")}
    writer = _DocBins(model) if for_spacy else _JsonLines(model)
    listed = []
    for page in pages:
        tokens = {each.task.id: own for each, own in tagged_tokens(page, model)}
        for each, split in zip(page, _splits(page, project.options), strict=True):
            listed.append(_entry(each, split))
            if split != LEFT_OUT:
                writer.add(split, each, tokens[each.task.id])
    for split, file in paths.items():
        file.write_bytes(writer.content(split))

    sizes = Counter(str(each["split"]) for each in listed)
    manifest = {
        "project": project.id,
        "title": project.title,
        "written_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "files": {split: file.name for split, file in paths.items()},
        "sizes": {split: sizes[split] for split in (TRAIN, TEST, LEFT_OUT)},
        "test_split": "test tasks" if project.options.test_tasks else "controls",
        "questions": [
            {"control": it.name, "job": it.job, "labels": it.labels}
            for it in model.schema.questions
        ],
        "promise": promised and asdict(promised),
        "annotators": project.report.names,
        "tasks": listed,
    }
    text = json.dumps(manifest, ensure_ascii=False, indent=1)
    path.with_name(f"{path.stem}.manifest.json").write_text(text, encoding="utf-8")
    return sizes


def _splits(page: list[Finished], options: ProjectOptions) -> Iterator[str]:
    """The test split has people's labels of the test tasks, or else of the controls."""
    tests = TaskRanges.parse(options.test_tasks).hold(np.array([each.task.id for each in page]))
    untrained = WorkFilter.parse(options.no_training_from)
    for each, is_test in zip(page, tests, strict=True):
        if each.document is None or each.trusted is False:
            yield LEFT_OUT
        elif is_test:
            yield TEST if each.annotations else LEFT_OUT
        elif each.annotations and each.annotations[-1] in untrained:
            yield LEFT_OUT
        elif each.labelled_by is LabelledBy.CONTROL and not options.test_tasks:
            yield TEST
        else:
            yield TRAIN


def _entry(each: Finished, split: str) -> dict[str, object]:
    entry: dict[str, object] = {"id": each.task.id, "split": split, "labelled_by": each.labelled_by}
    if each.annotations:
        entry |= {
            "annotator": each.annotations[-1].annotator,
            "annotation": each.annotations[-1].id,
        }
    return entry | ({"confidence": each.prediction[1]} if each.prediction else {})


class _JsonLines:
    """Every row has the same columns, and none is null, so that both splits get the same types."""

    def __init__(self, model: ProjectModel) -> None:
        self._schema, self._lines = model.schema, defaultdict[str, list[str]](list)

    def add(self, split: str, each: Finished, tokens: list[TaggedToken]) -> None:
        marks, questions = sorted(set(each.marks(self._schema))), self._schema.questions
        row: dict[str, object] = {
            "id": each.task.id,
            "text": each.text,
            "labelled_by": each.labelled_by,
        }
        if span_labels(self._schema):
            row["tokens"] = [each.text[it.start : it.end] for it in tokens]
            row["ner_tags"] = [it.tag for it in tokens]
        if first := next((it for it in questions if it.job is Job.CHOICES), None):
            own = [it.label for it in marks if it.question == first.name]
            row |= {"label": next(iter(own), "")} if first.exclusive else {"labels": own}
        row["answers"] = [
            {"control": it.question, "label": it.label, "offsets": sum(it.about, ())}
            for it in marks
        ]
        self._lines[split].append(json.dumps(row) + "\n")

    def content(self, split: str) -> bytes:
        return "".join(self._lines[split]).encode()


class _DocBins:
    def __init__(self, model: ProjectModel) -> None:
        import spacy
        from spacy.tokens import DocBin

        self._schema, self._vocab = model.schema, spacy.blank(ANY_LANGUAGE).vocab
        self._bins = {split: DocBin(store_user_data=True) for split in (TRAIN, TEST)}

    def add(self, split: str, each: Finished, tokens: list[TaggedToken]) -> None:
        from spacy.tokens import Doc
        from spacy.util import filter_spans, get_words_and_spaces

        marks, questions = sorted(set(each.marks(self._schema))), self._schema.questions
        words, spaces = get_words_and_spaces(
            [each.text[it.start : it.end] for it in tokens], each.text
        )
        doc = Doc(self._vocab, words, spaces)
        names = {it.name for it in questions if it.job in (Job.SPANS, Job.TYPING)}
        if names or self._schema.given:
            found = (
                doc.char_span(*trimmed(it.about[0], each.text), it.label, alignment_mode="expand")
                for it in marks
                if len(it.about) == 1 and (it.question in names or not names)
            )
            doc.spans[SPAN_GROUP] = spans = list(filter(None, found))
            doc.set_ents(filter_spans(spans))
        classes = [it for it in questions if it.job is Job.CHOICES]
        doc.cats = {
            f"{it.name}: {label}" if classes[1:] else label: float(
                Answer((), label, it.name) in marks
            )
            for it in classes
            for label in it.labels
        }
        links = [[*it.about[0], *it.about[1], it.label] for it in marks if len(it.about) == 2]
        doc.user_data = {
            "task": each.task.id,
            "labelled_by": each.labelled_by.value,
            "links": links,
        }
        self._bins[split].add(doc)

    def content(self, split: str) -> bytes:
        return self._bins[split].to_bytes()
