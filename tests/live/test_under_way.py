"""Projects that have a history, a model, documents and a team. Labels are generated."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from labelthrift.core.values import Span
from labelthrift.demo.sentences import Sentence, generate
from labelthrift.files.reader import read_dataset
from labelthrift.store.mirror import Mirror
from tests.support.studio_api import LABEL_CONFIG
from tests.support.their_backend import their_backend

FROM_FILES = LABEL_CONFIG.replace('value="$text"', 'value="$text" valueType="url"')


@pytest.mark.slow
def test_a_second_backends_pre_annotations_still_show(backend, new_project, sign_in):
    project = new_project(60)
    with their_backend() as url:
        project.call("POST", "/api/ml/", {"project": project.id, "url": url, "title": "Theirs"})
        assert backend.connect(project, "--control-share", 0)["notes"] == [
            'Queued tasks show the pre-annotations of "Theirs".'
        ]
        editor = sign_in(project)
        assert editor.label_all_tasks() == project.queue()[0]
        for _ in range(2):
            expect(editor.marked()).to_have_text([project.sentences[editor.task].text.split()[0]])
            editor.screenshot("their-pre-annotation")
            editor.submit()
        backend.settled(project, annotations_seen=2)
        assert [each.assisted for each in backend.annotations(project)] == [True, True]

        project.change(sampling="Uniform sampling")
        backend.configure(project)
        assert project.settings()["sampling"] == "Uncertainty sampling"
        backend.disconnect(project)
    restored = project.settings()
    assert (restored["model_version"], restored["sampling"]) == ("Theirs", "Uniform sampling")


@pytest.mark.slow
def test_two_people_complete_a_project_with_overlap(
    studio, backend, new_project, sign_in, dashboard
):
    project = new_project([each for each in generate(20) if each.spans][:3], maximum_annotations=2)
    people = [studio.sign_up("first"), studio.sign_up("second")]
    backend.connect(project)
    editors = [sign_in(project, person) for person in people]
    for editor in editors:
        editor.label_all_tasks()
    disputed = project.sentences[editors[0].task]
    editors[0].mark(disputed.spans[0])
    for done in range(3):
        for editor in editors:
            editor.submit(last=done == 2)
    backend.settled(project, annotations_seen=6)
    measured = backend.settled(project, measuring=False)["measured"]

    for task in project.snapshot()["tasks"]:
        assert sorted(it["completed_by"] for it in task["annotations"]) == [it.id for it in people]
    assert [(each["annotations"], each["hours"] > 0) for each in measured["people"]] == [
        (3, True)
    ] * 2
    span = disputed.spans[0]
    dashboard.page.goto(f"/dashboard/projects/{project.id}/annotators")
    words = disputed.text[span.start : span.end]
    dashboard.shows("#disagreements", f"{people[0].email} {words} {span.label} Use this answer")
    dashboard.screenshot("disagreements")


def document(sentences):
    """With whatever could shift an offset."""
    text, spans = "  🙂 Cafe\u0301 notes\r\n", []
    for each in sentences:
        spans += (Span(len(text) + it.start, len(text) + it.end, it.label) for it in each.spans)
        text += f"{each.text}\r\n"
    return Sentence(text, tuple(spans))


@pytest.mark.slow
def test_text_files_are_ranked_and_spans_land_on_the_right_words(
    studio, backend, new_project, sign_in
):
    project, sentences = new_project(0, config=FROM_FILES), generate(240)
    documents = [document(sentences[first : first + 20]) for first in range(0, 240, 20)]
    for each in documents[:8]:
        upload = {"note.txt": ("note.txt", each.text.encode("utf-8-sig"))}
        path, query = f"{project.path}/import", {"commit_to_project": "false"}
        ids = studio.admin.http.post(path, files=upload, params=query).json()["file_upload_ids"]
        as_files = {"file_upload_ids": ids, "files_as_tasks_list": False}
        project.call("POST", f"{project.path}/reimport", as_files)
    tasks = project.call("GET", "/api/tasks/", project=project.id)["tasks"]
    project.sentences = dict(zip(sorted(it["id"] for it in tasks), documents, strict=False))
    project.import_tasks([{"text": "/data/upload/../../api/current-user/token"}])
    project.label(3)
    status = backend.connect(project, "--pre-annotate", "--control-share", 0)
    assert (status["state"], status["queued"]) == ("ordering", 5)
    assert any("not in STORAGE_HOSTS: 1" in note for note in status["notes"])

    editor = sign_in(project)
    task = editor.label_all_tasks()
    shown = project.sentences[task]
    (ours,) = [each["result"] for each in project.predictions() if each["task"] == task]
    expect(editor.marked()).to_have_text([region["value"]["text"] for region in ours])
    suggested = {(region["value"]["start"], region["value"]["end"]) for region in ours}
    assert len(suggested & {(it.start, it.end) for it in shown.spans}) > len(suggested) / 2
    editor.mark(Span(4, 9, "test"))
    editor.screenshot("text-file")
    editor.submit()
    assert (4, 9) in [
        (it["value"]["start"], it["value"]["end"]) for it in editor.annotation["result"]
    ]

    folder = studio.server.files / f"project-{project.id}"
    folder.mkdir()
    for number, each in enumerate(documents[8:]):
        (folder / f"note {number}.txt").write_bytes(each.text.encode())
    storage = {
        "project": project.id,
        "path": str(folder),
        "use_blob_urls": True,
        "regex_filter": ".*",
    }
    storage = project.call("POST", "/api/storages/localfiles/", storage)
    project.call("POST", f"/api/storages/localfiles/{storage['id']}/sync")
    status = backend.configure(project, "--control-share", 1)
    assert (status["tasks"], status["queued"]) == (13, 8)
    texts = Mirror(backend.store(project).database, project.id).tasks(project.queue())
    assert {each.text for each in documents[8:]} <= {task.text for task in texts}


def test_files_on_another_host_are_refused(backend, new_project):
    project = new_project(0, config=FROM_FILES)
    project.import_tasks([{"text": "https://elsewhere.invalid/data/upload/1/note.txt"}])
    before = project.snapshot()
    connecting = (
        "connect",
        "--encoder=none",
        "--project",
        project.id,
        "--backend-url",
        backend.url,
    )
    assert "STORAGE_HOSTS" in backend.run(*connecting, exit_code=2).stderr
    assert project.snapshot() == before


@pytest.mark.slow
def test_a_label_added_midway_gets_a_warning_and_a_tab_of_older_tasks(
    backend, new_project, sign_in
):
    without = LABEL_CONFIG.replace('value="test"', 'value="unused"')
    project = new_project(60, config=without)
    old, new = list(project.sentences)[:25], list(project.sentences)[25:55]
    for task in old:
        result = [it for it in project.result(task) if it["value"]["labels"] != ["test"]]
        project.submit(task, result=result)
    backend.connect(project)
    project.change(label_config=without.replace("</Labels>", '<Label value="test"/></Labels>'))
    assert any('"test" was added on' in note for note in backend.configure(project)["notes"])

    with backend.worker_held():
        for task in new:
            project.submit(task)
    backend.settled(project, annotations_seen=55)
    status = backend.settled(project, measuring=False)
    listed = [each["task"] for each in status["measured"]["recheck"]]
    lacking = [
        task for task in old if any(it.label == "test" for it in project.sentences[task].spans)
    ]
    assert len(set(listed[: len(lacking)]) & set(lacking)) > len(lacking) / 2

    view = status["recheck_url"].rpartition("=")[2]
    in_tab = project.call("GET", "/api/tasks/", project=project.id, view=view)["tasks"]
    assert sorted(task["id"] for task in in_tab) == sorted(listed)
    editor = sign_in(project)
    editor.page.goto(status["recheck_url"])
    expect(editor.page.get_by_text(project.sentences[min(listed)].text[:30]).first).to_be_visible(
        timeout=60_000
    )
    editor.screenshot("re-check")
    backend.disconnect(project)
    assert project.tabs() == []


def test_a_project_is_joined_finished_and_purged(studio, backend, new_project, tmp_path):
    secret = "Zyxquorblat"
    project = new_project([Sentence(f"{it.text} {secret}", it.spans) for it in generate(60)])
    tasks, trainee = list(project.sentences), studio.sign_up("trainee")
    project.import_tasks([{"text": ""}])
    for place, task in enumerate(tasks[:40]):
        project.submit(task, trainee if place >= 35 else None)
    left_out = (
        "--test-tasks",
        f"{tasks[0]}-{tasks[9]}",
        "--no-training-from",
        trainee.email.upper(),
    )
    status = backend.connect(project, *left_out)
    assert (status["state"], status["round"], status["annotations_seen"]) == ("ordering", 1, 25)
    project.submit(control := project.queue()[0])
    backend.settled(project, annotations_seen=26)

    for name in ("labels.json", "labels.conll"):
        backend.run("predict", "--project", project.id, "--out", tmp_path / name)
    written = {task["id"]: task for task in json.loads((tmp_path / "labels.json").read_text())}
    kinds = [task["meta"]["labelled_by"] for task in written.values()]
    assert (kinds.count("model"), kinds.count("nobody"), len(kinds)) == (19, 1, 61)
    assert written[control]["meta"]["labelled_by"] == "control"
    rest = [task for task in written.values() if task["predictions"]]
    assert all(0 < task["meta"]["confidence"] <= 1 and not task["annotations"] for task in rest)
    marked = [
        len((it["annotations"] or it["predictions"])[0]["result"])
        for it in [*written.values()][10:35] + [*written.values()][40:-1]  # not the left-out work
    ]
    assert [
        len(each.spans) for each in read_dataset(tmp_path / "labels.conll").annotations
    ] == marked
    assert len(new_project(0).import_tasks(list(written.values()))) == 61

    backend.run("report", "--project", project.id, "--out", tmp_path / "report.html")
    report = (tmp_path / "report.html").read_text()
    assert "10 test tasks" in report
    assert "<svg" in report
    assert secret not in report
    assert "src=" not in report

    def holding_it():
        files = (file for file in Path(backend.env["MODEL_DIR"]).rglob("*") if file.is_file())
        return [file for file in files if secret.lower().encode() in file.read_bytes().lower()]

    assert holding_it()
    backend.run("disconnect", "--project", project.id, "--purge")
    assert holding_it() == []
    assert not list(Path(backend.env["MODEL_DIR"], "cache").glob(f"*-{project.id}[.]*"))


def test_the_language_is_found_again_when_the_project_has_doubled(backend, new_project):
    project = new_project(3)
    assert backend.connect(project, "--language", "auto")["language"] == "en"
    project.import_tasks(
        [{"text": f"今天早上第{at}班去北方的火车晚点了半个小时。"} for at in range(20)]
    )
    assert backend.settled(project, tasks=23)["language"] == "zh"
    assert backend.configure(project, "--language", "nl")["language"] == "nl"
