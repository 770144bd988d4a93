"""Suggestions in a real editor. The annotators are simulated."""

from playwright.sync_api import expect

from labelthrift.demo.sentences import generate
from tests.support.studio_api import OUR_VERSION, region

FLAGS = "--encoder", "none", "--language", "en"


def ours(project):
    found = (each for each in project.predictions() if each["model_version"] == OUR_VERSION)
    return {each["task"]: each for each in found}


def test_suggestions_come_and_go_in_an_editor_that_stays_open(backend, new_project, sign_in):
    project = new_project([each for each in generate(250) if each.spans])
    status = backend.connect_by_default(project, *FLAGS, "--control-share", 0.2)
    assert (status["pre_annotate"], status["suggesting"]) == (None, [])
    editor = sign_in(project)
    first = editor.label_all_tasks()
    expect(editor.marked()).to_have_count(0)

    colleague = project.studio.sign_up("colleague")
    for count in (30, 10):
        with backend.worker_held():
            for task in [each for each in project.queue() if each != first][:count]:
                project.submit(task, colleague)
        status = backend.configure(project)
    assert status["suggesting"] == ["entities"]
    assert "are suggested" in status["suggestions_reason"]

    controls, seen = backend.store(project).progress().state.controls, {}
    with backend.worker_held():
        while len(seen) < 2:
            task = editor.submit()
            suggested = [each["value"]["text"] for each in ours(project)[task]["result"]]
            expect(editor.marked()).to_have_text(suggested)
            if task in controls or suggested:
                editor.screenshot("suggested" if suggested else "blank-control")
                seen[task in controls] = suggested
    assert seen[True] == []

    backend.configure(project, "--no-pre-annotate")
    assert not any(ours(project)[task]["result"] for task in project.queue())
    editor.submit()
    expect(editor.marked()).to_have_count(0)
    backend.configure(project)
    (accepted,) = (each for each in backend.annotations(project) if each.task_id == task)
    assert len(accepted.offered.accepted) == len(suggested)


def test_their_model_comes_first_and_leaves_the_tasks_that_measure_blank(backend, new_project):
    project = new_project(12)
    theirs = [
        {"task": task, "model_version": "theirs", "result": [region(each.text, 0, 1, "test")]}
        for task, each in project.sentences.items()
    ]
    project.call("POST", f"{project.path}/import/predictions", theirs)
    project.change(model_version="theirs")
    status = backend.connect_by_default(project, *FLAGS)
    assert status["suggestions_reason"] == "Tasks show your own model's answers."
    control, *others = project.queue()
    assert [*backend.store(project).progress().state.controls] == [control]
    assert {task for task, each in ours(project).items() if each["result"]} == {*others}

    deleted, tested = others[:2]
    project.submit(deleted, result=[], parent_prediction=ours(project)[deleted]["id"])
    backend.configure(project, "--test-tasks", tested)
    assert ours(project)[tested]["result"] == []

    # Label Studio keeps no trace of the deleted suggestion once its prediction is gone.
    project.call("DELETE", f"/api/predictions/{ours(project)[deleted]['id']}/")
    backend.connect_by_default(project, *FLAGS)
    (annotation,) = backend.annotations(project)
    assert [each.about for each in annotation.offered.deleted] == [((0, 1),)]
