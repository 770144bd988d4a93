"""Vectors for the texts of a simulation."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from labelthrift.core.values import label_text
from labelthrift.encoders.encoder import Encoder, load_encoder
from labelthrift.engine.features.features import Features
from labelthrift.engine.features.recipe import EncoderId
from labelthrift.engine.features.vectors import Codes, Vectors
from labelthrift.offline.simulation.splits import Split

TEXTS_PER_STEP = 500


class TextEncoding:
    """Encodes each distinct text once, whichever splits it is in."""

    def __init__(
        self,
        encoder: EncoderId,
        progress: Callable[[int, int], object],
        known: dict[int, Codes] | None = None,
    ) -> None:
        self.encoder, self.progress = encoder, progress
        self.known = {} if known is None else known  # by the task's hash

    def added(self, split: Split, test_texts: Mapping[int, str], labels: Sequence[str]) -> Split:
        names = None
        if split.pool.instances is not None:
            names = np.vstack(self._loaded().of_texts([label_text(each) for each in labels]))
        pool = replace(self._vectors(split.pool, split.texts), labels=names)
        test = self._vectors(split.test_features, test_texts)
        return replace(
            split,
            pool=split.pool.with_vectors(self.encoder, pool),
            test_features=split.test_features.with_vectors(self.encoder, test),
        )

    def _vectors(self, features: Features, texts: Mapping[int, str]) -> Vectors:
        hashes, task_ids = features.index.text_hashes.tolist(), features.index.task_ids
        new = {each: row for row, each in enumerate(hashes) if each not in self.known}
        rows = np.fromiter(new.values(), np.int64)
        for first in range(0, len(rows), TEXTS_PER_STEP):
            self.progress(first, len(rows))
            some = rows[first : first + TEXTS_PER_STEP]
            found = self._loaded().of_tasks(features, some, [texts[it] for it in task_ids[some]])
            self.known.update(zip((hashes[row] for row in some), found, strict=True))
        table = np.vstack([self.known[each] for each in hashes])
        return Vectors(table, np.arange(len(table)))

    def _loaded(self) -> Encoder:
        return load_encoder(self.encoder, os.cpu_count() or 1)
