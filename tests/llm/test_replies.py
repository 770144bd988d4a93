"""What comes of an LLM's replies, and of its server's faults."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelthrift.core.values import Answer
from labelthrift.labelstudio.config import parse_config
from labelthrift.labelstudio.config_tags import tags_of
from labelthrift.llm import client
from labelthrift.llm.client import Llm, LlmError
from labelthrift.llm.prompt import LONGEST_PART, Prompt, parts_of
from labelthrift.llm.replies import answers_in
from labelthrift.settings import Settings
from tests.support.llm_servers import KEY, FakeLlm, completion, refusal, running_llama

CONFIG = """<View><Text name="text" value="$text"/>
  <Labels name="ner" toName="text"><Label value="City" hint="not a country"/>
  <Label value="Team"/></Labels>
  <Choices name="topic" toName="text"><Choice value="sport"/><Choice value="travel"/></Choices>
</View>""".replace("\n  ", "")
PROMPT = Prompt.of(parse_config(CONFIG, 1).questions, tags_of(CONFIG, 1), "<p>Mark <b>all</b>.</p>")


def reply(*mentions, topic="sport"):
    quoted = [{"quote": quote, "label": label} for quote, label in mentions]
    return json.dumps({"ner": quoted, "topic": topic})


def read(text, content):
    answers = answers_in(content, PROMPT, text, (0, len(text)))
    return answers and [
        (text[slice(*answer.about[0])], answer.about[0][0], answer.label)
        for answer in sorted(answers)
        if answer.about
    ]


@pytest.fixture
def server():
    with FakeLlm() as fake:
        yield fake
        fake.shutdown()


def llm_at(url, key=KEY):
    return Llm(Settings(llm_url=url, llm_api_key=key), "tiny", PROMPT)


def test_the_prompt_has_the_labels_their_hints_and_the_guidelines():
    assert all(part in PROMPT.instructions for part in ("not a country", '"travel"', "Mark all."))
    example = "To York.", [Answer(((3, 7),), "City", "ner"), Answer((), "travel", "topic")]
    contents = [turn["content"] for turn in PROMPT.messages("Leeds", [example])]
    assert contents[1:] == ["To York.", reply(("York", "City"), topic="travel"), "Leeds"]


@pytest.mark.parametrize(
    ("text", "mentions", "spans"),
    [
        ("York, Yorker, York", [("York", "City")], [("York", 0, "City"), ("York", 14, "City")]),
        (
            "New\r\nYork or York",
            [("York", "Team"), ("New York", "City")],
            [("New\r\nYork", 0, "City"), ("York", 13, "Team")],
        ),
        (
            "Leeds won in Leeds",
            [("Leeds", "Team"), ("Leeds", "City")],
            [("Leeds", 0, "Team"), ("Leeds", 13, "City")],
        ),
        ("LEEDS", [("Leeds", "City"), ("Paris", "City"), (" ", "City")], [("LEEDS", 0, "City")]),
        ("我在北京住", [("北京", "City")], [("北京", 2, "City")]),
        ("Nothing", [], []),
        ("Nothing", [("Paris", "City")], None),
        ("Leeds", [("Leeds", "Planet")], None),
    ],
)
def test_quotes_are_found_in_the_text(text, mentions, spans):
    assert read(text, reply(*mentions)) == spans
    assert read(text, f"Here it is:\n```json\n{reply(*mentions)}\n```") == spans


@given(st.text(min_size=1), st.text(), st.data())
def test_whatever_a_reply_says_only_labels_and_quotes_come_of_it(text, noise, data):
    quotes = st.text() | st.slices(len(text)).map(text.__getitem__)
    mentions = data.draw(st.lists(st.tuples(quotes, st.sampled_from(["City", "Team"]))))
    assert read(text, noise) is None
    for words, _, label in read(text, reply(*mentions)) or ():
        assert words.strip() == words != ""
        assert label in {given for _, given in mentions}


@given(
    st.lists(
        st.sampled_from(["A sentence of some words goes here. " * 3, "x" * 700, "\n\n"]), min_size=1
    ).map("".join)
)
def test_parts_add_up_to_the_text(text):
    parts = [text[start:end] for start, end in parts_of(text, 500)]
    assert "".join(parts) == text
    assert all(0 < len(part) <= 500 for part in parts)


def test_a_long_text_goes_in_parts_and_is_unknown_if_one_is(server):
    text = "They all went to York on the first train of that day, as they do each year. " * 60
    server.reply = lambda _: completion(reply(("York", "City")))
    labelled = llm_at(server.url).label(text)
    assert [len(server.texts), labelled.input_tokens] == [3, 300]
    assert max(map(len, server.texts)) <= LONGEST_PART
    assert [text[slice(*answer.about[0])] for answer in labelled.answers if answer.about] == [
        "York"
    ] * 60
    server.reply = lambda _: completion(reply() if len(server.texts) < 6 else "")
    assert llm_at(server.url).label(text).answers is None


@pytest.mark.parametrize(
    "response",
    [
        completion(reply(), "length"),
        completion(reply(), "content_filter"),
        completion(None, refusal="I cannot."),
        completion('{"ner": ['),
        completion("{}"),
        refusal(400, code="content_filter"),
        refusal(400, type="exceed_context_size_error"),
        refusal(400, "This model's maximum context length is 2048 tokens."),
    ],
)
def test_a_cut_refused_or_malformed_reply_is_unknown(server, response):
    server.reply = lambda _: response
    assert llm_at(server.url).label("York").answers is None


@pytest.mark.parametrize(
    ("response", "advice"),
    [
        (refusal(401, f"Incorrect key {KEY}"), "Check LLM_API_KEY"),
        (refusal(404), "does not know the model"),
        (refusal(429), "is busy"),
        (refusal(503, f"Loading, {KEY}"), "asked again later"),
        (refusal(400, "response_format is not supported"), "response_format is not supported"),
        (refusal(307), "failed"),
        ((200, {"page": "of another program"}), "Check LLM_URL"),
    ],
)
def test_a_fault_of_the_server_is_named_and_not_tried_again_at_once(server, response, advice):
    server.reply = lambda _: response
    with pytest.raises(LlmError, match=advice) as raised:
        llm_at(server.url).label("York")
    assert KEY not in str(raised.value)
    assert len(server.requests) == 1


def test_a_request_that_arrived_and_got_no_reply_may_have_been_charged(server, monkeypatch):
    server.reply = lambda _: None  # It hangs up.
    with pytest.raises(LlmError, match="hung up") as dropped:
        llm_at(server.url).label("York")
    assert dropped.value.may_be_charged
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.1)
    server.reply = lambda _: time.sleep(1)
    with pytest.raises(LlmError, match="did not reply") as hung:
        llm_at(server.url).label("York")
    server.shutdown()
    server.server_close()
    with pytest.raises(LlmError, match="cannot be reached") as dead:
        llm_at(server.url).label("York")
    assert (hung.value.may_be_charged, dead.value.may_be_charged) == (True, False)


def test_a_model_that_takes_no_temperature_is_asked_without(server):
    server.reply = lambda body: (
        refusal(400, param="temperature") if "temperature" in body else completion(reply())
    )
    assert llm_at(server.url).label("York").answers == [Answer((), "sport", "topic")]


@pytest.mark.slow
@pytest.mark.servers
def test_a_real_server_keeps_to_the_schema(tmp_path):
    """Its model is tiny, so this proves the protocol and nothing about quality."""
    examples = [
        (
            f"We flew to {city}.",
            [Answer(((11, 11 + len(city)),), "City", "ner"), Answer((), "travel", "topic")],
        )
        for city in ("Rome", "Oslo", "Lima")
    ]
    with running_llama(tmp_path) as url:
        labelled = llm_at(url).label("We flew to Paris.", examples)
        too_long = llm_at(url).label("We flew.", examples * 40)
        with pytest.raises(LlmError, match="Check LLM_API_KEY"):
            llm_at(url, "wrong").label("York")
    assert Answer(((11, 16),), "City", "ner") in labelled.answers
    assert labelled.input_tokens > 100 > labelled.output_tokens > 0
    assert too_long.answers is None
