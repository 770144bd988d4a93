"""A project's pool on disk, so that a text is tokenised once. It is safe to delete."""

import logging
from collections.abc import Callable, Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from scipy.sparse import csr_matrix

from labelthrift.corpus.tokens import Tokenizer
from labelthrift.corpus.values import Job, Task
from labelthrift.learners.bags import Bags
from labelthrift.learners.features import FEATURES_VERSION
from labelthrift.learners.index import TokenIndex
from labelthrift.learners.instances import Instances
from labelthrift.learners.text_vectors import Vocabulary
from labelthrift.pool import Pool

log = logging.getLogger(__name__)
INDEX_ARRAYS = [field.name for field in fields(TokenIndex)]
MATRIX_ARRAYS = ("data", "indices", "indptr")


def current_pool(
    path: Path,
    text_hashes: dict[int, int],
    read_tasks: Callable[[Collection[int]], list[Task]],
    tokenizer: Tokenizer,
    job: Job = Job.SPANS,
) -> Pool:
    """The pool of exactly these tasks. Only new and changed texts are read."""
    identity = f"{job}, features {FEATURES_VERSION}, {tokenizer.identity}"
    cached = _load(path, identity)
    kept = None
    missing = set(text_hashes)
    if cached is not None:
        known = zip(cached.index.task_ids.tolist(), cached.index.text_hashes.tolist(), strict=True)
        rows = np.flatnonzero([text_hashes.get(task) == text_hash for task, text_hash in known])
        if len(rows) == len(cached.index) == len(text_hashes):
            return cached
        kept = cached.index.select(rows)
        missing -= set(kept.task_ids.tolist())
    pool = Pool.build(read_tasks(missing), tokenizer, kept, job)
    _save(path, identity, pool)
    return pool


def _load(path: Path, identity: str) -> Pool | None:
    if not path.exists():
        return None
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            if arrays["identity"] != identity:
                return None
            index = TokenIndex(**{name: arrays[name] for name in INDEX_ARRAYS})
            instances = _instances(arrays) if "rows" in arrays else None
            return Pool(index, arrays["topics"], arrays["text_features"], instances)
    except Exception as error:  # damage shows as almost any error of zipfile or NumPy
        log.warning("Rebuilding the damaged index %s (%s)", path, error)
        return None


def _instances(arrays: Any) -> Instances:
    rows, keys = arrays["rows"], arrays["keys"]
    matrix = csr_matrix(tuple(arrays[name] for name in MATRIX_ARRAYS), (len(rows), len(keys)))
    vocabulary = Vocabulary(arrays["words"], arrays["idf"])
    return Instances(rows, arrays["extents"], Bags(keys, matrix), vocabulary)


def _save(path: Path, identity: str, pool: Pool) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    arrays: dict[str, Any] = {name: getattr(pool.index, name) for name in INDEX_ARRAYS}
    if (instances := pool.instances) is not None:
        arrays |= {name: getattr(instances.vectors.matrix, name) for name in MATRIX_ARRAYS}
        arrays |= {"rows": instances.rows, "extents": instances.extents}
        arrays |= {"keys": instances.vectors.keys, **vars(instances.vocabulary)}
    # The lock makes a fixed name safe, and the next write clears what a crash left.
    partial = path.with_suffix(".partial.npz")
    arrays |= {"topics": pool.topics, "text_features": pool.text_features}
    with FileLock(path.with_suffix(".lock")):
        np.savez(partial, identity=identity, **arrays)
        partial.replace(path)
