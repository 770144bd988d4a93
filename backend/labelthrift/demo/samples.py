"""A sample project for each kind of job."""

from dataclasses import dataclass
from importlib.resources import files

from labelthrift.core.questions import TaskType
from labelthrift.demo.sentences import Sentence, generate

# Enough to find the sentences that a job can use among them.
SURPLUS = 3


@dataclass(frozen=True)
class Sample:
    """A sample project, whose labelling config is in `file`."""

    title: str
    file: str
    instruction: str
    least_spans: int

    @property
    def config(self) -> str:
        return files("labelthrift.demo").joinpath(self.file).read_text()

    def sentences(self, count: int, hard: bool = False) -> list[Sentence]:
        """Generate up to this many sentences that have enough spans for the sample's job."""
        generated = generate(count * SURPLUS + 100, hard=hard)
        usable = [sentence for sentence in generated if len(sentence.spans) >= self.least_spans]
        return usable[:count]


SAMPLES = {
    TaskType.SPANS: Sample(
        "Clinical entities", "clinical_entities.xml", "mark problems, treatments and tests", 0
    ),
    TaskType.CHOICES: Sample(
        "Clinical specialties", "clinical_choices.xml", "choose each sentence's specialty", 1
    ),
    TaskType.TYPING: Sample(
        "Clinical entity types", "clinical_typing.xml", "give each marked span a type", 1
    ),
    TaskType.RELATIONS: Sample(
        "Clinical relations", "clinical_relations.xml", "link the spans that belong together", 2
    ),
}


def task_data(sentence: Sentence, job: TaskType) -> dict[str, object]:
    """The sentence as a task's data. Spans to be typed come without their types."""
    spans = [
        {"start": span.start, "end": span.end}
        | ({"label": span.label} if job is TaskType.RELATIONS else {})
        for span in sentence.spans
    ]
    return {"text": sentence.text} | ({"spans": spans} if job.spans_per_instance else {})
