"""Whatever is read gives a result or our own error."""

import csv
import json
from contextlib import suppress
from dataclasses import replace
from io import StringIO
from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labelthrift.core import bio
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.limits import DEEPEST_NESTING, LARGEST_FILE, LONGEST_TEXT
from labelthrift.core.questions import TaskType
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import Span, Task
from labelthrift.features.index import TokenIndex
from labelthrift.files.reader import read_dataset, read_export
from labelthrift.labelstudio.config import parse_config
from labelthrift.labelstudio.documents import Document
from labelthrift.labelstudio.results import regions_of, spans_of
from labelthrift.labelstudio.suggestions import result_of
from tests.support.studio_api import spans_config
from tests.support.team import spans_in

SCHEMA = parse_config(spans_config("ab"), 1)
JOBS = st.sampled_from([None, *TaskType])
WORDS = st.sampled_from(["text", "a", "e1", "", " ", "3", "took aspirin", "$text", "\ud800"])
SCALARS = st.none() | st.booleans() | st.integers(-2, 12) | st.just(10**30) | st.floats() | WORDS
ANYTHING = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2)
)


def mostly(usual):
    return st.integers(0, 11).flatmap(lambda draw: usual if draw < 11 else ANYTHING)


def shaped(**fields):
    return mostly(st.fixed_dictionaries({name: mostly(each) for name, each in fields.items()}))


def some(items):
    return st.lists(items, min_size=1, max_size=2)


OFFSET, TEXT = st.integers(0, 12), st.just("took aspirin")
VALUE = shaped(start=OFFSET, end=OFFSET, text=WORDS, labels=some(mostly(WORDS)))
REGION = shaped(
    id=WORDS, from_name=WORDS, to_name=WORDS, value=VALUE | shaped(choices=some(mostly(WORDS)))
) | shaped(type=st.just("relation"), from_id=WORDS, to_id=WORDS)
ANNOTATION = shaped(id=OFFSET, completed_by=OFFSET, lead_time=st.floats(), result=some(REGION))
ROWS = st.one_of(
    some(shaped(data=shaped(text=TEXT), annotations=some(ANNOTATION))),
    some(shaped(text=TEXT, annotator=OFFSET, lead_time=st.floats(), label=some(VALUE))),
    some(
        shaped(
            text=TEXT,
            entities=some(shaped(id=WORDS, start=OFFSET, end=OFFSET, label=WORDS)),
            relations=st.lists(shaped(**{"from": WORDS, "to": WORDS}), max_size=1),
        )
    ),
)
PIECES = ["word", "O", "B-a", "I-b", "E-a", "-DOCSTART-", " -X- _ ", "annotator,lead_time", "[{"]
LINES = st.lists(st.sampled_from([*PIECES, *' \t\n\r,;"#1\0'])).map("".join)


def as_csv(rows):
    text, rows = StringIO(), [row for row in rows if isinstance(row, dict)]
    table = csv.DictWriter(text, sorted({key for row in rows for key in row}))
    table.writeheader()
    table.writerows(
        {k: v if isinstance(v, str) else json.dumps(v) for k, v in r.items()} for r in rows
    )
    return text.getvalue()


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("input") / "file"


@settings(max_examples=250)
@given(ROWS.map(json.dumps) | ROWS.map(as_csv) | LINES | st.binary(), JOBS)
def test_any_file_gives_spans_inside_their_texts_or_our_own_error(file, content, job):
    file.write_bytes(content if isinstance(content, bytes) else content.encode(errors="replace"))
    with suppress(LabelthriftError):
        read_export(file).all_spans()
    with suppress(LabelthriftError):
        dataset = read_dataset(file, job)
        for each in dataset.annotations:
            text = dataset.texts[each.task_id]
            assert all(0 <= span.start < span.end <= len(text) for span in each.spans)
            assert "\ud800" not in "".join(it.label for it in each.marks)


def element(name, attributes, children):
    fields = "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
    return f"<{name}{fields}>{''.join(children)}</{name}>"


NAMES = st.sampled_from(["Text", "Labels", "Label", "Choices", "Choice", "Relations", "Image"])
ATTRIBUTES = st.dictionaries(
    st.sampled_from(["name", "toName", "value", "alias", "perRegion", "choice", "valueType"]),
    st.sampled_from(["text", "$text", "", "true", "url", "multiple", "$"]),
)
USUAL_TAGS = [
    '<Text name="text" value="$text"/>',
    '<Labels name="a" toName="text"><Label value="b"/></Labels>',
    '<Choices name="c" toName="text" perRegion="true"><Choice value="d"/></Choices>',
]
TAGS = st.recursive(
    st.sampled_from(USUAL_TAGS),
    lambda inner: st.builds(element, NAMES, ATTRIBUTES, st.lists(inner, max_size=3)),
    max_leaves=4,
)


@settings(max_examples=200)
@given(st.lists(TAGS).map(lambda tags: element("View", {}, tags)) | st.text(), JOBS)
def test_any_config_gives_labels_or_our_own_error(config, job):
    with suppress(LabelthriftError):
        assert all(each.labels for each in parse_config(config, 1, job=job).questions)


@given(st.text("ab 🙂\r\n\u0301.क中", min_size=1).filter(str.strip), st.data())
def test_spans_on_tokens_survive_a_result_and_tags(text, data):
    index = TokenIndex.build([Task(1, text)], Tokenizer("xx"))
    cuts = sorted(data.draw(st.sets(st.integers(0, len(index.starts)))))
    spans = tuple(
        Span(int(index.starts[first]), int(index.ends[after - 1]), "ab"[first % 2], "entities")
        for first, after in zip(cuts[::2], cuts[1::2], strict=False)
    )
    result = json.loads(
        json.dumps(result_of((it.as_answer for it in spans), Document(text), SCHEMA))
    )
    assert [each["value"]["text"] for each in result] == [text[it.start : it.end] for it in spans]
    tags, repairs = bio.encode([*spans_of(result, SCHEMA)], index.starts, index.ends, "ab")
    assert not repairs
    assert spans_in(tags, index.starts, index.ends, "ab") == [
        replace(it, question="") for it in spans
    ]


@pytest.mark.parametrize(
    ("start", "found"), [(5.0, True), ("5", True), (5.5, False), ("/p", False)]
)
def test_offsets_may_be_spelled_otherwise(start, found):
    region = {"from_name": "entities", "value": {"start": start, "end": 12, "labels": ["a"]}}
    assert spans_of(regions_of([region]), SCHEMA) == (Span(5, 12, "a", "entities"),) * found


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ('[{"a":' * DEEPEST_NESTING + "1" + "}]" * DEEPEST_NESTING, "nested over 100"),
        ('{"a":' * 100_000, "nested over 100"),
        ("word O\n" * (LONGEST_TEXT // 4), "blank line"),
        (None, "over 1 GB"),
    ],
    ids=["deep", "deeper", "one sentence", "large"],
)
def test_a_file_past_a_limit_is_refused(tmp_path, content, advice):
    with (tmp_path / "file").open("w") as opened:
        opened.write(content) if content else opened.truncate(LARGEST_FILE + 1)
    with pytest.raises(LabelthriftError, match=advice):
        read_dataset(tmp_path / "file")
