from pathlib import Path

import pytest

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.limits import LONGEST_TEXT
from labelthrift.core.values import Job, Span
from labelthrift.demo.samples import SAMPLES
from labelthrift.labelstudio.config import Schema, parse_config
from labelthrift.labelstudio.results import result_of, spans_of
from labelthrift.labelstudio.task_data import SetAside, text_of

CLINICAL = Schema("entities", "text", "text", ("problem", "test", "treatment"))
TEXT = '<Text name="t" value="$body"/>'


def labels(name="ner", inner='<Label value="A"/>'):
    return f'<Labels name="{name}" toName="t">{inner}</Labels>'


def view(*tags):
    return f"<View>{''.join(tags)}</View>"


def test_the_clinical_config_is_the_one_that_the_package_carries():
    config = (Path(__file__).parents[2] / "plugin_config.xml").read_text()
    assert config == SAMPLES[Job.SPANS].config
    assert parse_config(config, 1) == CLINICAL


def test_one_of_several_controls_can_be_chosen_and_aliases_count():
    config = view(view(TEXT), labels(), labels("event", '<Label value="Event" alias="EV"/>'))
    assert parse_config(config, 1, "event") == Schema("event", "t", "body", ("EV",))


@pytest.mark.parametrize(
    ("config", "control", "advice"),
    [
        (view(TEXT, labels(), labels("event")), None, '"ner", "event".*--control ner'),
        (view(TEXT, labels()), "other", 'no control "other"'),
        (view('<Audio name="t" value="$sound"/>', labels()), None, "<Text>"),
        (view('<Text name="t" value="Note: $body"/>', labels()), None, "not one field"),
        (view(TEXT, labels(inner="")), None, "lists no <Label>"),
        ("<View>", None, "not plain XML"),
        ('<!DOCTYPE v [<!ENTITY a "b">]><View>&a;</View>', None, "not plain XML"),
    ],
)
def test_an_unsupported_config_is_explained(config, control, advice):
    with pytest.raises(LabelthriftError, match=advice):
        parse_config(config, 7, control)


@pytest.mark.parametrize(
    ("data", "key", "expected"),
    [
        ({"note": {"body": "fever"}}, "note.body", "fever"),
        ({"$undefined$": "fever"}, "text", "fever"),
        ({"text": "a\x00b\ud800"}, "text", "a\ufffdb\ufffd"),
        ({"text": " \r\n"}, "text", SetAside.NO_TEXT),
        ({"text": 38.5}, "text", SetAside.NO_TEXT),
        ({}, "text", SetAside.NO_TEXT),
        ({"text": "x" * (LONGEST_TEXT + 1)}, "text", SetAside.TOO_LONG),
    ],
)
def test_a_tasks_text_is_found_or_the_task_is_set_aside(data, key, expected):
    assert text_of(data, key) == expected


def test_spans_survive_a_result_that_also_holds_other_things():
    spans = (Span(7, 14, "treatment"),)
    result = result_of(spans, "🙂 took aspirin", CLINICAL)
    assert result[0]["value"]["text"] == "aspirin"
    others = [
        {"type": "relation", "from_id": "a", "to_id": "b"},
        result[0] | {"from_name": "event"},
        {"from_name": "entities", "value": {"start": 0, "end": 1, "choices": ["negated"]}},
        None,
    ]
    assert spans_of([*others, *result], CLINICAL) == spans
