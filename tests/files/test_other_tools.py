"""Files as other tools and spreadsheets save them."""

import json

import pytest
import spacy
from spacy.tokens import DocBin

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import TaskType
from labelthrift.core.values import PART_BREAK, Span
from labelthrift.files.reader import read_dataset

TEXT, SPANS = "Ada saw New York", (Span(0, 3, "PER"), Span(8, 16, "LOC"))
ROWS = [("Fine, thanks", "good"), ("It broke", "bad"), ("Works well", "good"), ("So late", "bad")]


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, **flags):
        if isinstance(content, list):
            content = "\n".join(map(json.dumps, content))
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_dataset(tmp_path / "file", **flags)

    return save_and_read


def classes(dataset):
    return [
        (dataset.texts[task], *(it.label for it in each.marks))
        for task, each in dataset.gold.items()
    ]


def table(header, line):
    return header + "".join(line.format(text, label, at) for at, (text, label) in enumerate(ROWS))


@pytest.mark.parametrize(
    "content",
    [
        table("text,category\n", '"{}",{}\n'),
        table("\ufeffsep=;\r\nId;Mood;Review\r\n", "{2};{1};{0}\r\n;;\r\n"),
        table("", "{1}\t{0}\n"),
        table("text\tbody\n", "{1}\t{0}\n"),
        table("annotation_id,annotator,id,lead_time,mood,text\n", '{2},1,{2},4,{1},"{0}"\n'),
        table("annotator;lead_time;text;body\n", "1;4;{1};{0}\n"),
    ],
    ids=["CSV", "spreadsheet", "no header", "misleading name", "export", "misleading export"],
)
def test_the_columns_of_texts_and_classes_are_found(read, content):
    assert classes(read(content)) == ROWS


def test_an_unclear_table_lists_its_columns_and_the_advice_works(read):
    content = table("body\tmood\tsame\n", "{0}\t{1}\t{1}\n")
    with pytest.raises(LabelthriftError, match=r"columns body, mood, same.*--control"):
        read(content)
    assert classes(read(content, control="MOOD", text_key="body")) == ROWS
    records = [{"body": text, "mood": label} for text, label in ROWS]
    assert classes(read(records, control="mood", text_key="body")) == ROWS


@pytest.mark.parametrize("header", ["label,id,text\n", "mood,id,text,annotator,lead_time\n"])
@pytest.mark.parametrize("last", ['bad,9,"It bro', "bad,9"])
def test_a_table_that_is_cut_off_is_refused(read, header, last):
    line = '{1},{2},"{0}"' + ",1,4" * ("annotator" in header) + "\n"
    with pytest.raises(LabelthriftError, match=r"cut off in line 6|line 6 .* cut off"):
        read(table(header, line) + last)


@pytest.mark.parametrize("texts", ["topic_text", "topic text"])
def test_a_column_of_classes_may_be_named_like_the_start_of_the_texts(read, texts):
    content = table(f"{texts}\ttopic\n", "{0}\t{1}\n")
    assert classes(read(content)) == ROWS
    assert classes(read(content, control="topic", text_key=texts)) == ROWS


def test_a_spreadsheets_numbers_are_read(read):
    dataset = read("annotator;lead_time;label;text\n1;4,5;a;One\n1;N/A;b;Two\n")
    assert [each.lead_time for each in dataset.annotations] == [4.5, None]


def docbin():
    doc = spacy.blank("en")(TEXT)
    doc.ents = [doc.char_span(each.start, each.end, each.label) for each in SPANS]
    return DocBin(docs=[doc]).to_bytes()


@pytest.mark.parametrize(
    "content",
    [
        [{"text": TEXT, "label": [[0, 3, "PER"], [8, 16, "LOC"]]}],
        [
            {
                "text": TEXT,
                "entities": [
                    {"start_offset": it.start, "end_offset": it.end, "label": it.label}
                    for it in SPANS
                ],
            }
        ],
        [{"tokens": TEXT.split(), "ner_tags": ["B-PER", "O", "B-LOC", "I-LOC"]}],
        docbin(),
        "Ada\tPER\nsaw\tO\nNew\tLOC\nYork\tLOC\n\n" + "and\tO\n" * 4,
    ],
    ids=["doccano", "doccano with offsets", "Hugging Face", "DocBin", "IO"],
)
def test_spans_are_read_from_every_tool(read, content):
    dataset = read(content)
    assert (dataset.job, dataset.texts[0], dataset.gold[0].spans) == (TaskType.SPANS, TEXT, SPANS)


def test_tags_without_names_get_some(read):
    assert read("Ada B\nsaw O\nNew B\nYork I\n").gold[0].spans[1] == Span(8, 16, "entity")
    numbered = read([{"tokens": TEXT.split(), "ner_tags": [1, 0, 5, 6]}])
    assert numbered.gold[0].spans == (Span(0, 3, "1"), Span(8, 16, "3"))
    assert "names are not known" in numbered.notes[0]
    with pytest.raises(LabelthriftError, match="do not follow the usual order"):
        read([{"tokens": TEXT.split(), "ner_tags": [2, 0, 1, 3]}])


def test_only_records_that_somebody_judged_are_examples(read):
    spans = [{"start": 0, "end": 3, "label": "PER"}]
    verdicts = [{"spans": spans, "answer": each} for each in ("accept", "reject", "ignore")]
    others = [{"answer": "accept"}, {"label": []}, {}]
    dataset = read([{"text": TEXT} | each for each in (*verdicts, *others)])
    assert {task: len(each.spans) for task, each in dataset.gold.items()} == {0: 1, 3: 0, 4: 0}
    assert [note[-2:] for note in dataset.notes] == ["2.", "1."]


def test_of_two_columns_of_tags_either_can_be_learned(read):
    content = "Ada\tB-PER\tO\nsaw\tO\tB-verb\n"
    assert "columns 2 and 3 hold tags. Column 3 is learned" in read(content).notes[0]
    assert read(content, control="2").gold[0].spans == SPANS[:1]


@pytest.mark.parametrize("header", ["text\tlabel\n", "Our reviews\n\nReview\tMood\n"])
@pytest.mark.parametrize("last", ['The 5" screen', 'It is 5"', "No quote"])
def test_a_stray_quote_between_tabs_is_part_of_its_text(read, header, last):
    rows = [('"Never again, he said', "bad"), *ROWS, (last, "good")]
    assert classes(read(header + "".join(f"{text}\t{label}\n" for text, label in rows))) == rows


@pytest.mark.parametrize("title", ["Our reviews\n", "Our reviews,\n,\n", "Saved,today\n"])
def test_titles_above_the_header_and_a_repeated_header_are_no_data(read, title):
    line = '"{}",{}\n'
    assert (
        classes(read(table(f"{title}text,label\n", line) + table("text,label\n", line))) == 2 * ROWS
    )


def test_a_quoted_text_may_have_lines_and_separators(read):
    rows = [("Hello,\nYes, it broke.\nYes, good", "good"), *ROWS]
    assert classes(read("text,label\n" + "".join(f'"{a}",{b}\n' for a, b in rows))) == rows


def test_a_class_is_learned_from_every_field_of_prose(read):
    rows = [(f"A title of text {at}", f"Some words in text {at}", "ab"[at % 2]) for at in range(4)]
    content = "title,body,kind\n" + "".join(f"{','.join(row)}\n" for row in rows)
    expected = f"Some words in text 0{PART_BREAK}A title of text 0"
    assert read(content).texts[0] == read(content, text_key="body,title").texts[0] == expected


def test_prodigys_reject_of_a_class_is_a_no_to_that_class_alone(read):
    asked = [("a", "SPORT", "accept"), ("b", "SPORT", "reject"), ("c", "FOOD", "accept")]
    asked += [("a", "FOOD", "reject"), ("d", "FOOD", "ignore")]
    dataset = read([{"text": text, "label": label, "answer": it} for text, label, it in asked])
    assert classes(dataset) == [("a", "SPORT"), ("b",), ("c", "FOOD")]
    assert [each.unjudged for each in dataset.annotations] == [(), ("FOOD",), ("SPORT",)]
    rejected = {"text": "b", "label": "SPORT", "answer": "reject"}
    assert classes(read([rejected], control="label")) == [("b",)]


def test_prodigys_options_have_their_names_and_its_highlights_are_no_spans(read):
    options = [{"id": 0, "text": "Finance"}, {"id": "SPORT", "text": "Any sport"}]
    task = {"text": TEXT, "options": options, "spans": [{"start": 0, "end": 3, "pattern": 7}]}
    dataset = read([task | {"accept": [0, "SPORT"], "answer": "accept"}])
    assert (dataset.job, classes(dataset)) == (TaskType.CHOICES, [(TEXT, "Finance", "SPORT")])


@pytest.mark.parametrize("in_one_list", [True, False])
def test_spacys_pairs_are_read(read, in_one_list):
    pairs = [[TEXT, {"entities": [[0, 3, "PER"], [8, 16, "LOC"]]}]] * 2
    dataset = read(json.dumps(pairs) if in_one_list else pairs)
    assert [each.spans for each in dataset.annotations] == [SPANS, SPANS]
    assert classes(read([[TEXT, {"cats": {"a": 1.0, "b": 0.0}}]])) == [(TEXT, "a")]
