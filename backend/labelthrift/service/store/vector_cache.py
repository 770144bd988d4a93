"""A project's vectors in one local file, which is mapped into memory. It is safe to delete."""

import logging
from pathlib import Path

import numpy as np
from filelock import FileLock

from labelthrift.core.values import Codes
from labelthrift.service.store.vectors import VectorStore

log = logging.getLogger(__name__)


def current_table(
    pool_path: Path, store: VectorStore, hashes: set[int]
) -> tuple[Codes, dict[int, int]]:
    """The vectors of these texts, and the row at which each begins. Only new ones are fetched."""
    table = pool_path.with_suffix(".vectors")
    contents = pool_path.with_suffix(".vector-rows")
    pool_path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(pool_path.with_suffix(".lock")):
        firsts, rows, width = _contents(table, contents, store.kind, hashes)
        if missing := hashes - firsts.keys():
            if not firsts:  # a new file, since another process may still have the old one mapped
                contents.unlink(missing_ok=True)
                table.unlink(missing_ok=True)
            with table.open("ab") as file:
                file.truncate(rows * width)  # what a killed process added is not in the contents
                for text_hash, items, codes in store.read(missing):
                    file.write(codes)
                    firsts[text_hash] = rows
                    rows = rows + items
                    width = len(codes) // items if items else width
            with contents.open("wb") as file:
                listed = np.array(list(firsts.items()), dtype=np.int64).reshape(-1, 2)
                np.savez(file, kind=store.kind, firsts=listed, shape=(rows, width))
        if not rows:
            return np.zeros((0, 0), np.int8), firsts
        return np.memmap(table, np.int8, "r", shape=(rows, width)), firsts


def _contents(
    table: Path, contents: Path, kind: str, hashes: set[int]
) -> tuple[dict[int, int], int, int]:
    """The first row of each text in the table, and the table's shape.

    Both are empty if the copy is damaged, is of another encoder, or holds a text that was deleted.
    """
    try:
        with np.load(contents) as saved:
            firsts = dict(saved["firsts"].tolist())
            (rows, width) = saved["shape"].tolist()
            if (
                saved["kind"] == kind
                and firsts.keys() <= hashes
                and table.stat().st_size >= rows * width
            ):
                return firsts, rows, width
    except FileNotFoundError:
        pass
    except Exception as error:  # damage shows as almost any error of zipfile or NumPy
        log.warning("Rebuilding the damaged file %s (%s)", contents, error)
    return {}, 0, 0
