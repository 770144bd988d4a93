"""An LLM labels a real project first. Its server is a fake that gives the generated labels."""

import json
from threading import Event

import pytest

from labelthrift.model.exported import count_trained_on
from labelthrift.store.database import JobKind
from tests.live.test_audits import downloaded, true_f1
from tests.support.deployment import wait_for
from tests.support.llm_servers import KEY, completion, refusal
from tests.support.team import SMALL_ENCODER


def giving_the_labels(project):
    spans = {sentence.text: sentence.spans for sentence in project.sentences.values()}

    def reply(body):
        text = body["messages"][-1]["content"]
        quotes = [
            {"quote": text[span.start : span.end], "label": span.label}
            for span in spans.get(text, ())
        ]
        return completion(json.dumps({"entities": quotes}))

    return reply


def asked(backend, project, texts):
    def is_done():
        backend.store(project).request(JobKind.LLM, at_once=True)
        usage = backend.status(project)["llm"]
        return usage["input_tokens"] >= 100 * texts and usage

    return wait_for(is_done, lambda: backend.status(project)["notes"], pause=1)


def test_texts_leave_only_when_asked_once_each_and_within_the_limit(
    backend, new_project, llm_server
):
    project = new_project(60)
    project.change(expert_instruction="<p>Mark every drug.</p>")
    flags = "--project", project.id, "--backend-url", backend.url, "--llm", "tiny"
    offer = backend.run("connect", *flags, "--dry-run").stdout
    assert all(part in offer for part in ("127.0.0.1", "input tokens", "Mark every drug."))
    assert "LLM_URL is not set" in backend.run("connect", *flags, exit_code=2, LLM_URL="").stderr
    project.label(12)
    assert (
        backend.connect_by_default(project, "--encoder", "none", "--language", "xx")["llm"] is None
    )
    assert llm_server.requests == []

    # A server that hangs holds up no round, and a wrong key is named.
    released = Event()
    llm_server.reply = lambda _: released.wait(60) and refusal(401, KEY)
    backend.configure(project, "--llm", "tiny", "--llm-limit", 25)
    wait_for(lambda: llm_server.requests, "a request")
    project.submit(project.next_task())
    backend.settled(project, annotations_seen=13)
    released.set()
    wait_for(lambda: "Check LLM_API_KEY" in str(backend.status(project)["notes"]), "a note")
    assert "Check LLM_API_KEY" in backend.run("doctor", "--project", project.id, exit_code=1).stdout
    # So is one that only the workers have.
    llm_server.reply = lambda body: completion("") if "a test" in str(body) else refusal(401)
    assert "job keeps failing" in backend.run("doctor", "--project", project.id, exit_code=1).stdout

    with backend.database.lock(project.id, None, JobKind.LLM):
        llm_server.requests.clear()
        llm_server.reply = giving_the_labels(project)
    usage = asked(backend, project, 25)
    assert (usage["texts"], usage["failed"]) == (25, 0)
    assert len(llm_server.texts) == len({*llm_server.texts}) == 25
    controls = {
        project.sentences[task].text for task in backend.store(project).progress().state.controls
    }
    assert controls <= {*llm_server.texts}
    for body in llm_server.requests:
        *examples, text = (turn["content"] for turn in body["messages"] if turn["role"] == "user")
        assert examples
        assert {text, *controls}.isdisjoint(examples)

    backend.configure(project, "--llm-limit", 100)
    asked(backend, project, 60)
    assert sorted(llm_server.texts) == sorted(
        sentence.text for sentence in project.sentences.values()
    )
    backend.settled(project)
    assert true_f1(project, downloaded(backend, project)[0]) > 0.95
    assert KEY not in backend.log.read_text() + json.dumps(backend.status(project))
    backend.forget(project)


def test_a_mistyped_model_does_not_use_up_the_limit(backend, new_project, llm_server):
    project = new_project(30)
    labelling = giving_the_labels(project)
    llm_server.reply = lambda body: labelling(body) if body["model"] == "tiny" else refusal(404)
    flags = "--encoder", "none", "--language", "xx", "--llm", "tyni", "--llm-limit", 4
    backend.connect_by_default(project, *flags)
    wait_for(lambda: "does not know the model" in str(backend.status(project)["notes"]), "a note")
    backend.configure(project, "--llm", "tiny")
    assert asked(backend, project, 4)["texts"] == len({*llm_server.texts}) == 4
    backend.forget(project)


@pytest.mark.slow
def test_an_llm_that_meets_the_goal_is_audited_and_teaches_the_export(
    backend, new_project, llm_server, dashboard
):
    project, page = new_project(200), dashboard.page
    llm_server.reply = giving_the_labels(project)
    backend.connect_by_default(
        project,
        "--encoder",
        SMALL_ENCODER,
        "--language",
        "xx",
        "--corpus-f1",
        0.8,
        "--control-share",
        0.3,
    )
    page.goto(f"/dashboard/projects/{project.id}/settings")
    page.get_by_role("link", name="See what is sent").click()
    dashboard.shows("#llm", "texts go to 127.0.0.1")
    dashboard.screenshot("llm-offer")
    assert llm_server.requests == []
    page.get_by_label("LLM A model").fill("tiny")
    page.get_by_role("button", name="Save").click()
    asked(backend, project, 200)
    backend.settled(project, encoding=False)
    for _ in range(24):
        project.submit(project.next_task())
        backend.settled(project)
    # Measuring taught models takes long, so the job would now rest for minutes.
    with backend.database.lock(project.id, None, JobKind.MEASURE):
        backend.store(project).request(JobKind.MEASURE, at_once=True)
    status = backend.settled(project, measuring=False)
    assert status["llm"]["f1"]["value"] > 0.95
    assert status["summary"]["advice"]["code"] == "audit-llm"
    page.goto(f"/dashboard/projects/{project.id}/")
    dashboard.shows("#notes", '"tiny" alone has an F1')
    dashboard.screenshot("llm-scored")
    backend.run("export-model", "--project", project.id, "--out", "taught")
    ours = status["measured"]["questions"][0]["sources"]["ours"]["value"]
    assert f"{ours:.2f}" in (backend.folder / "taught/README.md").read_text()
    assert 0.7 < ours < status["llm"]["f1"]["value"]
    # The LLM has taught it every text but the 30% that may become controls.
    texts = [sentence.text for sentence in project.sentences.values()]
    assert 140 <= count_trained_on(backend.folder / "taught", texts) < 200
    backend.forget(project)
