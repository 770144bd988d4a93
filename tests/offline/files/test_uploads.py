import pytest

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.limits import LARGEST_UPLOAD
from labelthrift.core.values import Span
from labelthrift.offline.files.uploads import read_upload, upload_of

TERMS = ("aspirin", "drug"), ("1,2-diol", "drug"), ("é b", "disease")


@pytest.mark.parametrize(
    "text",
    [
        'aspirin,drug\n"1,2-diol",drug\né b,disease',
        '\ufeffTerm, Label\r\n\r\naspirin , drug\r\n"1,2-diol",drug\r\n,\r\né b,disease\r\n',
        "sep=;\nterm;label;\naspirin;drug;\n1,2-diol;drug;\né b;disease;\naspirin;drug;",
        "note\tlabel\tterm\nx\tdrug\taspirin\n\tdrug\t1,2-diol\n\tdisease\té b\n",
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
        ("terms", b'a,b\n"c,d\ne,f', "no label in line 2"),
        ("terms", b"a,b\n" + b"x" * 201 + b",b", "over 200 characters in line 2"),
        ("terms", b'a,b\nc,"d\ne,f\n', "quote that does not end in line 2"),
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
