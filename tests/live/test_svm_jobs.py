"""Classification, typing and relations, as seen in a browser."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from labelthrift.core.questions import TaskType, in_text_order
from labelthrift.demo.samples import SAMPLES
from labelthrift.labelstudio.results import answers_of
from labelthrift.store.mirror import Mirror
from labelthrift.store.models import load_model
from labelthrift.store.pool_cache import current_pool
from tests.support.deployment import PAPERS_METHODS
from tests.support.kinds import Classified, Linked, Typed
from tests.support.studio_api import OUR_VERSION
from tests.support.team import model_of, true_answers

KINDS = {TaskType.CHOICES: Classified, TaskType.TYPING: Typed, TaskType.RELATIONS: Linked}
BINARY = """<View><Text name="text" value="$text"/><Choices name="specialty" toName="text">
<Choice value="cardiac"/><Choice value="other"/></Choices></View>"""


@pytest.fixture
def project_for(new_project):
    def create(job, count):
        sentences, config = SAMPLES[job].sentences(20 * count), SAMPLES[job].config
        if job is TaskType.CHOICES:  # two classes, so that a few tasks end the warm-up
            config = BINARY
            cardiac = [each for each in sentences if each.specialty == "cardiac"]
            others = [replace(each, specialty="other") for each in sentences if each not in cardiac]
            sentences = [each for pair in zip(cardiac, others, strict=False) for each in pair]
        elif job is TaskType.RELATIONS:
            sentences = [each for each in sentences if each.links]
        return new_project(sentences[:count], config=config, kind=KINDS[job])

    return create


def warm_up(backend, project):
    status = backend.connect(project, "--warm-up", 16, "--control-share", 0)
    labelled = 0
    while status["state"] == "warming-up":
        with backend.worker_held():
            for task in project.queue()[:16]:
                project.submit(task)
        labelled += 16
        status = backend.settled(project, annotations_seen=labelled)
    return status


def span_texts(project, task):
    sentence = project.sentences[task]
    return [sentence.text[span.start : span.end] for span in sentence.spans]


def answer_by_mouse(editor, sentence, job):
    if job is TaskType.CHOICES:
        editor.choose(sentence.specialty)
    elif job is TaskType.TYPING:
        for place, span in enumerate(sentence.spans):
            editor.give_type(place, span.label)
    else:
        for pair in sentence.links:
            editor.link(*map(sentence.spans.index, pair))


def most_informative(backend, project, model, excluded):
    mirror = Mirror(backend.store(project).database, project.id)
    cache = backend.folder / f"check-{project.id}.npz"
    pool = current_pool(cache, mirror.text_hashes(), mirror.tasks, model.about.recipe)
    excluded = {*excluded, *(each.task_id for each in mirror.annotations(model.schema))}
    uncertainty = pool.sum_by_task(model_of(model).posterior(pool).uncertainty)
    ranked = pool.index.task_ids[(-uncertainty).argsort(kind="stable")]
    return [task for task in ranked.tolist() if task not in excluded][:4]


@pytest.mark.slow
@pytest.mark.parametrize("job", KINDS)
def test_an_answer_refits_the_svm_and_the_served_order_follows_it(
    backend, project_for, sign_in, job
):
    project = project_for(job, 110)
    status = warm_up(backend, project)
    assert (status["job"], status["strategy"]) == (job, "closest-init-pa")
    database = backend.store(project).database
    before = load_model(database, project.id)

    editor = sign_in(project)
    first = editor.label_all_tasks()
    if job.spans_per_instance:
        expect(editor.marked()).to_have_text(span_texts(project, first))
    answer_by_mouse(editor, project.sentences[first], job)
    editor.screenshot(f"{job}-answered")
    with backend.worker_held():
        second = editor.submit()
    saved = answers_of(editor.annotation["result"], before.schema)
    saved = (in_text_order(replace(each, question="")) for each in saved)
    assert sorted(saved) == sorted(true_answers(project.sentences[first], job))

    refitted = backend.settled(project, annotations_seen=status["annotations_seen"] + 1)
    assert refitted["pa"] == status["pa"] != {}
    expected = most_informative(backend, project, load_model(database, project.id), [second])
    assert project.queue()[:5] == [second, *expected]
    assert expected != most_informative(backend, project, before, [second])

    backend.configure(project, "--pre-annotate")
    if job is TaskType.TYPING:  # a span's type shows only after a click, so none is suggested
        assert not any(answers_of(each["result"], before.schema) for each in ours_of(project))
        return
    with backend.worker_held():
        assert editor.label_all_tasks() == second  # an open page does not notice that switch
        third = editor.submit()
        assert third == expected[0]
        if job.spans_per_instance:
            expect(editor.marked()).to_have_text(span_texts(project, third))
        editor.screenshot(f"{job}-pre-annotated")
        (ours,) = (each for each in ours_of(project) if each["task"] == third)
        editor.submit()
    suggested = answers_of(ours["result"], before.schema)
    assert sorted(answers_of(editor.annotation["result"], before.schema)) == sorted(suggested)
    assert any(answers_of(each["result"], before.schema) for each in ours_of(project))


def ours_of(project):
    return [each for each in project.predictions() if each["model_version"] == OUR_VERSION]


def shown_spans(project):
    return {
        each["task"]: [region["value"]["text"] for region in each["result"] if "value" in region]
        for each in ours_of(project)
    }


@pytest.mark.slow
@pytest.mark.parametrize("job", [TaskType.TYPING, TaskType.RELATIONS])
def test_no_task_is_served_without_its_spans_and_disconnect_leaves_no_trace(
    backend, project_for, sign_in, job
):
    project = project_for(job, 70)
    lonely = [each for each in SAMPLES[TaskType.TYPING].sentences(30) if len(each.spans) == 1][:2]
    project.add(lonely)  # no pair to link, so a relations project sets them aside
    before = project.snapshot()
    backend.connect(project)
    everything = {task: span_texts(project, task) for task in project.sentences}
    assert shown_spans(project) == everything

    project.call("DELETE", f"{project.path}/model-versions/", {"model_version": OUR_VERSION})
    backend.configure(project, "--strategy", "off")
    assert shown_spans(project) == everything
    settings = project.settings()
    assert settings["sampling"] == before["settings"]["sampling"]
    assert (settings["model_version"], settings["show_collab_predictions"]) == (OUR_VERSION, True)
    backend.run("disconnect", "--project", project.id, "--now")
    assert project.snapshot() == before

    backend.connect(project, "--strategy", "random")
    queued = project.queue()
    with backend.worker_held():
        for task in queued:
            project.submit(task, result=[])
        editor = sign_in(project)
        assert editor.label_all_tasks() not in queued
        expect(editor.marked()).to_have_text(everything[editor.task])
        expect(editor.marked().first).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")


def test_spans_are_learned_until_they_arrive_after_their_tasks(backend, project_for):
    project = project_for(TaskType.TYPING, 12)
    project.call("DELETE", f"{project.path}/model-versions/", {"model_version": "finder"})
    connecting = ("connect", "--project", project.id, "--backend-url", backend.url, *PAPERS_METHODS)
    refused = backend.run(*connecting, "--strategy", "closest-init-pa", exit_code=2)
    assert "coverage, cost-cause, cause, margin" in refused.stderr
    assert [each["job"] for each in backend.connect(project)["questions"]] == ["spans", "typing"]

    found = [
        {"task": task, "model_version": "finder", "result": project.given(sentence)}
        for task, sentence in project.sentences.items()
    ]
    project.call("POST", f"{project.path}/import/predictions", found)
    project.change(model_version="finder")
    status = backend.configure(project)
    assert (status["state"], status["job"], status["notes"]) == ("warming-up", "typing", [])
    assert shown_spans(project) == {task: span_texts(project, task) for task in project.sentences}


@pytest.mark.slow
def test_predict_answers_with_the_given_spans_and_the_stored_svms_types(backend, project_for):
    project = project_for(TaskType.TYPING, 40)
    warm_up(backend, project)
    (model,) = project.backends()
    answer = project.call("POST", f"/api/ml/{model['id']}/predict/test", random="true")
    kinds = [region["type"] for region in answer["response"][0]["result"]]
    assert kinds.count("labels") == kinds.count("choices") > 0
