"""What a labelled file holds, whatever its format."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from labelthrift.core.questions import Question, TaskType, first_job
from labelthrift.core.uploads import LabelledText
from labelthrift.core.values import Answer, Judgement, Span
from labelthrift.labels.resolve import resolve
from labelthrift.labelstudio.schema import DataTag


@dataclass(frozen=True)
class Dataset:
    """A task's id is its position in the file. Its annotations hold any spans that are given."""

    questions: tuple[Question, ...]  # without their labels, which only the annotations tell
    texts: dict[int, str]
    annotations: list[Judgement]  # without skips
    documents: dict[int, str] = field(default_factory=dict)  # where the file groups its tasks
    notes: tuple[str, ...] = ()
    repairs: Counter[str] = field(default_factory=Counter)  # of spans, as they were read
    # Other models' answers, by their version and then by the task.
    predictions: dict[str, dict[int, list[Answer]]] = field(default_factory=dict)
    sources: tuple[DataTag, ...] = ()  # the fields that the texts are made of, where there are any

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


def asking(job: TaskType) -> tuple[Question]:
    """The one question of a file that names none."""
    return (Question(job, ()),)


def untimed(position: int, spans: Iterable[Span], answers: Iterable[Answer] = ()) -> Judgement:
    spans, answers = tuple(sorted(set(spans))), tuple(sorted(set(answers)))
    return Judgement(position, position, 1, spans, None, 0.0, answers=answers)
