"""Hashes of the texts that a model learned from, so that a test on them is noticed."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from labelthrift.core.copies import copy_hash

FILE = "training_texts.npz"


def save_training_texts(folder: Path, texts: Iterable[str]) -> None:
    np.savez(folder / FILE, hashes=np.unique(np.fromiter(map(copy_hash, texts), np.int64)))


def count_trained_on(folder: Path, texts: Iterable[str]) -> int | None:
    """A copy counts too, whatever its spacing or letter case. None if the folder does not say."""
    if not (folder / FILE).is_file():
        return None
    known = np.load(folder / FILE)["hashes"]
    return int(np.isin(np.fromiter(map(copy_hash, texts), np.int64), known).sum())
