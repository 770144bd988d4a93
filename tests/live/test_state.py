"""A worker's state in memory, against the one that the database gives. Labels are generated."""

from dataclasses import replace
from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from labelthrift.demo.sentences import generate
from labelthrift.labelstudio.api.tasks import RemoteAnnotation, RemoteTask
from labelthrift.labelstudio.config import parse_config
from labelthrift.live.state import ProjectState
from labelthrift.live.task_reader import TaskReader
from labelthrift.selection import working_set
from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.store.handed import HandedTasks
from labelthrift.store.mirror import Mirror
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Bookmark, ChangedIn, Link
from labelthrift.store.reviews import Reviews
from tests.support.studio_api import LABEL_CONFIG, region

TASKS = 50
SCHEMA, SENTENCES = parse_config(LABEL_CONFIG, 1), generate(TASKS)
CHANGES = ["label"] * 6 + ["skip", "correct", "unlabel", "edit", "empty", "delete", "add"]
CHANGES += ["confirm", "hand_over", "withhold", "leave_out"]


class Copy:
    """Makes each change as a round, a job or a command would."""

    def __init__(self, store):
        self.store, self.mirror, self.ids = store, Mirror(store.database, store.id), count(1)
        self.tasks = {}
        store.ensure()
        store.link(Link(1, ""), "", "")
        store.save_bookmark(Bookmark(0, SCHEMA))
        self.configure(encoder="none", language="xx")
        self.save(*(RemoteTask(at, {"text": SENTENCES[at].text}, [], []) for at in range(1, TASKS)))

    def save(self, *tasks):
        self.tasks |= {each.id: each for each in tasks}
        read = [TaskReader(SCHEMA, None).read(each, {}) for each in tasks]
        annotations = [row for each in read for row in each.annotation_rows(self.store.id)]
        self.mirror.replace([each.row(self.store.id) for each in read], annotations)

    def configure(self, **options):
        self.store.change_options(options, ChangedIn.COMMAND)

    def label(self, task, skipped=False):
        sentence, number = SENTENCES[task.id % TASKS], next(self.ids)
        result = [region(sentence.text, it.start, it.end, it.label) for it in sentence.spans]
        new = RemoteAnnotation(number, 1, result, 5, number, skipped, False, number)
        self.save(replace(task, annotations=[*task.annotations, new]))

    def skip(self, task):
        self.label(task, skipped=True)

    def correct(self, task):
        corrected = [replace(each, result=[]) for each in task.annotations[:1]]
        self.save(replace(task, annotations=corrected + task.annotations[1:]))

    def unlabel(self, task):
        self.save(replace(task, annotations=task.annotations[:-1]))

    def edit(self, task):
        self.save(replace(task, data={"text": f"Now {task.data['text']}"}))

    def empty(self, task):
        self.save(replace(task, data={"text": ""}))

    def delete(self, task):
        del self.tasks[task.id]
        self.mirror.keep_only(set(self.tasks))

    def add(self, task):
        self.save(RemoteTask(TASKS + next(self.ids), task.data, [], []))

    def confirm(self, task):
        Reviews(self.store.database, self.store.id).change({task.id: {"confirmed_at": 10**6}})

    def hand_over(self, task):
        HandedTasks(self.store.database, self.store.id).replace({task.id: ""}, {task.id: 0})

    def withhold(self, task):
        self.configure(test_tasks=str(task.id))

    def leave_out(self, task):
        self.configure(no_training_from=str(task.id % 2 + 1))


def database_in(folder):
    return Database.migrated(Settings(model_dir=folder, database_url=None), pooled=True)


def contents(state):
    pool = state.pool()
    arrays = pool.index.task_ids.tolist(), pool.index.text_hashes.tolist()
    return arrays, state.window, state.annotations, state.usable(pool), state.learned_from


def test_after_any_changes_the_state_in_memory_equals_the_rebuilt_one(tmp_path, monkeypatch):
    monkeypatch.setattr(working_set, "MOST_PLAIN_SPAN_TOKENS", 250)  # so that the window moves
    monkeypatch.setattr("labelthrift.store.window.REFILL", 0.2)
    database, numbers = database_in(tmp_path), count(1)
    step = st.tuples(st.sampled_from(CHANGES), st.integers(0, 25), st.booleans())

    @settings(max_examples=40)
    @given(st.lists(step, min_size=4, max_size=16))
    def check(steps):
        copy = Copy(store := ProjectStore(database, next(numbers)))
        warm = ProjectState.loaded(store, tmp_path / f"warm-{store.id}.npz")
        for change, place, is_seen in steps:
            # Most work is on tasks inside the window, as it is from a queue.
            inside = [task for task in warm.window.text_hashes if task in copy.tasks]
            getattr(copy, change)(copy.tasks[[*inside, *copy.tasks][place]])
            if is_seen:  # or else another worker runs this round
                warm.update(store.get())
                warm.pool()
        warm.update(store.get())
        assert contents(warm) == contents(ProjectState.loaded(store, tmp_path / "rebuilt.npz"))

    check()


def test_a_correction_of_any_annotation_is_a_revision_and_new_work_is_not(tmp_path):
    copy = Copy(store := ProjectStore(database_in(tmp_path), 1))
    task, revision = next(at for at in copy.tasks if SENTENCES[at].spans), store.get().revision
    for change, revisions in (
        ("label", 0),
        ("label", 0),
        ("skip", 0),
        ("correct", 1),
        ("delete", 2),
    ):
        getattr(copy, change)(copy.tasks[task])
        assert store.get().revision - revision == revisions, change
