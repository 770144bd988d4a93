"""The manual's walk-through, command by command. The annotators are simulated."""

import json
import shlex

from labelthrift.core.values import Task
from labelthrift.demo.sentences import generate
from labelthrift.transformer.running import Transformer
from tests.live.test_passages import Passages
from tests.support.docs import blocks, examples
from tests.support.documents import joined
from tests.support.labelled_files import write_jsonl

WITHOUT_LABELTHRIFT = "import sys; sys.modules['labelthrift'] = None\n"


def test_its_commands_lead_from_documents_to_a_shipped_model(
    studio, backend, new_project, with_torch, tiny_base, tmp_path
):
    sentences = [each for each in generate(400) if each.spans and len(each.text) < 60]
    documents = new_project(
        [*sentences[:70], *(joined(sentences[first:100:10], "\n") for first in range(70, 80))]
    )
    printed = {}
    tests = write_jsonl(tmp_path / "test.jsonl", sentences[95:115])
    ours = {"6": documents.id, "http://localhost:9090": backend.url}
    ours |= {"lead@example.org": studio.admin.email, "test.conll": tests}
    ours |= {it: tmp_path / it for it in ("model", "own-model", "labels.jsonl", "report.html")}
    lines = (line for each in examples("guide.md", "sh") for line in each.splitlines())
    for program, command, *words in (shlex.split(each, comments=True) for each in lines):
        words = [ours.get(each, each) for each in words]
        if program != "labelthrift" or command == "serve":  # the fixtures have done that
            continue
        if command == "train":
            arguments = "-m", "labelthrift", command, *words, "--base", tiny_base
            printed[command] = with_torch(*arguments, env=backend.env).stdout
            continue
        is_connecting = command == "split"
        quick = ("--encoder", "none", "--control-share", 0.4) if is_connecting else ()
        printed[command] = backend.run(command, *words, *quick).stdout
        if is_connecting:
            project = Passages(documents, backend.store(documents).passages())
            project.await_documents(backend)
            ours["7"] = project.id
        if command == "configure" or is_connecting:
            backend.settled(project)
        for _ in range(3 * is_connecting):
            with backend.worker_held():
                for task in project.queue()[:20]:
                    project.submit(task)
            backend.configure(project)

    assert "What should I do now?" in printed["status"]
    assert "controls of the lead that neither trained on" in printed["train"]
    assert "Ship " in printed["train"]
    assert "How good the labels are" in (tmp_path / "report.html").read_text()
    assert project.backends() == []
    listed = json.loads((tmp_path / "labels.manifest.json").read_text())["tasks"]
    assert {task["id"] for task in listed} == documents.sentences.keys()
    for name in ("model", "own-model"):
        card = (tmp_path / name / "README.md").read_text()
        assert "60 annotations by 1 person" in card
        assert "**F1 is 0." in card or "**F1 is 1." in card
        assert studio.admin.email not in card
        assert not any(each.text in card for each in sentences)
        scores = json.loads(backend.run("evaluate", tmp_path / name, tests, "--json").stdout)
        assert 0 < scores["low"] <= scores["f1"] <= scores["high"]
        assert scores["trained_on"] <= 5

    # The card's own lines run where labelthrift cannot be imported, and agree with ONNX Runtime.
    (usage,) = blocks((tmp_path / "model/README.md").read_text(), "python")
    usage = usage.replace("PATH/TO/THIS/FOLDER", str(tmp_path / "model"))
    texts = [each.text for each in sentences[95:115]]
    usage += f"print([[[it['start'], it['end']] for it in find(each)] for each in {texts}])"
    found = json.loads(with_torch("-c", WITHOUT_LABELTHRIFT + usage).stdout.splitlines()[-1])
    answers = Transformer(tmp_path / "model").answers([Task(0, each) for each in texts])
    assert found == [[[*each.about[0]] for each in own] for own in answers]
