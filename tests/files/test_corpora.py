"""Corpora and workbooks are read as what they are, or refused as what they are."""

import gzip
import json
import tarfile
import zipfile
from io import BytesIO

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import TaskType
from labelthrift.core.values import Span
from labelthrift.files.reader import read_dataset, read_export
from labelthrift.files.uploads import read_upload, upload_of

TEXT = "Ada saw New York"
SPANS = (Span(0, 3, "PER"), Span(8, 16, "LOC"))
TAGS = ["B-PER", "O", "B-LOC", "I-LOC"]
ROWS = [("Fine,\n\tthanks", "good"), ('A 5" crack', "bad"), ("Works", "good"), ("So late", "bad")]


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, reader=read_dataset, **flags):
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return reader(tmp_path / "file", **flags)

    return save_and_read


def sentences(line, tags=TAGS, above=""):
    """The same sentence three times, with a line for each word."""
    words = enumerate(zip(TEXT.split(), tags, strict=True), 1)
    lines = "".join(line.format(id=number, word=word, tag=tag) for number, (word, tag) in words)
    return f"{above}{lines}\n" * 3


def conllu(misc, above="# sent_id = 1\n"):
    return sentences("{id}\t{word}\t_\tX\t_\t_\t0\tdep\t_\t" + misc + "\n", above=above)


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := BytesIO())
    return saved.getvalue()


HEADED = "TOKEN\tOUTER\tINNER\tMISC\n" + sentences("{word}\t{tag}\tO\t_\n")
TAGGED = {
    "a header": HEADED,
    "a header and a blank line": "word tag\r\n\r\n" + sentences("{word} {tag}\r\n"),
    "a header for each sentence": sentences("{word}\t{tag}\n", above="Wort\tNE\n"),
    "bare labels": "token\tlabel\n"
    + sentences("{word}\t{tag}\n", ["PER", "O", "LOC", "LOC"])
    + "so\tO\n" * 9,
    "ids first": "doc\tid\ttoken\tner\n" + sentences("d1\tw{id}\t{word}\t{tag}\n"),
    "ids first, and no header": sentences("d1\t{id}\t{word}\t{tag}\n"),
    "sentence numbers in place of blank lines": "sent_id\tword\ttag\n"
    + "".join(
        f"{n}\t{word}\t{tag}\n" for n in "123" for word, tag in zip(TEXT.split(), TAGS, strict=True)
    ),
    "CoNLL-U without an empty column": conllu("NE={tag}|Sex=M", above="").replace("_", "x"),
    "a few inner entities": sentences("{word}\t{tag}\tO\n") + "York\tB-LOC\tB-LOC\n",
    "CoNLL-U": conllu("name={tag}"),
    "CoNLL-U without O": conllu("SpaceAfter=No|NE={tag}", above="").replace("|NE=O", ""),
    "CoNLL-U with bare tags": conllu("{tag}").replace("\n", "\r\n"),
    "CoNLL-U with a Mac's line ends": conllu("NE={tag}").replace("\n", "\r"),
    "CoNLL-U with a contraction": conllu("NER={tag}", above="1-2\tAdasaw" + "\t_" * 8 + "\n"),
    "CoNLL-U Plus": "# global.columns = ID FORM NE\n"
    + sentences("{id}\t{word}\t{tag}\n").replace("\tO", "\t*"),
    "a workbook": workbook(words=[line.split("\t") for line in HEADED.splitlines()]),
}


@pytest.mark.parametrize("content", TAGGED.values(), ids=TAGGED)
def test_tagged_words_give_their_sentences_and_entities(read, content):
    dataset = read(content)
    assert [(dataset.texts[task], dataset.gold[task].spans) for task in range(3)] == [
        (TEXT, SPANS)
    ] * 3


def test_conllu_keeps_its_own_text_and_its_documents(read):
    dataset = read(conllu("NE={tag}", above="# newdoc id = a\n# text = Ada saw NewYork\n"))
    assert (dataset.texts[0], dataset.gold[0].spans[1]) == ("Ada saw NewYork", Span(8, 15, "LOC"))
    assert len(set(dataset.documents.values())) == 3


@pytest.mark.parametrize("control", ["outer", "2"])
def test_a_column_of_tags_is_named_by_its_header_or_its_number(read, control):
    content = HEADED.replace("\tO\t_", "\tB-x\t_")
    assert read(content).gold[0].spans != SPANS
    assert read(content, control=control, text_key="TOKEN").gold[0].spans == SPANS


def test_a_field_of_records_is_read_as_what_it_holds(read):
    record = {"text": TEXT, "tokens": TEXT.split(), "ner_tags": ["O"] * 4, "fine": TAGS}
    content = json.dumps(record | {"found": [[0, 3, "PER"]], "mood": "calm"})
    assert read(content, control="fine").gold[0].spans == SPANS
    assert read(content, control="found").gold[0].spans == SPANS[:1]
    assert read(content, control="mood").job is TaskType.CHOICES


@pytest.mark.parametrize("flag", ["control", "text_key"])
@pytest.mark.parametrize(
    "content",
    [
        HEADED,
        sentences("{word} {tag}\n"),
        conllu("name={tag}"),
        json.dumps({"text": TEXT, "label": "a"}),
        json.dumps({"tokens": TEXT.split(), "ner_tags": TAGS}),
        workbook(rows=[("text", "label"), *ROWS]),
    ],
    ids=["header", "CoNLL", "CoNLL-U", "records", "tokens", "workbook"],
)
def test_an_unknown_name_is_refused_unless_the_file_is_only_tested_on(read, content, flag):
    with pytest.raises(LabelthriftError, match=r'has no "nope" that --.* one of \w'):
        read(content, **{flag: "nope"})
    tested = read(content, is_test=True, **{flag: "nope"})
    assert tested.gold == read(content).gold
    assert '"nope"' in tested.notes[0]


def test_a_workbook_is_read_like_its_table(read):
    numbered = [(text, label == "good" or 0.0) for text, label in ROWS]
    for rows, classes in ((ROWS, ["good", "bad"]), (numbered, ["True", "0"])):
        dataset = read(
            workbook(about=[["By us"]], data=[["Tickets"], [], ("Text", "Label"), *rows])
        )
        assert list(dataset.texts.values()) == [text for text, _ in ROWS]
        assert [labelled.answers[0].label for labelled in dataset.annotations] == classes * 2


def test_an_export_and_a_list_of_terms_may_be_workbooks(read):
    rows = [("annotator", "lead_time", "text"), (1, 4.5, "One")]
    assert read(workbook(export=rows), read_export).submitted[0][1].lead_time == 4.5
    terms = workbook(terms=[("1,2-diol", "drug"), ("rash", "sign")])
    assert upload_of("terms", "terms.xlsx", terms).terms == (("1,2-diol", "drug"), ("rash", "sign"))


def written(write):
    write(saved := BytesIO())
    return saved.getvalue()


def as_zip(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("train.conll", HEADED)


def as_tar(file):
    with tarfile.open(fileobj=file, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("train.conll"))


MENTIONS = "7\t8\t16\tNew York\tLOC\n7\t20\t23\tBob\tPER\n" * 3
REFUSED = [
    ("T1\tPER 0 3\tAda\nT2\tLOC 8 16\tNew York\n", "brat"),
    (f"<collection>\n<text>{TEXT}, twice</text>\n<text>Or, not</text></collection>\n", "XML"),
    (f"<c><text>{TEXT}, twice; or not</text></c>", "XML"),
    ("| text | label |\n|:--|--|\n| Fine | good |\n| Late | bad |\n", "Markdown"),
    ("#FORMAT=WebAnno TSV 3.3\n\n" + sentences("1-{id}\t0-3\t{word}\t_\n"), "WebAnno"),
    ("__label__good Fine, thanks\n__label__bad Late, again\n", "fastText"),
    ("% Ours\n@RELATION r\n@DATA\n" + "Fine,good\nLate,bad\n" * 3, "ARFF"),
    (conllu("_"), "CoNLL-U, and has no entity tags"),
    (conllu("NE={tag}") + "x\tBob" + "\t_" * 8, "not valid CoNLL-U"),
    (sentences("{word}\t{tag}\n", ["NOUN", "VERB", "NOUN", "NOUN"]), "a word on each line"),
    (sentences("{word}\t{tag}\r\n", ["DET"] * 4).replace("\n\n", "\n\r\n"), "but no entity tags"),
    ("sentence,word,tag\n" + sentences("1,{word},{tag}\n"), "tags of words"),
    ("text\tlabel\n" + f"{TEXT}\t{' '.join(TAGS)}\n" * 3, "tags of words"),
    (MENTIONS, "offsets"),
    ("text,start,end,label\n" + f"{TEXT},0,3,PER\n{TEXT},8,16,LOC\n", "offsets"),
    ("text;label\n" + f"{TEXT};[(0, 3, 'PER')]\n", "offsets"),
    ("".join(f"On day {day} it rained, so {day} of us left\n" for day in range(9)), "no column"),
    (written(lambda file: pq.write_table(pa.table({"text": [TEXT]}), file)), "Parquet"),
    (gzip.compress(HEADED.encode()), "archive"),
    (written(as_zip), "archive"),
    (written(as_tar), "archive"),
    (workbook(train=ROWS, test=ROWS), 'the sheets "train" and "test"'),
    (workbook(rows=ROWS)[:-99], "damaged"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_any_other_format_is_refused_for_what_it_is_and_no_flag_is_advised(read, content, cause):
    with pytest.raises(LabelthriftError, match=cause) as refusal:
        read(content)
    assert "--" not in str(refusal.value)
    for control in "12345":
        with pytest.raises(LabelthriftError):
            read(content, control=control, text_key="1")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_pubtator_is_read(read, line_end):
    lines = [f"7|t|{TEXT}", "7|a|By Bob", "7\t8\t16\tNew York\tLOC\tD1", "7\t20\t23\tBob\tPER"]
    lines += ["7\tCID\tD1\tD2", "", "8|t|Nothing", "8|a|", ""]
    dataset = read("\ufeff" + line_end.join(lines))
    assert dataset.texts == {0: f"{TEXT}\nBy Bob", 1: "Nothing\n"}
    assert [work.spans for work in dataset.annotations] == [(SPANS[1], Span(20, 23, "PER")), ()]


@pytest.mark.parametrize(("saved", "counted"), [("\n", "\n"), ("\r\n", "\n"), ("\r\n", "\r\n")])
def test_a_brat_folder_is_read(tmp_path, saved, counted):
    with pytest.raises(LabelthriftError, match="is a folder without brat's"):
        read_dataset(tmp_path)
    start = len(f"Title{counted}")
    entities = (
        f"T1\tPER {start} {start + 3}\tAda",
        f"T2\tLOC {start + 8} {start + 11};{start + 12} {start + 16}\tNew York",
    )
    (tmp_path / "one.ann").write_bytes(
        saved.join([*entities, "R1\tsaw Arg1:T1 Arg2:T2", "#1\tNote T1\tx"]).encode()
    )
    with pytest.raises(LabelthriftError, match=r"one\.txt"):
        read_dataset(tmp_path)
    (tmp_path / "one.txt").write_bytes(f"\ufeffTitle{saved}{TEXT}".encode())
    dataset = read_dataset(tmp_path)
    (work,) = dataset.annotations
    assert [dataset.texts[0][span.start : span.end] for span in work.spans] == ["Ada", "New York"]
    assert [answer.label for answer in work.answers] == ["saw"]
    assert len(read_upload("earlier", tmp_path).texts) == 1


@pytest.mark.parametrize("labels", ["OS", "SM"])
def test_classes_that_look_like_tags_are_classes(read, labels):
    rows = (f"This is text number {number}\t{labels[number % 2]}\n" for number in range(6))
    assert read("text\tlabel\n" + "".join(rows)).job is TaskType.CHOICES
