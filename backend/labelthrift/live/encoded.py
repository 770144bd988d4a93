"""How far a project's texts are encoded, and its pool with the vectors that there are."""

from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path

import numpy as np

from labelthrift.core.hashing import text_hash
from labelthrift.core.values import Codes, IntArray, Task
from labelthrift.encoders.encoder import load_encoder
from labelthrift.features.features import Features
from labelthrift.features.hints import Hints
from labelthrift.features.pool import Pool
from labelthrift.features.recipe import EncoderId
from labelthrift.labelstudio.documents import Document, Result
from labelthrift.model.trained import ProjectModel
from labelthrift.store.pool_cache import current_table
from labelthrift.store.projects import ProjectStore
from labelthrift.store.vectors import VectorStore

# Work outside the queue may lack vectors. A round encodes this many characters itself. With more,
# that work is learned once the encode job has caught up.
MOST_ENCODED_IN_ROUND = 10_000


class EncodedTexts:
    """Knows which of a project's texts have stored vectors, and encodes others on request."""

    def __init__(
        self,
        read_tasks: Callable[[Collection[int]], list[Task]],
        store: VectorStore,
        encoder: EncoderId,
    ) -> None:
        self.read_tasks = read_tasks
        self.store = store
        self.encoder = encoder
        self.hashes = store.encoded()

    def encode(self, pool: Pool, rows: IntArray, threads: int = 1) -> dict[int, Codes]:
        """Run the encoder on these rows of the pool, and return the vectors by each text's hash."""
        tasks = self.read_tasks(pool.index.task_ids[rows].tolist())
        texts = {task.content_hash: task.text for task in tasks}
        # A task may have been changed or deleted since the pool was indexed.
        rows = rows[np.isin(pool.index.text_hashes[rows], [*texts])]
        hashes = pool.index.text_hashes[rows].tolist()
        encoder = load_encoder(self.encoder, threads)
        codes = encoder.of_tasks(pool, rows, [texts[content] for content in hashes])
        return dict(zip(hashes, codes, strict=True))

    def lacks_any(self, names: Iterable[str]) -> bool:
        """Whether any of these labels' names has no stored vector yet."""
        return not self.hashes >= by_hash(names).keys()

    def complete(
        self, pool: Pool, task_ids: Collection[int], names: Iterable[str], threads: int = 1
    ) -> bool:
        """Encode these tasks now, and the labels' names that lack vectors. Returns if any were."""
        new = self.encode(pool, pool.rows(sorted(task_ids)), threads) if task_ids else {}
        if lacking := {key: text for key, text in by_hash(names).items() if key not in self.hashes}:
            codes = load_encoder(self.encoder, threads).of_texts([*lacking.values()])
            new |= zip(lacking, codes, strict=True)
        if new:
            self.store.save(new, claimed=False)
            self.hashes |= new.keys()
        return bool(new)

    def added_to(self, pool: Pool, names: Iterable[str], cache: Path) -> Pool:
        """Attach to the pool the stored vectors of its texts, and of the label names in `names`.

        The vectors are rows of one table on disk. Texts and names are found in it by their hashes.
        """
        text_hashes = pool.index.text_hashes.tolist()
        name_by_hash = by_hash(names)
        encoded_hashes = self.hashes & {*text_hashes, *name_by_hash}
        table, first_rows = current_table(cache, self.store, encoded_hashes)
        # A text that is not encoded yet has no row in the table, which -1 stands for.
        starts = np.array([first_rows.get(content, -1) for content in text_hashes], dtype=np.int64)
        name_vectors = {
            name: np.array(table[[first_rows[content]]]) for content, name in name_by_hash.items()
        }
        return pool.with_codes(self.encoder, table, starts, name_vectors)


def by_hash(names: Iterable[str]) -> dict[int, str]:
    """The labels' names, under the hashes that their vectors are stored by."""
    return {text_hash(f"label {text}"): text for text in names}


def suggested(
    store: ProjectStore, model: ProjectModel, documents: Mapping[int, Document], hints: Hints
) -> dict[int, tuple[Result, float]]:
    """Give the model's result for each document, with its confidence, by the task's id."""
    return model.suggest(documents, features_of(store, model, documents, hints))


def features_of(
    store: ProjectStore, model: ProjectModel, documents: Mapping[int, Document], hints: Hints
) -> Features:
    """The features of any documents. A text that has stored vectors is not encoded again.

    `hints` are their predictions for --learn-from. An LLM's answers are looked up here.
    """
    tasks = [document.task(task) for task, document in documents.items()]
    vectors = VectorStore(store.database, store.id, model.about.recipe)
    stored_codes = {
        content: np.frombuffer(codes, np.int8).reshape(items, -1)
        for content, items, codes in vectors.read({task.content_hash for task in tasks})
        if items
    }
    of_llm = store.llm_answers.hints({task.content_hash for task in tasks})
    return model.features(tasks, known=stored_codes).with_hints(of_llm or hints)
