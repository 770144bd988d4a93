"""What a labelled file holds, whatever its format."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from unicodedata import normalize

from labelthrift.core.questions import Question, TaskType, first_job
from labelthrift.core.uploads import LabelledText
from labelthrift.core.values import Answer, Judgement, Span
from labelthrift.labels.resolve import resolve
from labelthrift.labelstudio.schema import DataTag


@dataclass(frozen=True)
class Dataset:
    """The texts and the annotations of a file.

    A task's id is its position in the file. Its annotations hold any spans that are given.
    """

    questions: tuple[Question, ...]  # without their labels, which only the annotations tell
    texts: dict[int, str]
    annotations: list[Judgement]  # without skips
    documents: dict[int, str] = field(default_factory=dict)  # where the file groups its tasks
    notes: tuple[str, ...] = ()
    repairs: Counter[str] = field(default_factory=Counter)  # of spans, as they were read
    # Other models' answers, by their version and then by the task.
    predictions: dict[str, dict[int, list[Answer]]] = field(default_factory=dict)
    sources: tuple[DataTag, ...] = ()  # the fields that the texts are made of, where there are any
    passage_of: dict[int, int] = field(default_factory=dict)  # each passage's document, as a task

    @property
    def job(self) -> TaskType:
        return first_job(self.questions)

    @property
    def gold(self) -> dict[int, Judgement]:
        """The annotation that counts for each task, as in a live project."""
        return {task: resolved.counting for task, resolved in resolve(self.annotations).items()}

    @property
    def labelled_texts(self) -> tuple[LabelledText, ...]:
        """Each labelled text with the labels that count, in the order of `gold`."""
        return tuple(
            LabelledText(self.texts[task], gold.spans, gold.answers, gold.unjudged)
            for task, gold in self.gold.items()
        )

    def noting(self, *notes: str) -> "Dataset":
        """The same dataset, with these notes before its own."""
        return replace(self, notes=(*notes, *self.notes))


def asking(job: TaskType) -> tuple[Question]:
    """The one question of a file that names none."""
    return (Question(job, ()),)


def untimed(position: int, spans: Iterable[Span], answers: Iterable[Answer] = ()) -> Judgement:
    """Make the annotation of a file that tells neither who labelled a text nor how fast."""
    spans = tuple(sorted(set(spans)))
    answers = tuple(sorted(set(answers)))
    return Judgement(
        position,
        position,
        annotator=1,
        spans=spans,
        lead_time=None,
        submitted_at=0.0,
        answers=answers,
    )


def with_one_spelling(datasets: Sequence[Dataset]) -> list[Dataset]:
    """Merge labels that differ only in case or spacing.

    The commonest spelling wins, and the first dataset gets a note of each change.
    """
    annotations = (annotation for dataset in datasets for annotation in dataset.annotations)
    counts = Counter(mark.label for annotation in annotations for mark in annotation.marks)
    commonest: dict[str, str] = {}
    usual = {
        label: commonest.setdefault(normalize("NFKC", label).strip().casefold(), label)
        for label, _ in counts.most_common()
    }

    def respelled(annotation: Judgement) -> Judgement:
        return replace(
            annotation,
            spans=tuple(replace(span, label=usual[span.label]) for span in annotation.spans),
            answers=tuple(replace(mark, label=usual[mark.label]) for mark in annotation.answers),
            unjudged=tuple(usual.get(label, label) for label in annotation.unjudged),
        )

    first, *others = (
        replace(dataset, annotations=list(map(respelled, dataset.annotations)))
        for dataset in datasets
    )
    notes = (f"The label {old!r} is read as {new!r}." for old, new in usual.items() if old != new)
    return [first.noting(*notes), *others]
