"""Score an exported or a trained model on a labelled file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from joblib import cpu_count

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import LINKED, Question, TaskType, in_text_order
from labelthrift.core.values import Annotation, Answer, Task, trimmed
from labelthrift.encoders.files import CONFIG
from labelthrift.engine.measures.scoring import Scores
from labelthrift.labelstudio.layout import Layout
from labelthrift.model.exported import load_runnable
from labelthrift.model.training_texts import count_trained_on
from labelthrift.offline.files.dataset import Dataset
from labelthrift.offline.files.reader import dataset_of, opened
from labelthrift.offline.simulation.splits import given_extents
from labelthrift.transformer.running import Transformer

TEXTS_PER_STEP = 500


@dataclass(frozen=True)
class Evaluation:
    question: Question
    texts: int
    trained_on: int | None  # how many of those; None if the model does not say
    scores: Scores
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Loaded:
    questions: tuple[Question, ...]
    answers: Callable[[Sequence[Task]], list[list[Answer]]]
    layout: Layout | None = None


def evaluate(
    folder: Path,
    file: Path,
    control: str | None,
    text_key: str | None,
    progress: Callable[[int, int], object],
) -> Evaluation:
    """`control` names one of the model's questions, or else the file's tag or column."""
    model = _load(folder)
    question = next((it for it in model.questions if it.name == control), model.questions[0])
    dataset = _read(file, model, question, control, text_key)
    theirs = _same_question(question, dataset, file)
    spelling = {it.casefold(): it for it in question.labels} | dict(question.shown_names)
    spelling |= {label: label for label in question.labels}
    if question.job is TaskType.RELATIONS and len(question.labels) == 1:
        spelling[LINKED] = question.labels[0]  # a file need not name the only kind of link

    def answers_in(annotation: Annotation) -> set[Answer]:
        text = dataset.texts[annotation.task_id]
        return {
            Answer(
                tuple(trimmed(extent, text) for extent in each.about),
                spelling.get(each.label) or spelling.get(each.label.casefold(), each.label),
            )
            for each in theirs.marks_of(annotation)
        }

    gold = {task: answers_in(each) for task, each in dataset.gold.items()}
    notes = list(dataset.notes)
    if question.exclusive and question.job is TaskType.CHOICES:
        if blank := sum(not each for each in gold.values()):
            notes.append(f"{blank:,} texts have no class, and are left out.")
        gold = {task: each for task, each in gold.items() if each}
    notes += _label_notes(question, {it.label for own in gold.values() for it in own}, file)
    job, annotations = question.job if question.is_about_given else TaskType.SPANS, dataset.gold
    tasks = [Task(it, dataset.texts[it], given_extents(annotations[it], job)) for it in gold]
    predicted: list[set[Answer]] = []
    for first in range(0, len(tasks), TEXTS_PER_STEP):
        progress(first, len(tasks))
        for task, own in zip(
            some := tasks[first:][:TEXTS_PER_STEP], model.answers(some), strict=True
        ):
            found = (in_text_order(each) for each in own if each.question == question.name)
            predicted.append(
                {Answer(tuple(trimmed(at, task.text) for at in it.about), it.label) for it in found}
            )
    trained_on = count_trained_on(folder, (each.text for each in tasks))
    return Evaluation(
        question, len(tasks), trained_on, Scores.of([*gold.values()], predicted), (*notes,)
    )


def _load(folder: Path) -> _Loaded:
    if (folder / CONFIG).exists():
        transformer = Transformer(folder, cpu_count())
        return _Loaded((transformer.question,), transformer.answers)
    model = load_runnable(folder)
    schema = model.trained.schema
    layout = Layout(schema.sources, tuple(each.name for each in schema.questions))
    return _Loaded(schema.questions, lambda tasks: model.predicted(tasks).answers(), layout)


def _read(
    file: Path, model: _Loaded, question: Question, control: str | None, text_key: str | None
) -> Dataset:
    is_ours = control in (None, question.name)
    layout = model.layout or Layout((), (question.name,))
    with opened(file) as content:
        job = None if question.marked_in else question.job
        own = layout if is_ours and not text_key else None
        return dataset_of(content, job, None if is_ours else control, text_key, own)


def _same_question(question: Question, dataset: Dataset, file: Path) -> Question:
    fitting = [each for each in dataset.questions if each.job is question.job]
    named = [each for each in fitting if each.name.casefold() == question.name.casefold()]
    if len(found := named or fitting) != 1:
        names = ", ".join(each.name for each in fitting)
        advice = f"Give --control one of {names}." if fitting else "Give a file that has them."
        raise LabelthriftError(
            f"{file} has {'several questions' if fitting else 'no answers'} of the kind that the "
            f"model answers, which is {question.job}. {advice}"
        )
    return found[0]


def _label_notes(question: Question, used: set[str], file: Path) -> list[str]:
    if used.isdisjoint(question.labels):
        raise LabelthriftError(
            f"{file} has none of the model's labels, such as {', '.join(question.labels[:3])}. "
            "Give a file with the same labels, or name its tag or column with --control."
        )
    notes = []
    if unknown := sorted(used - {*question.labels}):
        notes.append(f"The model lacks these labels, which count as missed: {', '.join(unknown)}.")
    if not question.exclusive and (unused := [it for it in question.labels if it not in used]):
        notes.append(
            f"The file never has these labels, so each counts as wrong: {', '.join(unused)}."
        )
    return notes
