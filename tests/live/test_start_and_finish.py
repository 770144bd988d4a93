"""From a team's own files and predictions to a finished dataset. All labels are generated."""

import json
import shlex
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import spacy
from spacy.tokens import DocBin

from labelthrift.core.questions import TaskType
from labelthrift.core.values import Span
from labelthrift.demo.samples import SAMPLES
from labelthrift.demo.sentences import Sentence, generate
from labelthrift.evaluation.promise import promise
from labelthrift.selection.controls import control_order
from labelthrift.shipping.hand_over import follow_options
from labelthrift.store.mirror import Mirror
from labelthrift.store.projects import ProjectStore
from tests.support.deployment import wait_for
from tests.support.docs import SCRIPTS, example
from tests.support.kinds import Classified
from tests.support.labelled_files import write_jsonl
from tests.support.studio_api import region

TRUSTED = "labelthrift-trusted"
FLAGS = "--encoder", "none", "--language", "xx"


def predict_all(project, tasks, version="llm"):
    """In bulk, which changes no task's date."""
    rows = [{"task": it, "result": project.result(it), "model_version": version} for it in tasks]
    project.call("POST", f"{project.path}/import/predictions", rows)


def trusted(project):
    return {
        it["task"]: it["result"] for it in project.predictions() if it["model_version"] == TRUSTED
    }


def labelled_as_controls(backend, project, count):
    """Label the first tasks of the random order, which then all count as controls."""
    order = control_order(np.array([*project.sentences]), project.id)
    with backend.worker_held():
        for task in order[:count]:
            project.submit(task)
    backend.settled(project, controls=count)
    return backend.settled(project, measuring=False, handing_over=False), order[count:]


@pytest.mark.slow
def test_a_project_starts_from_files_and_predictions(backend, new_project, dashboard, tmp_path):
    project, page = new_project(60), dashboard.page
    predict_all(project, list(project.sentences)[:20])
    old = write_jsonl(tmp_path / "old.jsonl", generate(60, seed=3))
    status = backend.connect_by_default(project, *FLAGS, "--earlier", old, "--learn-from", "llm")
    assert (status["state"], status["earlier"], status["annotations"]) == (
        "ordering",
        "old.jsonl",
        0,
    )
    assert set(project.queue()) <= project.sentences.keys()
    assert 'weighs the 20 predictions of "llm"' in " ".join(status["notes"])

    predict_all(project, list(project.sentences)[20:])
    backend.configure(project, "--focus", "test", "--focus", "PROBLEM")
    backend.run("predict", "--project", project.id, "--out", tmp_path / "all.json")
    right = [
        [it["value"] for it in task["predictions"][0]["result"]]
        == [it["value"] for it in project.result(task["id"])]
        for task in json.loads((tmp_path / "all.json").read_text())
    ]
    assert sum(right[20:]) >= 36
    printed = backend.run("predict", "--project", project.id, "--out", tmp_path / "all.spacy")
    assert "train 60" in printed.stdout
    assert "There is no test split" in printed.stderr
    assert Mirror(backend.database, project.id).count_hinted() == 60
    refused = backend.run("configure", "--project", project.id, "--focus", "tset", exit_code=2)
    assert "Give --focus one of test" in refused.stderr

    def upload(content):
        page.get_by_label("Terms").set_input_files(
            {"name": "own.csv", "mimeType": "text/csv", "buffer": content}
        )
        page.get_by_role("button", name="Save options").click()

    page.goto(f"/dashboard/projects/{project.id}/settings")
    page.get_by_text("Start from what you have").click()
    upload(b"zorb,test\nbroken\n")
    dashboard.shows("#refusal", "own.csv has no label in line 2")
    dashboard.screenshot("bad-upload")
    assert backend.status(project)["terms"] == ""
    upload(b"zorb,test\nblue,colour\n")
    dashboard.shows("#saved", "Saved: Terms.")
    assert '"colour" (1)' in str(backend.settled(project)["notes"])
    assert backend.live_spans(project, ["He likes zorb."]) == [[[9, 13, "test"]]]

    page.get_by_text("Start from what you have").click()
    page.get_by_label("Remove old.jsonl").check()
    page.get_by_role("button", name="Save options").click()
    assert backend.settled(project, earlier="")["state"] == "warming-up"
    assert [each.name for each in ProjectStore(backend.database, project.id).uploads()] == [
        "own.csv"
    ]
    backend.run("disconnect", "--project", project.id, "--purge")
    assert ProjectStore(backend.database, project.id).uploads() == []
    assert not list(backend.settings().model_dir.glob(f"cache/pool-{project.id}.*"))


@pytest.mark.slow
def test_the_model_finishes_the_easy_tasks(backend, new_project, dashboard, tmp_path):
    project, page = new_project(155), dashboard.page
    *others, doubtful = control_order(np.array([*project.sentences]), project.id)
    jumble = " ".join(sorted({word for it in generate(40) for word in it.text.split()}))
    project.call("PATCH", f"/api/tasks/{doubtful}/", {"data": {"text": jumble.replace(".", "")}})
    # Every control has a prediction. One without may be as doubtful as the jumble, and at 80% all
    # tasks are trusted that are as sure as the least sure control.
    predict_all(project, others[:135])
    flags = "--learn-from", "llm", "--pre-annotate-from", "none", "--control-share", 1
    backend.connect_by_default(project, *FLAGS, *flags)
    page.goto(f"/dashboard/projects/{project.id}/finish")
    dashboard.shows("#finish", "0 of at least 82 controls")
    # Label enough controls that the promise holds even if the model is sure and wrong about one.
    # That can happen, because earlier tests shift the task ids, and the ids decide the controls.
    status, unlabelled = labelled_as_controls(backend, project, 80)
    before = project.annotations()

    page.get_by_role("link", name="Overview").click()
    page.get_by_label("Target F1").fill("50 %")
    page.get_by_role("button", name="Forecast").click()
    dashboard.shows("#forecast", "0.5 is reached")
    dashboard.shows("#summary", "You can stop")
    dashboard.screenshot("you-can-stop")
    page.get_by_role("link", name="Go to Finish").click()
    page.get_by_label("Accuracy, in percent").fill("80")
    page.get_by_role("button", name="Apply").click()
    dashboard.shows("#finish", "to spare")
    backend.configure(project, "--control-share", 0)
    assert trusted(project) == {}
    page.get_by_label("Let the model finish").check()
    page.get_by_role("button", name="Apply").click()
    dashboard.shows("#finish", "The model has finished")
    status, handed = backend.settled(project, handing_over=False), trusted(project)
    dashboard.shows("#finish .figure", f"{status['handed_over']} tasks")
    dashboard.screenshot("finish")
    assert 40 < status["handed_over"] == len(handed)
    assert doubtful not in handed
    controls = backend.store(project).progress().state.controls
    assert set(project.queue()) == {it for it in unlabelled if it not in handed or it in controls}
    assert project.annotations() == before

    def written(accuracy):
        out = tmp_path / "labels.json"
        backend.run("predict", "--project", project.id, "--out", out, "--accuracy", accuracy)
        metas = {task["id"]: task["meta"] for task in json.loads(out.read_text())}
        assert {task for task, meta in metas.items() if "trusted" in meta} == {*unlabelled}
        return {task for task, meta in metas.items() if meta.get("trusted")}

    assert written(0.8) == handed.keys()
    with backend.worker_held():
        project.call("DELETE", f"{project.path}/model-versions/", {"model_version": TRUSTED})
        assert written(0.5) >= handed.keys()  # a looser promise is not limited to what is handed
    backend.timer_rings(project)
    wait_for(lambda: trusted(project) == handed, "lost labels to be written again", pause=1)
    backend.settled(project, handing_over=False)

    page.get_by_label("Format").select_option("spacy")
    page.get_by_label("The model's labels").select_option(label="Only the trusted ones")
    with zipfile.ZipFile(dashboard.prepared("button", "Download the labels")) as packed:
        files = {name.partition("/")[2]: packed.read(name) for name in packed.namelist()}
    train, test = (
        {
            doc.user_data["task"]: doc
            for doc in DocBin(store_user_data=True)
            .from_bytes(files[name])
            .get_docs(spacy.blank("xx").vocab)
        }
        for name in ("labels.spacy", "labels.test.spacy")
    )
    assert (train.keys(), test.keys()) == (handed.keys(), project.sentences.keys() - {*unlabelled})
    for task, doc in test.items():
        spans = tuple(Span(it.start_char, it.end_char, it.label_) for it in doc.ents)
        assert (doc.text, spans) == (project.sentences[task].text, project.sentences[task].spans)
    listed = json.loads(files["labels.manifest.json"])["tasks"]
    assert {it.get("annotator") for it in listed if it["split"] == "test"} == {
        project.studio.admin.id
    }

    page.get_by_role("link", name="Labels", exact=True).click()
    dashboard.shows("#labels", "Right when given")
    dashboard.screenshot("labels")

    edited = next(task for task in reversed(unlabelled) if handed.get(task))
    project.call("PATCH", f"/api/tasks/{edited}/", {"data": {"text": "Rest."}})
    backend.timer_rings(project)
    wait_for(lambda: not trusted(project).get(edited), "the edited task's labels to go", pause=1)
    backend.settled(project, handing_over=False)

    # Annotators who now mark only a first letter contradict the model on the controls that follow.
    backend.configure(project, "--control-share", 1)
    project.result = lambda task: [region(project.sentences[task].text, 0, 1, "test")]
    with backend.worker_held():
        for task in unlabelled[:8]:
            project.submit(task)
    wait_for(lambda: "fall short" in str(backend.status(project)["warnings"]), "the warning")

    backend.configure(project, "--no-hand-over")
    backend.settled(project, handed_over=0, handing_over=False)
    assert trusted(project) == {}
    assert len(project.queue()) >= 40


def test_nothing_is_handed_over_by_the_figures_of_another_kind_of_model(backend, new_project):
    project = new_project(70)
    predict_all(project, project.sentences)
    flags = "--learn-from", "llm", "--pre-annotate-from", "none", "--control-share", 1
    backend.connect_by_default(project, *FLAGS, *flags, "--accuracy", 0.8)
    labelled_as_controls(backend, project, 30)
    store = backend.store(project)
    assert promise(store.history.measurement(), 0.8).confidence is not None
    with backend.slow_jobs_held():
        backend.configure(project, "--hand-over", "--learn-from", "none")
        follow_options(backend.settings(), store)
        assert (store.get().handover, trusted(project)) == (None, {})


@pytest.mark.slow
@pytest.mark.parametrize("job", [TaskType.SPANS, TaskType.CHOICES])
def test_the_manuals_recipes_train_on_a_training_set(
    backend, new_project, with_torch, tmp_path, job
):
    sample, is_spans = SAMPLES[job], job is TaskType.SPANS
    sentences = [each for each in sample.sentences(500) if len(each.text) < 70][:150]
    project = new_project(sentences, config=sample.config, kind=None if is_spans else Classified)
    predict_all(project, project.sentences)
    tests = [each["task"] for each in project.label(25)]
    backend.connect_by_default(
        project, *FLAGS, "--learn-from", "llm", "--test-tasks", f"{tests[0]}-{tests[-1]}"
    )
    for name in ("labels.jsonl", "labels.spacy"):
        backend.run("predict", "--project", project.id, "--out", tmp_path / name)
    rows = map(json.loads, (tmp_path / "labels.test.jsonl").read_text().splitlines())
    assert [each["id"] for each in rows] == tests

    recipe = SCRIPTS / ("train_entities.py" if is_spans else "train_classes.py")
    printed = with_torch(recipe, cwd=tmp_path).stdout
    assert float(printed.split()[-1]) > (0.8 if is_spans else 0.3)

    for line in example("finishing.md", "spacy train", "sh").splitlines()[1:]:
        _, *words = shlex.split(line.replace("ner", "ner" if is_spans else "textcat"))
        shorter = [
            "--training.max_epochs",
            "8" if is_spans else "60",
            "--training.eval_frequency",
            "20",
        ] * ("train" in words)
        subprocess.run([sys.executable, *words, *shorter], cwd=tmp_path, check=True)
    scores = spacy.load(tmp_path / "trained/model-last").meta["performance"]
    assert scores["ents_f" if is_spans else "cats_score"] > 0.2


def handed_over(backend, new_project):
    """A project of classes whose model has finished tasks, and its annotations."""
    sample = SAMPLES[TaskType.CHOICES]
    topics = ["cardiac", "digestive", "infection"] * 40
    easy = [Sentence(f"Note {at} is about {it}.", (), specialty=it) for at, it in enumerate(topics)]
    project = new_project(easy, config=sample.config, kind=Classified)
    # One control is unclear, so that every easy task is surer than the least sure control.
    unclear = control_order(np.array([*project.sentences]), project.id)[0]
    project.call("PATCH", f"/api/tasks/{unclear}/", {"data": {"text": "Nothing is said."}})
    flags = "--control-share", 1, "--accuracy", 0.6, "--hand-over"
    backend.connect_by_default(project, *FLAGS, *flags)
    labelled_as_controls(backend, project, 70)
    wait_for(lambda: "has finished" in str(backend.status(project)["notes"]), "the hand-over")
    return project, project.annotations()


def class_in(result):
    return result[0]["value"]["choices"][0]


def correct(project, annotation, label):
    result = [annotation["result"][0] | {"value": {"choices": [label]}}]
    project.call("PATCH", f"/api/annotations/{annotation['id']}/", {"result": result})


@pytest.mark.slow
def test_a_correction_reaches_the_trusted_labels(backend, new_project, tmp_path):
    project, annotations = handed_over(backend, new_project)
    old, new, *_ = sorted({class_in(each) for each in trusted(project).values()})
    with backend.slow_jobs_held():
        backend.let_slow_jobs_end()
        with backend.worker_held():
            for each in (it for it in annotations if class_in(it["result"]) == old):
                correct(project, each, new)
            command = "predict", "--project", project.id, "--out", tmp_path / "labels.json"
            refused = backend.run(*command, "--accuracy", 0.6, exit_code=2)
            assert "have changed since the model was measured" in refused.stderr
        status = backend.settled(project)
        assert status["promise"]["confidence"] is None
        assert "carry no promise" in str(status["notes"])
    wait_for(lambda: "has finished" in str(backend.status(project)["notes"]), "new labels")
    assert {class_in(each) for each in trusted(project).values()} & {old, new} == {new}

    # The work is not done while a skipped task has no label.
    backend.configure(project, "--control-share", 0)
    skipped = project.add(SAMPLES[TaskType.CHOICES].sentences(1))[0]
    project.call("PATCH", f"/api/tasks/{skipped}/", {"data": {"text": " "}})
    skip = project.submit(skipped, was_cancelled=True)

    def reason_once_all_is_labelled():
        backend.settled(project)
        for task in project.queue():
            project.submit(task)
        status = backend.status(project)
        is_quiet = status["up_to_date"] and not (status["measuring"] or status["handing_over"])
        return is_quiet and not status["queued"] and status["reason"]

    assert "1 still lack labels" in wait_for(reason_once_all_is_labelled, "the end", pause=1)
    project.call("DELETE", f"/api/tasks/{skip['task']}/")
    assert "The work is done" in wait_for(reason_once_all_is_labelled, "the end", pause=1)

    before = trusted(project)
    backend.disconnect(project)
    assert trusted(project) == before != {}


@pytest.mark.parametrize("change", ["option", "correction"])
@pytest.mark.slow
def test_disconnect_leaves_no_outdated_labels(backend, new_project, change):
    project, (annotation, *others) = handed_over(backend, new_project)
    with backend.worker_held():
        if change == "option":
            backend.run("configure", "--project", project.id, "--no-hand-over")
        else:
            labels = {class_in(each["result"]) for each in others}
            correct(project, annotation, min(labels - {class_in(annotation["result"])}))
        printed = backend.disconnect(project)
    assert trusted(project) == {}
    assert ("were taken back" in printed.stderr) == (change == "correction")
    assert backend.status(project)["handed_over"] == 0


def is_trusted_in_download(backend, project, folder):
    backend.run("predict", "--project", project.id, "--out", folder / "all.json", "--accuracy", 0.6)
    tasks = json.loads((folder / "all.json").read_text())
    return {task["id"] for task in tasks if task["meta"].get("trusted")}


def quiet(backend, project):
    backend.settled(project, measuring=False, handing_over=False)
    return backend.settled(project, measuring=False, handing_over=False)


@pytest.mark.slow
def test_imported_tasks_are_not_trusted_before_controls_have_sampled_them(
    backend, new_project, tmp_path
):
    project, _ = handed_over(backend, new_project)
    before = trusted(project).keys()
    # The model is sure of these, and wrong.
    shifted = [
        Sentence(f"Note {at} is about cardiac.", (), specialty="infection")
        for at in range(200, 320)
    ]
    with backend.worker_held():
        imported = project.add(shifted)
        assert is_trusted_in_download(backend, project, tmp_path) == before
    backend.settled(project, tasks=240)
    status = quiet(backend, project)
    assert trusted(project).keys() == before == is_trusted_in_download(backend, project, tmp_path)
    assert f"after number {imported[0] - 1} were imported later" in status["promise_reason"]
    backend.configure(project, "--no-hand-over")
    quiet(backend, project)
    assert is_trusted_in_download(backend, project, tmp_path).isdisjoint(imported)


def test_checks_outlast_a_second_annotation_and_take_a_broken_promise_back(
    studio, backend, new_project, tmp_path
):
    project, annotations = handed_over(backend, new_project)
    store = backend.store(project)
    waiting = control_order(np.array([*project.sentences]), project.id)[70:]

    def contradict(task, person=None):
        other = "digestive" if project.sentences[task].specialty == "cardiac" else "cardiac"
        project.submit(
            task, person, result=[project.result(task)[0] | {"value": {"choices": [other]}}]
        )

    with backend.worker_held():
        project.submit(waiting.pop(0))
        contradict(waiting.pop(0))
    backend.settled(project, annotations=72)
    status = quiet(backend, project)
    in_download = is_trusted_in_download(backend, project, tmp_path)
    assert status["handed_over"] == status["promise"]["tasks"] == len(in_download) == 48

    contradict(annotations[0]["task"], studio.sign_up("second"))
    backend.settled(project, annotations=73)
    wait_for(lambda: "has finished" in str(quiet(backend, project)["notes"]), "new labels")
    assert (store.get().handover.checked, store.get().handover.wrong) == (2, 1)

    with backend.worker_held():
        for task in waiting[:8]:
            contradict(task)
    backend.settled(project, annotations=81, handed_over=0)
    status = quiet(backend, project)
    assert "9 of 10 that controls checked were wrong" in str(status["warnings"])
    assert (status["promise"]["confidence"], status["handed_over"], trusted(project)) == (
        None,
        0,
        {},
    )
    assert is_trusted_in_download(backend, project, tmp_path) == set()
    spot_checks = store.history.measurement().spot_checks
    assert set(project.queue()).difference(spot_checks) == set(waiting[8:])
