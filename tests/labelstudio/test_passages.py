import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelthrift.core.passages import passages_of
from labelthrift.labelstudio.config import parse_config
from labelthrift.labelstudio.passages import (
    can_be_split,
    moved,
    passages_config,
    result_within,
    uncuttable,
)
from tests.support.studio_api import region

LONG = "The patient was seen at the clinic again on the morning after that"
PIECES = [
    LONG,
    ". ",
    ".",
    "!",
    "\r\n",
    "\n\n",
    " ",
    "e\u0301",
    "\u0301",
    "👩‍👩‍👧",
    "你好。",
    "Dr. ",
    "- ",
]


def cut(text, language="en", spans=()):
    return [text[start:end] for start, end in passages_of(text, language, spans)]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(), min_size=1).map("".join).filter(len), st.data()
)
def test_splitting_and_joining_gives_back_every_span_and_link(text, data):
    places = st.sets(st.integers(0, len(text)), min_size=2, max_size=2).map(sorted)
    result = [
        region(text, start, end, "x") | {"id": f"r{number}"}
        for number, (start, end) in enumerate(data.draw(st.lists(places, max_size=4)))
    ]
    if result[1:]:
        result.append({"type": "relation", "from_id": "r0", "to_id": "r1"})
    joined = []
    passages = passages_of(text, "en", uncuttable(result))
    for start, end in passages:
        of_passage = result_within(result, (start, end))
        for value in (part["value"] for part in of_passage if "value" in part):
            assert text[start:end][value["start"] : value["end"]] == value["text"]
        ids = {part.get("id") for part in of_passage}
        assert all(part["to_id"] in ids for part in of_passage if "to_id" in part)
        joined += moved(of_passage, start)
    assert "".join(text[start:end] for start, end in passages) == text
    assert sorted(joined, key=repr) == sorted(result, key=repr)


def test_a_passage_is_a_sentence_or_a_few_short_ones():
    sentences = [f"{LONG}, e.g. at 5.30 vs. noon.\r\n\r\n", f"No. Never. {LONG}. ", "The end."]
    assert cut("".join(sentences)) == sentences
    chinese = "患者于次日上午再次到门诊接受了全面的身体检查。"
    assert cut(chinese * 2, "zh") == [chinese] * 2
    items = [f"- {LONG}\n"] * 2
    assert cut("".join(items), "xx") == items


def test_the_config_keeps_what_is_asked_about_spans():
    config = """<View>
      <Header value="$title"/>
      <Choices name="topic" toName="body"><Choice value="a"/><Choice value="b"/></Choices>
      <View visibleWhen="choice-selected" whenTagName="topic">
        <Labels name="ner" toName="body"><Label value="Drug" hotkey="d"/></Labels>
      </View>
      <Text name="body" value="$note" valueType="url" granularity="word"/>
      <Choices name="kind" toName="body" perRegion="true">
        <Choice value="c"/><Choice value="d"/>
      </Choices>
    </View>"""
    passages, left_out = passages_config(config, 1, parse_config(config, 1, has_given=False))
    schema = parse_config(passages, 2, has_given=False)
    assert left_out == ["topic"]
    assert [question.name for question in schema.questions] == ["ner", "kind"]
    assert [(source.value, source.from_files) for source in schema.sources] == [("$note", False)]
    assert ('hotkey="d"' in passages, 'granularity="word"' in passages) == (True, True)
    assert ("$title" in passages, "visibleWhen" in passages) == (False, False)


@pytest.mark.parametrize(
    "tags",
    [
        '<HyperText name="t" value="$t"/>'
        '<HyperTextLabels name="l" toName="t"><Label value="a"/></HyperTextLabels>',
        '<Text name="t" value="$t"/><Choices name="c" toName="t"><Choice value="a"/></Choices>',
        '<Text name="t" value="$t"/><TextArea name="c" toName="t"/>',
    ],
    ids=["html", "classes", "nothing to learn"],
)
def test_only_spans_in_plain_text_can_be_split(tags):
    assert not can_be_split(parse_config(f"<View>{tags}</View>", 1))
