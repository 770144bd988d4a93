import csv
import json
from io import StringIO

import pytest

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import TaskType, in_text_order
from labelthrift.core.repairs import Repair
from labelthrift.core.values import Answer, Span
from labelthrift.files.dataset import with_one_spelling
from labelthrift.files.reader import read_dataset, read_export
from tests.support.team import unnamed

TEXT = "[ Chest pain aspirin heparin ."
SPANS = (Span(2, 12, "problem"), Span(13, 20, "drug"), Span(21, 28, "drug"))
BIO = ["O", "B-problem", "I-problem", "B-drug", "B-drug", "O"]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / "file"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def conll(tags=BIO, line="{word}\t{tag}\n"):
    rows = enumerate(zip(TEXT.split(), tags, strict=True), 1)
    return "".join(line.format(word=word, tag=tag, place=place) for place, (word, tag) in rows)


@pytest.mark.parametrize(
    "content",
    [
        conll(),
        conll(["O", "I-problem", "I-problem", "I-drug", "B-drug", "O"]),
        conll(["o", "b-problem", "e-problem", "S-drug", "S-drug", "O"]),
        "\ufeff\r\n" + conll(line="{word}  {tag} \r\n") + "\r\n\r\n",
        "-DOCSTART- -X- -X- O\n\n" + conll(line="{word} NN B-NP {tag}\n"),
        "-DOCSTART- -X- O\n" + conll(line="{word} -X- _ {tag}\n"),
        "# id = 1\n" + conll(line="{place}\t{word}\t{tag}\t0.9\n"),
        conll(["O", "B-problem", "E-problem", "U-drug", "S-drug", "O"]) + " \tO\n",
        "# text = O I B\n" + conll(["O", "B-problem", "M-problem", "B-drug", "B-drug", "O"]),
        "[ O\nChest pain B-problem\naspirin B-drug\nheparin B-drug\n. O\n",
    ],
    ids=[
        "BIO",
        "IOB1",
        "BIOES",
        "Windows",
        "2003",
        "Label Studio",
        "numbered",
        "blank",
        "BMES",
        "spaces",
    ],
)
def test_every_dialect_of_conll_gives_the_same_sentence(saved, content):
    dataset = read_dataset(saved(content))
    assert dataset.texts == {0: TEXT}
    assert dataset.gold[0].spans == SPANS


def test_conll_keeps_its_documents_and_can_be_read_for_typing(saved):
    start = "-DOCSTART- O\n\n"
    dataset = read_dataset(saved(f"{start}{conll()}\n{conll()}\n{start}{conll()}"), TaskType.TYPING)
    assert dataset.documents == {0: "1", 1: "1", 2: "2"}
    assert dataset.gold[2].answers[0] == Answer(((2, 12),), "problem")


def test_jsonl_is_recognised_by_what_it_holds_and_positions_survive_a_gap(saved):
    lines = '{"text": "a", "labels": ["x", "y"]}\r\n\r\n{"text": ""}\n'
    lines += '{"text": "b", "label": 1, "annotator": 3}'
    dataset = read_dataset(saved(lines))
    assert (dataset.job, dataset.texts) == (TaskType.CHOICES, {0: "a", 2: "b"})
    assert [[it.label for it in each.answers] for each in dataset.annotations] == [
        ["x", "y"],
        ["1"],
    ]
    assert "Tasks set aside" in dataset.notes[0]

    entities = [{"id": s.start, "start": s.start, "end": s.end, "label": s.label} for s in SPANS]
    record = {"text": TEXT, "entities": entities}
    assert read_dataset(saved(record)).job is TaskType.SPANS
    dataset = read_dataset(saved(record | {"relations": [{"from": 21, "to": 2}]}))
    assert dataset.job is TaskType.RELATIONS
    assert [each.about for each in dataset.gold[0].answers] == [((2, 12), (21, 28))]


def values(spans):
    return [
        {"start": s.start, "end": s.end, "text": TEXT[s.start : s.end], "labels": [s.label]}
        for s in spans
    ]


def annotation(number, user, seconds, spans=SPANS, control="marks", **fields):
    result = [{"from_name": control, "to_name": "text", "value": each} for each in values(spans)]
    return {"id": number, "completed_by": user, "lead_time": seconds, "result": result, **fields}


DATA = {"comment": "a field with many more words in it than the text has", "body": TEXT}
FULL = [
    {
        "data": DATA,
        "annotations": [
            annotation(5, {"id": 7}, 12.5),
            annotation(6, 8, 30, SPANS[:1]),
            annotation(9, 8, 2, (), was_cancelled=True),
        ],
    },
    {"data": DATA, "annotations": []},
]
FLAT = [
    {"id": 1, "annotation_id": 5, "annotator": 7, "lead_time": 12.5, "marks": values(SPANS)} | DATA,
    {"id": 1, "annotation_id": 6, "annotator": 8, "lead_time": 30, "marks": values(SPANS[:1])}
    | DATA,
    {"id": 2} | DATA,
]


def as_csv(rows, delimiter):
    text = StringIO()
    writer = csv.DictWriter(text, rows[0], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(
        {key: json.dumps(cell) if key == "marks" else cell for key, cell in row.items()}
        for row in rows
    )
    return text.getvalue()


@pytest.mark.parametrize(
    "content",
    [FULL, FLAT, as_csv(FLAT, ","), "\ufeffsep=;\r\n" + as_csv(FLAT, ";") + ";;\r\n"],
    ids=["JSON", "JSON-MIN", "CSV", "CSV from a spreadsheet"],
)
def test_every_shape_of_export_gives_the_same_work(saved, content):
    export = read_export(saved(content))
    dataset = export.dataset(None, None)
    assert list(dataset.texts.values()) == [TEXT, TEXT]
    assert [
        (export.annotators[a.annotator], a.lead_time, unnamed(a.spans)) for a in dataset.annotations
    ] == [
        ("7", 12.5, SPANS),
        ("8", 30, SPANS[:1]),
    ]
    assert dataset.gold[0].id == 6
    assert 'read from "body"' in dataset.notes[0]


def test_a_field_that_an_export_lacks_is_refused_unless_it_is_only_tested_on(saved):
    with pytest.raises(LabelthriftError, match='has no "title" that --text-key could name'):
        read_dataset(saved(FULL), text_key="title,body")
    assert read_dataset(saved(FULL), text_key="title", is_test=True).texts[0] == TEXT


def test_spans_that_no_longer_fit_their_text_are_found_and_counted(saved):
    edited = [{"data": {"text": f"Now {TEXT}"}, "annotations": [annotation(1, 1, 9)]}]
    dataset = read_dataset(saved(edited))
    assert dataset.repairs == {Repair.MOVED: 3}
    assert [each.start - 4 for each in dataset.gold[0].spans] == [each.start for each in SPANS]


def test_a_label_in_another_case_is_the_same_label_and_a_note_says_so(saved):
    train = read_dataset(saved(conll()))
    test = read_dataset(saved(conll().replace("B-drug", "B-Drug", 1)))
    train, test = with_one_spelling([train, test])
    assert test.gold[0].spans == SPANS
    assert train.notes == ("The label 'Drug' is read as 'drug'.",)


def test_a_flat_export_keeps_single_choices_beside_several(saved):
    row = {"text": "a", "annotator": 1, "lead_time": 2}
    dataset = read_dataset(saved([row | {"topic": "x"}, row | {"topic": {"choices": ["x", "y"]}}]))
    assert [len(each.answers) for each in dataset.annotations] == [1, 2]


def test_a_link_may_join_two_controls_unless_one_is_chosen(saved):
    both = annotation(1, 1, 9, SPANS[:1], "events")["result"] + annotation(1, 1, 9)["result"][1:]
    result = [each | {"id": str(place)} for place, each in enumerate(both)]
    result.append({"type": "relation", "from_id": "0", "to_id": "1"})
    path = saved([{"data": {"text": TEXT}, "annotations": [{"result": result}]}])
    assert read_dataset(path, TaskType.RELATIONS).gold[0].answers[0].about == ((2, 12), (13, 20))
    assert read_dataset(path, TaskType.RELATIONS, "marks").repairs == {Repair.NOT_GIVEN: 1}
    asked = [(each.name, each.marked_in) for each in read_dataset(path).questions]
    assert asked == [("marks", ()), ("events", ()), ("relations", ("marks", "events"))]


def test_every_control_is_learned_unless_one_is_chosen_and_all_count_for_time(saved):
    both = annotation(1, 1, 9, SPANS[:1], "events")
    both["result"] += annotation(1, 1, 9, SPANS[1:])["result"]
    path = saved([{"data": {"text": TEXT}, "annotations": [both]}])
    assert [each.question for each in read_dataset(path).gold[0].spans] == [
        "events",
        "marks",
        "marks",
    ]
    assert unnamed(read_dataset(path, control="events").gold[0].spans) == SPANS[:1]
    assert unnamed(read_export(path).all_spans().gold[0].spans) == SPANS


@pytest.mark.parametrize(
    ("extra", "job", "answer"),
    [
        ({"from_name": "kind", "value": {"choices": ["x"]}}, TaskType.CHOICES, Answer((), "x")),
        (
            {"from_name": "kind", "value": {"start": 2, "end": 12, "choices": ["x"]}},
            TaskType.TYPING,
            Answer(((2, 12),), "x"),
        ),
        (
            {"type": "relation", "from_id": "1", "to_id": "0"},
            TaskType.RELATIONS,
            Answer(((2, 12), (13, 20)), "linked"),
        ),
    ],
)
def test_an_export_gives_the_answers_of_each_job(saved, extra, job, answer):
    marked = annotation(1, 1, 9)["result"]
    result = [each | {"id": str(place)} for place, each in enumerate(marked)] + [extra]
    path = saved([{"data": {"text": TEXT}, "annotations": [{"result": result}]}])
    assert unnamed(map(in_text_order, read_dataset(path, job).gold[0].answers)) == (answer,)


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("\n", "is empty"),
        ("[]", "no records"),
        ([FLAT[0], FLAT[1] | {"marks": "[{cut"}], '"marks" in record 2'),
        (conll().encode("utf-16"), "not UTF-8"),
        ("Just some words.\n", "is not JSON, a Label Studio CSV export, a table"),
        (conll() + "stray\n", "line 7"),
        ('{"text": "a", "labels": []}\n{"text": ', "line 2"),
        ([{"text": "a", "labels": ["x"]}, {"body": "b"}], "record 2, at text"),
        ({"text": "a", "entities": [[0, 9, "x"]]}, "from 0 to 9 in record 1"),
        ({"text": "a", "relations": [{"from": 1, "to": 2}]}, "ids of two of its entities"),
        ([{"data": {"text": "a"}}], "no submitted annotation"),
        ([{"data": {"image": 1}, "annotations": [{}]}], "--text-key"),
        ([{"data": {"text": "a"}, "annotations": [{"lead_time": "long"}]}], "lead_time"),
        ([{"text": "a", "mood": "calm", "annotator": 1, "lead_time": 2}], "--control"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_with_the_cause(saved, content, advice):
    path = saved(content)
    with pytest.raises(LabelthriftError) as error:
        read_dataset(path)
    assert str(path) in str(error.value)
    assert advice in str(error.value)


def test_spans_in_two_fields_each_stay_in_their_own(saved):
    def marked(tag, quote):
        return {"from_name": tag, "value": {"start": 2, "end": 6, "text": quote, "labels": ["x"]}}

    data = {"question": "A pump?", "answer": "A hose, and no more."}
    result = [marked("asked", "pump"), marked("told", "hose")]
    dataset = read_dataset(saved([{"data": data, "annotations": [{"result": result}]}]))
    quotes = {it.question: dataset.texts[0][it.start : it.end] for it in dataset.gold[0].spans}
    assert (quotes, dataset.repairs) == ({"asked": "pump", "told": "hose"}, {})
