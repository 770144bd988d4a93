"""A project's tokens, terms and vectors on the local disk. These files are safe to delete."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from more_itertools import chunked

from labelthrift.core.hashing import fingerprint
from labelthrift.core.progress import OnProgress, unwatched
from labelthrift.core.questions import TaskType
from labelthrift.core.values import Codes, Task
from labelthrift.features.features import Features
from labelthrift.features.index import TokenIndex
from labelthrift.features.pool import NO_TOPIC, Pool
from labelthrift.features.recipe import Recipe
from labelthrift.features.terms import NO_TERMS, Terms
from labelthrift.store.vectors import VectorStore

log = logging.getLogger(__name__)

# These are saved as 32-bit numbers. They have an entry per token, so they decide the load time.
NARROW_ARRAYS = ("lexemes", "starts", "ends")
# Progress is reported after this many texts.
TASKS_PER_PART = 2000


def current_pool(
    path: Path,
    text_hashes: Mapping[int, int],
    read_tasks: Callable[[Collection[int]], list[Task]],
    recipe: Recipe,
    progress: OnProgress = unwatched,
    on_damage: Callable[[str], object] = log.warning,
    with_topics: bool = True,
) -> Pool:
    """The pool of exactly these tasks, by ascending id. Only new and changed texts are read."""
    identity = fingerprint(recipe, version("spacy"), [field.name for field in fields(TokenIndex)])
    with _lock(path):
        # Keep the cached tasks whose texts are unchanged. If that is all, the cache is the pool.
        parts = []
        missing = set(text_hashes)
        if arrays := _load(path, identity, on_damage):
            topics = arrays.pop("topics")
            text_features = arrays.pop("text_features")
            index = TokenIndex(**arrays)
            is_current = index.text_hashes == [
                text_hashes.get(task, 0) for task in index.task_ids.tolist()
            ]
            missing -= set(index.task_ids[is_current].tolist())
            lacks_topics = with_topics and recipe.job is TaskType.SPANS and NO_TOPIC in topics[:1]
            if is_current.all() and not (missing or lacks_topics):
                features = Features.of(index, recipe)
                return Pool(
                    recipe, index, features.instances, topics, text_features, others=features.others
                )
            parts.append(index.select(np.flatnonzero(is_current)))
            del arrays, index  # a large one must not stay in memory beside the new pool

        # Tokenise the other tasks, join all the parts, and cache the result.
        tokenizer = recipe.tokenizer()
        for task_ids in chunked(sorted(missing), TASKS_PER_PART):
            progress(sum(len(part.task_ids) for part in parts), len(text_hashes))
            parts.append(TokenIndex.build(read_tasks(task_ids), tokenizer))
        pool = Pool.merged([TokenIndex.build([], tokenizer), *parts], recipe, with_topics)
        arrays = {field.name: getattr(pool.index, field.name) for field in fields(TokenIndex)}
        arrays |= {name: arrays[name].astype(np.int32) for name in NARROW_ARRAYS}
        _save(path, identity, topics=pool.topics, text_features=pool.text_features, **arrays)
        return pool


def current_terms(path: Path, terms: Sequence[tuple[str, str]], recipe: Recipe) -> Terms:
    """The terms as tokens, which are cached beside the pool at `path`."""
    file = path.with_suffix(".terms.npz")
    if not terms:
        file.unlink(missing_ok=True)
        return NO_TERMS
    identity = fingerprint(recipe, version("spacy"), terms)
    with _lock(path):
        if arrays := _load(file, identity, log.warning):
            return Terms(**arrays)
        tokenised = Terms.of(terms, recipe.tokenizer())
        _save(file, identity, **vars(tokenised))
        return tokenised


def delete_pool(path: Path, prefix: str = "") -> None:
    """Delete the pool's file and those beside it, or only those whose suffix begins so."""
    for file in path.parent.glob(f"{path.stem}.{prefix}*"):
        file.unlink()


def _lock(pool_path: Path) -> FileLock:
    """The lock of all of a pool's files. Their folder is made, for this user alone."""
    pool_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(pool_path.with_suffix(".lock"))


def _load(path: Path, identity: str, on_damage: Callable[[str], object]) -> dict[str, Any]:
    """The file's arrays. There are none if it is missing, damaged or has another identity."""
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file))
        return arrays if arrays.pop("identity") == identity else {}
    except FileNotFoundError:
        return {}
    except Exception:  # damage shows as almost any error of zipfile or NumPy
        on_damage(f"The index {path} was damaged, and is built again.")
        return {}


def _save(file: Path, identity: str, **arrays: Any) -> None:
    """Write the arrays and their identity, so that the file is replaced whole or not at all."""
    # The lock makes a fixed name safe, and the next write clears what a crash left.
    partial = file.with_suffix(".partial.npz")
    try:
        np.savez(partial, identity=identity, **arrays)
        partial.replace(file)
    finally:  # on a full disk, half a file would keep other projects from going on
        partial.unlink(missing_ok=True)


def current_table(
    pool_path: Path, store: VectorStore, hashes: set[int]
) -> tuple[Codes, dict[int, int]]:
    """The vectors of these texts, and the row at which each begins. Only new ones are fetched.

    They are in one local file that is mapped into memory, and a second file lists its contents.
    """
    table = pool_path.with_suffix(".vectors")
    contents = pool_path.with_suffix(".vector-rows.npz")
    with _lock(pool_path):
        first_rows: dict[int, int] = {}
        rows = width = 0
        saved = _load(contents, store.kind, log.warning)
        # The copy is void if it was cut short, or holds a text that has been deleted.
        is_whole = saved and table.exists() and table.stat().st_size >= saved["shape"].prod()
        if is_whole and hashes.issuperset(saved["firsts"][:, 0].tolist()):
            first_rows = dict(saved["firsts"].tolist())
            rows, width = saved["shape"].tolist()
        if missing := hashes - first_rows.keys():
            if not first_rows:
                # Begin a new file, since another process may still have the old one mapped.
                delete_pool(pool_path, "vector")
            with table.open("ab") as file:
                file.truncate(rows * width)  # what a killed process added is not in the contents
                for text_hash, items, codes in store.read(missing):
                    file.write(codes)
                    first_rows[text_hash] = rows
                    rows += items
                    width = len(codes) // items if items else width
            listed = np.array(list(first_rows.items()), dtype=np.int64).reshape(-1, 2)
            _save(contents, store.kind, firsts=listed, shape=(rows, width))
        if not rows:
            return np.zeros((0, 0), np.int8), first_rows
        return np.memmap(table, np.int8, "r", shape=(rows, width)), first_rows
