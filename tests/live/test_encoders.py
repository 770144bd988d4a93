"""The default, with a real encoder in a real Label Studio."""

import re

import pytest
from sqlalchemy import update

from labelthrift.core.questions import TaskType
from labelthrift.demo.processes import free_port
from labelthrift.demo.samples import SAMPLES
from labelthrift.demo.sentences import generate
from labelthrift.encoders.files import copy_encoder
from labelthrift.live.encoded import MOST_ENCODED_IN_ROUND
from labelthrift.model import load
from labelthrift.store.models import load_model
from labelthrift.store.tables import StoredVectors
from labelthrift.store.vectors import VectorStore
from tests.support.deployment import Deployment, RedisServer, wait_for
from tests.support.team import SMALL_ENCODER, small_encoder


def encoded(backend, project, tasks):
    return backend.settled(project, encoded=tasks, encoder=SMALL_ENCODER, encoding=False)


def test_a_new_project_gets_the_encoder_and_everything_follows_its_model(
    backend, new_project, sign_in, tmp_path
):
    project = new_project(80)
    project.label(25)
    status = backend.connect_by_default(project, "--encoder", SMALL_ENCODER, "--pre-annotate")
    assert (status["strategy"], status["state"]) == ("coverage", "ordering")
    assert encoded(backend, project, 80)["learner"] == "encoder-crf"

    editor = sign_in(project)
    assert editor.label_all_tasks() == project.queue()[0]
    assert any(each["result"] for each in project.predictions())
    editor.submit()
    backend.settled(project, annotations_seen=26, encoder=SMALL_ENCODER)

    texts = [each.text for each in generate(20, seed=5)]
    backend.run("export-model", "--project", project.id, "--out", tmp_path / "model")
    exported = load(tmp_path / "model").predict(texts)
    spans = [[[it.start, it.end, it.label] for it in each.spans] for each in exported]
    assert any(spans)
    assert spans == backend.live_spans(project, texts)
    assert (
        "model 54"
        in backend.run("predict", "--project", project.id, "--out", tmp_path / "all.json").stdout
    )
    assert backend.settled(project, measuring=False)["measured"]["annotations"] == 26
    assert f"{SMALL_ENCODER} runs here" in backend.run("doctor", "--project", project.id).stdout

    # Only new texts are encoded, and a deleted one leaves with its vectors.
    project.add(generate(5, seed=9))
    encoded(backend, project, 85)
    assert re.findall(
        rf"Project {project.id}, encode job: Encoded ([1-9]\d*)", backend.log.read_text()
    ) == ["80", "5"]
    project.call("DELETE", f"/api/tasks/{project.queue()[-1]}/")
    backend.timer_rings(project)
    backend.settled(project, tasks=84)
    kept = VectorStore(
        backend.database, project.id, load_model(backend.database, project.id).about.recipe
    )
    assert len(kept.encoded()) == 84
    status = backend.configure(project, "--encoder", "none")
    assert (status["encoder"], status["encoded"], status["learner"]) == (None, 0, "crf")


@pytest.mark.slow
def test_imported_work_waits_for_its_vectors_and_the_encoder_stays(backend, new_project):
    project = new_project(40)
    project.label(25)
    backend.connect_by_default(project, "--encoder", SMALL_ENCODER)
    encoded(backend, project, 40)
    long_text = " ".join(each.text for each in generate(300, seed=4))
    assert len(long_text) > MOST_ENCODED_IN_ROUND
    with backend.slow_jobs_held():
        (task,) = project.import_tasks(
            [{"data": {"text": long_text}, "annotations": [{"result": [], "lead_time": 90}]}]
        )
        status = backend.settled(project, annotations=26)
        assert (status["encoder"], status["annotations_seen"]) == (SMALL_ENCODER, 25)
        assert task not in project.queue()
    backend.settled(project, annotations_seen=26, encoder=SMALL_ENCODER, measuring=False)


@pytest.mark.slow
def test_a_project_that_changes_to_the_default_needs_no_warm_up(backend, new_project, dashboard):
    project = new_project([], config=SAMPLES[TaskType.CHOICES].config)
    project.import_tasks([{"text": each.text} for each in SAMPLES[TaskType.CHOICES].sentences(60)])
    assert backend.connect(project, "--pre-annotate")["state"] == "warming-up"
    dashboard.page.goto(f"/dashboard/projects/{project.id}/activity")
    backend.configure(project, "--encoder", "auto", "--strategy", "auto")
    assert "the labels' names" in encoded(backend, project, 60)["reason"]
    controls = backend.store(project).progress().state.controls
    results = {each["task"]: each["result"] for each in project.predictions()}
    assert all(bool(results[task]) == (task not in controls) for task in project.queue()[:4])
    dashboard.shows("#state", f"on {SMALL_ENCODER}")
    dashboard.screenshot("encoder")


@pytest.mark.slow
def test_without_a_hub_it_is_ordered_and_says_why_and_a_killed_worker_is_replaced(
    studio, new_project, tmp_path
):
    project = new_project(700)
    project.label(20)
    no_hub = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HOME": str(tmp_path / "hub")}
    with RedisServer(tmp_path) as redis, Deployment(studio, tmp_path, REDIS_URL=redis.url) as own:
        own.start_worker(**no_hub).serve().connect_by_default(project)
        wait_for(lambda: "could not be fetched" in str(own.status(project)["notes"]), "the note")
        status = own.status(project)
        assert (status["state"], status["encoder"]) == ("ordering", None)
        assert "ordered without an encoder" in str(status["notes"])

        own.kill_worker()
        copy_encoder(small_encoder(), tmp_path / "folder")
        own.start_worker(**no_hub).configure(project, "--encoder", "folder")
        wait_for(lambda: own.status(project)["encoded"], "the first vectors", pause=0.02)
        own.kill_worker()
        before = own.status(project)["encoded"]
        assert before < 700
        with own.database.transaction() as session:  # as if its claim had run out
            session.execute(
                update(StoredVectors).where(StoredVectors.claimed_at > 0).values(claimed_at=1)
            )
        own.start_worker(**no_hub).start_worker(**no_hub)
        own.settled(project, encoded=700, encoder=str(tmp_path / "folder"), encoding=False)
    done = re.findall(r"Encoded (\d+) texts", own.log.read_text())
    distinct = len({each.text for each in project.sentences.values()})
    assert 0 < sum(map(int, done)) < distinct


def test_a_round_that_cannot_run_the_encoder_keeps_the_encoders_model(
    backend, new_project, tmp_path
):
    project = new_project(30)
    project.label(20)
    copy_encoder(small_encoder(), folder := tmp_path / "encoder")
    backend.connect_by_default(project, "--encoder", folder)
    backend.settled(project, encoder=str(folder), encoding=False)
    refused = backend.run("configure", "--project", project.id, "--encoder", tmp_path, exit_code=2)
    assert "has no config.json" in refused.stderr
    (folder / "config.json").unlink()
    with backend.worker_held():
        project.submit(project.add(generate(1, seed=9))[0])
    backend.settled(
        project, annotations=21, annotations_seen=20, state="ordering", encoder=str(folder)
    )
    assert load_model(backend.database, project.id).about.recipe.encoder
    wait_for(lambda: "no longer holds the encoder" in str(backend.status(project)["notes"]), "why")
    assert "no longer holds" in backend.run("doctor", "--project", project.id, exit_code=1).stdout
    backend.configure(project, "--encoder", "none")
