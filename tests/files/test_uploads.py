import json

import pytest

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.limits import LARGEST_UPLOAD
from labelthrift.core.values import PART_BREAK, Span
from labelthrift.files.uploads import read_upload, upload_of
from labelthrift.labelstudio.config import parse_config
from labelthrift.labelstudio.layout import Layout
from labelthrift.training.head_start import HeadStart
from tests.support.configs import TEXT, choices, labels, view

TERMS = ("aspirin", "drug"), ("1,2-diol", "drug"), ("é b", "disease")


@pytest.mark.parametrize(
    "text",
    [
        'aspirin,drug\n"1,2-diol",drug\né b,disease',
        '\ufeffTerm, Label\r\n\r\naspirin , drug\r\n"1,2-diol",drug\r\n,\r\né b,disease\r\n',
        "sep=;\nterm;label;\naspirin;drug;\n1,2-diol;drug;\né b;disease;\naspirin;drug;",
        "note\tlabel\tterm\nx\tdrug\taspirin\n\tdrug\t1,2-diol\n\tdisease\té b\n",
        "Our list, by hand\n\nterm;label\naspirin;drug\nTerm;Label\n1,2-diol;drug\né b;disease\n",
        '{"label": "drug", "pattern": "aspirin"}\n{"label": "drug", "pattern": "1,2-diol"}\n'
        '{"label": "disease", "pattern": [{"lower": "é"}, {"ORTH": "b"}]}',
    ],
)
def test_a_term_list_is_read_as_people_save_it(text):
    assert upload_of("terms", "terms.csv", text.encode()).terms == TERMS


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("terms", b"a,b\n\nc\nd,e", "no label in line 3"),
        ("terms", b"a,b\n,d", "no term in line 2"),
        ("terms", b"a,b\n1,2-diol,drug\nc,d", "3 cells in line 2"),
        ("terms", b'a,b\n"c,d\ne,f', "quote in line 2"),
        ("terms", b"a,b\n" + b"x" * 201 + b",b", "over 200 characters in line 2"),
        ("terms", b'a,b\nc,"d\ne,f\n', "quote in line 2 that does not end"),
        ("terms", b"1,2-diol;drug\n2,3-diol;drug\n", "commas or by semicolons"),
        ("terms", b'{"label": "a", "pattern": [{"POS": "NOUN"}]}', "plain words in record 1"),
        ("terms", "".join(f"{it},a\n" for it in range(100_001)).encode(), "over 100,000 terms"),
        ("earlier", b'text,label\nOne,a\n"Two,b\nThree,a\nFour",b\n', "quote in line 3"),
        ("earlier", b'text,label\n"No" he said,a\nTwo,b\n', "quote in line 2"),
        (
            "earlier",
            b'text,label,day\n"One,a,1\nTwo,b,2\nThree",a,3\nFour,b,4\n',
            "quote in line 2",
        ),
        ("earlier", b"text,label,label\nOne,a,b\n", 'two columns called "label"'),
        ("earlier", b"text,label\n/data/upload/3/a b.txt,a\n", "names of files"),
        ("terms", b"term,label\n", "has no terms"),
        ("terms", "é,b".encode("utf-16"), "not UTF-8"),
        ("terms", b" " * (LARGEST_UPLOAD + 1), "over 10 MB"),
        ("earlier", b'{"text": "a", "labels": ["b"]}\n{"text": }', "line 2"),
        ("earlier", b'{"body": "a", "labels": ["b"]}', 'Call the columns "text" and "label"'),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_named_with_its_line(option, content, message):
    with pytest.raises(LabelthriftError, match=f"^own.csv .*{message}") as refused:
        upload_of(option, "own.csv", content)
    assert "--" not in str(refused.value)


def test_earlier_labels_come_in_any_format_that_simulate_reads(tmp_path):
    (tmp_path / "old.conll").write_text("Take\tO\naspirin\tB-drug\n\nRest\tO\n")
    first, second = read_upload("earlier", tmp_path / "old.conll").texts
    assert (first.text, first.spans, second.spans) == ("Take aspirin", (Span(5, 12, "drug"),), ())
    with pytest.raises(LabelthriftError, match="cannot be read"):
        read_upload("earlier", tmp_path / "missing")


def test_a_bad_line_is_named_although_it_looks_like_a_flag():
    with pytest.raises(LabelthriftError, match="line 21"):
        upload_of("earlier", "old.conll", b"Take O\naspirin B-drug\n" * 10 + b"--\n")


def test_earlier_records_keep_their_classes_beside_their_spans():
    record = b'{"text": "Take aspirin", "label": "advice", "entities": [[5, 12, "drug"]]}'
    upload = upload_of("earlier", "old.jsonl", record)
    (text,) = upload.texts
    assert (text.spans, [it.label for it in text.answers]) == ((Span(5, 12, "drug"),), ["advice"])
    assert upload.notes == ()


YES_OR_NO = view(TEXT, choices("Yes", "No", name="toxic"), choices("Yes", "No", name="spam"))


def start_from(content, config, control=None, renames=None):
    schema, whole = parse_config(config, 1, control), parse_config(config, 1)
    layout = Layout(schema.sources, tuple(each.name for each in whole.questions))
    content = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
    upload = upload_of("earlier", "old", content.encode(), layout)
    return HeadStart.of([upload], schema.questions, renames)


def taught(start):
    return [[(it.question, it.label) for it in each.marks] for each in start.annotations]


def exported(data, **answers):
    result = [{"from_name": name, "value": {"choices": [it]}} for name, it in answers.items()]
    return {"data": data, "annotations": [{"result": result}]}


@pytest.mark.parametrize(
    "content",
    [
        "Text,Spam\nBuy now,yes\nHello,No\n",
        [{"text": "Buy now", "spam": "Yes"}, {"text": "Hello", "spam": "No"}],
        [exported({"text": "Buy now"}, spam="Yes"), exported({"text": "Hello"}, spam="No")],
        "annotator,lead_time,text,spam\n1,4,Buy now,Yes\n1,4,Hello,No\n",
    ],
    ids=["table", "records", "export", "flat export"],
)
def test_an_answer_teaches_only_its_own_question(content):
    assert taught(start_from(content, YES_OR_NO)) == [[("spam", "Yes")], [("spam", "No")]]
    assert taught(start_from(content, YES_OR_NO, control="toxic")) == []


def test_an_answer_that_fits_two_questions_teaches_neither():
    start = start_from("text,label\nBuy now,Yes\nHello,No\n", YES_OR_NO)
    assert (start.is_ambiguous, start.tasks) == (True, ())
    assert "could answer any of toxic, spam" in start.notes[0]


@pytest.mark.parametrize(
    "content",
    [
        "title,text,kind\nOn rest,It helps.,a\n",
        [{"title": "On rest", "text": "It helps.", "label": "a"}],
        [exported({"title": "On rest", "text": "It helps.", "unseen": "Words " * 9}, kind="a")],
    ],
    ids=["table", "records", "export"],
)
def test_every_field_that_the_project_shows_is_read(content):
    start = start_from(content, view('<Header value="$title"/>', TEXT, choices("a", "b")))
    assert [each.text for each in start.tasks] == [f"It helps.{PART_BREAK}On rest"]


def test_shown_names_and_old_names_are_read_as_the_labels():
    config = view(TEXT, choices("Refund", "Late").replace('"Refund"', '"Refund" alias="T1"'))
    start = start_from("text,label\nOne,refund\nTwo,Slow\n", config, renames={"Slow": "Late"})
    assert taught(start) == [[("kind", "T1")], [("kind", "Late")]]


def test_a_row_of_tokens_keeps_its_text_and_its_class():
    row = {"text": "Take aspirin.", "tokens": ["Take", "aspirin", "."], "label": "good"}
    config = view(TEXT, labels("Pain drug"), choices("good", "bad"))
    start = start_from(
        [row | {"ner_tags": ["O", "B-Pain_drug", "O"]}, {**row, "tokens": None}], config
    )
    assert start.tasks[0].text == "Take aspirin."
    assert taught(start) == [[("ner", "Pain drug"), ("kind", "good")], [("kind", "good")]]
    assert [each.unjudged for each in start.annotations] == [(), ("Pain drug",)]


def test_offsets_stay_right_where_the_project_shows_more_than_the_field():
    config = view('<Text name="t" value="Review: $text"/>', labels("Drug"))
    start = start_from([{"text": "Aspirin works", "entities": [[0, 7, "Drug"]]}], config)
    (span,) = start.annotations[0].spans
    assert start.tasks[0].text[span.start : span.end] == "Aspirin"


def test_a_records_own_fields_do_not_replace_its_labels():
    config = view(TEXT, choices("True", "No", name="spam"), choices("a", "b", name="label"))
    record = {"text": "Hello", "spam": True, "label": "a", "scores": {"a": 0.2, "b": 0.8}}
    assert taught(start_from([record], config)) == [[("spam", "True"), ("label", "a")]]


def test_prodigys_reject_is_no_answer_to_a_question_that_is_called_label():
    verdicts = [("One", "a", "accept"), ("Two", "b", "reject")]
    records = [{"text": text, "label": label, "answer": said} for text, label, said in verdicts]
    start = start_from(records, view(TEXT, choices("a", "b", name="label")))
    assert taught(start) == [[("label", "a")], []]


def test_a_cell_may_list_several_classes():
    config = view(TEXT, choices("A", "B", choice="multiple"))
    start = start_from('text\tlabel\nOne\tA, B\nTwo\t["A","B"]\n', config)
    assert taught(start) == [[("kind", "A"), ("kind", "B")]] * 2


def test_a_term_that_looks_like_a_header_costs_no_other():
    assert len(upload_of("terms", "own", b"a,Drug\nword,Category\nb,Drug\n").terms) == 3
