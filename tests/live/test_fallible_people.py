"""A lead, unread work and redoing, in a real Label Studio. All annotators here are simulated."""

import json
import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from labelthrift.demo.sentences import generate
from labelthrift.store.label_table import label_table
from tests.support.dashboard import Dashboard
from tests.support.streams import answer_spot_checks
from tests.support.studio_api import region

FLAGS = "--encoder", "none", "--language", "en", "--pre-annotate"


def of(status, person):
    return next(each for each in status["annotators"] if each["id"] == person.id)


def overlaps(project):
    tasks = project.snapshot()["tasks"]
    return {task["id"]: (task["overlap"], task["is_labeled"]) for task in tasks}


def test_an_import_is_redone_and_a_new_overlap_still_reaches_every_task(
    studio, backend, new_project
):
    project, other = new_project(generate(12)), studio.sign_up("other")
    first, second, *_ = project.sentences
    for task in (first, second):
        project.submit(task, result=[], ground_truth=True)
    backend.connect(project, "--redo", studio.admin.id, "--control-share", 0)
    assert project.queue()[:2] == [first, second]
    assert project.next_task(other) in (first, second)
    project.submit(first, other)
    backend.settled(project, annotations=3)
    assert [overlaps(project)[it] for it in (first, second)] == [(1, True), (1, False)]

    project.change(maximum_annotations=3)
    backend.configure(project, "--redo", "none")
    assert label_table(backend.store(project))[first].counting.annotator == other.id
    assert set(overlaps(project).values()) == {(3, False)}
    assert project.settings()["maximum_annotations"] == 3


def test_somebody_who_stops_reading_is_named_once_a_colleague_has_checked_them(
    studio, backend, new_project, tmp_path
):
    project = new_project(generate(200))
    careful, hasty = map(studio.sign_up, ("careful", "hasty"))
    tasks = list(project.sentences)
    backend.connect_by_default(project, *FLAGS, "--control-share", 0)
    with backend.worker_held():
        for task in tasks[:100]:
            project.submit(task, careful)
        for task in tasks[100:120]:
            project.submit(task, hasty, lead_time=0.8, result=[])

    def exported():
        backend.run(
            "predict", "--project", project.id, "--out", tmp_path / "a.jsonl", "--accuracy", 1
        )
        return {json.loads(line)["id"] for file in tmp_path.glob("*.jsonl") for line in file.open()}

    backend.settled(project, annotations=120)
    status = backend.settled(project, measuring=False)
    assert (status["concerns"], of(status, hasty)["quality"]) == ([], None)
    assert exported() == {*tasks[:120]}

    checked = answer_spot_checks(backend, project, careful)
    assert 3 <= len({*checked} & {*tasks[100:120]}) <= len(checked) <= 6
    status = backend.status(project)
    assert [of(status, person)["concern"] for person in (careful, hasty)] == [None, "unread"]
    left_out = {*tasks[:120]} - exported()
    assert left_out
    assert all(project.sentences[task].spans for task in left_out)
    backend.disconnect(project)
    assert {overlap for overlap, _ in overlaps(project).values()} == {1}


@pytest.mark.slow
@pytest.mark.parametrize("queues", ["shared", "personal"])
def test_unread_work_is_redone_blank_and_a_lead_checks_the_team(
    studio, backend, new_project, sign_in, chromium, queues, tmp_path
):
    project = new_project(generate(150))
    careful, hasty, lead = map(studio.sign_up, ("careful", "hasty", "lead"))
    tasks = list(project.sentences)
    for task in tasks[:30]:  # the whole team takes a test for a problem
        text, spans = project.sentences[task].text, project.sentences[task].spans
        spans = [replace(it, label="problem") if it.label == "test" else it for it in spans]
        result = [region(text, it.start, it.end, it.label) for it in spans]
        project.submit(task, (careful, hasty)[task % 2], result=result)
    unread = tasks[30:42]
    for task in unread:
        project.submit(task, hasty, lead_time=0.8, result=[])
    for task in [task for task in unread if project.sentences[task].spans][:5]:
        project.submit(task, careful)
        unread.remove(task)
    before = project.annotations()

    backend.connect_by_default(project, *FLAGS, "--queues", queues)
    backend.settled(project, measuring=False)
    status = backend.settled(project, measuring=False)
    assert [of(status, each)["concern"] for each in (careful, hasty)] == [None, "unread"]
    assert status["annotations_seen"] <= 47 - 5
    first_line = backend.run("status", "--project", project.id).stdout.splitlines()[0]
    assert of(status, hasty)["name"] in first_line
    backend.run("report", "--project", project.id, "--out", tmp_path / "report.html")
    assert "hasty" not in (tmp_path / "report.html").read_text()

    # The advice works as it is given. All work here is within seconds, so it may take in more.
    whose = re.search(r"add (\S+) to --redo", first_line)[1].replace(str(hasty.id), hasty.email, 1)
    status = backend.configure(project, "--redo", whose)
    assert not status["concerns"]
    assert project.next_task(hasty) not in unread
    editor = sign_in(project, careful)
    link = of(status, careful)["queue_url"]
    served = editor.open(link) if queues == "personal" else editor.label_all_tasks()
    while served not in tasks[:42]:  # a control comes first
        served = editor.submit()
    expect(editor.marked()).to_have_count(0)
    editor.screenshot(f"redo-{queues}")
    for span in project.sentences[served].spans:
        editor.mark(span)
    editor.submit()
    backend.settled(project, annotations=len(project.annotations()))
    assert overlaps(project)[served] == (1, True)

    status = backend.configure(project, "--redo", "none", "--lead", lead.email)
    assert "labelled by the lead" in backend.settled(project, measuring=False)["f1_reason"]
    assert sum(not done for task, (_, done) in overlaps(project).items() if task in tasks[:42]) <= 6
    editor, checked = sign_in(project, lead), []
    editor.open(of(status, lead)["queue_url"])
    while len(checked) < 5:
        if editor.task in tasks[:42]:
            checked.append(editor.task)
            expect(editor.marked()).to_have_count(0)
            for span in project.sentences[editor.task].spans:
                editor.mark(span)
        editor.submit()
    with_tests = [it for it in tasks[:30] if "test" in str(project.sentences[it].spans)]
    for task in sorted({*with_tests} - {*checked})[:3]:
        project.submit(task, lead)
    backend.settled(project, measuring=False, annotations=len(project.annotations()))

    dashboard = Dashboard(chromium, backend)
    dashboard.page.goto(f"/dashboard/projects/{project.id}/annotators")
    dashboard.shows("#lead", "The team says problem where the lead says test")
    dashboard.shows("#concerns", "faster than anybody could read")
    dashboard.screenshot(f"team-{queues}")
    dashboard.page.locator("select[name=person]").select_option(str(hasty.id))
    dashboard.page.get_by_role("button", name="Filter").click()
    expect(dashboard.page.locator("#re-check ol")).not_to_contain_text("careful")
    dashboard.page.get_by_role("button", name=re.compile(r"label these \d+: about")).click()
    dashboard.shows("#re-check", "waiting to be labelled again")
    assert not dashboard.faults

    out = tmp_path / "labels.jsonl"
    backend.run("predict", "--project", project.id, "--out", out, "--accuracy", 1)
    rows = (json.loads(line) for file in tmp_path.glob("*.jsonl") for line in file.open())
    sources = {row["id"]: (row["source"], row["sureness"]) for row in rows}
    assert {sources[task] for task in checked} == {("lead", 1.0)}
    set_aside = backend.status(project)["measured"]["unread"]
    left_out = {
        work["task"] for work in before if work["id"] in set_aside and work["task"] in unread
    }
    assert left_out
    assert not sources.keys() & left_out - {served, *checked}

    assert any(overlap > 1 for overlap, _ in overlaps(project).values())
    backend.disconnect(project)
    labelled = {each["task"] for each in project.annotations()}
    assert overlaps(project) == {task: (1, task in labelled) for task in tasks}
    now = {each["id"]: each for each in project.annotations()}
    assert [now[each["id"]] for each in before] == before
