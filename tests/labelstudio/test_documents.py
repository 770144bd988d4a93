import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelthrift.core.limits import LONGEST_TEXT
from labelthrift.core.repairs import Repair
from labelthrift.core.values import Span
from labelthrift.labelstudio.documents import Document, document_of, extent_of
from labelthrift.labelstudio.quotes import located
from labelthrift.labelstudio.schema import DataTag, SourceKind
from labelthrift.labelstudio.suggestions import span_region
from labelthrift.labelstudio.task_data import SetAside, why_unusable

PLAIN = DataTag("t", "$text")
HTML = DataTag("t", "$text", SourceKind.HTML)
TURNS = DataTag("t", "$text", SourceKind.TURNS)
PAGE = (
    "<style>p{}</style><h1>Stock</h1><p>🙂 The <!-- a -->ham<b>mer</b><br>is"
    "<script>x</script> in</p>"
)
DIALOGUE = [{"author": "A", "text": "Hello"}, {"author": "B", "text": "🙂 A hammer"}]


def span_in(document, quote, source="t"):
    start = document.text.rindex(quote)
    return span_region(Span(start, start + len(quote), "A", "ner"), document.text, source, "labels")


def placed(document, value, source="t"):
    result, problems = located([{"from_name": "ner", "value": value}], document, {"ner": source})
    return [document.text[slice(*extent_of(each))] for each in result], list(problems)


@pytest.mark.parametrize(
    ("data", "value", "expected"),
    [
        ({"note": {"body": ["a", "fever"]}}, "$note.body[1]", "fever"),
        ({"$undefined$": "fever"}, "$text", "fever"),
        ({"my text": "fever"}, "$my text", "fever"),
        ({"a": "fever", "b": 39}, "Note: $a of $b", "Note: fever of 39"),
        ({"text": "a\x00b\ud800\ufdd0"}, "$text", "a\ufffdb\ufffd\ufffd"),
        ({"text": " \r\n"}, "$text", SetAside.NO_TEXT),
        ({"text": 38.5}, "$text", SetAside.NO_TEXT),
        ({}, "$text", SetAside.NO_TEXT),
        ({"text": "x" * (LONGEST_TEXT + 1)}, "$text", SetAside.TOO_LONG),
    ],
)
def test_a_tasks_text_is_found_or_the_task_is_set_aside(data, value, expected):
    text = document_of(data, [DataTag("t", value)]).text
    assert (why_unusable(text) or text) == expected


@pytest.mark.parametrize(
    ("source", "value", "words"),
    [
        (HTML, PAGE, "Stock 🙂 The hammer is in"),
        (HTML, "<div>" * 250 + "deep", "deep"),
        (TURNS, DIALOGUE, "Hello 🙂 A hammer"),
        (DataTag("t", "$text", SourceKind.FIELDS), {"name": "Saw", "sizes": [3, None]}, "Saw 3"),
    ],
)
def test_only_what_is_shown_is_read(source, value, words):
    assert Document.of([source], [value]).text.split() == words.split()


@pytest.mark.parametrize(
    ("sources", "values", "place"),
    [
        (
            [HTML],
            [PAGE],
            {"start": "/p[1]/text()[1]", "startOffset": 7, "end": "/p[1]/b[1]/text()[1]"}
            | {"endOffset": 3, "globalOffsets": {"start": 11, "end": 17}},
        ),
        ([TURNS], [DIALOGUE], {"start": "1", "startOffset": 5, "end": "1", "endOffset": 11}),
        ([DataTag("q", "$q"), PLAIN], ["Which hammer?", "🙂 A hammer"], {"start": 4, "end": 10}),
    ],
)
def test_a_span_goes_to_the_editors_offsets_and_back(sources, values, place):
    document = Document.of(sources, values)
    (shown,) = document.for_editor([span_in(document, "hammer")])
    assert shown["value"] == place | {"text": "hammer", "labels": ["A"]}
    assert placed(document, place) == (["hammer"], [])


@pytest.mark.parametrize(
    "place",
    [
        {"start": "/p", "startOffset": 7, "end": "/p[1]", "endOffset": 13},
        {"start": "/x", "startOffset": 0, "end": "/x", "endOffset": 0}
        | {"globalOffsets": {"start": 11, "end": 17}},
    ],
    ids=["an element's path", "a path that leads nowhere"],
)
def test_other_ways_to_address_html_are_understood(place):
    assert placed(Document.of([HTML], [PAGE]), place) == (["hammer"], [])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"start": 8, "end": 18, "text": "red\\nhammer"}, (["red\r\nHammer"], [Repair.MOVED])),
        ({"start": 10, "end": 21, "text": "red hammer"}, (["red\r\nHammer"], [])),
        ({"start": 10, "end": 13}, (["red"], [])),
        ({"start": 10, "end": 13, "text": "kettle"}, ([], [Repair.LOST])),
    ],
)
def test_a_span_is_found_by_the_words_that_it_quotes(value, expected):
    assert placed(Document("Note\r\n\r\nA red\r\nHammer"), value) == expected


def test_a_repeated_word_is_found_where_the_drift_of_earlier_spans_points():
    lines = [f"{number:02} cup" for number in range(8)]
    text, unix = "\r\n".join(lines), "\n".join(lines)
    starts = [unix.index(line) + 3 for line in lines]
    result = [
        {"from_name": "n", "value": {"start": it, "end": it + 3, "text": "cup"}} for it in starts
    ]
    found, _ = located(result, Document(text), {"n": "t"})
    assert [each["value"]["start"] for each in found] == [text.index(it) + 3 for it in lines]


@given(
    st.lists(
        st.sampled_from(["<p>", "</p>", "<b>", "<br>", "<td>", "<!--c-->", "a🙂", " ", "&amp;"])
    )
)
def test_every_letter_of_any_page_has_an_address(parts):
    document = Document.of([HTML], ["".join(parts)])
    for at in (at for at, letter in enumerate(document.text) if not letter.isspace()):
        region = span_region(Span(at, at + 1, "A"), document.text, "t", "labels")
        assert document.extent("t", document.for_editor([region])[0]["value"]) == (at, at + 1)


@pytest.mark.parametrize(
    ("text", "start", "expected"),
    [("aaaa\r\n" * 6 + "US is thus", 41, ["US"]), ("He discussed it in France", 0, [])],
)
def test_a_quote_is_not_found_inside_another_word(text, start, expected):
    assert placed(Document(text), {"start": start, "end": start + 2, "text": "US"})[0] == expected


@pytest.mark.parametrize(
    ("text", "covered", "quote"),
    [
        ("After a year in Lisbon, he left", "Lisbon", "sbon"),
        ("So Rafael Fischer left", "Rafael Fischer", "fael Fisch"),
        ("It is an inn in Jordan", "Jordan", "an"),
        ("A day in Málaga", "Málaga", "Málag"),
        ("Ask Mr O'Brien", "O'Brien", "Brien"),
        ("他在北京大学工作", "北京大学", "京大"),
        ("वह दिल्ली गया", "दिल्ली", "दिल्ल"),
        ("It broke. We sent it back.", "We sent it back.", "sent"),
    ],
)
def test_offsets_that_the_editor_widened_overrule_their_quote(text, covered, quote):
    start = text.index(covered)
    value = {"start": start, "end": start + len(covered), "text": quote}
    assert placed(Document(text), value) == ([covered], [])


@pytest.mark.parametrize(
    ("text", "end", "quote"),
    [
        ("Lisbon, at last", 7, "Lisbon"),
        ("Пётр был тут", 8, "Пётр"),
        ("北京大学的学生", 6, "北京"),
        ("Lisbon soon fell", 11, "Lisbon"),
    ],
    ids=["an inclusive end", "bytes", "bytes without spaces", "a word too many"],
)
def test_offsets_that_were_miscounted_do_not_overrule_their_quote(text, end, quote):
    value = {"start": 0, "end": end, "text": quote}
    assert placed(Document(text), value) == ([quote], [Repair.MOVED])
