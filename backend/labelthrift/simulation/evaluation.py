"""Score an exported or a trained model on a labelled file."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from joblib import cpu_count

from labelthrift.core.errors import FileError, LabelthriftError
from labelthrift.core.progress import OnProgress
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import Answer, Task
from labelthrift.encoders.files import CONFIG
from labelthrift.evaluation.scoring import Scores
from labelthrift.files.opening import opened
from labelthrift.files.reader import dataset_of
from labelthrift.labelstudio.layout import Layout
from labelthrift.model.exported import count_trained_on, load_runnable
from labelthrift.simulation.splits import given_extents
from labelthrift.training.head_start import answers_to
from labelthrift.transformer.running import Transformer

TEXTS_PER_STEP = 500


@dataclass(frozen=True)
class Evaluation:
    """How well a model answers one question on a labelled file."""

    question: Question
    texts: int
    trained_on: int | None  # how many of those; None if the model does not say
    scores: Scores
    notes: tuple[str, ...]


def evaluate(
    folder: Path,
    file: Path,
    control: str | None,
    text_key: str | None,
    progress: OnProgress,
) -> Evaluation:
    """Score the model on the file.

    `control` names one of the model's questions, or else the file's tag or column.
    """
    is_transformer = (folder / CONFIG).exists()
    model = Transformer(folder, cpu_count()) if is_transformer else load_runnable(folder)
    questions = model.schema.questions
    layout = Layout(model.schema.sources, tuple(question.name for question in questions))
    question = next((question for question in questions if question.name == control), questions[0])
    job = None if question.marked_in else question.job
    with opened(file) as content:
        if control in (None, question.name):
            dataset = dataset_of(content, job, "", text_key or "", None if text_key else layout)
        else:
            try:
                dataset = dataset_of(content, job, control, text_key or "")
            except FileError as error:
                names = ", ".join(layout.tags)
                raise FileError(f"{error} --control also takes the model's own {names}.") from None
    gold = dataset.gold
    notes = list(dataset.notes)
    labelled = dict(
        zip(gold, answers_to(question, dataset.labelled_texts, layout.tags), strict=True)
    )
    notes += _label_notes(
        question, {answer.label for text in labelled.values() for answer in text.answers}, file
    )
    if question.exclusive and question.job is TaskType.CHOICES:
        if blank := sum(not text.answers for text in labelled.values()):
            notes.append(f"{blank:,} texts have no class, and are left out.")
        labelled = {task: text for task, text in labelled.items() if text.answers}
    if partly := sum(bool(text.unjudged) for text in labelled.values()):
        notes.append(f"{partly:,} texts count only for the labels that they were checked for.")
    job = question.job if question.is_about_given else TaskType.SPANS
    tasks = [
        Task(task_id, text.text, given_extents(gold[task_id], job))
        for task_id, text in labelled.items()
    ]
    predicted: list[list[Answer]] = []
    for first in range(0, len(tasks), TEXTS_PER_STEP):
        progress(first, len(tasks))
        predicted += model.answers(tasks[first : first + TEXTS_PER_STEP])

    # Only answers to this question count, and only for labels that the text was checked for.
    def judged(answers: Iterable[Sequence[Answer]]) -> Iterator[list[Answer]]:
        for text, of_text in zip(labelled.values(), answers, strict=True):
            yield [
                answer
                for answer in of_text
                if answer.question == question.name and answer.label not in text.unjudged
            ]

    given = judged(text.answers for text in labelled.values())
    texts = [task.text for task in tasks]
    scores = Scores.of(texts, given, judged(predicted))
    return Evaluation(question, len(texts), count_trained_on(folder, texts), scores, tuple(notes))


def _label_notes(question: Question, used: set[str], file: Path) -> list[str]:
    """Note the labels that only the file or only the model has. Refuse if they share none."""
    if used.isdisjoint(question.labels):
        raise LabelthriftError(
            f"{file} has none of the model's labels, such as {', '.join(question.labels[:3])}. "
            "Give a file with the same labels, or name its tag or column with --control."
        )
    notes = []
    if unknown := sorted(used - {*question.labels}):
        notes.append(f"The model lacks these labels, which count as missed: {', '.join(unknown)}.")
    if not question.exclusive and (
        unused := [label for label in question.labels if label not in used]
    ):
        notes.append(
            f"The file never has these labels, so each counts as wrong: {', '.join(unused)}."
        )
    return notes
