"""From documents to their labels, by way of passages. All annotations are generated."""

import json
import time
import zipfile
from dataclasses import replace

import pytest

from labelthrift.core.values import Span
from labelthrift.demo.sentences import LABELS
from labelthrift.labelstudio.ordering import JOINED_VERSION
from labelthrift.labelstudio.renames import renamed
from labelthrift.live.splitting import DOCUMENTS_AT_ONCE
from labelthrift.store.database import JobKind
from tests.live.test_audits import (
    FLAGS,
    audit_in_state,
    downloaded,
    labels_in,
    sample_of,
    spans_of,
    true_f1,
)
from tests.live.test_llm import asked, giving_the_labels
from tests.live.test_one_table import change_config, rename_in_bulk
from tests.support.deployment import wait_for
from tests.support.documents import documents, joined
from tests.support.studio_api import LABEL_CONFIG, Project

TOPIC = '<Choices name="topic" toName="text"><Choice value="a"/><Choice value="b"/></Choices>'


class Passages(Project):
    def __init__(self, of_documents, project_id):
        super().__init__(of_documents.studio, project_id, "text")
        self.documents = of_documents
        self.read()

    def read(self):
        """Give the tasks' data by their ids, and note the true labels of each passage."""
        tasks = self.call("GET", "/api/tasks/", project=self.id, page_size=10_000)["tasks"]
        data = {task["id"]: task["data"] for task in tasks}
        for task, fields in data.items():
            start = fields["passage_start"]
            if start is not None and (whole := self.documents.sentences.get(fields["document_id"])):
                spans = (
                    Span(span.start - start, span.end - start, span.label)
                    for span in whole.spans
                    if 0 <= span.start - start < len(fields["text"])
                )
                self.sentences[task] = replace(whole, text=fields["text"], spans=tuple(spans))
        return data

    def of(self, document):
        return [task for task, fields in self.read().items() if fields["document_id"] == document]

    def texts(self):
        """Each document's text, as its passages add up."""
        texts = {}
        in_use = (fields for fields in self.read().values() if fields["passage_start"] is not None)
        for fields in sorted(in_use, key=lambda fields: fields["passage_start"]):
            texts[fields["document_id"]] = texts.get(fields["document_id"], "") + fields["text"]
        return texts

    def await_documents(self, backend):
        def has_followed():
            backend.store(self).request(JobKind.SPLIT, at_once=True)
            texts = {task: whole.text for task, whole in self.documents.sentences.items()}
            return self.texts() == texts and backend.store(self).get().splitting.began is None

        wait_for(has_followed, "the passages to add up to the documents", pause=1)


@pytest.fixture
def split(backend):
    made = []

    def run(project, *flags):
        printed = backend.run(
            "split", "--project", project.id, "--backend-url", backend.url, "--json", *FLAGS, *flags
        )
        made.append(Passages(project, json.loads(printed.stdout)["project"]))
        return made[-1], printed.stderr

    yield run
    for passages in made[:1]:
        backend.forget(passages)


def test_work_carries_over_and_documents_come_back_whole(studio, backend, new_project, split):
    project = new_project(0, config=LABEL_CONFIG.replace("</View>", f"{TOPIC}</View>"))
    project.change(expert_instruction="Mark <b>all</b>.")
    labelled, predicted, *_ = project.add(documents(8))
    person = studio.sign_up("annotator")
    project.submit(labelled, person, lead_time=100)
    theirs = {"task": predicted, "result": project.result(predicted), "model_version": "theirs"}
    project.call("POST", "/api/predictions/", theirs)
    before = project.snapshot()

    passages, notes = split(project)
    assert f'stay in project {project.id}: "topic"' in notes
    assert passages.settings()["expert_instruction"] == "Mark <b>all</b>."
    passages.await_documents(backend)
    carried = passages.annotations()
    assert sorted(work["task"] for work in carried) == sorted(passages.of(labelled))
    assert {work["completed_by"] for work in carried} == {person.id}
    assert sum(work["lead_time"] for work in carried) == pytest.approx(100)
    copies = [own for own in passages.predictions() if own["model_version"] == "theirs"]
    assert sorted(copy["task"] for copy in copies) == sorted(passages.of(predicted))
    for own in (*carried, *copies):
        assert spans_of(own["result"]) == spans_of(passages.result(own["task"]))

    # Label Studio may still finish the import of a try that was killed, and so double a page.
    tasks = passages.read()
    copied = ("result", "lead_time", "completed_by")
    doubles = [
        {"data": tasks[work["task"]], "annotations": [{key: work[key] for key in copied}]}
        for work in carried
    ]
    passages.call("POST", f"{passages.path}/import", doubles)
    again, _ = split(project)
    passages.await_documents(backend)
    assert (again.id, again.read()) == (passages.id, tasks)
    for task in [*passages.of(predicted)[:2], *sorted(tasks)[-20:]]:
        passages.submit(task)
    backend.settled(passages, state="ordering")
    backend.run("predict", "--project", passages.id, "--out", "labels.json")
    written = {
        task["id"]: task for task in json.loads((backend.folder / "labels.json").read_text())
    }
    assert {task: own["data"]["text"] for task, own in written.items()} == passages.texts()
    assert labels_in(written.values())[labelled] == spans_of(project.result(labelled))
    assert written[labelled]["meta"]["annotators"] == [person.email]
    assert written[labelled]["annotations"][0]["lead_time"] == pytest.approx(100)
    assert written[predicted]["meta"]["labelled_by"] == "both"
    for task in written.values():
        for value in (part["value"] for own in task["predictions"] for part in own["result"]):
            assert task["data"]["text"][value["start"] : value["end"]] == value["text"]
    backend.run("predict", "--project", passages.id, "--out", "labels.conll")
    assert (backend.folder / "labels.conll").read_text().count("-DOCSTART-") == 8
    assert project.snapshot() == before

    refusal = backend.run("status", "--project", project.id, exit_code=2).stderr
    assert f"Give --project {passages.id}" in refusal
    project.submit(predicted)
    assert "1 documents have annotations" in downloaded(backend, passages)[1]
    project.call("DELETE", f"{project.path}/")
    written, notes = downloaded(backend, passages)
    assert "writes the passages themselves" in notes
    assert written.keys() == tasks.keys()


def test_a_document_that_has_lost_its_passages_gets_them_again(backend, new_project, split):
    """So it is after Label Studio was restored from a backup that was made during the split."""
    project = new_project(0)
    lost, *_ = project.add(documents(3))
    passages, _ = split(project)
    passages.await_documents(backend)
    store = backend.store(passages)
    with backend.database.lock(passages.id, None, JobKind.SPLIT):
        store.save(splitting=replace(store.get().splitting, since=time.time() + 60))
        for task in passages.of(lost):
            passages.call("DELETE", f"/api/tasks/{task}/")
        wait_for(lambda: lost not in store.mirror.document_ids(), "our copy")
    passages.await_documents(backend)
    assert passages.texts()[lost] == project.sentences[lost].text


def test_an_llm_is_sent_nothing_of_a_deleted_document(backend, new_project, split, llm_server):
    project = new_project(0)
    deleted, kept, *_ = project.add(documents(3))
    project.submit(deleted)
    passages, _ = split(project)
    passages.submit(passages.of(kept)[0])
    project.call("DELETE", f"/api/tasks/{deleted}/")
    del project.sentences[deleted]
    passages.await_documents(backend)
    retired = {*passages.of(deleted)}
    wait_for(lambda: backend.store(passages).mirror.retired() == retired, "our copy")
    texts = {fields["text"] for task, fields in passages.read().items() if task not in retired}
    assert retired

    llm_server.reply = giving_the_labels(passages)
    backend.configure(passages, "--llm", "tiny")
    asked(backend, passages, len(texts))
    turns = (turn for body in llm_server.requests for turn in body["messages"])
    assert {turn["content"] for turn in turns if turn["role"] == "user"} == texts


@pytest.mark.slow
def test_a_split_that_is_killed_again_and_again_doubles_nothing(backend, new_project, split):
    project = new_project(0)
    tasks = project.add(documents(6 * DOCUMENTS_AT_ONCE, sentences_each=1))
    labelled = tasks[:: DOCUMENTS_AT_ONCE // 2]
    for task in labelled:
        project.submit(task, lead_time=100)
    before = project.snapshot()

    passages, _ = split(project)
    for _ in range(2):
        count = passages.settings()["task_number"]
        wait_for(lambda known=count: passages.settings()["task_number"] > known, "more passages")
        backend.kill_worker()
        assert len(passages.texts()) < len(tasks)
        backend.start_worker()
    passages.await_documents(backend)
    carried = [work["task"] for work in passages.annotations()]
    assert sorted(carried) == sorted(task for whole in labelled for task in passages.of(whole))
    assert project.snapshot() == before


@pytest.mark.slow
def test_documents_get_a_renamed_label_by_the_name_that_they_know(
    studio, backend, new_project, split
):
    project, lead = new_project(0), studio.sign_up("lead")
    project.add(documents(12))
    passages, _ = split(project, "--lead", lead.email, "--corpus-f1", 0.2, "--hand-over")
    passages.label(50)
    backend.settled(passages, annotations_seen=50)
    old = LABELS[0]
    change_config(passages, f'"{old}"', '"Renamed"')
    rename_in_bulk(passages, old, "Renamed")
    wait_for(lambda: backend.store(passages).get().renames, "the rename to be seen", 120)
    backend.settled(passages, measuring=False)
    backend.run("audit", "--project", passages.id, "--minutes", 5)
    for task in sample_of(backend, passages):
        passages.submit(task, lead, result=renamed(passages.result(task), {old: "Renamed"}))
    audit_in_state(backend, passages, "done")
    handed = wait_for(project.predictions, "the documents to get their labels", pause=1)
    assert {label for own in handed for *_, label in spans_of(own["result"])} == {*LABELS}


def test_a_project_that_cannot_be_split_is_refused(backend, new_project):
    config = LABEL_CONFIG.replace("<Text ", "<HyperText ").replace("Labels", "HyperTextLabels")
    project = new_project(3, config=config)
    flags = "--project", project.id, "--backend-url", backend.url
    assert "not HTML" in backend.run("split", *flags, exit_code=2).stderr


@pytest.mark.slow
def test_from_documents_to_an_audited_download(studio, backend, new_project, dashboard, sign_in):
    """The goal is so low that any sample shows it."""
    project, page = new_project(0), dashboard.page
    wholes = documents(24)
    edited, deleted, *_ = project.add(wholes)
    worker, lead = map(studio.sign_up, ("worker", "lead"))
    flags = "--project", project.id, "--backend-url", backend.url, *FLAGS
    assert "better labelled as passages" in backend.run("connect", *flags, "--dry-run").stdout
    backend.connect_by_default(project, *FLAGS, "--lead", lead.email, "--corpus-f1", 0.2)
    assert backend.settled(project, measuring=False)["summary"]["advice"]["action"] == "split"
    page.goto(f"/dashboard/projects/{project.id}/")
    dashboard.screenshot("split-advised")
    page.get_by_role("link", name="Go to Settings").click()
    page.get_by_role("button", name="Split into passages").click()
    page.get_by_role("link", name="Go to the passages").click()
    passages = Passages(project, backend.store(project).passages())
    assert backend.status(project)["summary"]["advice"]["headline"] == "Label the passages"
    backend.settled(passages)

    editor = sign_in(passages, worker)
    editor.label_all_tasks()
    fields = passages.read()[first := editor.task]
    for span in passages.sentences[first].spans:
        editor.mark(span)
    editor.screenshot("passage")
    link = editor.page.get_by_role("link", name="Open the whole document").get_attribute("href")
    assert link.endswith(f"/projects/{project.id}/data?task={fields['document_id']}")
    editor.submit()
    assert spans_of(editor.annotation["result"]) == spans_of(passages.result(first))

    # One document loses its first sentences and gets new ones, another goes, and a third comes.
    worked = {*sorted(passages.of(edited))[::2], *sorted(passages.of(deleted))[:2]}
    for task in (worked | {*sorted(passages.read())[-60:]}) - {first}:
        passages.submit(task, worker)
    work = passages.annotations()
    *_, kept = sorted(worked & {*passages.of(edited)})
    new, added = documents(2, seed=1)
    project.sentences[edited] = joined([new, passages.sentences[kept]], gap="\r\n\r\n")
    project.call(
        "PATCH", f"/api/tasks/{edited}/", {"data": {"text": project.sentences[edited].text}}
    )
    project.call("DELETE", f"/api/tasks/{deleted}/")
    del project.sentences[deleted]
    project.add([added])
    passages.await_documents(backend)
    assert passages.annotations() == work
    assert passages.read()[kept]["passage_start"] == len(new.text) + 4
    assert {*passages.of(deleted)} <= worked | {first}

    backend.configure(passages, "--hand-over")
    backend.settled(passages, measuring=False, tasks=len(passages.read()))
    page.goto(f"/dashboard/projects/{passages.id}/finish")
    page.get_by_role("button", name="Freeze the labels").click()
    dashboard.shows("#audit", "wait for the lead")
    for task in sample_of(backend, passages):
        passages.submit(task, lead)
    audit = audit_in_state(backend, passages, "done")
    with zipfile.ZipFile(dashboard.prepared("button", "Download the labels")) as packed:
        shipped = labels_in(json.loads(packed.read(f"project-{passages.id}-labels/labels.json")))
    assert shipped.keys() == project.sentences.keys()
    in_use = [fields for fields in passages.read().values() if fields["passage_start"] is not None]
    assert audit["statement"]["whole"]["tasks"] == len(in_use) < len(passages.read())
    assert audit["low"] <= true_f1(project, shipped)
    dashboard.screenshot("passages-audited")

    def handed():
        ours = (own for own in project.predictions() if own["model_version"] == JOINED_VERSION)
        return {own["task"]: spans_of(own["result"]) for own in ours}

    wait_for(lambda: handed() == shipped, "the documents to get their labels", pause=1)
    backend.configure(passages, "--no-hand-over")
    wait_for(lambda: not handed(), "the labels to be taken back", pause=1)

    # A document is deleted, and no job has seen that yet.
    with backend.database.lock(passages.id, None, JobKind.SPLIT):
        assert "These are the audited labels" in downloaded(backend, passages)[1]
        project.call("DELETE", f"/api/tasks/{edited}/")
        assert "The audit is not about these labels" in downloaded(backend, passages)[1]
    backend.forget(passages)
