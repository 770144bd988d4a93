"""An export has no labelling config, so its text and its questions are found from its results."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

from labelthrift.core.questions import Question, TaskType, narrowed, needed_for
from labelthrift.files.fields import Row
from labelthrift.labelstudio.config_tags import SPAN_KINDS
from labelthrift.labelstudio.schema import SourceKind

LINKS = "relations"
CLASS_KEYS = {"choices", "taxonomy", "rating", "selected"}


class UsedTags:
    """What the regions of an export tell of its tags."""

    def __init__(self, regions: Iterable[object]) -> None:
        """Work out each tag's question from the shape of its regions.

        The questions of spans come first, then links, classes of spans, and classes of texts.
        """
        self.unlearned: dict[str, None] = {}
        self.multi_label: set[str] = set()  # the tags that somebody gave several choices at once
        self.source_kind = SourceKind.TEXT
        marking: Counter[str] = Counter()
        of_texts: Counter[str] = Counter()
        of_spans = defaultdict(set)  # for each tag of classes, the tags whose spans it is about
        marked_by: dict[str, str] = {}
        has_links = False
        for region in regions:
            match region:
                case {"type": "relation"}:
                    has_links = True
                case {"from_name": str(name), "value": dict(value), **rest}:
                    if isinstance(chosen := value.get("choices"), list) and chosen[1:]:
                        self.multi_label.add(name)
                    span_id = str(rest.get("id"))
                    # A region about a span has the id of the region that marked the span.
                    owner = marked_by.get(span_id, name)
                    is_span = value.keys() & SPAN_KINDS or ("taxonomy" in value and owner == name)
                    if "start" in value and is_span:
                        marking[name] += 1
                        marked_by[span_id] = name
                        if "startOffset" in value:
                            is_turn = str(value["start"]).isdecimal()
                            self.source_kind = SourceKind.TURNS if is_turn else SourceKind.HTML
                    elif not value.keys() & CLASS_KEYS:
                        self.unlearned[name] = None
                    elif "start" in value:
                        of_spans[name].add(owner)
                    else:
                        of_texts[name] += 1
        self.spans = tuple(name for name, _ in marking.most_common())
        self.every = [Question(TaskType.SPANS, (), name=name) for name in self.spans]
        if has_links and marking:
            self.every.append(Question(TaskType.RELATIONS, (), name=LINKS, marked_in=self.spans))
        for name in of_spans if marking else ():
            marked_in = tuple(tag for tag in marking if tag in of_spans[name]) or self.spans
            self.every.append(Question(TaskType.TYPING, (), name=name, marked_in=marked_in))
        for name, _ in of_texts.most_common():
            self.every.append(Question(TaskType.CHOICES, (), name=name))
        self.names = [question.name for question in self.every]

    def questions(self, job: TaskType | None, names: list[str]) -> list[Question]:
        """The questions that have this job and these names.

        With --job typing or relations the spans are given, and otherwise they are marked.
        """
        every = self.every
        named = tuple(name for name in self.spans if name in names)
        # A span's own label is its type, if its tag is named or no other tag gives types.
        if job is TaskType.TYPING and (named or not narrowed(every, [], job)):
            every = [Question(job, (), name=name, marked_in=(name,)) for name in self.spans]
        if job is TaskType.RELATIONS and named:
            every = [replace(question, marked_in=named) for question in every]
            names = []
        chosen = narrowed(every, names, job)
        if job and job.spans_per_instance:
            return chosen
        return [question for question in every if question.name in needed_for(chosen)]


def text_fields(
    data: Mapping[int, Row], regions: Iterable[tuple[int, object]], tags: Container[str]
) -> tuple[str, dict[str, str]]:
    """The likeliest field of the text, and for each tag the field that most of its spans quote.

    The likeliest is the one that spans quote, or else the one that results name, or the wordiest.
    """
    quoted: dict[str, Counter[str]] = defaultdict(Counter)  # "" counts the quotes that no field has
    named = {"text"}
    for position, region in regions:
        match region:
            case {
                "from_name": str(tag),
                "value": {"start": int(start), "end": int(end), "text": str(quote)},
            }:
                cells = data[position].items()
                having = [key for key, cell in cells if quote.strip() in str(cell)[start:end]]
                quoted[tag].update(having or [""])
            case {"to_name": str(name)}:
                named.add(name)
    words: Counter[str] = Counter()
    for task in data.values():
        for key, cell in task.items():
            if isinstance(cell, str) or is_dialogue(cell):
                words[key] += len(str(cell).split())
    by_all = sum(quoted.values(), Counter())
    # A flat export has each choice beside the data, under the name of its control.
    likeliest = max(
        words,
        key=lambda key: (by_all[key], key not in tags, key in named, words[key]),
        default="text",
    )
    return likeliest, {tag: key for tag in quoted for key, _ in quoted[tag].most_common(1) if key}


def is_dialogue(value: object) -> bool:
    """Whether this is a list of turns. A list of spans has texts too, but with a start."""
    match value:
        case [{"text": str(), **rest}, *_]:
            return "start" not in rest
    return False
