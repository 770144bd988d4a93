"""Work that must be possible to finish in the real screens. The annotations are generated."""

import json
import re
from itertools import starmap

import pytest
from playwright.sync_api import expect

from labelthrift.demo.sentences import generate
from labelthrift.findings import say
from labelthrift.live.scores import TICKS, ticks_of
from labelthrift.live.tabs import MOST_YET_TO_BEGIN
from labelthrift.selection.sharing import ENOUGH_TO_START
from tests.support.deployment import wait_for
from tests.support.studio_api import region


def labels_of(annotation):
    return [each["value"]["labels"][0] for each in annotation["result"]]


@pytest.mark.slow
def test_tabs_serve_every_task_although_a_member_never_comes(studio, backend, new_project, sign_in):
    person = studio.sign_up("annotator")
    studio.sign_up("absent")
    # The members that other tests have signed up get tabs too, and each needs two tasks to start.
    members = min(len(studio.call("GET", "/api/users/")), MOST_YET_TO_BEGIN)
    project = new_project(ENOUGH_TO_START * members + 10)
    status = backend.connect(project, "--queues", "personal", "--warm-up", 6)
    editor = sign_in(project, person)
    served = [
        editor.open(next(it["queue_url"] for it in status["annotators"] if it["id"] == person.id))
    ]
    with backend.slow_jobs_held():
        while len(served) < len(project.sentences):
            served.append(editor.submit())
            backend.settled(project, annotations=len(served) - 1)
    assert sorted(served) == sorted(project.sentences)


@pytest.mark.slow
def test_a_disagreement_is_settled_and_a_suspect_is_dismissed_or_corrected(
    backend, new_project, dashboard, sign_in
):
    project, page = new_project(0), dashboard.page
    sentences = [each for each in generate(200) if each.spans][:120]

    def imported(place, sentence):
        result = [region(sentence.text, it.start, it.end, it.label) for it in sentence.spans]
        results = [result, []] if place == 0 else [[]] if place in (1, 2, 3) else [result]
        work = [{"result": each, "lead_time": 9} for each in results]
        return {"data": {"text": sentence.text}, "annotations": work, "meta": {"confidence": "own"}}

    disputed, *_ = tasks = project.import_tasks(list(starmap(imported, enumerate(sentences))))
    project.sentences = dict(zip(tasks, sentences, strict=True))
    before = project.annotations()
    backend.connect(project, "--re-check")
    backend.settled(project, measuring=False)
    page.goto(f"/dashboard/projects/{project.id}/annotators")
    dashboard.shows("#disagreements .side >> nth=1", "nothing")
    dashboard.screenshot("reviews")
    page.get_by_text("Use this answer").last.press("Enter")
    dashboard.shows("#disagreements", "All are settled")
    backend.settled(project)
    assert backend.settled(project, measuring=False)["disagreements"] == 0
    with backend.slow_jobs_held():  # it is back before the next measurement
        page.get_by_text("Settled here").click()
        page.get_by_role("button", name="Undo").click()
        page.get_by_role("link", name="Finish").click()
        dashboard.shows("#open", "People disagree on 1 task")
    page.get_by_role("link", name="Settle them").click()
    page.get_by_text("Use this answer").first.press("Enter")
    dashboard.shows("#disagreements", "All are settled")
    backend.settled(project)
    status = backend.settled(project, measuring=False)
    assert status["measured"]["disputed_tasks"] == 0
    assert project.annotations() == before
    assert (
        "second copy" in backend.run("predict", "--project", project.id, "--out", "a.json").stderr
    )
    first = json.loads((backend.folder / "a.json").read_text())[0]
    assert [(bool(it["result"]), it["ground_truth"]) for it in first["annotations"]] == [
        (True, True)
    ]
    assert (first["meta"]["own_confidence"], first["meta"]["confidence"]) == ("own", None)

    right, wrong, *_ = (
        it["task"] for it in status["measured"]["recheck"] if it["task"] in tasks[1:4]
    )
    page.reload()
    page.locator(f"#suspect-{right}").get_by_text("Keep the annotator's labels").press("Enter")
    expect(page.locator(f"#suspect-{right}")).to_have_count(0)
    dashboard.shows("#kept", "Labels that you kept: 1")
    editor = sign_in(project)
    editor.page.goto(page.locator(f"#suspect-{wrong} a").get_attribute("href"))
    for span in project.sentences[wrong].spans:
        editor.mark(span)
    with editor.page.expect_response(re.compile("/api/annotations/")):
        editor.page.get_by_role("button", name=re.compile("update|submit", re.I)).first.click()

    def listed():
        return {each["task"] for each in backend.status(project)["measured"]["recheck"]}

    wait_for(lambda: not listed() & {right, wrong, disputed}, listed)


@pytest.mark.slow
def test_a_renamed_label_keeps_its_examples_and_bulk_edits_are_found(backend, new_project, sign_in):
    project = new_project(
        [each for each in generate(90) if "test" in {it.label for it in each.spans}]
    )
    labelled = project.label(len(project.sentences) - 3)
    theirs = [
        {"task": it, "result": project.result(it), "model_version": "old"}
        for it in project.sentences
    ]
    project.call("POST", f"{project.path}/import/predictions", theirs)
    project.change(model_version="old")
    backend.connect(project, "--warm-up", 5, "--control-share", 0)  # controls are blank
    with project.studio.server.database() as database:  # its API refuses while a label is in use
        config = project.settings()["label_config"].replace('"test"', '"exam"')
        database.execute("UPDATE project SET label_config = ? WHERE id = ?", [config, project.id])
    assert any("Was it renamed?" in note for note in backend.configure(project)["notes"])

    by_hand = json.loads(json.dumps(labelled[0]["result"]).replace('"test"', '"problem"'))
    project.call("PATCH", f"/api/annotations/{labelled[0]['id']}/", {"result": by_hand})
    backend.configure(project)
    assert not backend.store(project).get().renames

    renaming = {"project": project.id, "old_label": ["test"], "new_label": ["exam"]}
    project.call("POST", "/api/labels/bulk", renaming)
    backend.timer_rings(project)
    status = backend.settled(project, labels_added={}, warnings=[])
    assert status["annotations_seen"] == len(labelled)
    assert [note for note in status["notes"] if "left out" in note or "renamed" in note] == [
        say("renamed", old="test", new="exam")
    ]
    editor = sign_in(project)
    editor.label_all_tasks()
    editor.submit()
    assert "exam" in labels_of(editor.annotation)


@pytest.mark.slow
def test_an_open_editor_can_submit_after_disconnect(backend, new_project, sign_in):
    project = new_project(80)
    backend.connect(project, "--pre-annotate")
    editor = sign_in(project)
    editor.label_all_tasks()
    backend.configure(project, "--strategy", "off")  # after which no queue tells what is open
    assert "stay for a day" in backend.run("disconnect", "--project", project.id, "--purge").stderr
    editor.submit()

    backend.wait_for_sweep(project)
    assert project.predictions() == []


@pytest.mark.slow
def test_the_manager_is_told_who_follows_a_bookmark(studio, backend, new_project, sign_in):
    project = new_project(600)
    backend.connect(project)
    # A low id that chance has put at the front of the queue would look as if the queue served it.
    for task in {*project.queue()[:80]} & {*sorted(project.sentences)[:20]}:
        project.call("DELETE", f"/api/tasks/{task}/")
        del project.sentences[task]
    editor = sign_in(project)
    served = [editor.open(f"{studio.url}/projects/{project.id}/data?labeling=1")]
    with backend.worker_held():
        served += [editor.submit() for _ in range(5)]
    assert served == sorted(project.sentences)[:6]
    (warning,) = backend.settled(project, annotations=5)["warnings"]
    assert re.match(f'{studio.admin.email} is labelling outside.*"Label All Tasks"', warning)


def test_a_newcomers_open_task_stays_theirs(studio, backend, new_project, sign_in):
    project, (worker, newcomer) = new_project(12), map(studio.sign_up, ("worker", "newcomer"))
    status = backend.connect(project, "--queues", "personal")
    links = {each["id"]: each["queue_url"] for each in status["annotators"]}
    while not project.queue(*band_of(project, backend, newcomer)):
        project.add(generate(40, seed=len(project.sentences)))
        backend.configure(project)
    opened = sign_in(project, newcomer).open(links[newcomer.id])
    with backend.slow_jobs_held():
        with backend.worker_held():
            own = project.queue(*band_of(project, backend, worker))
            for task in [*own, *project.sentences.keys() - {opened, *own}]:
                project.submit(task, worker)
        backend.configure(project)
        assert project.queue(*band_of(project, backend, newcomer)) == [opened]


def band_of(project, backend, person):
    ticks = ticks_of(backend.store(project).get().tabs[person.id].band)
    return ticks.start / TICKS, ticks.stop / TICKS


@pytest.mark.slow
def test_open_tabs_go_on_with_different_tasks_after_disconnect(
    studio, backend, new_project, sign_in
):
    project, people = new_project(600), [studio.sign_up(name) for name in ("one", "other")]
    status = backend.connect(project, "--queues", "personal")
    links = {each["id"]: each["queue_url"] for each in status["annotators"]}
    editors = [sign_in(project, person) for person in people]
    served = [each.open(links[person.id]) for each, person in zip(editors, people, strict=True)]
    assert served == [project.queue(*band_of(project, backend, it))[0] for it in people]
    project.call(
        "POST", "/api/predictions/", {"task": served[0], "result": [], "model_version": "own"}
    )
    backend.disconnect(project)
    project.change(model_version="own")
    served += [each.submit() for _ in range(2) for each in editors]
    editors[0].screenshot("tab-after-disconnect")
    assert len(set(served)) == 6
