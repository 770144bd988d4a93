"""A project in a real database, whose rounds run as a worker's do, without Label Studio."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sqlalchemy import insert

from benchmarks import pools
from benchmarks.pools import Sentence
from labelthrift.core.hashing import lots
from labelthrift.core.values import Task
from labelthrift.engine.round import Round
from labelthrift.labelstudio.config import parse_config
from labelthrift.live.learn import learn_in_round
from labelthrift.live.state import ProjectState
from labelthrift.settings import Settings
from labelthrift.store.database import Database
from labelthrift.store.mirror import Mirror
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Bookmark, ChangedIn, Link
from labelthrift.store.tables import StoredAnnotation, StoredTask
from tests.support.studio_api import region, spans_config

PROJECT, ROWS_AT_ONCE = 1, 50_000


@dataclass(frozen=True)
class StoredProject:
    folder: Path

    @property
    def settings(self) -> Settings:
        return Settings(model_dir=self.folder, database_url=None, redis_url=None)

    @property
    def store(self) -> ProjectStore:
        return ProjectStore(Database(self.settings), PROJECT)

    def create(self, **options: object) -> "StoredProject":
        Database.migrated(self.settings)
        self.store.ensure()
        self.store.link(Link(1, ""), "", "")
        self.store.save_bookmark(Bookmark(0, parse_config(spans_config(pools.LABELS), PROJECT)))
        self.configure(encoder="none", language=pools.LANGUAGE, **options)
        return self

    def configure(self, **options: object) -> None:
        self.store.change_options(options, ChangedIn.COMMAND)

    def add(self, sentences: list[Sentence]) -> None:
        """A task's id is its place, from 1."""
        database = self.store.database
        first = Mirror(database, PROJECT).counts()[0] + 1
        for start in range(0, len(sentences), ROWS_AT_ONCE):
            some = sentences[start : start + ROWS_AT_ONCE]
            ids = np.arange(len(some)) + first + start
            rows = [
                {"project_id": PROJECT, "id": task, "text": each.text, "given": [], "lot": lot >> 1}
                | {"text_hash": Task(task, each.text).content_hash}
                for task, lot, each in zip(
                    ids.tolist(), lots(ids, PROJECT).tolist(), some, strict=True
                )
            ]
            with database.transaction() as session:
                session.execute(insert(StoredTask), rows)

    def annotate(self, sentences: dict[int, Sentence]) -> None:
        """By the task's id."""
        last = Mirror(self.store.database, PROJECT).counts()[1]
        rows = [
            {"project_id": PROJECT, "task_id": task, "id": number, "annotator": 1}
            | {"result": [region(it.text, at.start, at.end, at.label) for at in it.spans]}
            | {
                "author_seconds": it.seconds,
                "submitted_at": number,
                "skipped": False,
                "ground_truth": False,
            }
            for number, (task, it) in enumerate(sentences.items(), last + 1)
        ]
        with self.store.database.transaction() as session:
            session.execute(insert(StoredAnnotation), rows)

    def round(self) -> float:
        """Its seconds, from loading everything afresh to saving the model and the queue."""
        started, store = time.perf_counter(), self.store
        state = ProjectState.loaded(store, self.settings.pool_cache(PROJECT))
        pool = state.pool()
        this_round = Round(
            pool, state.usable(pool), state.settings, store.progress().state, time.time()
        )
        store.save_state(this_round.rank(learn_in_round(state, this_round)), {})
        return time.perf_counter() - started
