"""Earlier labels and a term list, in the words of a project's own questions."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from labelthrift.core.errors import OptionError
from labelthrift.core.questions import LINKED, Question, TaskType
from labelthrift.core.uploads import LabelledText, Upload
from labelthrift.core.values import Answer, Judgement, Source, Span, Task

MOST_LISTED = 20


@dataclass(frozen=True)
class HeadStart:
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
        tasks, annotations, terms, notes, is_ambiguous = [], [], [], [], False
        has_given = any(each.is_about_given for each in questions)
        for upload in uploads:
            labels = _Labels(questions, renames)
            texts = [labels.with_lists_split(each) for each in upload.texts]
            routes = labels.routes(texts, upload.tags)
            for task, each in enumerate(texts, -len(upload.texts)):
                given = {(span.start, span.end) for span in each.spans if has_given}
                tasks.append(Task(task, each.text, tuple(sorted(given))))
                annotations.append(labels.annotation(task, each, routes))
            terms += [(term, it) for term, label in upload.terms for it in labels.spelled(label)]
            notes += labels.notes(upload)
            renamed = {
                (kind.question, to.name) for kind, (to, _) in routes.items() if kind.question
            }
            notes += [
                f'"{old}" in "{upload.name}" is taken for the question "{new}".'
                for old, new in sorted(renamed)
                if new and old.casefold() != new.casefold()
            ]
            is_ambiguous |= bool(labels.ambiguous)
        is_used = any(each.marks for each in annotations)
        earlier = (tuple(tasks), tuple(annotations)) if is_used else ((), ())
        return cls(*earlier, tuple(terms), tuple(notes), is_ambiguous)


NO_HEAD_START = HeadStart()


def focus_labels(asked: Iterable[str], questions: Sequence[Question]) -> tuple[str, ...]:
    """These labels in the spelling that the questions have for them."""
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


def answers_to(
    question: Question, texts: Sequence[LabelledText], tag_names: Iterable[str]
) -> list[LabelledText]:
    """The texts with only their answers to this question, spans included, in its own spelling.

    A label that the question lacks stays as it is, if it stands among those that it has.
    """
    labels = _Labels([question])
    texts = [labels.with_lists_split(each) for each in texts]
    routes = labels.routes(texts, tag_names)
    senders = {(kind.question, kind.spans) for kind in routes}

    def own(text: LabelledText) -> LabelledText:
        answers = {
            Answer(mark.about, routes[kind][1] if kind in routes else mark.label, question.name)
            for mark in _marks(text)
            if ((kind := _kind(mark)).question, kind.spans) in senders
        }
        unjudged = tuple(it for label in text.unjudged for it in labels.spelled(label))
        return LabelledText(text.text, (), tuple(sorted(answers)), unjudged)

    return [own(each) for each in texts]


class _Kind(NamedTuple):
    """What the marks of a file have in common that go to the same question, as the same label."""

    question: str  # as the file calls it
    label: str
    spans: int  # how many it is about


_Routes = dict[_Kind, tuple[Question, str]]


class _Labels:
    """A label is known in any letter case, by the name that the editor shows, and by an old one."""

    def __init__(
        self, questions: Sequence[Question], renames: Mapping[str, str] | None = None
    ) -> None:
        self._known: dict[str, list[tuple[Question, str]]] = defaultdict(list)
        for question in questions:
            others = [*question.shown_names, *(renames or {}).items()]
            if question.job is TaskType.RELATIONS and len(question.labels) == 1:
                others.append((LINKED, question.labels[0]))
            own, labels = dict[str, list[str]](), set(question.labels)
            for label in question.labels:
                own.setdefault(_folded(label), []).append(label)
            for name, label in others:
                own.setdefault(_folded(name), [label] if label in labels else [])
            for name, meant in own.items():
                self._known[name] += [(question, label) for label in meant]
        self._used: set[str] = set()
        self._seen: Counter[str] = Counter()
        self.ambiguous: dict[str, list[str]] = {}  # a label, and the questions that have it

    def spelled(self, label: str) -> list[str]:
        found = list(dict.fromkeys(own for _, own in self._known.get(_folded(label), ())))
        self._count(label, bool(found))
        return [label] if label in found else found

    def with_lists_split(self, text: LabelledText) -> LabelledText:
        """A table's cell may hold several classes, as A,B or as ["A", "B"]."""
        answers = []
        for each in text.answers:
            pieces = [it.strip(" \"'") for it in re.split("[,;|]", each.label.strip("[]"))]
            is_list = not self._known.get(_folded(each.label)) and any(
                map(self._known.get, map(_folded, pieces))
            )
            answers += [replace(each, label=it) for it in pieces] if is_list else [each]
        return replace(text, answers=tuple(answers))

    def routes(self, texts: Sequence[LabelledText], tag_names: Iterable[str]) -> _Routes:
        """Answers go to the question of their own name, or else to the only one that fits them."""
        kinds = {_kind(mark) for text in texts for mark in _marks(text)}
        tags = {name.casefold() for name in tag_names if name}
        tags |= {it.name.casefold() for own in self._known.values() for it, _ in own if it.name}
        named = {kind.question.casefold() for kind in kinds} & tags
        routes = {}
        for kind in sorted(kinds):
            fitting = [
                (question, label)
                for question, label in self._known.get(_folded(kind.label), ())
                if kind.spans == (question.job.spans_per_instance or question.job is TaskType.SPANS)
                and _may_take(question, kind.question, named)
            ]
            fitting = [each for each in fitting if each[1] == kind.label] or fitting
            if len(fitting) > 1:
                self.ambiguous[kind.label] = [question.name for question, _ in fitting]
            elif fitting:
                routes[kind] = fitting[0]
        # Two questions of the file cannot both be the same question of the project.
        senders = defaultdict(set)
        for kind, (question, label) in routes.items():
            senders[question.name, label].add(kind.question.casefold())
        for kind, (question, label) in list(routes.items()):
            if len(senders[question.name, label]) > 1:
                self.ambiguous[kind.label] = sorted(senders[question.name, label])
                del routes[kind]
        return routes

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

    def annotation(self, task: int, text: LabelledText, routes: _Routes) -> Judgement:
        spans, answers = set(), set()
        for mark in _marks(text):
            self._count(mark.label, _kind(mark) in routes)
            if _kind(mark) in routes:
                question, label = routes[_kind(mark)]
                if question.job is TaskType.SPANS:
                    spans.add(Span(*mark.about[0], label, question.name))
                else:
                    answers.add(Answer(mark.about, label, question.name))
        unjudged = {own for it in text.unjudged for _, own in self._known.get(_folded(it), ())}
        return Judgement(
            id=task,
            task_id=task,
            annotator=0,
            spans=tuple(sorted(spans)),
            lead_time=None,
            submitted_at=0.0,
            answers=tuple(sorted(answers)),
            unjudged=tuple(sorted(unjudged)),
            source=Source.FILE,
        )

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
        for label, questions in list(self.ambiguous.items())[:1]:
            notes = notes if self._used else []
            notes.append(
                f'The label "{label}" in {name} could answer any of {", ".join(questions)}, and is '
                "left out. Call its column or field by the name of the project's question."
            )
        left_out = Counter({it: n for it, n in self._seen.items() if it not in self.ambiguous})
        unknown = [f'"{it}" ({n:,})' for it, n in left_out.most_common() if it not in self._used]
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


def _marks(text: LabelledText) -> set[Answer]:
    return {*(span.as_answer for span in text.spans), *text.answers}


def _kind(mark: Answer) -> _Kind:
    return _Kind(mark.question, mark.label, len(mark.about))


def _may_take(question: Question, sender: str, named: Container[str]) -> bool:
    """`named` are the file's questions that have the name of one of the project's."""
    if sender.casefold() in named:
        return sender.casefold() == question.name.casefold()
    return question.name.casefold() not in named


@lru_cache(maxsize=2**14)
def _folded(label: str) -> str:
    """CoNLL has an underscore for a space."""
    words = normalize("NFKC", label).casefold().replace("_", " ")
    return ",".join(map(str.strip, words.split(",")))
