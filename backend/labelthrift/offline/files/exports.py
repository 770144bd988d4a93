"""An export has no labelling config, so its text and controls are found from its results."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from labelthrift.core.errors import FileError
from labelthrift.core.values import Annotation, Job, Span, usable_seconds
from labelthrift.labelstudio.config import LINKED, Schema
from labelthrift.labelstudio.exports import ExportedAnnotation, ExportedTask
from labelthrift.labelstudio.results import answers_of, spans_of
from labelthrift.labelstudio.task_data import SetAside, text_of
from labelthrift.offline.files.dataset import Dataset

UNKNOWN_ANNOTATOR = "unknown"


class Export:
    def __init__(self, tasks: Mapping[int, ExportedTask], text_key: str | None = None) -> None:
        self.tasks = tasks
        everything = [(at, each) for at, task in tasks.items() for each in task.annotations or ()]
        self.submitted = [(at, each) for at, each in everything if not each.was_cancelled]
        self.skips = len(everything) - len(self.submitted)
        if not self.submitted:
            raise FileError("has no submitted annotation. Export the project once it has some.")
        # An annotator's number is their place here.
        self.annotators = list(dict.fromkeys(_annotator(each) for _, each in self.submitted))
        self.span_controls: Counter[str] = Counter()
        self.span_choices: Counter[str] = Counter()
        self.text_choices: Counter[str] = Counter()
        unplaced = 0
        for _, region in self._regions():
            match region:
                case {"from_name": str(name), "value": {"start": int(), "labels": list()}}:
                    self.span_controls[name] += 1
                case {"from_name": str(name), "value": {"start": int(), "choices": list()}}:
                    self.span_choices[name] += 1
                case {"from_name": str(name), "value": {"choices": list()}}:
                    self.text_choices[name] += 1
                case {"value": {"start": _, "labels": _}}:
                    unplaced += 1
        self.text_key = text_key or self._likeliest_text_key()
        found = {at: text_of(task.data, self.text_key) for at, task in tasks.items()}
        self.texts = {at: text for at, text in found.items() if not isinstance(text, SetAside)}
        if not any(at in self.texts for at, _ in self.submitted):
            fields = ", ".join(dict.fromkeys(key for task in tasks.values() for key in task.data))
            raise FileError(
                f'has no annotated task with text under "{self.text_key}". Give --text-key one '
                f"of its fields ({fields}), or export a project that holds its text in the tasks."
            )
        set_aside = Counter(text for text in found.values() if isinstance(text, SetAside))
        self.notes = [f"{count:,} {reason}." for reason, count in set_aside.items()]
        if unplaced:
            self.notes.append(
                f"{unplaced:,} spans left out because their offsets do not count characters, as in "
                "HTML, dialogue or audio."
            )
        if self.text_key != "text" and not text_key:
            self.notes.append(f'The text is read from "{self.text_key}". --text-key changes that.')

        if misquoted := self._misquoted():
            self.notes.append(
                f"{misquoted:,} spans quote other words than their offsets cover. The offsets are "
                "used. If the texts were edited in the file, export the project again."
            )

    @property
    def has_answers(self) -> bool:
        return bool(self.span_controls or self.span_choices or self.text_choices)

    def dataset(self, job: Job | None, control: str | None) -> Dataset:
        """The answers to one control."""
        job = job or self._recognise(control)
        controls = self.text_choices if job is Job.CHOICES else self.span_controls
        if job is Job.TYPING and self.span_choices and control not in self.span_controls:
            controls = self.span_choices
        chosen = control or max(controls, key=controls.__getitem__, default="")
        if chosen not in controls:
            names = ", ".join([*self.span_controls, *self.span_choices, *self.text_choices])
            fields = ", ".join(dict.fromkeys(key for it in self.tasks.values() for key in it.data))
            raise FileError(
                f"has no answers for a {job} job{f' under {control!r}' if control else ''}. Its "
                f"controls are: {names or f'not clear; its fields are {fields}'}. Give --job, or "
                "--control with the name of the tag or column that holds the answers."
            )
        notes = list(self.notes)
        # A link may join the spans of two controls.
        together = job is Job.RELATIONS and not control
        if len(controls) > 1 and not control and not together:
            notes.append(
                f'Of the controls {", ".join(controls)}, "{chosen}" has the most answers and is '
                "learned. --control chooses another. The lead times include them all."
            )
        marks = [chosen] if chosen in self.span_controls and not together else [*self.span_controls]
        schema = Schema(chosen, "", self.text_key, (LINKED,), job, given_from_name=chosen)
        return self._dataset(schema, () if job is Job.CHOICES else marks, notes)

    def all_spans(self) -> Dataset:
        """The spans of every control, since each of them took time."""
        return self._dataset(Schema("", "", self.text_key, ()), [*self.span_controls], self.notes)

    def _dataset(self, schema: Schema, marks: Sequence[str], notes: Sequence[str]) -> Dataset:
        annotations, outside, loose = [], 0, 0
        for number, (position, exported) in enumerate(self.submitted):
            if position not in self.texts:
                continue
            result, seconds = exported.result or [], exported.lead_time
            marked = {
                span for name in marks for span in spans_of(result, replace(schema, from_name=name))
            }
            spans = tuple(sorted(span for span in marked if _covers(span, self.texts[position])))
            outside += len(marked) - len(spans)
            if schema.job is Job.RELATIONS:
                links = answers_of([_renamed(it, marks, schema.from_name) for it in result], schema)
                answers = tuple(link for link in links if len(set(link.about)) == 2)
                loose += len(links) - len(answers)
            else:
                answers = answers_of(result, schema)
            annotations.append(
                Annotation(
                    id=exported.id or number,
                    task_id=position,
                    annotator=self.annotators.index(_annotator(exported)),
                    spans=spans,
                    lead_time=usable_seconds(seconds),
                    submitted_at=0.0,
                    ground_truth=bool(exported.ground_truth),
                    answers=answers,
                )
            )
        if outside:
            notes = [*notes, f"{outside:,} spans left out because they cover no text."]
        if loose:
            notes = [*notes, f"{loose:,} links left out because they do not join two given spans."]
        return Dataset(schema.job, self.texts, annotations, notes=tuple(notes))

    def _recognise(self, control: str | None) -> Job:
        if control in self.span_choices:
            return Job.TYPING
        return Job.CHOICES if control in self.text_choices or not self.span_controls else Job.SPANS

    def _regions(self) -> Iterator[tuple[int, object]]:
        return ((at, region) for at, each in self.submitted for region in each.result or ())

    def _misquoted(self) -> int:
        count = 0
        for position, region in self._regions():
            match region:
                case {"value": {"start": int(start), "end": int(end), "text": str(quote)}}:
                    # The editor saves a line break in a quote as a backslash and an n.
                    words = quote.replace("\\n", " ").split()
                    text = self.texts.get(position)
                    count += text is not None and text[start:end].split() != words
        return count

    def _likeliest_text_key(self) -> str:
        """The field that the spans quote, or else the one that results name, or the wordiest."""
        quoted: Counter[str] = Counter()
        named = {"text"}
        for position, region in self._regions():
            match region:
                case {"value": {"start": int(start), "end": int(end), "text": str(quote)}}:
                    data = self.tasks[position].data.items()
                    quoted.update(k for k, v in data if str(v)[start:end].strip() == quote.strip())
                case {"to_name": str(name)}:
                    named.add(name)
        words: Counter[str] = Counter()
        for task in self.tasks.values():
            words.update({k: len(v.split()) for k, v in task.data.items() if isinstance(v, str)})
        # A flat export has each choice beside the data, under the name of its control.
        return max(
            words,
            key=lambda key: (quoted[key], key not in self.text_choices, key in named, words[key]),
            default="text",
        )


def _annotator(annotation: ExportedAnnotation) -> str:
    return annotation.completed_by or UNKNOWN_ANNOTATOR


def _renamed(region: object, controls: Sequence[str], name: str) -> object:
    if isinstance(region, dict) and region.get("from_name") in controls:
        return region | {"from_name": name}
    return region


def _covers(span: Span, text: str) -> bool:
    return 0 <= span.start < span.end <= len(text) and bool(text[span.start : span.end].strip())
