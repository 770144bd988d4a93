"""Earlier labels and a term list, in the words of a project's own questions."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from itertools import chain
from typing import NamedTuple
from unicodedata import normalize

from labelthrift.core.errors import OptionError
from labelthrift.core.questions import LINKED, Question, TaskType, span_questions
from labelthrift.core.uploads import LabelledText, Upload
from labelthrift.core.values import Answer, Judgement, Source, Span, Task

MOST_LISTED = 20


@dataclass(frozen=True)
class HeadStart:
    """What a model can learn from before anybody has labelled a task: earlier texts and terms."""

    tasks: tuple[Task, ...] = ()  # under negative ids
    annotations: tuple[Judgement, ...] = ()
    terms: tuple[tuple[str, str], ...] = ()
    notes: tuple[str, ...] = ()
    is_ambiguous: bool = False  # some labels are left out, because several questions have them

    @classmethod
    def of(
        cls,
        uploads: Iterable[Upload],
        questions: Sequence[Question],
        renames: Mapping[str, str] | None = None,
    ) -> "HeadStart":
        """Turn the uploaded files into earlier tasks and terms, with notes on what is left out."""
        tasks = []
        annotations = []
        terms = []
        notes: list[str] = []
        is_ambiguous = False
        has_given = any(question.is_about_given for question in questions)
        labels = _Labels(questions, renames)
        for upload in uploads:
            marks = list(map(labels.marks, upload.texts))
            routes, ambiguous = labels.routes(marks, upload.tags)
            # The ids run up to -1, so each one is also its text's index from the end of `marks`.
            for task, text in enumerate(upload.texts, -len(upload.texts)):
                given = {(span.start, span.end) for span in text.spans if has_given}
                tasks.append(Task(task, text.text, tuple(sorted(given))))
                routed = (
                    Answer(mark.about, *routes[_kind(mark)])
                    for mark in marks[task]
                    if _kind(mark) in routes
                )
                judgement = judgement_of(task, task, routed, questions, Source.FILE)
                unjudged = sorted(labels.all_spelled(text.unjudged))
                annotations.append(replace(judgement, unjudged=tuple(unjudged)))
            terms += [
                (term, spelling)
                for term, label in upload.terms
                for spelling in labels.spelled(label)
            ]
            seen = Counter(mark.label for mark in chain(*marks))
            seen.update(label for _, label in upload.terms)
            used = {kind.label for kind in routes} if marks else set(filter(labels.spelled, seen))
            notes += _notes(upload, seen, used, routes, ambiguous)
            if ambiguous:
                is_ambiguous = True
        if not any(annotation.marks for annotation in annotations):
            tasks.clear()
            annotations.clear()
        return cls(tuple(tasks), tuple(annotations), tuple(terms), tuple(notes), is_ambiguous)


NO_HEAD_START = HeadStart()


def focus_labels(asked: Iterable[str], questions: Sequence[Question]) -> tuple[str, ...]:
    """Spell these labels as the questions do, and refuse any that no question has."""
    if unknown := unknown_labels(asked, questions):
        names = list(dict.fromkeys(label for question in questions for label in question.labels))
        closest = get_close_matches(unknown[0], names, MOST_LISTED, cutoff=0)
        choices = f" one of {', '.join(closest) or 'none'}."
        raise OptionError("focus", f'No label is "{unknown[0]}". Give ', choices)
    return known_labels(asked, questions)


def known_labels(asked: Iterable[str], questions: Sequence[Question]) -> tuple[str, ...]:
    """Spell these labels as the questions do, and leave out those that no question has."""
    labels = _Labels(questions)
    return labels.all_spelled(labels.rejoined(asked))


def unknown_labels(asked: Iterable[str], questions: Sequence[Question]) -> list[str]:
    """List those of these labels that no question has, in any spelling."""
    labels = _Labels(questions)
    return [label for label in labels.rejoined(asked) if not labels.spelled(label)]


def answers_to(
    question: Question, texts: Sequence[LabelledText], tag_names: Iterable[str]
) -> list[LabelledText]:
    """The texts with only their answers to this question, spans included, in its own spelling.

    A label that the question lacks stays as it is, if it stands among those that it has.
    """
    labels = _Labels([question])
    marks = list(map(labels.marks, texts))
    routes, _ = labels.routes(marks, tag_names)
    senders = {(kind.question, kind.spans) for kind in routes}
    answered = []
    for text, of_text in zip(texts, marks, strict=True):
        answers = {
            Answer(mark.about, routes.get(_kind(mark), (mark.label,))[0], question.name)
            for mark in of_text
            if (mark.question, len(mark.about)) in senders
        }
        answered.append(
            LabelledText(text.text, (), tuple(sorted(answers)), labels.all_spelled(text.unjudged))
        )
    return answered


class _Kind(NamedTuple):
    """What the marks of a file have in common that go to the same question, as the same label."""

    question: str  # as the file calls it
    label: str
    spans: int  # how many it is about


_Routes = dict[_Kind, tuple[str, str]]  # to a label, and the name of its question


class _Labels:
    """Finds the project's labels by the names that a file has for them.

    A label is known in any letter case, by the name that the editor shows, and by an old one.
    """

    def __init__(
        self, questions: Sequence[Question], renames: Mapping[str, str] | None = None
    ) -> None:
        """Index each question's labels by all the names that they go by."""
        self._names = [question.name for question in questions]
        self._known: dict[str, list[tuple[Question, str]]] = defaultdict(list)
        for question in questions:
            others = [*question.shown_names, *(renames or {}).items()]
            if question.job is TaskType.RELATIONS and len(question.labels) == 1:
                others.append((LINKED, question.labels[0]))
            by_name = defaultdict(list)
            for label in question.labels:
                by_name[_folded(label)].append((question, label))
            for name, label in others:
                by_name.setdefault(
                    _folded(name), [(question, label)] if label in question.labels else []
                )
            for name, meant in by_name.items():
                self._known[name] += meant

    def meant(self, label: str) -> list[tuple[Question, str]]:
        """Each question that knows this name, with its own label for it."""
        return self._known.get(_folded(label), [])

    def spelled(self, label: str) -> list[str]:
        """List the project's labels that this name can mean. An exact match is the only one."""
        spellings = list(dict.fromkeys(spelling for _, spelling in self.meant(label)))
        return [label] if label in spellings else spellings

    def all_spelled(self, labels: Iterable[str]) -> tuple[str, ...]:
        """List the project's labels that these names can mean, each one once."""
        return tuple(dict.fromkeys(chain(*map(self.spelled, labels))))

    def marks(self, text: LabelledText) -> set[Answer]:
        """A text's spans and answers. A cell may hold several classes, as A,B or as ["A", "B"]."""
        marks = {span.as_answer for span in text.spans}
        for answer in text.answers:
            pieces = [piece.strip(" \"'") for piece in re.split("[,;|]", answer.label.strip("[]"))]
            is_list = not self.meant(answer.label) and any(map(self.meant, pieces))
            marks.update(
                replace(answer, label=label) for label in (pieces if is_list else [answer.label])
            )
        return marks

    def routes(
        self, marks: Iterable[set[Answer]], tag_names: Iterable[str]
    ) -> tuple[_Routes, dict[str, list[str]]]:
        """Send answers to the question of their own name, or else to the only one that fits them.

        It also returns each label that is ambiguous, with the questions that it is between.
        """
        kinds = sorted(set(map(_kind, chain(*marks))))
        tags = {name.casefold() for name in (*tag_names, *self._names) if name}
        # A question that the file calls by its own name takes those answers, and no others.
        named = {kind.question.casefold() for kind in kinds} & tags
        routes = {}
        ambiguous = {}
        senders = defaultdict(set)
        for kind in kinds:
            sender = kind.question.casefold()
            # A question fits if it has the label, is about as many spans, and is either the one
            # that the file names or free to take any.
            fitting = [
                (label, question.name)
                for question, label in self.meant(kind.label)
                if kind.spans
                == (1 if question.job is TaskType.SPANS else question.job.spans_per_instance)
                and (
                    sender == question.name.casefold()
                    or named.isdisjoint([sender, question.name.casefold()])
                )
            ]
            fitting = [route for route in fitting if route[0] == kind.label] or fitting
            if len(fitting) > 1:
                ambiguous[kind.label] = [name for _, name in fitting]
            elif fitting:
                routes[kind] = fitting[0]
                senders[fitting[0]].add(sender)
        # Two questions of the file cannot both be the same question of the project.
        for kind, route in list(routes.items()):
            if len(senders[route]) > 1:
                ambiguous[kind.label] = sorted(senders[route])
                del routes[kind]
        return routes, ambiguous

    def rejoined(self, typed: Iterable[str]) -> Iterator[str]:
        """Mend a list that was split at its commas, also inside any label that has one."""
        pieces = list(typed)
        while pieces:
            size = len(pieces)
            while size > 1 and not self.meant(",".join(pieces[:size])):
                size -= 1
            yield ",".join(pieces[:size])
            del pieces[:size]


def judgement_of(
    number: int, task: int, marks: Iterable[Answer], questions: Iterable[Question], source: Source
) -> Judgement:
    """Make a judgement of marks that come from no annotator."""
    marking = span_questions(questions)
    distinct = sorted(set(marks))
    spans = (mark for mark in distinct if mark.question in marking)
    return Judgement(
        id=number,
        task_id=task,
        annotator=0,
        spans=tuple(Span(*mark.about[0], mark.label, mark.question) for mark in spans),
        lead_time=None,
        submitted_at=0.0,
        answers=tuple(mark for mark in distinct if mark.question not in marking),
        source=source,
    )


def _notes(
    upload: Upload,
    seen: Counter[str],
    used: set[str],
    routes: _Routes,
    ambiguous: dict[str, list[str]],
) -> Iterator[str]:
    """Say what is learned from the file, and what is left out. `seen` counts its labels."""
    name = f'"{upload.name}"'
    if used:
        what = "earlier texts" if upload.texts else "terms"
        count = len(upload.texts or upload.terms)
        yield f"The model also learns from the {count:,} {what} in {name}."
    elif not ambiguous:
        yield f"Nothing is learned from {name}, because it has none of the project's labels."
    for label, questions in list(ambiguous.items())[:1]:
        yield (
            f'The label "{label}" in {name} could answer any of {", ".join(questions)}, and is '
            "left out. Call its column or field by the name of the project's question."
        )
    explained = used | ambiguous.keys()
    if unknown := [
        f'"{label}" ({count:,})' for label, count in seen.most_common() if label not in explained
    ]:
        more = f" and {len(unknown) - MOST_LISTED} more" if unknown[MOST_LISTED:] else ""
        yield (
            f"Labels in {name} that no question has are left out: "
            f"{', '.join(unknown[:MOST_LISTED])}{more}. To use one, rename it in the file."
        )
    yield from (f"{name}: {note}" for note in upload.notes)
    for old, new in sorted({(kind.question, name) for kind, (_, name) in routes.items()}):
        if old and new and old.casefold() != new.casefold():
            yield f'"{old}" in {name} is taken for the question "{new}".'


def _kind(mark: Answer) -> _Kind:
    return _Kind(mark.question, mark.label, len(mark.about))


@lru_cache(maxsize=2**14)
def _folded(label: str) -> str:
    """A label in the form in which its spellings are equal. CoNLL has an underscore for a space."""
    words = normalize("NFKC", label).casefold().replace("_", " ")
    return ",".join(map(str.strip, words.split(",")))
