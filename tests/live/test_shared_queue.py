"""The order of "Label All Tasks", as seen in a browser."""

import pytest
from playwright.sync_api import expect

from labelthrift.demo.sentences import Sentence, generate
from labelthrift.training.spans import WARM_UP_TASKS
from tests.support.deployment import wait_for


def suggestions(project, task):
    (ours,) = [each for each in project.predictions() if each["task"] == task]
    return [region["value"] for region in ours["result"]]


@pytest.mark.parametrize("pre_annotate", ["--no-pre-annotate", "--pre-annotate"])
def test_a_submit_refits_the_model_and_reorders_the_open_stream(
    backend, new_project, sign_in, pre_annotate
):
    project = new_project([each for each in generate(350) if each.spans])
    project.label(WARM_UP_TASKS - 1)
    assert backend.connect(project, pre_annotate, "--control-share", 0)["state"] == "warming-up"
    old_queue = project.queue()

    editor = sign_in(project)
    first = editor.label_all_tasks()
    # Before there is a model, what people have marked is suggested where it comes again.
    repeats = [(each["start"], each["end"]) for each in suggestions(project, first)]
    expect(editor.marked()).to_have_count(len(repeats))
    span = project.sentences[first].spans[0]
    editor.mark(span)
    editor.screenshot(f"marked{pre_annotate}")
    with backend.worker_held():
        second = editor.submit()
        # Only a webhook, not the timer, counts a round as wanted.
        wait_for(lambda: not backend.status(project)["up_to_date"], "the webhook")
    saved = [(each["value"]["start"], each["value"]["end"]) for each in editor.annotation["result"]]
    assert sorted(saved) == sorted([*repeats, (span.start, span.end)])
    assert [first, second] == old_queue[:2]

    backend.settled(project, state="ordering", annotations_seen=WARM_UP_TASKS)
    new_head = next(task for task in project.queue() if task != second)
    assert new_head != old_queue[2]
    assert new_head not in list(project.sentences)[: WARM_UP_TASKS + 2]  # nor Label Studio's order

    with backend.worker_held():
        assert editor.submit() == new_head
        editor.screenshot(f"reordered{pre_annotate}")
        suggested = [each["text"] for each in suggestions(project, new_head)]
        assert bool(suggested) == (pre_annotate == "--pre-annotate")
        expect(editor.marked()).to_have_text(suggested)


@pytest.mark.slow
def test_coverage_serves_a_word_that_the_pool_is_full_of_and_then_moves_on(
    backend, new_project, sign_in
):
    unknown = [Sentence(f"Zorblax Quinthal on day {day}.", ()) for day in range(60)]
    project = new_project([*generate(250), *unknown])
    project.label(30)
    backend.connect(project, "--strategy", "coverage", "--control-share", 0)
    queue = project.queue()
    editor = sign_in(project)
    with backend.worker_held():
        served = [editor.label_all_tasks(), editor.submit(), editor.submit()]
    assert served == queue[:3]
    assert project.sentences[served[0]] in unknown
    assert sum(project.sentences[task] in unknown for task in queue[:20]) <= 4


@pytest.mark.slow
def test_switching_the_strategy_changes_an_open_stream_without_a_reload(
    backend, new_project, sign_in
):
    project = new_project()
    project.label(30)
    backend.connect(project, "--strategy", "random", "--control-share", 0)
    random_queue = project.queue()
    editor = sign_in(project)
    assert editor.label_all_tasks() == random_queue[0]

    backend.configure(project, "--strategy", "entropy")
    entropy_queue = [task for task in project.queue() if task != editor.task]
    with backend.worker_held():
        served = [editor.submit(), editor.submit()]

    assert served == entropy_queue[:2]
    assert served != random_queue[1:3]
    # Summed entropy favours long texts.
    lengths = sorted(len(sentence.text) for sentence in project.sentences.values())
    assert all(len(project.sentences[task].text) > lengths[len(lengths) // 2] for task in served)
