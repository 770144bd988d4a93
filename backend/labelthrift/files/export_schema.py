"""An export has no labelling config, so its text and its questions are found from its results."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from labelthrift.core.questions import Question, TaskType, narrowed, needed_for
from labelthrift.labelstudio.config_tags import SPAN_KINDS
from labelthrift.labelstudio.schema import SourceKind

LINKS = "relations"
CLASS_KEYS = {"choices", "taxonomy", "rating", "selected"}


class UsedTags:
    """How often each tag was used, by its name."""

    def __init__(self, regions: Iterable[object]) -> None:
        self.spans: Counter[str] = Counter()
        self.of_spans: Counter[str] = Counter()
        self.of_texts: Counter[str] = Counter()
        self.unlearned: dict[str, None] = {}
        self.multi_label: set[str] = set()  # the tags that somebody gave several choices at once
        self.links: list[str] = []  # the name of the question of links, if there is any link
        self.source_kind = SourceKind.TEXT
        marked_by: dict[str, str] = {}
        classes_on = defaultdict(set)
        for region in regions:
            match region:
                case {"type": "relation"}:
                    self.links = [LINKS]
                case {"from_name": str(name), "value": dict(value), **rest}:
                    if isinstance(chosen := value.get("choices"), list) and chosen[1:]:
                        self.multi_label.add(name)
                    is_own = marked_by.get(str(rest.get("id")), name) == name
                    if "start" in value and (
                        value.keys() & {*SPAN_KINDS} or ("taxonomy" in value and is_own)
                    ):
                        self.spans[name] += 1
                        marked_by[str(rest.get("id"))] = name
                        self.source_kind = _source_kind(value)
                    elif not value.keys() & CLASS_KEYS:
                        self.unlearned[name] = None
                    elif "start" in value:
                        self.of_spans[name] += 1
                        classes_on[name].add(str(rest.get("id")))
                    else:
                        self.of_texts[name] += 1
        self.marked_in = {
            name: tuple(tag for tag in self.spans if tag in {*map(marked_by.get, ids)})
            for name, ids in classes_on.items()
        }

    @property
    def names(self) -> list[str]:
        return [*self.spans, *self.of_spans, *self.of_texts, *self.links]

    def questions(self, job: TaskType | None, names: list[str]) -> list[Question]:
        """The questions that the results answer.

        With --job typing or relations the spans are given, and otherwise they are marked.
        """
        spans = tuple(name for name, _ in self.spans.most_common())
        every = [
            *(Question(TaskType.SPANS, (), name=name) for name in spans),
            *(
                Question(TaskType.RELATIONS, (), name=name, marked_in=spans)
                for name in self.links
                if spans
            ),
            *(
                Question(TaskType.TYPING, (), name=name, marked_in=self.marked_in[name] or spans)
                for name in self.of_spans
                if spans
            ),
            *(Question(TaskType.CHOICES, (), name=name) for name, _ in self.of_texts.most_common()),
        ]
        if job is TaskType.TYPING and (not self.of_spans or self.spans.keys() & {*names}):
            every = [Question(job, (), name=name, marked_in=(name,)) for name in spans]
        if job is TaskType.RELATIONS and (named := tuple(name for name in spans if name in names)):
            every = [replace(question, marked_in=named) for question in every]
            names = []
        chosen = narrowed(every, names, job)
        if job and job.spans_per_instance:
            return chosen
        return [question for question in every if question.name in needed_for(chosen)]


def text_fields(
    data: Mapping[int, Mapping[str, object]], regions: Iterable[tuple[int, object]], tags: UsedTags
) -> tuple[str, dict[str, str]]:
    """The likeliest field of the text, and for each tag the field that most of its spans quote.

    The likeliest is the one that spans quote, or else the one that results name, or the wordiest.
    """
    quoted: dict[str, Counter[str]] = defaultdict(Counter)
    totals: Counter[str] = Counter()
    named = {"text"}
    for position, region in regions:
        match region:
            case {
                "from_name": str(tag),
                "value": {"start": int(start), "end": int(end), "text": str(quote)},
            }:
                cells = data[position].items()
                quoted[tag].update(
                    key for key, cell in cells if quote.strip() in str(cell)[start:end]
                )
                totals[tag] += 1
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
        key=lambda key: (by_all[key], key not in tags.names, key in named, words[key]),
        default="text",
    )
    return likeliest, {
        tag: key
        for tag in quoted
        for key, count in quoted[tag].most_common(1)
        if 2 * count > totals[tag]
    }


def is_dialogue(value: object) -> bool:
    match value:
        case [{"text": str(), **rest}, *_]:
            return "start" not in rest
    return False


def _source_kind(value: Mapping[str, object]) -> SourceKind:
    if "startOffset" not in value:
        return SourceKind.TEXT
    return SourceKind.TURNS if str(value["start"]).isdecimal() else SourceKind.HTML
