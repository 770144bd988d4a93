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
        in_order = [texts[task] for task in features.index.task_ids.tolist()]
        return self._loaded().vectors(features, in_order, self.known, self.progress)

    def _loaded(self) -> Encoder:
        return load_encoder(self.encoder, os.cpu_count() or 1)
