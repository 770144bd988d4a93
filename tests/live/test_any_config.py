"""Projects of every kind, connected with no flag."""

import json
import re
from itertools import zip_longest

import pytest
from playwright.sync_api import expect

from labelthrift.labelstudio.results import answers_of, spans_of
from tests.support.configs import TEXT, choices, labels, relations, view
from tests.support.editor import PATIENCE_MS
from tests.support.labelled_files import write_json
from tests.support.stock import VERDICTS, answer, notes
from tests.support.templates import result_for, tasks_for, text_templates

TASKS, LABELLED = 26, 21


def imported(new_project, config, data, results):
    """The first tasks come with these results."""
    project = new_project([], config=config)
    work = [[{"result": each, "lead_time": 5}] for each in results]
    tasks = [{"data": it, "annotations": own} for it, own in zip_longest(data, work, fillvalue=[])]
    project.data = dict(zip(project.import_tasks(tasks), data, strict=True))
    return project


@pytest.mark.slow
def test_every_stock_text_template_is_served_in_our_order(studio, backend, new_project):
    templates = text_templates(studio)
    assert len(templates) >= 26
    for title, config in templates.items():
        results = [result_for(config, note.text) for note in notes(LABELLED)]
        project = imported(new_project, config, tasks_for(config, TASKS), results)
        # The other lanes are held, so that the encoder's arrival does not change the order.
        with backend.slow_jobs_held():
            status = backend.connect_by_default(project)
            assert (status["state"], status["warnings"]) == ("ordering", []), title
            assert ("No model is trained" in status["reason"]) == (not status["questions"]), title
            assert project.next_task() == project.queue()[0], title
            assert len(project.queue()) == TASKS - LABELLED, title
            backend.forget(project)


def html_task(note):
    page = f"<h1>🙂 Stock</h1><!-- new --><p>Day <b>{note.day}</b><br>🙂 {note.text}</p>"
    start = len("🙂 ".encode("utf-16-le")) // 2 + note.text.index(note.thing)
    return page, {"start": "/p[1]/text()[2]", "end": "/p[1]/text()[2]"}, start, note.thing


def dialogue_task(note):
    turns = [{"author": "A", "text": "Any news?"}, {"author": "B", "text": f"🙂 {note.text}"}]
    return turns, {"start": "1", "end": "1"}, 3 + note.text.index(note.thing), note.thing


def chinese_task(note):
    thing = ("木桶", "铁锤", "梯子")[note.day % 3]
    text = f"第{note.day}天我们把{thing}送到了南门街的仓库。"
    return text, None, text.index(thing), thing


@pytest.mark.parametrize(
    ("source", "tag", "task_of"),
    [
        ("HyperText", "HyperTextLabels", html_task),
        ("Paragraphs", "ParagraphLabels", dialogue_task),
        ("Text", "Labels", chinese_task),
    ],
)
def test_pre_annotations_sit_on_the_right_words(
    backend, new_project, sign_in, source, tag, task_of
):
    def region(_, nodes, start, quote):
        place = {"start": start, "end": start + len(quote)}
        if nodes:
            place = nodes | {"startOffset": start, "endOffset": start + len(quote)}
        value = place | {"text": quote, tag.lower(): ["THING"]}
        return {"from_name": "ner", "to_name": "t", "type": tag.lower(), "value": value}

    tasks = list(map(task_of, notes(TASKS)))
    config = view(f'<{source} name="t" value="$text"/>', labels("THING", tag=tag))
    data = [{"text": each[0]} for each in tasks]
    project = imported(new_project, config, data, [[region(*it)] for it in tasks[:LABELLED]])
    status = backend.connect_by_default(
        project, "--pre-annotate", "--encoder", "none", "--control-share", 0
    )
    assert (status["state"], status["notes"]) == ("ordering", [])

    editor = sign_in(project)
    served = editor.label_all_tasks()
    true = region(*tasks[list(project.data).index(served)])["value"]
    page = (
        editor.page.frame_locator("iframe.lsf-htx-richtext")
        if source == "HyperText"
        else editor.page
    )
    expect(page.locator(".htx-highlight")).to_have_text([true["text"]], timeout=PATIENCE_MS)
    editor.screenshot(f"pre-annotated-{source}")
    editor.submit()
    (saved,) = editor.annotation["result"]
    assert true.items() <= saved["value"].items()
    assert backend.settled(project, annotations_seen=LABELLED + 1)["notes"] == []


@pytest.mark.slow
def test_the_answers_to_every_question_show_in_the_editor(backend, new_project, sign_in, dashboard):
    def result(note):
        thing, place = (each | {"type": "labels"} for each in note.spans)
        age = {"choices": ["old" if note.is_sent else "new"], "labels": None}
        age = {key: it for key, it in (thing["value"] | age).items() if it}
        return [
            *(thing, place, thing | {"from_name": "age", "type": "choices", "value": age}),
            {"type": "relation", "from_id": thing["id"], "to_id": place["id"], "direction": "right"}
            | {"labels": ["goes_to" if note.is_sent else "comes_from"]},
            answer("mood", taxonomy=[[note.verdict]]) | {"type": "taxonomy"},
            answer("stars", rating=2 + note.is_sent) | {"type": "rating"},
            answer("best", selected="left" if note.is_sent else "right") | {"type": "pairwise"},
        ]

    config = view(
        *(TEXT, labels("THING", "PLACE"), relations("goes_to", "comes_from")),
        choices("new", "old", name="age", perRegion="true", whenLabelValue="THING"),
        choices(*VERDICTS, name="mood", tag="Taxonomy"),
        '<Rating name="stars" toName="t"/><TextArea name="remark" toName="t"/>',
        '<Text name="u" value="$other"/><Pairwise name="best" toName="t,u"/>',
    )
    some = notes(75)
    data = [{"text": each.text, "other": "Nothing to report."} for each in some]
    project = imported(new_project, config, data, map(result, some[:60]))
    status = backend.connect(project, "--pre-annotate", "--strategy", "auto", "--control-share", 0)
    names = ["ner", "relations", "age", "mood", "stars", "best"]
    assert ([it["control"] for it in status["questions"]], status["unlearned"]) == (
        names,
        ["remark"],
    )

    editor = sign_in(project)
    note = some[list(project.data).index(editor.label_all_tasks())]
    expect(editor.marked()).to_have_count(2, timeout=PATIENCE_MS)
    editor.screenshot("pre-annotated-questions")
    editor.submit()
    schema = backend.store(project).get().bookmark.schema
    # The age of a span shows only when the span is clicked, so it is not suggested.
    saved, true = (
        editor.annotation["result"],
        [it for it in result(note) if it.get("from_name") != "age"],
    )
    for read in (spans_of, answers_of):
        assert sorted(read(saved, schema)) == sorted(read(true, schema))

    backend.configure(project, "--test-tasks", f"{min(project.data)}-{min(project.data) + 9}")
    backend.settled(project, measuring=False)
    dashboard.page.goto(f"/dashboard/projects/{project.id}/")
    dashboard.shows("#questions", "stars choices F1 is 1.00")
    dashboard.screenshot("dashboard-questions")


def test_status_leads_with_offsets_that_miss_their_quotes(backend, new_project):
    some, above = notes(TASKS), "Note\r\n\r\nStock\r\n"
    counted = above.replace("\r", "")
    results = [[it.span(it.thing, "THING", text=counted + it.text)] for it in some[:LABELLED]]
    data = [{"text": above + each.text} for each in some]
    project = imported(new_project, view(TEXT, labels("THING")), data, results)
    status = backend.connect(project)
    assert re.match(
        rf"Many labels are in doubt: {LABELLED} spans moved.*line breaks", status["notes"][0]
    )
    assert backend.run("status", "--project", project.id).stdout.startswith("Warning: Many")
    assert backend.live_spans(project, [above + "The kettle"]) == [[[19, 25, "THING"]]]

    write_json(backend.folder / "export.json", project.call("GET", f"{project.path}/export"))
    flags = "--encoder", "none", "--seeds", 1, "--strategy", "random", "--json"
    simulated = json.loads(backend.run("simulate", "export.json", *flags).stdout)
    assert set(status["notes"]) <= set(simulated["notes"])
