"""From a goal to audited labels, in a real Label Studio. All annotations are generated."""

import json
import zipfile

import pytest

from labelthrift.demo.sentences import generate
from labelthrift.labels.resolve import Reason
from labelthrift.labelstudio.ordering import TRUSTED_VERSION
from labelthrift.store.label_table import label_table
from tests.support.deployment import wait_for

FLAGS = "--encoder", "none", "--language", "xx"


def labels_in(tasks):
    """Each task's spans in a download, whoever gave them."""
    return {
        task["id"]: spans_of(own["result"])
        for task in tasks
        for own in (*task["annotations"], *task["predictions"])
    }


def spans_of(result):
    return {
        (region["value"]["start"], region["value"]["end"], *region["value"]["labels"])
        for region in result
    }


def downloaded(backend, project):
    printed = backend.run("predict", "--project", project.id, "--out", "labels.json")
    return labels_in(
        json.loads((backend.folder / "labels.json").read_text())
    ), printed.stdout + printed.stderr


def true_f1(project, labels):
    pairs = [(labels[task], spans_of(project.result(task))) for task in labels]
    return (
        2 * sum(len(given & true) for given, true in pairs) / sum(len(a) + len(b) for a, b in pairs)
    )


def begun(backend, project, people, count, *flags):
    for turn, task in enumerate([*project.sentences][:count]):
        project.submit(task, people[turn % len(people)])
    backend.connect_by_default(project, *FLAGS, *flags)
    return backend.settled(project, measuring=False)


def sample_of(backend, project):
    return backend.store(project).get().audit.sample


def audit_in_state(backend, project, state):
    wait_for(
        lambda: backend.status(project)["audit"]["state"] == state, f"an audit that is {state}"
    )
    return backend.settled(project)["audit"]


def test_a_lead_audits_and_the_manager_ships_what_was_audited(
    studio, backend, new_project, dashboard, sign_in
):
    """The goal is so low that any sample shows it."""
    project, page = new_project(260), dashboard.page
    worker, lead = map(studio.sign_up, ("worker", "lead"))
    status = begun(
        backend, project, [worker], 90, "--lead", lead.email, "--hand-over", "--corpus-f1", 0.2
    )
    assert status["summary"]["advice"]["action"] == "audit"
    frozen, _ = downloaded(backend, project)
    assert status["corpus"]["low"] <= true_f1(project, frozen) <= status["corpus"]["high"]

    page.goto(f"/dashboard/projects/{project.id}/")
    dashboard.screenshot("goal")
    page.get_by_role("link", name="Go to the audit").click()
    dashboard.shows("#audit", "It is likely to show your goal")
    dashboard.screenshot("audit-offered")
    page.get_by_role("button", name="Freeze the labels").click()
    dashboard.shows("#audit", "wait for the lead")
    backend.settled(project)
    sample = sample_of(backend, project)
    assert sample.keys().isdisjoint(project.queue())

    # The team goes on and teaches the model nonsense, which must not reach the frozen labels.
    for _ in range(3):
        project.submit(project.next_task(worker), worker, result=[])
    editor = sign_in(project, lead)
    editor.open(page.locator("#audit a.button").get_attribute("href"))
    for _ in sample:
        assert (editor.task in sample, editor.marked().count()) == (True, 0)
        for span in project.sentences[editor.task].spans:
            editor.mark(span)
        editor.submit(last=len(project.annotations()) == 92 + len(sample))

    audit = audit_in_state(backend, project, "done")
    assert (audit["by"], audit["checked"], audit["passed"]) == ("lead", len(sample), True)
    dashboard.shows("#audit", "That meets the goal of 0.2")
    dashboard.screenshot("audit-passed")
    with zipfile.ZipFile(dashboard.prepared("button", "Download the labels")) as packed:
        shipped = labels_in(json.loads(packed.read(f"project-{project.id}-labels/labels.json")))
        notes = packed.read(f"project-{project.id}-labels/notes.txt").decode()
    assert "not among the audited labels: 3." in notes
    assert shipped == frozen | {task: spans_of(project.result(task)) for task in sample}
    # The sample's errors stand for those of the other tasks, and the lead has mended its own.
    in_sample = true_f1(project, {task: frozen[task] for task in sample})
    assert audit["f1"] == pytest.approx(1 - (1 - in_sample) * (1 - len(sample) / 260), abs=0.02)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    report = download.value.path().read_text()
    assert audit["sentences"][0].replace("'", "&#39;") in report
    assert not any(word in report for word in (worker.email, lead.email, "--lead", "<code>"))
    dashboard.page = page.context.new_page()
    dashboard.page.set_content(report)
    dashboard.screenshot("audited-report")
    backend.run("predict", "--project", project.id, "--out", "set.jsonl")
    assert json.loads((backend.folder / "set.manifest.json").read_text())["audit"] == audit

    def handed():
        found = (own for own in project.predictions() if own["model_version"] == TRUSTED_VERSION)
        return {own["task"]: spans_of(own["result"]) for own in found}

    unlabelled = project.sentences.keys() - {work["task"] for work in project.annotations()}
    status = backend.settled(project, handed_over=len(unlabelled), handing_over=False)
    assert (status["summary"]["advice"]["action"], handed()) == (
        "ship",
        {task: shipped[task] for task in unlabelled},
    )

    corrected = next(
        work for work in project.annotations() if work["result"] and work["task"] not in sample
    )
    with backend.worker_held():
        project.call("PATCH", f"/api/annotations/{corrected['id']}/", {"result": []})
        assert "The audit is not about these labels" in downloaded(backend, project)[1]
    assert "has been corrected" in audit_in_state(backend, project, "stale")["sentences"][0]
    backend.settled(project, handed_over=0, handing_over=False)
    assert handed() == {}


@pytest.mark.slow
def test_without_a_lead_the_queue_serves_the_sample_to_others_and_an_import_ends_it(
    studio, backend, new_project
):
    project, people = new_project(90), [studio.sign_up(name) for name in ("one", "other")]
    begun(backend, project, people, 50)
    printed = backend.run("audit", "--project", project.id, "--minutes", 3).stdout
    assert printed.index("it will prove that") < printed.index("only agreement")
    backend.settled(project)
    sample = sample_of(backend, project)
    authors = {work["task"]: work["completed_by"] for work in project.annotations()}
    for person in people:
        while own := {
            task for task in backend.store(project).get().to_audit if authors.get(task) != person.id
        }:
            task = project.next_task(person)
            assert task in own | backend.store(project).progress().state.controls.keys()
            project.submit(task, person)
            backend.settled(project, annotations=len(project.annotations()))
    audit = audit_in_state(backend, project, "done")
    assert (audit["by"], audit["checked"], audit["passed"]) == ("team", len(sample), False)
    assert "have an agreement of" in downloaded(backend, project)[1]
    project.add(generate(3, seed=5))
    assert "imported" in audit_in_state(backend, project, "stale")["sentences"][0]


@pytest.mark.slow
def test_one_person_audits_the_models_part_and_may_skip(studio, backend, new_project):
    project = new_project(80)
    backend.connect_by_default(project, *FLAGS)
    assert "too early" in backend.run("audit", "--project", project.id, exit_code=2).stderr
    labelled = {work["task"] for work in project.label(40)}
    backend.settled(project, annotations=40)
    backend.run("audit", "--project", project.id, "--minutes", 1)
    skipped, *others = sample_of(backend, project)
    assert labelled.isdisjoint([skipped, *others])
    project.submit(skipped, was_cancelled=True)
    for task in others:
        project.submit(task)
    said = " ".join(audit_in_state(backend, project, "done")["sentences"])
    assert "alone audited the model's part" in said
    assert "could label blank: 1." in said
    backend.disconnect(project)
    assert "These are the audited labels" in downloaded(backend, project)[1]


@pytest.mark.slow
def test_a_mend_is_served_filled_in_and_takes_the_place_of_the_first_work(
    studio, backend, new_project, sign_in
):
    project, people = (
        new_project(260),
        [studio.sign_up(name) for name in ("misses", "one", "other")],
    )
    backend.connect_by_default(project, *FLAGS, "--corpus-f1", 0.95, "--control-share", 0)
    tasks = [*project.sentences]
    with backend.worker_held():
        for turn, task in enumerate(tasks[:210]):
            whole = project.result(task)
            project.submit(task, people[turn % 3], result=whole[1:] if turn % 3 == 0 else whole)
        for task in tasks[:60:3]:
            project.submit(task, people[1])
    store = backend.store(project)
    wait_for(lambda: store.progress().state.prefilled, "mends")
    backend.settled(project, measuring=False)
    editor = sign_in(project, people[2])
    with backend.slow_jobs_held():
        editor.label_all_tasks()
        while editor.task not in (
            prefilled := backend.settled(project) and store.progress().state.prefilled
        ):
            editor.submit()
        task = editor.task
        assert editor.marked().count() == len(prefilled[task]) > 0
        editor.screenshot("mend")
        editor.submit()
        backend.settled(project, annotations=len(project.annotations()))
    assert downloaded(backend, project)[0][task] == {
        (*mark.about[0], mark.label) for mark in prefilled[task]
    }
    assert label_table(store, [task])[task].reason is Reason.AGREED
