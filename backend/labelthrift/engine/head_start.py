"""Earlier labels and a term list, in the words of a project's own questions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from unicodedata import normalize

from labelthrift.core.errors import OptionError
from labelthrift.core.questions import LINKED, Job, Question
from labelthrift.core.uploads import LabelledText, Upload
from labelthrift.core.values import Annotation, Answer, Span, Task

MOST_LISTED = 20


@dataclass(frozen=True)
class HeadStart:
    tasks: tuple[Task, ...] = ()  # under negative ids
    annotations: tuple[Annotation, ...] = ()
    terms: tuple[tuple[str, str], ...] = ()
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, uploads: Iterable[Upload], questions: Sequence[Question]) -> "HeadStart":
        tasks, annotations, terms, notes = [], [], [], []
        for upload in uploads:
            labels = _Labels(questions)
            has_given = any(each.is_about_given for each in questions)
            for task, each in enumerate(upload.texts, -len(upload.texts)):
                given = {(span.start, span.end) for span in each.spans if has_given}
                tasks.append(Task(task, each.text, tuple(sorted(given))))
                annotations.append(labels.annotation(task, each))
            terms += [(term, it) for term, label in upload.terms for it in labels.spelled(label)]
            notes += labels.notes(upload)
        is_used = any(each.marks for each in annotations)
        earlier = (tuple(tasks), tuple(annotations)) if is_used else ((), ())
        return cls(*earlier, tuple(terms), tuple(notes))


NO_HEAD_START = HeadStart()


def focus_labels(asked: Iterable[str], questions: Sequence[Question]) -> tuple[str, ...]:
    """As the questions spell them."""
    if unknown := unknown_labels(asked, questions):
        names = list(dict.fromkeys(label for each in questions for label in each.labels))
        closest = get_close_matches(unknown[0], names, MOST_LISTED, cutoff=0)
        choices = f" one of {', '.join(closest) or 'none'}."
        raise OptionError("focus", f'No label is "{unknown[0]}". Give ', choices)
    return known_labels(asked, questions)


def known_labels(asked: Iterable[str], questions: Sequence[Question]) -> tuple[str, ...]:
    labels = _Labels(questions)
    return tuple(
        dict.fromkeys(own for each in labels.rejoined(asked) for own in labels.spelled(each))
    )


def unknown_labels(asked: Iterable[str], questions: Sequence[Question]) -> list[str]:
    labels = _Labels(questions)
    return [each for each in labels.rejoined(asked) if not labels.spelled(each)]


class _Labels:
    """A file's label goes to the question of the same name, or else to each that has it."""

    def __init__(self, questions: Sequence[Question]) -> None:
        self._known: dict[str, list[tuple[Question, str]]] = defaultdict(list)
        for question in questions:
            for label in question.labels:
                self._known[_folded(label)].append((question, label))
            if question.job is Job.RELATIONS and question.labels[:1] == question.labels != (
                LINKED,
            ):
                self._known[LINKED].append((question, question.labels[0]))
        self._used: set[str] = set()
        self._seen: Counter[str] = Counter()

    def spelled(self, label: str) -> list[str]:
        found = list(dict.fromkeys(own for _, own in self._known.get(_folded(label), ())))
        self._count(label, bool(found))
        return [label] if label in found else found

    def rejoined(self, pieces: Iterable[str]) -> list[str]:
        """A list that is typed with commas has also been split inside any label that has one."""
        pieces, labels = list(pieces), []
        while pieces:
            size = next(
                (
                    n
                    for n in range(len(pieces), 1, -1)
                    if _folded(",".join(pieces[:n])) in self._known
                ),
                1,
            )
            labels.append(",".join(pieces[:size]))
            del pieces[:size]
        return labels

    def annotation(self, task: int, text: LabelledText) -> Annotation:
        spans, answers = set(), set()
        for mark in {*(span.as_answer for span in text.spans), *text.answers}:
            fitting = [
                (question, label)
                for question, label in self._known.get(_folded(mark.label), ())
                if len(mark.about) == (question.job.spans_per_instance or question.job is Job.SPANS)
            ]
            self._count(mark.label, bool(fitting))
            for question, label in [it for it in fitting if it[0].name == mark.question] or fitting:
                if question.job is Job.SPANS:
                    spans.add(Span(*mark.about[0], label, question.name))
                else:
                    answers.add(Answer(mark.about, label, question.name))
        return Annotation(task, task, 0, (*sorted(spans),), None, 0.0, answers=(*sorted(answers),))

    def notes(self, upload: Upload) -> list[str]:
        name = f'"{upload.name}"'
        what = (
            f"{len(upload.texts):,} earlier texts"
            if upload.texts
            else f"{len(upload.terms):,} terms"
        )
        notes = [f"The model also learns from the {what} in {name}."]
        if not self._used:
            notes = [
                f"Nothing is learned from {name}, because it has none of the project's labels."
            ]
        unknown = [f'"{it}" ({n:,})' for it, n in self._seen.most_common() if it not in self._used]
        if unknown:
            more = f" and {len(unknown) - MOST_LISTED} more" * (len(unknown) > MOST_LISTED)
            notes.append(
                f"Labels in {name} that no question has are left out: "
                f"{', '.join(unknown[:MOST_LISTED])}{more}. To use one, rename it in the file."
            )
        return [*notes, *(f"{name}: {note}" for note in upload.notes)]

    def _count(self, label: str, is_used: bool) -> None:
        self._seen[label] += 1
        self._used |= {label} if is_used else set()


def _folded(label: str) -> str:
    return ",".join(map(str.strip, normalize("NFKC", label).casefold().split(",")))
