"""Rounds follow what happens in Label Studio, and repair what ordering needs."""

import os
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
import redis

from labelthrift.demo.sentences import generate
from labelthrift.labelstudio.api import tasks as studio_tasks
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.selection.controls import EARLY_FACTOR, control_order
from labelthrift.store.mirror import Mirror
from tests.support.deployment import PAPERS_METHODS, wait_for
from tests.support.rows import job_of
from tests.support.studio_api import OUR_VERSION

OTHER_NAMES = """<View><Text name="text" value="$note"/><Labels name="entities" toName="text">
<Label value="problem"/><Label value="test"/><Label value="treatment"/></Labels></View>"""


def test_projects_share_a_backend_with_a_strategy_and_a_config_each(backend, new_project):
    usual, other = new_project(200), new_project(200, config=OTHER_NAMES, key="note")
    lengths = {}
    for project, strategy in ((usual, "cost-cause"), (other, "entropy")):
        project.label(20)
        status = backend.connect(project, "--strategy", strategy, "--control-share", 0)
        assert (status["state"], status["strategy"]) == ("ordering", strategy)
        lengths[strategy] = sum(len(project.sentences[task].text) for task in project.queue()[:20])
    assert lengths["entropy"] > 1.3 * lengths["cost-cause"]


def test_controls_are_served_from_the_first_round_and_recorded(backend, new_project):
    project = new_project(100)
    backend.connect(project, "--control-share", 0.5 / EARLY_FACTOR)  # every other task, at first
    served = []
    for count in range(1, 5):
        served.append(project.next_task())
        project.submit(served[-1])
        status = backend.settled(project, annotations_seen=count)

    order = control_order(np.array(list(project.sentences)), seed=project.id)
    assert served[::2] == order[:2]
    assert status["controls"] == 2
    assert list(backend.store(project).progress().state.controls) == order[:3]


def test_edits_deletions_skips_and_new_tasks_reach_the_next_round(backend, new_project):
    project = new_project(0)
    assert "no task" in backend.connect(project)["reason"]
    sentences = generate(41)
    project.add(sentences[:40])
    project.import_tasks([{"text": ""}, {"text": 7}])
    annotations = project.label(21)
    status = backend.settled(project, tasks=42, annotations_seen=21, state="ordering")
    assert any("not a string: 2" in note for note in status["notes"])

    skipped, deleted, rewritten = project.queue()[:3]
    project.submit(skipped, was_cancelled=True)
    project.call("DELETE", f"/api/tasks/{deleted}/")
    project.call("POST", f"/api/tasks/{rewritten}/drafts", {"result": [], "lead_time": 3})
    project.call(
        "PATCH", f"/api/annotations/{annotations[2]['id']}/", {"result": [], "lead_time": 77}
    )
    (added,) = project.add(sentences[40:])
    project.call("PATCH", f"/api/tasks/{rewritten}/", {"data": {"text": "Rewritten."}})
    project.call("DELETE", f"/api/annotations/{annotations[0]['id']}/")
    project.call("DELETE", f"/api/tasks/{annotations[1]['task']}/")
    backend.settled(project, tasks=41, annotations_seen=19, state="warming-up")

    finished = {each["task"] for each in annotations[1:]} | {skipped, deleted}
    assert added in project.queue()
    assert set(project.queue()) == project.sentences.keys() - finished
    store = backend.store(project)
    mirror = Mirror(store.database, project.id)
    assert mirror.tasks([rewritten])[0].text == "Rewritten."
    edited = mirror.annotations(store.get().bookmark.schema)[0]
    assert (edited.id, edited.spans, edited.lead_time) == (annotations[2]["id"], (), 77)


def test_reading_pages_through_every_task(backend, new_project, monkeypatch):
    project = new_project(25)
    monkeypatch.setattr(studio_tasks, "PAGE_SIZE", 10)
    with open_studio(backend.settings()) as studio:
        pages = list(studio_tasks.changed_tasks(studio, project.id, None, with_predictions=False))
    assert [len(page) for page in pages] == [10, 10, 5]
    assert [task.id for page in pages for task in page] == list(project.sentences)


def test_a_submit_succeeds_after_its_shown_prediction_left_the_queue(backend, new_project):
    project = new_project(300)
    project.label(20)
    backend.connect(project, "--pre-annotate", "--strategy", "random")
    shown = {each["task"]: each["id"] for each in project.predictions()}
    backend.configure(project, "--strategy", "entropy")
    left = min(shown.keys() - set(project.queue()))
    assert project.submit(left, parent_prediction=shown[left])["parent_prediction"] == shown[left]
    tasks = [each["task"] for each in project.predictions()]
    assert len(tasks) == len(set(tasks))


def test_a_round_repairs_settings_predictions_and_caches(backend, new_project):
    project = new_project(100)
    project.label(20)
    backend.connect(project)
    queue = project.queue()

    with backend.worker_held():
        project.call("DELETE", f"{project.path}/model-versions/", {"model_version": OUR_VERSION})
        project.change(sampling="Sequential sampling")
        backend.let_slow_jobs_end()
        shutil.rmtree(Path(backend.env["MODEL_DIR"], "cache"))
    status = backend.configure(project)

    assert project.queue() == queue
    assert project.next_task() == queue[0]
    assert any("restored" in note for note in status["notes"])


def test_rounds_that_pile_up_behind_a_slow_one_are_relieved(backend, new_project):
    slow, *others = (new_project(30) for _ in range(3))
    for project in (slow, *others):
        backend.connect(project)
    with backend.round_frozen(slow, lambda: slow.label(1)):
        for project in others:
            project.label(1)
        wait_for(
            lambda: any(backend.status(project)["annotations_seen"] for project in others),
            "a round beside the frozen one",
        )
    for project in (slow, *others):
        backend.settled(project, annotations_seen=1)


def test_a_killed_round_is_reported_and_tried_again(backend, new_project):
    project = new_project(300)
    store = backend.store(project)
    backend.run("connect", "--project", project.id, "--backend-url", backend.url, *PAPERS_METHODS)
    wait_for(lambda: job_of(store).attempts, "the round to begin")
    os.kill(backend.round_pid(), signal.SIGKILL)
    with backend.worker_held():
        assert "killed" in backend.settled(project, state="error")["reason"]
        backend.let_slow_jobs_end()
        redis.Redis.from_url(backend.env["REDIS_URL"]).flushall()
    backend.settled(project, state="warming-up")
    assert project.next_task() == project.queue()[0]


def test_predict_answers_label_studio_from_the_stored_model(backend, new_project):
    project = new_project(100)
    backend.connect(project)
    (model,) = project.backends()
    task = next(task for task, sentence in project.sentences.items() if sentence.spans)
    retrieve = {"selectedItems": {"all": False, "included": [task]}}

    def retrieved():
        project.call(
            "POST",
            "/api/dm/actions/",
            retrieve,
            id="retrieve_tasks_predictions",
            project=project.id,
        )
        return [each for each in project.predictions() if each["model_version"] != OUR_VERSION]

    assert retrieved() == []
    with backend.worker_held():
        project.label(40)
    backend.settled(project, annotations_seen=40)
    (prediction,) = retrieved()
    assert [region["value"] for region in prediction["result"]] == [
        region["value"] for region in project.result(task)
    ]
    assert 0 < prediction["score"] <= 1
    assert httpx.post(f"{model['url']}/predict", json={"tasks": []}).status_code == 401
    backend.disconnect(project)
    assert project.predictions() == []


def test_retired_predictions_go_after_a_day_unless_their_task_is_still_served(backend, new_project):
    project = new_project(10)
    backend.connect(project, "--pre-annotate")
    skipped, done = project.queue()[:2]
    project.submit(skipped, was_cancelled=True)
    project.submit(done)
    backend.settled(project, annotations_seen=1)
    assert set(project.queue(1, 2)) == {skipped, done}

    store = backend.store(project)
    with store.database.lock(project.id, wait=None):
        entries = store.progress().entries
        aged = {task: replace(entry, written_at=0.0) for task, entry in entries.items()}
        store.save_state(store.progress().state, aged)
    backend.configure(project)
    assert project.queue(1, 2) == [skipped]


def test_a_half_done_task_stays_in_front_and_shows_what_it_showed(backend, new_project):
    project = new_project(60, maximum_annotations=2)
    people = [project.studio.admin, project.studio.sign_up("second")]
    for person in people:
        project.label(25, person)
    backend.connect(project, "--pre-annotate", "--control-share", 0)
    shown = {entry["task"]: entry["result"] for entry in project.predictions()}
    half_done = [task for task in project.queue() if shown[task]][-1]
    project.submit(half_done, result=[])
    backend.settled(project, annotations_seen=51)
    assert project.queue()[0] == half_done
    (entry,) = (entry for entry in project.predictions() if entry["task"] == half_done)
    assert entry["result"] == shown[half_done]
