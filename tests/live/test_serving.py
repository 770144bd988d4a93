"""No task is labelled more often than was asked, and none is left over.

Label Studio is real, and all annotators are simulated.
"""

import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from labelthrift.core.questions import TaskType
from labelthrift.demo.samples import SAMPLES
from labelthrift.demo.sentences import generate
from labelthrift.engine.round import Round
from labelthrift.jobs.warm_states import warm_state
from labelthrift.labelstudio.api.client import open_studio
from labelthrift.labelstudio.api.projects import get_project
from labelthrift.live.reopening import follow_overlap
from labelthrift.live.round import run_live_round
from labelthrift.store.records import Reopened
from tests.support.docs import example
from tests.support.kinds import Typed
from tests.support.streams import Stream

SLOW = pytest.mark.slow


def times_labelled(project, besides=None):
    return Counter(
        annotation["task"]
        for annotation in project.annotations()
        if not annotation["was_cancelled"] and annotation["completed_by"] != besides
    )


def overlaps(project):
    tasks = project.snapshot()["tasks"]
    return {task["id"]: (task["overlap"], task["is_labeled"]) for task in tasks}


def caught_up(backend, project):
    """`configure` asks for a round, so that no test waits for a webhook."""
    return backend.configure(project)


def work_to_the_end(backend, project, streams):
    """People take turns, until a reload gives none of them a task."""
    while at_work := [stream for stream in streams if stream.fetch()]:
        for stream in at_work:
            stream.submit()
        caught_up(backend, project)


@pytest.mark.parametrize(
    ("queues", "overlap"),
    [
        pytest.param("shared", 1, marks=SLOW),
        ("shared", 2),
        ("personal", 1),
        pytest.param("personal", 2, marks=SLOW),
    ],
)
def test_a_team_with_a_lead_a_redo_and_skips_works_a_project_to_its_end(
    studio, backend, new_project, queues, overlap
):
    project = new_project(11, maximum_annotations=overlap)
    tasks = list(project.sentences)
    hasty = [studio.sign_up("hasty") for _ in range(overlap)]
    *people, lead = map(studio.sign_up, ("anna", "ben", "cleo", "lead"))
    # Label Studio's locks leave out a ground truth, which is what an import makes of all labels.
    for place, task in enumerate(tasks[:4]):
        for author in hasty if place < 2 else people[:overlap]:
            project.submit(task, author, ground_truth=place % 2 == 0)
    redo = ",".join(author.email for author in hasty)
    status = backend.connect(project, "--queues", queues, "--lead", lead.email, "--redo", redo)
    team = [Stream(project, person, status) for person in people]
    checker = Stream(project, lead, status)

    # Two people skip a task each, and the lead leaves for lunch with their second task open.
    for stream in team[1:]:
        assert stream.fetch()
        stream.submit(skip=True)
    assert checker.fetch() in tasks[2:4]
    checker.submit()
    caught_up(backend, project)
    work_to_the_end(backend, project, team)
    asked = Counter(tasks * overlap + tasks[:2])
    assert times_labelled(project, besides=lead.id) == asked

    work_to_the_end(backend, project, [checker, *team])
    assert times_labelled(project) == asked + Counter(tasks)
    assert overlaps(project) == dict.fromkeys(tasks, (overlap, True))


@SLOW
@pytest.mark.parametrize("overlap", [1, 2])
def test_the_team_finishes_without_the_backend_and_leaves_the_lead_their_tasks(
    studio, backend, new_project, overlap
):
    project = new_project(70, maximum_annotations=overlap)
    tasks = list(project.sentences)
    *people, lead = map(studio.sign_up, ("anna", "ben", "cleo", "lead"))
    for task in tasks[:3]:
        for author in people[:overlap]:
            project.submit(task, author)
    status = backend.connect(project, "--lead", lead.email)
    assert len(project.queue()) < len(tasks) - 3
    team = [Stream(project, person, status) for person in people]
    with backend.worker_held():
        while at_work := [stream for stream in team if stream.fetch()]:
            for stream in at_work:
                stream.submit()
        assert times_labelled(project) == Counter(tasks * overlap)
        assert Stream(project, lead, status).fetch() in tasks[:3]


def test_two_tabs_share_no_task_while_the_backend_is_stopped_or_when_it_is_back(
    studio, backend, new_project
):
    project = new_project(700)
    people = [studio.sign_up("anna"), studio.sign_up("ben")]
    status = backend.connect(project, "--queues", "personal")
    team = [Stream(project, person, status) for person in people]

    def take_turns(count):
        for stream in team * count:
            assert stream.fetch()
            stream.submit()

    with backend.worker_held():
        take_turns(11)
    caught_up(backend, project)
    take_turns(2)
    assert list(times_labelled(project).values()) == [1] * 26


def test_a_skipped_task_reaches_the_tab_of_a_colleague(studio, backend, new_project):
    project = new_project(3)
    skipped, *others = project.sentences
    anna, ben = map(studio.sign_up, ("anna", "ben"))
    for task in others:
        project.submit(task, ben)
    project.submit(skipped, anna, was_cancelled=True)
    status = backend.connect(project, "--queues", "personal")
    assert [Stream(project, person, status).fetch() for person in (anna, ben)] == [None, skipped]


@pytest.mark.parametrize(
    "skip_queue",
    [
        "REQUEUE_FOR_OTHERS",
        pytest.param("REQUEUE_FOR_ME", marks=SLOW),
        pytest.param("IGNORE_SKIPPED", marks=SLOW),
    ],
)
def test_a_redo_is_served_once_after_a_skip_and_after_something_else_has_closed_it(
    studio, backend, new_project, skip_queue
):
    project = new_project(1, skip_queue=skip_queue)
    (task,) = project.sentences
    author, *people = map(studio.sign_up, ("author", "anna", "ben", "cleo"))
    project.submit(task, author)
    project.submit(task, author)
    status = backend.connect(project, "--redo", author.email)
    anna, ben, cleo = (Stream(project, person, status) for person in people)
    assert (anna.fetch(), ben.fetch()) == (task, None)
    anna.submit(skip=True)
    caught_up(backend, project)
    project.call("PATCH", f"/api/tasks/{task}/", {"overlap": 1, "is_labeled": True})
    caught_up(backend, project)
    (served,) = (stream for stream in (anna, ben, cleo) if stream.fetch())
    assert served is (anna if skip_queue == "REQUEUE_FOR_ME" else ben)
    served.submit()
    caught_up(backend, project)
    assert overlaps(project) == {task: (1, True)}


class KilledError(Exception):
    pass


def test_a_new_overlap_reaches_every_task_although_the_first_try_is_killed(
    studio, backend, new_project, monkeypatch
):
    project = new_project(4)
    project.label(1)
    backend.connect(project, "--redo", studio.admin.id)
    store = backend.store(project)
    with backend.worker_held(), open_studio(backend.settings()) as opened:
        project.change(maximum_annotations=3)
        assert sorted(overlaps(project).values()) == [(1, False)] * 3 + [(3, False)]
        update = opened.sdk.projects.update

        def update_once(*arguments, **settings):
            if project.settings()["maximum_annotations"] == 1:
                raise KilledError
            update(*arguments, **settings)

        monkeypatch.setattr(opened.sdk.projects, "update", update_once)
        with pytest.raises(KilledError):
            follow_overlap(opened, get_project(opened, project.id), store, store.get())
        assert project.settings()["maximum_annotations"] == 1
    caught_up(backend, project)
    assert project.settings()["maximum_annotations"] == 3
    assert set(overlaps(project).values()) == {(3, False)}


def test_a_task_that_an_earlier_release_reopened_for_a_lead_is_kept_from_the_team(
    studio, backend, new_project
):
    project = new_project(1)
    (task,) = project.sentences
    project.label(1)
    anna, lead = map(studio.sign_up, ("anna", "lead"))
    backend.connect(project)
    with backend.worker_held():
        backend.store(project).save(reopened={task: Reopened(own=1, of_project=1)})
        project.call("PATCH", f"/api/tasks/{task}/", {"overlap": 2, "is_labeled": False})
        backend.run("configure", "--project", project.id, "--lead", lead.email)
    status = backend.settled(project)
    assert [Stream(project, person, status).fetch() for person in (anna, lead)] == [None, task]
    backend.disconnect(project)
    assert overlaps(project) == {task: (1, True)}
    assert project.predictions() == []


def test_a_leads_task_is_blank_where_another_model_has_predicted_every_task(
    studio, backend, new_project
):
    project = new_project(2)
    for task in project.sentences:
        theirs = {"task": task, "result": project.result(task), "model_version": "theirs"}
        project.call("POST", "/api/predictions/", theirs)
    project.change(model_version="theirs")
    project.label(2)
    before = project.snapshot()
    lead = studio.sign_up("lead")
    stream = Stream(project, lead, backend.connect(project, "--lead", lead.email))
    assert stream.fetch()
    assert stream.shown == []
    backend.disconnect(project)
    assert project.snapshot() == before


def test_an_annotator_can_still_update_what_has_gone_to_the_lead(studio, backend, new_project):
    """The editor names the prediction that it started from, which must therefore still exist."""
    project = new_project(2)
    lead = studio.sign_up("lead")
    status = backend.connect(project, "--lead", lead.email, "--pre-annotate")
    entry = project.predictions()[0]
    started_from = {"parent_prediction": entry["id"]}
    annotation = project.submit(entry["task"], **started_from)

    def update():
        caught_up(backend, project)
        return project.call("PATCH", f"/api/annotations/{annotation['id']}/", started_from)

    assert update()["parent_prediction"] == entry["id"]
    caught_up(backend, project)
    checker = Stream(project, lead, status)
    assert checker.fetch() == entry["task"]
    checker.submit()
    assert update()["parent_prediction"] == entry["id"]


@SLOW
def test_a_leads_task_comes_with_its_given_spans(studio, backend, new_project):
    sentences = [sentence for sentence in generate(20) if sentence.spans]
    project = new_project(sentences[:4], config=SAMPLES[TaskType.TYPING].config, kind=Typed)
    anna, lead = map(studio.sign_up, ("anna", "lead"))
    project.label(2)
    status = backend.connect(project, "--lead", lead.email)
    checker = Stream(project, lead, status)
    work_to_the_end(backend, project, [Stream(project, anna, status)])
    assert times_labelled(project) == Counter([*project.sentences])
    assert checker.fetch()
    (shown,) = checker.shown
    assert len(shown["result"]) == len(project.sentences[checker.task].spans)


def test_a_slow_round_takes_no_task_from_a_tab_that_has_come_to_it(
    studio, backend, new_project, monkeypatch
):
    project = new_project(200)
    anna, ben = map(studio.sign_up, ("anna", "ben"))
    status = backend.connect(project, "--queues", "personal", "--control-share", 0)
    store = backend.store(project)
    bens = Stream(project, ben, status)
    moved = store.progress().state.queues[ben.id].tasks[3]
    rank = Round.rank

    def rank_slowly(*arguments):
        """As when tasks run short, the round gives Anna one of Ben's. He reaches it meanwhile."""
        ranked = rank(*arguments)
        queues = {
            owner: replace(queue, tasks=tuple(task for task in queue.tasks if task != moved))
            for owner, queue in ranked.queues.items()
        }
        queues[anna.id] = replace(queues[anna.id], tasks=(moved, *queues[anna.id].tasks))
        while bens.task != moved:
            bens.submit()
        return replace(ranked, queues=queues)

    monkeypatch.setattr(Round, "rank", rank_slowly)
    with backend.worker_held(), open_studio(backend.settings()) as opened:
        bens.fetch()
        bens.submit()
        with warm_state(store, backend.settings().pool_cache(project.id)) as state:
            run_live_round(opened, store.get(), state)
        assert bens.task == moved
        assert Stream(project, anna, status).fetch() not in (moved, None)


def test_a_connected_project_is_copied_as_the_manual_says(studio, backend, new_project, tmp_path):
    project = new_project(5)
    project.label(2)
    backend.connect(project)
    exported = project.call("GET", f"{project.path}/export", download_all_tasks="true")
    assert any(task["predictions"] for task in exported)
    (tmp_path / "export.json").write_text(json.dumps(exported))
    subprocess.run(
        [sys.executable, "-c", example("operations.md", "copy.json")], cwd=tmp_path, check=True
    )

    copy = new_project(0)
    copy.import_tasks(json.loads((tmp_path / "copy.json").read_text()))

    def contents(tasks):
        return [
            (task["data"], [(made["completed_by"], made["result"]) for made in task["annotations"]])
            for task in tasks
        ]

    assert contents(copy.snapshot()["tasks"]) == contents(project.snapshot()["tasks"])
