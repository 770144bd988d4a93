"""How far a project's texts are encoded, and its pool with the vectors that there are."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import compress
from pathlib import Path

import numpy as np

from labelthrift.core.hashing import text_hash
from labelthrift.core.values import IntArray, Task
from labelthrift.encoders.encoder import load_encoder
from labelthrift.engine.features.features import Features
from labelthrift.engine.features.hints import Hints
from labelthrift.engine.features.recipe import EncoderId
from labelthrift.engine.features.vectors import Codes
from labelthrift.engine.pool import Pool
from labelthrift.labelstudio.documents import Document, Result
from labelthrift.model.trained import ProjectModel
from labelthrift.service.store.projects import ProjectStore
from labelthrift.service.store.vector_cache import current_table
from labelthrift.service.store.vectors import VectorStore

# Work outside the queue may lack vectors. A round encodes this many characters itself. With more,
# that work is learned once the encode job has caught up.
MOST_ENCODED_IN_ROUND = 10_000


class EncodedTexts:
    def __init__(
        self,
        read_tasks: Callable[[Collection[int]], list[Task]],
        store: VectorStore,
        encoder: EncoderId,
        names: Iterable[str],
    ) -> None:
        self.read_tasks, self.store, self.encoder = read_tasks, store, encoder
        self.names = {text_hash(f"label {text}"): text for text in names}
        self.hashes = store.encoded()

    def encode(self, pool: Pool, rows: IntArray, threads: int = 1) -> dict[int, Codes]:
        task_ids = pool.index.task_ids[rows].tolist()
        tasks = {task.id: task for task in self.read_tasks(task_ids)}
        hashes = pool.index.text_hashes[rows].tolist()
        # A task may have been changed or deleted since the pool was indexed.
        same = [
            task in tasks and tasks[task].content_hash == each
            for task, each in zip(task_ids, hashes, strict=True)
        ]
        texts = [tasks[task].text for task in compress(task_ids, same)]
        found = load_encoder(self.encoder, threads).of_tasks(pool, rows[same], texts)
        return dict(zip(compress(hashes, same), found, strict=True))

    def complete(self, pool: Pool, task_ids: Collection[int], threads: int = 1) -> None:
        """Encode the labels' names and these tasks now, where they lack vectors."""
        index, new = pool.index, dict[int, Codes]()
        lacking = np.isin(index.task_ids, list(task_ids)) & ~np.isin(
            index.text_hashes, list(self.hashes)
        )
        if lacking.any():
            new |= self.encode(pool, np.flatnonzero(lacking), threads)
        if names := {each: text for each, text in self.names.items() if each not in self.hashes}:
            new |= zip(
                names, load_encoder(self.encoder, threads).of_texts([*names.values()]), strict=True
            )
        self.store.save(new, claimed=False)
        self.hashes |= new.keys()

    def added_to(self, pool: Pool, cache: Path) -> Pool:
        text_hashes = pool.index.text_hashes.tolist()
        table, firsts = current_table(cache, self.store, self.hashes & {*text_hashes, *self.names})
        starts = np.array([firsts.get(each, -1) for each in text_hashes], dtype=np.int64)
        described = {text: np.array(table[[firsts[each]]]) for each, text in self.names.items()}
        return pool.with_codes(self.encoder, table, starts, described)


def suggested(
    store: ProjectStore, model: ProjectModel, documents: Mapping[int, Document], hints: Hints
) -> dict[int, tuple[Result, float]]:
    return model.suggest(documents, features_of(store, model, documents, hints))


def features_of(
    store: ProjectStore, model: ProjectModel, documents: Mapping[int, Document], hints: Hints
) -> Features:
    """Of any documents. Texts that the project has vectors for are not encoded again."""
    tasks = [document.task(task) for task, document in documents.items()]
    vectors = VectorStore(store.database, store.id, model.about.recipe)
    known = {
        each: np.frombuffer(codes, np.int8).reshape(items, -1)
        for each, items, codes in vectors.read({task.content_hash for task in tasks})
        if items
    }
    return model.features(tasks, known=known).with_hints(hints)
