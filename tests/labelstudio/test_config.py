from pathlib import Path

import pytest

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import TaskType
from labelthrift.core.values import Answer
from labelthrift.demo.samples import SAMPLES
from labelthrift.labelstudio.config import parse_config
from labelthrift.labelstudio.results import answers_of
from labelthrift.options import ProjectOptions
from tests.support.configs import TEXT, choices, labels, relations, view

ONE, TWO, LINKS = labels("A"), labels("B", "A"), relations("x", "y")
KIND, PER_SPAN = choices("P", "Q"), choices("P", "Q", perregion="True")
MARKED = {"has_given": False}


def parsed(*tags, **options):
    return parse_config(view(TEXT, *tags), 7, **options)


def asked(*tags, **options):
    return " ".join(f"{each.job}:{each.name}" for each in parsed(*tags, **options).questions)


def test_the_clinical_config_is_the_one_that_the_package_carries():
    config = (Path(__file__).parents[2] / "plugin_config.xml").read_text()
    assert config == SAMPLES[TaskType.SPANS].config


@pytest.mark.parametrize("job", TaskType)
def test_each_packaged_config_asks_one_question(job):
    assert [each.job for each in parse_config(SAMPLES[job].config, 1).questions] == [job]


@pytest.mark.parametrize(
    ("tags", "options", "expected"),
    [
        ([KIND, TWO, labels("C", name="more")], {}, "spans:ner spans:more choices:kind"),
        ([TWO, PER_SPAN], {}, "spans:ner typing:kind"),
        ([ONE, PER_SPAN], {}, "typing:kind"),
        ([ONE, PER_SPAN], MARKED, "spans:ner typing:kind"),
        ([KIND, TWO, LINKS], {}, "relations:relations choices:kind"),
        ([TWO, LINKS], MARKED, "spans:ner relations:relations"),
        ([TWO], {"has_links": True}, "spans:ner relations:relations"),
        ([TWO, KIND], {"control": "kind"}, "choices:kind"),
        ([TWO, KIND, choices("R", name="c")], {"control": "c, ner"}, "spans:ner choices:c"),
        ([TWO, LINKS, KIND], {"control": "ner"}, "relations:relations"),
        ([TWO, LINKS], {"control": "ner", **MARKED}, "spans:ner"),
        ([TWO, PER_SPAN], {"control": "kind", **MARKED}, "spans:ner typing:kind"),
        ([TWO, LINKS], {"control": "ner,relations"}, "spans:ner relations:relations"),
        ([choices("P", tag="Taxonomy", labeling="true")], {}, "spans:kind"),
        (['<Image name="logo" value="/logo.png"/><TextArea name="a" toName="t"/>'], {}, ""),
        ([TWO, LINKS], {"job": TaskType.SPANS}, "spans:ner"),
        ([TWO], {"job": TaskType.TYPING}, "typing:ner"),
        ([TWO], {"job": TaskType.TYPING, **MARKED}, "spans:ner"),
        (['<TextArea name="free" toName="t"/>'], {}, ""),
    ],
)
def test_every_tag_is_a_question_unless_the_list_is_narrowed(tags, options, expected):
    assert asked(*tags, **options) == expected


@pytest.mark.parametrize(
    ("tag", "expected", "exclusive"),
    [
        (KIND, ("P", "Q"), True),
        (choices("P", "Q", choice="multiple"), ("P", "Q"), False),
        (choices("P"), ("P",), False),
        (labels("A").replace('"A"', '"Event" alias="EV"'), ("EV",), False),
        ('<Rating name="r" maxRating="3"/>', ("1", "2", "3"), True),
        (
            '<Taxonomy name="x" toName="t"><Choice value="A"><Choice '
            'value="B"/></Choice></Taxonomy>',
            ("A", "A / B"),
            False,
        ),
    ],
)
def test_a_question_has_the_labels_that_results_hold(tag, expected, exclusive):
    (question,) = parsed(tag).questions
    assert (question.labels, question.exclusive) == (expected, exclusive)


def test_what_cannot_be_learned_is_named_and_the_rest_is_learned():
    picture = '<Image name="i" value="$i"/>' + choices("P", name="seen", toName="i")
    schema = parsed(
        choices(name="own", value="$own"), '<Number name="n" toName="t"/>', picture, KIND
    )
    assert [each.name for each in schema.questions] == ["kind"]
    assert [name for name, _ in schema.unlearned] == ["own", "n", "seen"]


@pytest.mark.parametrize(
    ("config", "options", "advice"),
    [
        (view(TEXT, ONE), {"control": "other"}, '"other".*not in the labelling config.*of ner'),
        (view(TEXT, KIND, choices(name="own")), {"control": "own"}, r"each task.*of kind\.$"),
        (view(TEXT, ONE), {"job": TaskType.CHOICES}, "no <Choices> tag.*--job auto"),
        (view(TEXT, KIND), {"job": TaskType.RELATIONS}, "no <Labels> tag"),
        (view('<Audio name="t" value="$sound"/>', ONE), {}, "<Audio>.*not images, audio or video"),
        (view(TEXT, '<Image name="i" value="$i"/>', labels("A", toName="i")), {}, "<Image>"),
        (view('<Text name="t" value="Hello"/>', ONE), {}, "no text of the task"),
        ("<View>", {}, "not plain XML"),
        ('<!DOCTYPE v [<!ENTITY a "b">]><View>&a;</View>', {}, "not plain XML"),
    ],
)
def test_a_config_that_cannot_be_ordered_is_explained(config, options, advice):
    with pytest.raises(LabelthriftError, match=advice):
        parse_config(config, 7, **options)


def test_other_fields_are_read_only_for_a_question_about_the_whole_task():
    other = '<Text name="q" value="$question"/><Header value="Read this"/>'
    assert [each.name for each in parse_config(view(other, TEXT, ONE), 1).sources] == ["t"]
    assert [each.name for each in parse_config(view(other, TEXT, KIND), 1).sources] == ["t", "q"]


@pytest.mark.parametrize(
    ("job", "default", "misfit", "listed"),
    [
        (
            TaskType.SPANS,
            "cost-cause",
            "closest-init-pa",
            "coverage, cost-cause, cause, margin",
        ),
        (TaskType.TYPING, "closest-init-pa", "cost-cause", "coverage, closest-init-pa, margin"),
    ],
)
def test_each_job_has_a_default_strategy_and_refuses_a_misfit(job, default, misfit, listed):
    assert ProjectOptions().strategy_for(job) == "coverage"
    assert ProjectOptions(strategy="papers").strategy_for(job) == default
    with pytest.raises(LabelthriftError, match=f"{misfit} does not fit.*{listed}"):
        ProjectOptions(strategy=misfit).check_fit(job)


def test_labels_that_come_from_each_task_are_not_learned():
    schema = parse_config(view(TEXT, choices("$a", "$b"), choices("x", "y", name="other")), 1)
    assert [each.name for each in schema.questions] == ["other"]
    assert schema.unlearned == (("kind", "has labels that differ from task to task"),)


def test_without_a_tags_name_any_choice_shows_a_question():
    follow_up = choices("x", "y", name="next", visibleWhen="choice-selected", whenChoiceValue="a")
    _, question = parse_config(view(TEXT, choices("a", "b"), follow_up), 1).questions
    marks = [], [Answer((), "b", "kind")]
    assert [question.is_asked(each, ()) for each in marks] == [False, True]


def test_a_shown_name_in_an_annotation_is_read_as_its_alias():
    config = view(TEXT, choices("Late", "b", tag="Taxonomy").replace('"Late"', '"Late" alias="T1"'))
    result = [{"from_name": "kind", "value": {"taxonomy": [["Late"]]}}]
    assert answers_of(result, parse_config(config, 1)) == (Answer((), "T1", "kind"),)


def test_a_label_that_gets_an_alias_later_is_renamed_also_in_conditions():
    def config(first):
        why = choices("a", "b", name="why", visibleWhen="choice-selected", whenTagName="kind")
        why = why.replace("whenTagName", 'whenChoiceValue="Late" whenTagName')
        return view(TEXT, choices("Late", "Fine").replace('value="Late"', first), why)

    renaming = config('value="Slow" alias="Late"')
    assert parse_config(renaming, 1).questions[0].labels == ("Fine", "Late")
    renamed = parse_config(renaming, 1, last=parse_config(config('value="Late"'), 1))
    kind, why = renamed.tags
    assert (kind.question.labels, kind.stored("Slow")) == (("Fine", "Slow"), "Late")
    assert why.question.conditions[0].labels == ("Slow",)
    assert parse_config(renaming, 1, last=renamed) == renamed


def test_a_renamed_label_keeps_its_answers_when_another_is_shown_by_its_old_name():
    swapped = choices("Slow", "Late").replace('"Late"', '"Late" alias="L"')
    swapped = swapped.replace('"Slow"', '"Slow" alias="Late"')
    last = parse_config(view(TEXT, choices("Late", "Fine")), 1)
    schema = parse_config(view(TEXT, swapped), 1, last=last)
    result = [{"from_name": "kind", "value": {"choices": ["Late"]}}]
    assert answers_of(result, schema) == (Answer((), "Slow", "kind"),)
