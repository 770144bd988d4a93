"""What is shown, learned and shipped is the same, in a real Label Studio. The work is generated."""

import json
import random
import time

import pytest
import spacy
from spacy.tokens import DocBin

from labelthrift.core import bio
from labelthrift.engine.round import Round
from labelthrift.live.state import ProjectState
from labelthrift.managing import review
from labelthrift.reporting.status import project_status
from labelthrift.suggestions.repeats import repeats
from labelthrift.training.questions import training_sets_of
from labelthrift.web.reviews import team_view
from tests.support.studio_api import region, spans_config

FLAGS = "--encoder", "none", "--language", "xx", "--control-share", 0, "--warm-up", 2
# An Update is told from a Submit only after this many seconds.
SAVING_SECONDS = 1.1


class Labelled:
    """A project in which each task's first word is its own, and gets one label or none."""

    def __init__(self, backend, project, folder, size):
        self.backend = backend
        self.project = project
        self.folder = folder
        words = [f"zorb{number}x" for number in range(size)]
        ids = project.import_tasks([{"text": f"{word} was seen"} for word in words])
        self.words = dict(zip(ids, words, strict=True))
        # Nobody labels these, and each is suggested the label of the task that has its word.
        twins = project.import_tasks([{"text": f"{word} came again"} for word in words])
        self.twins = dict(zip(twins, ids, strict=True))

    def result(self, task, label):
        word = self.words[task]
        return [region(word, 0, len(word), label)] if label else []

    def submit(self, task, person, label, **fields):
        body = {"result": self.result(task, label), "lead_time": 9, **fields}
        return person.call("POST", f"/api/tasks/{task}/annotations/", body)

    def update(self, annotation, person, label):
        body = {"result": self.result(annotation["task"], label)}
        person.call("PATCH", f"/api/annotations/{annotation['id']}/", body)

    def settle(self):
        self.backend.timer_rings(self.project)
        self.backend.configure(self.project)
        self.backend.settled(self.project, measuring=False)
        return self.backend.settled(self.project, measuring=False)

    def written(self, name, *flags):
        self.backend.run(
            "predict", "--project", self.project.id, "--out", self.folder / name, *flags
        )
        return self.folder / name

    def shipped(self, *flags):
        """Each task's label, by the format of the training set."""
        found = {"huggingface": {}, "spacy": {}}
        self.written("set.jsonl", *flags)
        for file in self.folder.glob("set*.jsonl"):
            for row in map(json.loads, file.read_text().splitlines()):
                found["huggingface"][row["id"]] = row["ner_tags"][0][2:] or None
        self.written("set.spacy", *flags)
        for file in self.folder.glob("set*.spacy"):
            for doc in (
                DocBin(store_user_data=True).from_disk(file).get_docs(spacy.blank("xx").vocab)
            ):
                found["spacy"][doc.user_data["task"]] = doc[0].ent_type_ or None
        lines = (
            self.written("set.conll", *flags).read_text().replace("\nwas\t", " was ").splitlines()
        )
        tags = dict(line.split()[:2] for line in lines if " was " in line)
        found["conll"] = {
            task: tags[word][2:] or None for task, word in self.words.items() if word in tags
        }
        return found

    def in_json(self):
        found = {}
        for task in json.loads(self.written("all.json").read_text()):
            if task["annotations"] and not task["meta"].get("left_out"):
                (annotation,) = task["annotations"]
                labels = [span["value"]["labels"][0] for span in annotation["result"]]
                found[task["id"]] = next(iter(labels), None)
        return found

    def learned_and_suggested(self):
        store = self.backend.store(self.project)
        state = ProjectState.loaded(store, self.folder / "pool.npz")
        pool = state.pool()
        this_round = Round(pool, state.usable(pool), state.settings, store.progress().state, 0)
        (training_set,) = training_sets_of(pool, this_round.work, state.settings, this_round.state)
        question = training_set.question
        examples = training_set.main.examples(this_round.work.labelled_rows)
        index = examples.features.index
        tags = [bio.names(question.labels)[tag] for tag in examples.targets[index.task_bounds[:-1]]]
        learned = {
            task: tag[2:] or None for task, tag in zip(index.task_ids.tolist(), tags, strict=True)
        }
        found = repeats(question, pool, this_round.work.table, pool.rows(self.twins))
        return learned, {self.twins[twin]: answer.label for twin, answer in found}

    def team_page(self):
        return team_view(self.backend.settings(), self.backend.store(self.project))


def rename_in_bulk(project, old, new):
    renaming = {"project": project.id, "old_label": [old], "new_label": [new]}
    project.call("POST", "/api/labels/bulk", renaming)


def change_config(project, old, new):
    with project.studio.server.database() as database:  # its API refuses while a label is in use
        config = project.settings()["label_config"].replace(old, new)
        database.execute("UPDATE project SET label_config = ? WHERE id = ?", [config, project.id])


class History:
    """Random work and decisions. It knows by itself what the last word on each task was."""

    def __init__(self, labelled, studio, seed):
        self.labelled = labelled
        self.store = labelled.backend.store(labelled.project)
        self.chance = random.Random(seed)
        self.doubted, *self.team = (studio.sign_up(name) for name in ("doubted", "one", "other"))
        self.lead = studio.sign_up("lead")
        self.labels = ["drug", "food", "plant"]
        self.work = {}  # each annotation, with its owner and its label, by its id
        self.decided = {}  # by task, the annotation for which a lead or the manager has spoken
        self.ever_chosen = set()

    def of(self, task):
        return [work for work in self.work.values() if work["task"] == task]

    def any_label(self):
        return self.chance.choice([*self.labels, None])

    def annotate(self, task):
        person = self.chance.choice([self.doubted, self.doubted, *self.team, *self.team, self.lead])
        label = self.any_label()
        saved = self.labelled.submit(task, person, label)
        self.work[saved["id"]] = saved | {"owner": person, "author": person, "label": label}
        if person is self.lead:
            self.decided[task] = saved["id"]

    def skip(self, task):
        self.labelled.submit(task, self.chance.choice(self.team), None, was_cancelled=True)

    def update(self, task):
        for work in self.of(task)[:1]:
            person = self.chance.choice([work["owner"], self.lead])
            label = self.chance.choice([name for name in self.labels if name != work["label"]])
            self.labelled.update(work, person, label)
            work |= {"owner": person, "label": label}
            if person is self.lead:
                self.decided[task] = work["id"]

    def delete(self, task):
        for work in self.of(task)[-1:]:
            self.lead.call("DELETE", f"/api/annotations/{work['id']}/")
            del self.work[work["id"]]
            if self.decided.get(task) == work["id"]:
                del self.decided[task]

    def choose(self, task):
        if rivals := self.of(task):
            self.decided[task] = self.chance.choice(rivals)["id"]
            self.ever_chosen.add(task)
            review.choose_annotation(self.store, task, self.decided[task])

    def rename(self):
        old = self.labels.pop(0)
        self.labels.append(f"{old}2")
        change_config(self.labelled.project, f'"{old}"', f'"{old}2"')
        rename_in_bulk(self.labelled.project, old, f"{old}2")
        for work in self.work.values():
            work["label"] = f"{old}2" if work["label"] == old else work["label"]

    def go_on(self, steps, count):
        for step in self.chance.choices(steps, k=count):
            step(self.chance.choice([*self.labelled.words]))


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))]
)
def test_after_any_history_everything_agrees_on_each_tasks_labels(
    studio, backend, new_project, tmp_path, seed
):
    project = new_project(0, config=spans_config(["drug", "food", "plant"]))
    labelled = Labelled(backend, project, tmp_path, 24)
    history = History(labelled, studio, seed)
    backend.connect_by_default(project, *FLAGS, "--lead", history.lead.id)
    side_by_side = 0
    for stage in range(3):
        with backend.worker_held():
            history.go_on([history.annotate] * 6 + [history.skip, history.delete], 30)
        backend.configure(project, "--redo", history.doubted.id if stage else "none")
        time.sleep(SAVING_SECONDS)
        history.go_on([history.choose], 4)
        with backend.worker_held():
            history.go_on([history.update, history.update, history.annotate], 8)
        labelled.settle()
        if stage == 2:
            history.rename()
        labelled.settle()

        counting = labelled.in_json()
        assert counting.keys() == {work["task"] for work in history.work.values()}
        for task, annotation in history.decided.items():
            assert counting[task] == history.work[annotation]["label"]
        for task in counting.keys() - history.decided.keys():
            others = [work for work in history.of(task) if work["owner"] is not history.doubted]
            may_count = others if stage and others else history.of(task)
            if task not in history.ever_chosen:
                assert counting[task] in {work["label"] for work in may_count}

        marked = {task: label for task, label in counting.items() if label}
        assert labelled.learned_and_suggested() == (counting, marked)
        assert list(labelled.shipped("--accuracy", 1).values()) == [counting] * 3
        page = labelled.team_page()
        side_by_side += len(page.disputed) + len(page.settled)
        assert history.decided.keys().isdisjoint(dispute.task for dispute in page.disputed)
        for dispute in (*page.disputed, *page.settled):
            (side,) = (side for side in dispute.sides if side.counts)
            assert next((mark.label for mark in side.marks), None) == counting[dispute.task]
    assert side_by_side


def test_a_redo_counts_also_once_the_work_is_no_longer_named(
    studio, backend, new_project, tmp_path
):
    project = new_project(0, config=spans_config(["drug", "food"]))
    labelled = Labelled(backend, project, tmp_path, 30)
    confused = studio.sign_up("confused")
    colleague = studio.sign_up("colleague")
    for task in labelled.words:
        labelled.submit(task, confused, "food", ground_truth=task % 2 == 0)
    backend.connect_by_default(project, *FLAGS, "--redo", confused.email)
    *redone, left = labelled.words
    with backend.worker_held():
        for task in redone:
            labelled.submit(task, colleague, "drug")
    for flags in ((), ("--redo", "none")):
        backend.configure(project, *flags)
        assert labelled.settle()["disagreements"] == 0
        right = dict.fromkeys(redone, "drug") | {left: "food"}
        assert labelled.in_json() == labelled.learned_and_suggested()[0] == right


@pytest.mark.parametrize("is_connected", [True, False])
def test_a_training_set_follows_a_rename_at_once(
    studio, backend, new_project, tmp_path, is_connected
):
    project = new_project(0, config=spans_config(["drug", "food"]))
    labelled = Labelled(backend, project, tmp_path, 12)
    for task in labelled.words:
        labelled.submit(task, studio.admin, "drug")
    backend.connect_by_default(project, *FLAGS)
    if not is_connected:
        backend.disconnect(project)

    def labels():
        shipped = labelled.shipped()
        assert shipped["spacy"].keys() == {*labelled.words, *labelled.twins}
        return {label for tasks in shipped.values() for label in tasks.values()}

    with backend.worker_held():
        rename_in_bulk(project, "drug", "remedy")
        assert labels() == {"drug"}  # which is what the editor still offers
        change_config(project, '"drug"', '"remedy"')
        assert labels() == {"remedy"}
        change_config(project, '"remedy"', '"cure" alias="remedy"')
        assert labels() == {"remedy"}  # we never saw it without an alias


def test_a_label_that_is_renamed_by_an_alias_has_its_new_name(
    studio, backend, new_project, tmp_path
):
    project = new_project(0, config=spans_config(["drug", "food"]))
    labelled = Labelled(backend, project, tmp_path, 24)
    for task in labelled.words:
        labelled.submit(task, studio.admin, "drug")
    backend.connect_by_default(project, *FLAGS, "--pre-annotate")
    project.change(label_config=spans_config(['remedy" alias="drug', "food"]))
    backend.configure(project)
    status = backend.connect_by_default(project, *FLAGS)
    assert (status["questions"][0]["labels"], status["labels_added"]) == (["remedy", "food"], {})
    assert {label for tasks in labelled.shipped().values() for label in tasks.values()} == {
        "remedy"
    }
    backend.run("export-model", "--project", project.id, "--out", tmp_path / "model")
    card = (tmp_path / "model/README.md").read_text()
    assert "`remedy`" in card
    assert "drug" not in card
    # Label Studio itself knows the label only by its alias.
    assert {*labelled.in_json().values()} == {"drug"}
    suggested = [span for prediction in project.predictions() for span in prediction["result"]]
    assert {span["value"]["labels"][0] for span in suggested} == {"drug"}


def test_a_lead_who_corrects_by_update_has_the_credit(studio, backend, new_project, tmp_path):
    project = new_project(0, config=spans_config(["drug", "food"]))
    labelled = Labelled(backend, project, tmp_path, 40)
    author = studio.sign_up("author")
    lead = studio.sign_up("lead")
    work = [labelled.submit(task, author, "food") for task in labelled.words]
    backend.connect_by_default(project, *FLAGS, "--lead", lead.email)
    time.sleep(SAVING_SECONDS)
    with backend.worker_held():
        for annotation in work[::2]:
            labelled.update(annotation, lead, "drug")
    status = labelled.settle()
    people = {person["id"]: person for person in status["annotators"]}
    assert (people[lead.id]["annotations"], status["annotations"]) == (20, 40)
    assert people[author.id]["quality"] == pytest.approx(0.5)
    measured = project_status(backend.settings(), backend.store(project)).measured
    assert (measured.annotations, measured.hours) == (40, pytest.approx(40 * 9 / 3600))
    assert [(found.team, found.lead, found.count) for found in measured.departures] == [
        ("food", "drug", 20)
    ]
    assert backend.live_spans(project, ["zorbx was seen"]) == [[[0, 5, "drug"]]]
    manifest = labelled.written("set.jsonl").with_name("set.manifest.json")
    sources = {task["id"]: task["source"] for task in json.loads(manifest.read_text())["tasks"]}
    assert [sources[annotation["task"]] for annotation in work] == ["lead", "team"] * 20
