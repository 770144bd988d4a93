"""Recognising a job, reading its answers, and finding the spans that come with a task."""

import pytest

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.values import Answer, Job
from labelthrift.demo.samples import SAMPLES
from labelthrift.labelstudio.config import parse_config
from labelthrift.labelstudio.given import ForeignPrediction, SpanProblem, extents, given_spans
from labelthrift.labelstudio.results import answered, answers_of
from labelthrift.service.options import ProjectOptions

TEXT = "🙂 aspirin for pain"
ASPIRIN, PAIN = (2, 9), (14, 18)
ONE = '<Labels name="ner" toName="t"><Label value="A"/></Labels>'
TWO = '<Labels name="ner" toName="t"><Label value="B"/><Label value="A"/></Labels>'
LINKS = '<Relations><Relation value="x"/><Relation value="y"/></Relations>'


def choices(attributes="", values="PQ"):
    inner = "".join(f'<Choice value="{value}"/>' for value in values)
    return f'<Choices name="kind" toName="t" {attributes}>{inner}</Choices>'


def parsed(*tags, **options):
    return parse_config(f'<View><Text name="t" value="$text"/>{"".join(tags)}</View>', 1, **options)


@pytest.mark.parametrize("job", Job)
def test_each_packaged_config_is_recognised(job):
    assert parse_config(SAMPLES[job].config, 1).job is job


@pytest.mark.parametrize(
    ("tags", "options", "expected"),
    [
        ([choices()], {}, ("choices", "kind", ("P", "Q"), True)),
        ([choices('choice="multiple"')], {}, ("choices", "kind", ("P", "Q"), False)),
        ([choices(values="P")], {}, ("choices", "kind", ("P",), False)),
        ([ONE, choices('perregion="True"')], {}, ("typing", "kind", ("P", "Q"), True)),
        ([TWO, LINKS], {}, ("relations", "ner", ("linked",), False)),
        ([TWO, choices()], {}, ("spans", "ner", ("A", "B"), False)),
        ([TWO, choices('perRegion="true"')], {}, ("spans", "ner", ("A", "B"), False)),
        ([TWO, choices()], {"control": "kind"}, ("choices", "kind", ("P", "Q"), True)),
        ([TWO, LINKS], {"job": Job.SPANS}, ("spans", "ner", ("A", "B"), False)),
        ([TWO], {"job": Job.TYPING}, ("typing", "ner", ("A", "B"), True)),
    ],
)
def test_the_job_follows_from_the_config_unless_it_is_named(tags, options, expected):
    schema = parsed(*tags, **options)
    assert (schema.job, schema.from_name, schema.labels, schema.exclusive) == expected


@pytest.mark.parametrize(
    ("tags", "options", "advice"),
    [
        ([ONE], {"job": Job.CHOICES}, "no <Choices> tag.*another --job"),
        ([choices()], {"job": Job.RELATIONS}, "no <Labels> tag"),
        ([choices('value="$options"', values="")], {}, "lists no <Choice>"),
        ([choices(), choices().replace("kind", "mood")], {}, "--control kind"),
    ],
)
def test_a_config_that_does_not_fit_the_job_is_explained(tags, options, advice):
    with pytest.raises(LabelthriftError, match=advice):
        parsed(*tags, **options)


@pytest.mark.parametrize(
    ("job", "default", "misfit", "listed"),
    [
        (
            Job.SPANS,
            "cost-cause",
            "closest-init-pa",
            "coverage, cost-cause, cause, margin",
        ),
        (Job.TYPING, "closest-init-pa", "cost-cause", "coverage, closest-init-pa, margin"),
    ],
)
def test_each_job_has_a_default_strategy_and_refuses_a_misfit(job, default, misfit, listed):
    assert ProjectOptions().strategy_for(job) == "coverage"
    assert ProjectOptions(strategy="papers").strategy_for(job) == default
    with pytest.raises(LabelthriftError, match=f"{misfit} does not fit.*{listed}"):
        ProjectOptions(strategy=misfit).check_fit(job)


@pytest.mark.parametrize(
    ("schema", "answers"),
    [
        (parsed(choices('choice="multiple"')), (Answer((), "P"), Answer((), "Q"))),
        (parsed(ONE, choices('perRegion="true"')), (Answer((ASPIRIN,), "Q"), Answer((PAIN,), "P"))),
        (parsed(TWO, job=Job.TYPING), (Answer((ASPIRIN,), "A"), Answer((PAIN,), "B"))),
        (parsed(TWO, LINKS), (Answer((ASPIRIN, PAIN), "linked"),)),
    ],
)
def test_answers_survive_a_result_and_the_given_spans_stay(schema, answers):
    given = given_spans({"spans": [[*PAIN], [*ASPIRIN]]}, [], TEXT, schema).regions
    result = answered(given, answers, schema)
    assert answers_of([None, *result, {"value": 3}], schema) == answers
    assert extents(result[: len(given)]) == extents(given)


def test_a_link_counts_once_whatever_its_direction():
    schema = parsed(TWO, LINKS)
    given = given_spans({"spans": [[*ASPIRIN], [*PAIN]]}, [], TEXT, schema).regions
    first, second = (region["id"] for region in given)
    links = [{"type": "relation", "from_id": a, "to_id": b} for a, b in [(second, first)] * 2]
    assert answers_of([*links, *given], schema) == (Answer((ASPIRIN, PAIN), "linked"),)


def region(start, end, **fields):
    return {"from_name": "ner", "value": {"start": start, "end": end, "labels": ["A"]}, **fields}


@pytest.mark.parametrize(
    "data",
    [
        {"spans": [{"start": 2, "end": 9, "label": "A"}]},
        {"entities": [[2, 9, "A"], [2, 9, "B"]]},
        {"spans": ["something else"], "entities": [region(2, 9)]},
        {"spans": '[{"start": 2.0, "end": 9.0, "label": "a"}]'},
    ],
)
def test_given_spans_come_in_several_shapes(data):
    (found,) = given_spans(data, [], TEXT, parsed(TWO, LINKS)).regions
    assert found["value"] == {"start": 2, "end": 9, "text": "aspirin", "labels": ["A"]}


def test_spans_that_cannot_be_shown_are_counted_and_ids_stay_distinct():
    spans = [region(*ASPIRIN, id="e"), {"start": 14, "end": 18, "id": "e", "label": ["other"]}]
    spans += [[9, 10], [5, 99], [-1, 4], ["2", "9"], "pain", None]
    given = given_spans({"spans": spans}, [], TEXT, parsed(TWO, LINKS))
    assert given.problems == {SpanProblem.UNREADABLE: 6, SpanProblem.RELABELLED: 1}
    shown = [(each["id"], *each["value"]["labels"]) for each in given.regions]
    assert shown == [("e", "A"), ("lt14_18", "B")]


def test_the_shown_version_comes_first_then_the_latest_and_never_our_own():
    def found(shown, *predictions):
        data = {"spans": [[0, 1]]}
        return extents(given_spans(data, predictions, TEXT, parsed(TWO, LINKS), shown).regions)

    old = ForeignPrediction(1, "old", [region(*ASPIRIN)])
    new = ForeignPrediction(2, None, [region(*PAIN)])
    ours = ForeignPrediction(3, "labelthrift-queue", [region(2, 5)])
    assert found("old", old, new, ours) == (ASPIRIN,)
    assert found("", old, new, ours) == (PAIN,)
    assert found("labelthrift-queue", ours, ForeignPrediction(4, "blank", None)) == ((0, 1),)
