"""Vectors for the texts of a simulation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from joblib import cpu_count

from labelthrift.core.values import Codes
from labelthrift.encoders.encoder import Encoded, Encoder, load_encoder
from labelthrift.engine.features.recipe import EncoderId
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

    def added(
        self, split: Split, test_texts: Mapping[int, str], descriptions: Sequence[str]
    ) -> Split:
        pool = self._encoded(split.pool, split.texts, descriptions)
        return replace(
            split, pool=pool, test_features=self._encoded(split.test_features, test_texts)
        )

    def _encoded(
        self, tasks: Encoded, texts: Mapping[int, str], descriptions: Sequence[str] = ()
    ) -> Encoded:
        in_order = [texts[task] for task in tasks.index.task_ids.tolist()]
        return self._loaded().added_to(tasks, in_order, descriptions, self.known, self.progress)

    def _loaded(self) -> Encoder:
        return load_encoder(self.encoder, cpu_count())
