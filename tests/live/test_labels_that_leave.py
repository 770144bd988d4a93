"""What `predict` writes, read by the tools that it is for. All labels are generated."""

import json
import time

import pytest
import spacy
from datasets import load_dataset
from spacy.tokens import DocBin
from spacy.training.converters import conll_ner_to_docs

from tests.support.configs import TEXT, choices, labels, relations, view
from tests.support.studio_api import region

FLAGS = "--encoder", "none", "--language", "xx"
PLACES = ["Acme Mills", "Bolt Works", "Cog Labs", "Dyno Yard", "Echo Hall", "Flux Depot"]
CONFIG = view(
    TEXT,
    labels("Role", "Work place"),
    relations("works at"),
    choices("sure", "unsure", name="certainty", perRegion="true"),
    choices("parcel", "bill", name="topic"),
    choices(
        *("Late", "Lost"),
        name="parcel",
        visibleWhen="choice-selected",
        whenTagName="topic",
        whenChoiceValue="parcel",
    ),
)


def span(name, text, start, end, key, label, tag):
    value = {"start": start, "end": end, "text": text[start:end], key: [label]}
    return {"id": name, "from_name": tag, "to_name": "t", "type": key, "value": value}


def choice(tag, label):
    return {"from_name": tag, "to_name": "t", "type": "choices", "value": {"choices": [label]}}


def task(number, is_labelled=True):
    """The role's span has a trailing space, and "parcel" is answered even where it is hidden."""
    topic, place = ("parcel", "bill")[number % 2], PLACES[number % len(PLACES)]
    text = f"Clerk at {place} asks about {topic} {number}"
    result = [
        span("a", text, 0, 6, "labels", "Role", "ner"),
        span("a", text, 0, 6, "choices", "sure", "certainty"),
        span("b", text, 9, 9 + len(place), "labels", "Work place", "ner"),
        {"type": "relation", "from_id": "a", "to_id": "b", "labels": ["works at"]},
        choice("topic", topic),
        choice("parcel", "Late"),
    ]
    work = [{"result": result, "lead_time": 9}] if is_labelled else []
    return {"data": {"text": text}, "annotations": work}


def predict(backend, project, out, *flags, **expected):
    return backend.run("predict", "--project", project.id, "--out", out, *flags, **expected)


def docs_in(*paths):
    bins = (DocBin(store_user_data=True).from_disk(each) for each in paths)
    docs = (doc for each in bins for doc in each.get_docs(spacy.blank("xx").vocab))
    return {doc.user_data["task"]: doc for doc in docs}


def test_each_format_holds_what_was_learned(studio, backend, new_project, tmp_path):
    project = new_project(0, config=CONFIG)
    tasks = [task(number, is_labelled=number < 30) for number in range(34)]
    # The first three have no copy. If one were drawn as a control, its original would be left out.
    copies = [json.loads(json.dumps(each).replace("asks", "ASKS ")) for each in tasks[3:30]]
    ids = project.import_tasks(tasks + copies)
    parcel, bill, edited, by_model = ids[0], ids[1], ids[2], ids[30]
    project.call(
        "PATCH", f"/api/tasks/{edited}/", {"data": {"text": "A " + tasks[2]["data"]["text"]}}
    )
    backend.connect_by_default(project, *FLAGS, "--control", "ner,relations,certainty,topic,parcel")

    printed = predict(backend, project, tmp_path / "set.spacy")
    assert 'The question "parcel" has no model' in printed.stderr
    train, test = docs_in(tmp_path / "set.spacy"), docs_in(tmp_path / "set.test.spacy")
    texts = [{"".join(doc.text.lower().split()) for doc in it.values()} for it in (train, test)]
    assert texts[1] - texts[0] == texts[1] != set()
    docs = train | test
    for each in (parcel, edited):
        doc = docs[each]
        assert [(it.text[:5], it.label_) for it in doc.ents] == [
            ("Clerk", "Role"),
            (doc.ents[1].text[:5], "Work place"),
        ]
        assert [(it.text, it.label_) for it in doc.spans["certainty"]] == [("Clerk", "sure")]
        offsets = [at for it in doc.ents for at in (it.start_char, it.end_char)]
        assert list(map(list, doc.user_data["links"])) == [[*offsets, "works at"]]
    assert docs[parcel].cats.items() >= {("parcel: Late", 1), ("parcel: Lost", 0)}
    assert docs[bill].cats == {"topic: bill": 1, "topic: parcel": 0}
    assert docs[by_model].cats == {"topic: bill": 0, "topic: parcel": 1}

    predict(backend, project, tmp_path / "set.jsonl")
    files = {"train": str(tmp_path / "set.jsonl"), "test": str(tmp_path / "set.test.jsonl")}
    data = load_dataset("json", data_files=files, cache_dir=tmp_path / "cache")
    rows = {row["id"]: row for part in data.values() for row in part}
    assert [rows[it]["answered"]["parcel"] for it in (parcel, bill, by_model)] == [
        True,
        False,
        False,
    ]
    assert "Late" not in str(rows[bill]["answers"])
    assert rows[bill]["ner_tags"][:4] == ["B-Role", "O", "B-Work place", "I-Work place"]

    printed = predict(backend, project, tmp_path / "set.conll", "--accuracy", 1)
    assert "cannot" not in printed.stdout + printed.stderr
    converted = list(conll_ner_to_docs((tmp_path / "set.conll").read_text(), no_print=True))
    assert [[it.label_ for it in doc.ents] for doc in converted] == [["Role", "Work_place"]] * 57

    backend.configure(project, "--test-tasks", ids[3])
    assert "train 55" in predict(backend, project, tmp_path / "set.conll", "--accuracy", 1).stdout

    predict(backend, project, tmp_path / "all.json")
    written = json.loads((tmp_path / "all.json").read_text())
    assert written[0]["meta"]["annotators"] == [studio.admin.email]
    assert "completed_by" not in written[0]["annotations"][0]
    assert written[2]["annotations"][0]["result"][0]["value"]["start"] == 2
    other = new_project(0, config=CONFIG)
    other.import_tasks(written)
    assert (len(other.annotations()), len(other.predictions())) == (57, 4)

    # Writing again replaces our own files, and never anybody else's.
    predict(backend, project, tmp_path / "set.spacy")
    for name in ("set.test.jsonl", "set.manifest.json"):
        (tmp_path / name).write_text('{"mine": 1}')
        refused = predict(backend, project, tmp_path / "set.jsonl", exit_code=2)
        assert f"{name} would be replaced" in refused.stderr
        assert (tmp_path / name).read_text() == '{"mine": 1}'


@pytest.mark.parametrize("listed", [("a", "b"), ()], ids=["in the config", "from elsewhere"])
def test_peoples_labels_are_written_before_there_is_a_model(backend, new_project, tmp_path, listed):
    project = new_project(0, config=view(TEXT, choices(*listed, tag="Taxonomy", apiUrl="/none")))

    def work(label):
        value = {"taxonomy": [[label]]}
        return [
            {"result": [{"from_name": "kind", "to_name": "t", "type": "taxonomy", "value": value}]}
        ]

    answers = [work("a"), work("b"), [{"result": []}], work("a"), []]
    project.import_tasks(
        [{"data": {"text": f"Text {at}"}, "annotations": it} for at, it in enumerate(answers)]
    )
    backend.connect_by_default(project, *FLAGS)
    assert "no model yet" in predict(backend, project, tmp_path / "set.jsonl").stderr
    lines = (it for each in tmp_path.glob("set*.jsonl") for it in each.read_text().splitlines())
    rows = sorted(map(json.loads, lines), key=lambda row: row["id"])
    assert [row["label"] for row in rows] == ["a", "b", None, "a"]


def test_only_an_authors_own_seconds_and_real_suggestions_count(studio, backend, new_project):
    project, author = new_project(30), studio.sign_up("author")
    backend.connect(project)
    queued = {each["task"]: each["id"] for each in project.predictions()}
    first, second = project.queue()[:2]
    suggestion = {"task": second, "result": [region(project.sentences[second].text, 0, 2, "test")]}
    suggested = project.call("POST", "/api/predictions/", suggestion | {"model_version": "other"})
    saved = project.submit(first, author, lead_time=10, parent_prediction=queued[first])
    project.submit(second, author, parent_prediction=suggested["id"])
    backend.settled(project, annotations=2)
    time.sleep(1.1)

    for person, total, seconds in ((studio.admin, 70, 10), (author, 75, 15)):
        person.call("PATCH", f"/api/annotations/{saved['id']}/", {"lead_time": total})
        backend.configure(project)
        assert backend.annotations(project)[0].lead_time == seconds
    assert [each.assisted for each in backend.annotations(project)] == [False, True]
