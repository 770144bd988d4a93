"""A tab for each annotator. The annotators' lead times here are simulated."""

from statistics import mean

import pytest

from labelthrift.demo.sentences import generate

HISTORY = 30


def slow_on_long_text(sentence):
    return 2 + 1.5 * len(sentence.text.split())


def slow_per_entity(sentence):
    return 2 + 12.0 * len(sentence.spans)


def words_per_entity(project, tasks):
    sentences = [project.sentences[task] for task in tasks]
    words = mean(len(sentence.text.split()) for sentence in sentences)
    return words / (0.1 + mean(len(sentence.spans) for sentence in sentences))


def links(status):
    return {annotator["id"]: annotator["queue_url"] for annotator in status["annotators"]}


def tab_queue(project, link):
    (tab,) = [tab for tab in project.tabs() if f"tab={tab['id']}&" in link]
    band = tab["data"]["filters"]["items"][0]["value"]
    return project.queue(band["min"], band["max"])


@pytest.mark.slow
def test_each_annotator_is_served_what_is_cheap_for_them(studio, backend, new_project, sign_in):
    project = new_project(generate(1200))
    reader, marker = studio.sign_up("reader"), studio.sign_up("marker")
    tasks = iter(project.sentences)
    history = {
        person.id: [
            project.submit(task := next(tasks), person, pace(project.sentences[task]))
            for _ in range(HISTORY)
        ]
        for person, pace in ((reader, slow_on_long_text), (marker, slow_per_entity))
    }
    link = links(backend.connect(project, "--queues", "personal", "--control-share", 0))
    editors = {person.id: sign_in(project, person) for person in (reader, marker)}

    def served_to(person, count):
        """Their tab's next tasks, each submitted with the spans that its template implies."""
        editor, served = editors[person.id], []
        for _ in range(count):
            editor.submit()
            served.append(editor.task)
            done = {"result": project.result(editor.annotation["task"]), "lead_time": 0}
            project.call("PATCH", f"/api/annotations/{editor.annotation['id']}/", done)
        return served

    def compare(screenshot):
        queues = {person: tab_queue(project, link[person]) for person in editors}
        assert not set(queues[reader.id]) & set(queues[marker.id])
        assert not set(project.queue()) & {*queues[reader.id], *queues[marker.id]}
        served = {}
        with backend.worker_held():
            for person in (reader, marker):
                editor = editors[person.id]
                waiting = [task for task in queues[person.id] if task != editor.task]
                served[person.id] = served_to(person, 4)
                assert served[person.id] == waiting[:4]
                editor.screenshot(f"{screenshot}-{person.email.partition('-')[0]}")
        return words_per_entity(project, served[reader.id]) / words_per_entity(
            project, served[marker.id]
        )

    # A browser that has used "Label All Tasks" must still follow its tab.
    assert editors[reader.id].label_all_tasks() == project.queue()[0]
    for person, editor in editors.items():
        assert editor.open(link[person]) == tab_queue(project, link[person])[0]
    assert compare("personal") < 1 / 2

    with backend.worker_held():
        for person, pace in ((reader, slow_per_entity), (marker, slow_on_long_text)):
            for annotation in history[person.id]:
                seconds = pace(project.sentences[annotation["task"]])
                person.call(
                    "PATCH", f"/api/annotations/{annotation['id']}/", {"lead_time": seconds}
                )
    backend.settled(project, annotations_seen=2 * HISTORY + 8)
    assert compare("swapped") > 2


@pytest.mark.slow
def test_tabs_follow_the_members_are_repaired_and_go_away(studio, backend, new_project):
    project, leaver = new_project(400), studio.sign_up("leaver")
    project.submit(min(project.sentences), leaver)
    backend.connect(project, "--queues", "personal")
    assert "filters" not in project.tabs()[0]["data"]

    newcomer = studio.sign_up("newcomer")
    studio.call("DELETE", f"/api/users/{leaver.id}/")
    link = links(backend.configure(project))
    assert tab_queue(project, link[newcomer.id])
    assert not [tab for tab in project.tabs() if leaver.email in tab["data"]["title"]]

    (personal,) = [tab for tab in project.tabs() if newcomer.email in tab["data"]["title"]]
    resorted = {"title": "Mine", "filters": personal["data"]["filters"], "ordering": ["-tasks:id"]}
    project.call("PATCH", f"/api/dm/views/{personal['id']}/", {"data": resorted})
    backend.configure(project)
    (repaired,) = [tab["data"] for tab in project.tabs() if tab["id"] == personal["id"]]
    assert repaired["title"] == "Mine"
    assert repaired["ordering"] == personal["data"]["ordering"]
    assert repaired["selected"] == personal["data"]["selected"]

    copied = {"project": project.id, "data": repaired | {"title": f"Queue: {newcomer.email} Copy"}}
    duplicate = project.call("POST", "/api/dm/views/", copied)["id"]
    project.call("DELETE", f"/api/dm/views/{personal['id']}/")
    assert f"tab={duplicate}&" not in links(backend.configure(project))[newcomer.id]
    project.call("DELETE", f"/api/dm/views/{duplicate}/")

    project.change(maximum_annotations=2)
    status = backend.configure(project)
    assert any("2 annotations per task" in note for note in status["notes"])
    assert project.tabs() == []
    assert project.queue(0.1, 1.0) == []
