"""Restores, damaged files and a full disk. The annotations are generated."""

import os
import re
import signal
import socket
import time
from contextlib import ExitStack

import pytest
from sqlalchemy import update

from labelthrift.core.errors import LabelthriftError
from labelthrift.demo.local_studio import DATABASE_FILE
from labelthrift.demo.processes import free_port
from labelthrift.demo.sentences import generate
from labelthrift.doctor import installation
from labelthrift.jobs.watch import Glance
from labelthrift.labelstudio.api import projects
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.projects import get_project
from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.store.jobs import TIMER_SECONDS, next_timer
from labelthrift.store.mirror import Mirror
from labelthrift.store.models import load_model
from labelthrift.store.tables import StoredModel
from tests.support.accidents import restored_afterwards, small_disk
from tests.support.rows import job_of
from tests.support.studio_api import LABEL_CONFIG


@pytest.mark.slow
def test_after_label_studio_is_restored_nothing_of_a_users_is_touched(studio, backend, new_project):
    project = new_project(60)
    (first, *_) = project.label(22)
    backend.connect(project)
    with ExitStack() as held:
        with restored_afterwards(studio.server.folder / "label-studio" / DATABASE_FILE):
            project.call("PATCH", f"/api/annotations/{first['id']}/", {"result": []})
            backend.configure(project, "--queues", "personal", "--re-check")
            lost = studio.new_project(generate(3))
            backend.connect(lost)
            our_tabs = len(project.tabs())
            held.enter_context(backend.database.lock(project.id, wait=None))
        for number in range(our_tabs):
            project.call(
                "POST",
                "/api/dm/views/",
                {"project": project.id, "data": {"title": f"Mine {number}"}},
            )
        theirs = [
            {"task": task, "result": [], "model_version": "theirs"} for task in project.sentences
        ]
        project.call("POST", f"{project.path}/import/predictions", theirs)
        tabs, predictions = (
            project.tabs(),
            [it for it in project.predictions() if it["model_version"] == "theirs"],
        )

    backend.configure(project)
    backend.configure(project, "--queues", "shared", "--no-re-check")
    assert project.tabs() == tabs
    after = [each for each in project.predictions() if each["model_version"] == "theirs"]
    assert [(it["id"], it["updated_at"]) for it in after] == [
        (it["id"], it["updated_at"]) for it in predictions
    ]
    assert project.next_task() == project.queue()[0]
    copied = Mirror(backend.database, project.id).annotations(
        backend.store(project).get().bookmark.schema
    )
    assert len(copied[0].spans) == len(first["result"]) > 0

    heir = new_project(4)
    assert heir.id == lost.id
    connecting = "connect", "--encoder=none", "--project", heir.id, "--backend-url", backend.url
    (advice,) = re.findall("`labelthrift (.*?)`", backend.run(*connecting, exit_code=2).stderr)
    backend.run(*advice.split())
    assert backend.connect(heir)["tasks"] == 4


@pytest.mark.slow
def test_after_our_database_is_restored_the_project_is_caught_up_with(backend, new_project):
    project = new_project(60)
    backend.connect(project, "--queues", "personal")
    tabs = [each["id"] for each in project.tabs()]
    with (
        ExitStack() as held,
        restored_afterwards(backend.settings().model_dir / "labelthrift.sqlite3"),
    ):
        with backend.worker_held():
            project.label(22)
        backend.settled(project, annotations_seen=22, measuring=False)
        held.enter_context(backend.database.lock(project.id, wait=None))
    status = backend.configure(project)
    assert (status["state"], status["annotations_seen"]) == ("ordering", 22)
    assert [each["id"] for each in project.tabs()] == tabs
    assert project.next_task() == project.queue()[0]


@pytest.mark.slow
def test_damaged_files_are_made_again_and_a_full_disk_stops_only_what_needs_it(
    backend, new_project
):
    project = new_project(30)
    project.label(22)
    backend.connect(project)
    backend.settled(project, measuring=False)
    with backend.database.transaction() as session:
        session.execute(
            update(StoredModel).filter_by(project_id=project.id).values(arrays=b"PK\3\4")
        )
    backend.settings().pool_cache(project.id).write_bytes(b"PK\3\4")
    os.kill(backend.round_pid(), signal.SIGKILL)  # or it would go on with what it has in memory
    notes = " ".join(backend.configure(project)["notes"])
    assert ("model was damaged" in notes, "index" in notes) == (True, True)
    assert load_model(backend.database, project.id)

    backend.settled(project, measuring=False)  # the small disk would hide its scratch folder
    cache, queue = backend.settings().model_dir / "cache", project.queue()
    with small_disk(cache, "400k") as is_mounted:
        if not is_mounted:
            pytest.skip("A small disk can only be mounted by root.")
        project.add(generate(1500, seed=1))
        assert "is full" in backend.settled(project, state="error")["reason"]
        assert project.queue() == queue
        with backend.database.lock(project.id, wait=None):
            for part in cache.glob(f"pool-{project.id}.part*"):
                part.unlink()
            assert backend.connect(new_project(3))["state"] == "warming-up"
    backend.run("configure", "--project", project.id)
    backend.settled(project, state="ordering", tasks=1530)


def test_a_label_studio_that_never_answers_is_named(monkeypatch):
    monkeypatch.setattr(projects, "FIRST_ANSWER_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        settings = Settings(label_studio_url=url, label_studio_api_key="token")
        with (
            pytest.raises(LabelthriftError, match="does not answer in time"),
            open_studio(settings) as studio,
        ):
            get_project(studio, 1)


@pytest.mark.parametrize("start", [0, 8192], ids=["its header", "its tables"])
def test_a_damaged_database_is_named(tmp_path, start):
    settings = Settings(model_dir=tmp_path, database_url=None)
    Database.migrated(settings).scrub()
    with (tmp_path / "labelthrift.sqlite3").open("r+b") as file:
        file.seek(start)
        file.write(b"x" * 20_000)
    with pytest.raises(LabelthriftError, match="It is damaged"):
        installation.database(settings)


@pytest.mark.parametrize("url", ["u:secret@127.0.0.1:{}/db", "127.0.0.1:{}/db?password=secret"])
def test_no_message_shows_the_databases_password(url):
    with pytest.raises(LabelthriftError, match="cannot be opened") as refused:
        Database.migrated(Settings(database_url=f"postgresql://{url.format(free_port())}"))
    assert "secret" not in str(refused.value)


def test_a_file_that_failed_once_is_fetched_again(studio, backend, new_project):
    project = new_project([], config=LABEL_CONFIG.replace('"$text"', '"$text" valueType="url"'))
    (folder := studio.server.files / f"late-{project.id}").mkdir()
    project.call("POST", "/api/storages/localfiles/", {"project": project.id, "path": str(folder)})
    project.import_tasks([{"text": f"/data/local-files/?d={folder.name}/{it}.txt"} for it in "ab"])
    (folder / "a.txt").write_text("Took aspirin.")
    assert backend.connect(project)["queued"] == 1
    (folder / "b.txt").write_text("Took heparin.")
    backend.timer_rings(project)
    backend.settled(project, queued=2, notes=[])


def test_a_glance_wakes_only_what_changed_and_idle_projects_take_turns(backend, new_project):
    quiet, changed = new_project(3), new_project(3)
    for project in (quiet, changed):
        backend.connect(project)
    glance, stores = (
        Glance(backend.settings(), backend.database),
        [*map(backend.store, (quiet, changed))],
    )
    glance()
    with backend.worker_held():
        before = [job_of(store).wanted for store in stores]
        with changed.studio.server.database() as database:  # without a webhook
            database.execute(
                "UPDATE project SET sampling = 'Uniform sampling' WHERE id = ?", [changed.id]
            )
        glance()
        woken = [job_of(store).wanted - old for store, old in zip(stores, before, strict=True)]
    assert woken[1] > woken[0]
    assert next_timer(backend.database, time.time()) <= time.time() + TIMER_SECONDS
    assert next_timer(backend.database, 1.0) > time.time() + 1.5 * TIMER_SECONDS
