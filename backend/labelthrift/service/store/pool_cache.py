"""A project's pool on disk, so that a text is tokenised once. It is safe to delete."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from filelock import FileLock
from scipy.sparse import csr_matrix

from labelthrift.core.hashing import fingerprint
from labelthrift.core.questions import TaskType
from labelthrift.core.values import IntArray, Task
from labelthrift.engine.features.bags import Bags
from labelthrift.engine.features.features import Features
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.instances import Instances
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.features.terms import NO_TERMS, Terms
from labelthrift.engine.features.text_vectors import Vocabulary
from labelthrift.engine.pool import NO_TOPIC, Pool

log = logging.getLogger(__name__)

INDEX_ARRAYS = [field.name for field in fields(TokenIndex)]
# These are saved as 32-bit numbers. They have an entry per token, so they decide the load time.
NARROW_ARRAYS = ("lexemes", "starts", "ends")
MATRIX_ARRAYS = ("data", "indices", "indptr")
# Each part is saved as it is done, so that an interrupted first round goes on from there.
TASKS_PER_PART = 2000

Cached = TypeVar("Cached")


def current_pool(
    path: Path,
    text_hashes: Mapping[int, int],
    read_tasks: Callable[[Collection[int]], list[Task]],
    recipe: Recipe,
    progress: Callable[[int, int], object] = lambda *_: None,
    on_damage: Callable[[str], object] = log.warning,
    with_topics: bool = True,
) -> Pool:
    """The pool of exactly these tasks, by ascending id. Only new and changed texts are read."""
    identity = f"{recipe}, spaCy {version('spacy')}, {INDEX_ARRAYS}"
    ids, hashes = (np.fromiter(each, np.int64) for each in (text_hashes, text_hashes.values()))
    order = ids.argsort()
    ids, hashes = ids[order], hashes[order]
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        cached = _load(path, identity, lambda arrays: _pool(arrays, recipe), on_damage)
        lacks_topics = with_topics and cached is not None and NO_TOPIC in cached.topics[:1]
        if (
            cached is not None
            and _holds(cached.index, ids, hashes)
            and not (lacks_topics and recipe.job is TaskType.SPANS)
        ):
            return cached
        tokenizer = recipe.tokenizer()
        found = [cached.index if cached else None]
        found += (_load(part, identity, _index, on_damage) for part in _parts(path))
        parts, missing = [TokenIndex.build([], tokenizer)], np.ones(len(ids), dtype=bool)
        for index in filter(None, found):
            _, rows, places = np.intersect1d(index.task_ids, ids, return_indices=True)
            current = (index.text_hashes[rows] == hashes[places]) & missing[places]
            parts.append(index.select(rows[current]))
            missing[places[current]] = False
        del cached, found

        for first in range(0, missing.sum(), TASKS_PER_PART):
            progress(int((~missing).sum()) + first, len(ids))
            tasks = read_tasks(ids[missing][first : first + TASKS_PER_PART].tolist())
            parts.append(TokenIndex.build(tasks, tokenizer))
            part = path.with_suffix(f".part-{ids[missing][first]}.npz")
            _save(part, path, identity, _index_arrays(parts[-1]))
        pool = Pool.merged(parts, recipe, with_topics)
        _save(path, path, identity, _pool_arrays(pool))
        for part in _parts(path):
            part.unlink()
        return pool


def current_terms(path: Path, terms: Sequence[tuple[str, str]], recipe: Recipe) -> Terms:
    """The terms as tokens, which are cached beside the pool at `path`."""
    file, identity = path.with_suffix(".terms.npz"), fingerprint(recipe, version("spacy"), terms)
    if not terms:
        file.unlink(missing_ok=True)
        return NO_TERMS
    with FileLock(path.with_suffix(".lock")):
        names = [field.name for field in fields(Terms)]
        found = _load(file, identity, lambda it: Terms(*(it[name] for name in names)), log.warning)
        if found is None:
            found = Terms.of(terms, recipe.tokenizer())
            _save(file, path, identity, vars(found))
        return found


def delete_pool(path: Path) -> None:
    for file in path.parent.glob(f"{path.stem}.*"):
        file.unlink()


def _holds(index: TokenIndex, ids: IntArray, hashes: IntArray) -> bool:
    return np.array_equal(index.task_ids, ids) and np.array_equal(index.text_hashes, hashes)


def _parts(path: Path) -> list[Path]:
    return sorted(path.parent.glob(f"{path.stem}.part-*.npz"))


def _load(
    path: Path, identity: str, build: Callable[[Any], Cached], on_damage: Callable[[str], object]
) -> Cached | None:
    if not path.exists():
        return None
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            return build(arrays) if arrays["identity"] == identity else None
    except Exception:  # damage shows as almost any error of zipfile or NumPy
        on_damage(f"The index {path} was damaged, and is built again.")
        return None


def _index(arrays: Any) -> TokenIndex:
    return TokenIndex(**{name: arrays[name] for name in INDEX_ARRAYS})


def _pool(arrays: Any, recipe: Recipe) -> Pool:
    index = _index(arrays)
    first, *others = (Features(it, index, _instances(arrays, it.job)) for it in recipe.per_job)
    topics, text_features = arrays["topics"], arrays["text_features"]
    return Pool(recipe, index, first.instances, topics, text_features, others=tuple(others))


def _instances(arrays: Any, job: TaskType) -> Instances | None:
    if job is TaskType.SPANS:
        return None
    own = {name.partition(" ")[2]: arrays[name] for name in arrays if name.startswith(f"{job} ")}
    rows, keys = own["rows"], own["keys"]
    matrix = csr_matrix(tuple(own[name] for name in MATRIX_ARRAYS), (len(rows), len(keys)))
    vocabulary = Vocabulary(own["words"], own["idf"]) if "words" in own else None
    return Instances(rows, own["extents"], Bags(keys, matrix), vocabulary)


def _index_arrays(index: TokenIndex) -> dict[str, Any]:
    arrays = {name: getattr(index, name) for name in INDEX_ARRAYS}
    return arrays | {name: arrays[name].astype(np.int32) for name in NARROW_ARRAYS}


def _pool_arrays(pool: Pool) -> dict[str, Any]:
    arrays = _index_arrays(pool.index) | {
        "topics": pool.topics,
        "text_features": pool.text_features,
    }
    for view in pool.views:
        if (instances := view.instances) is not None:
            own = {name: getattr(instances.bags.matrix, name) for name in MATRIX_ARRAYS}
            own |= {
                "rows": instances.rows,
                "extents": instances.extents,
                "keys": instances.bags.keys,
            }
            own |= vars(instances.vocabulary) if instances.vocabulary else {}
            arrays |= {f"{view.recipe.job} {name}": array for name, array in own.items()}
    return arrays


def _save(file: Path, pool_path: Path, identity: str, arrays: dict[str, Any]) -> None:
    # The lock makes a fixed name safe, and the next write clears what a crash left.
    partial = pool_path.with_suffix(".partial.npz")
    try:
        np.savez(partial, identity=identity, **arrays)
        partial.replace(file)
    finally:  # on a full disk, half a file would keep other projects from going on
        partial.unlink(missing_ok=True)
