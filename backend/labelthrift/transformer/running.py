"""Run a folder from `labelthrift train` on ONNX Runtime, which needs no PyTorch."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from labelthrift.core import bio
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import PART_BREAK, Answer, Task
from labelthrift.encoders.files import CONFIG, ONNX_WEIGHTS
from labelthrift.encoders.runtimes import onnx_network
from labelthrift.engine.features.vectors import Floats
from labelthrift.labelstudio.schema import DataTag
from labelthrift.transformer.pieces import Pieces, Splitter

ONNX_FILE = ONNX_WEIGHTS[0]
# The same with 8-bit weights, under the name that is usual on the hub.
QUANTISED_FILE = "onnx/model_quantized.onnx"
SEVERAL_LABELS = "multi_label_classification"
# Our own settings stand under this key of the model's config.
OWN_KEY = "labelthrift"


class OwnSettings(BaseModel):
    """It is stored, so a new field needs a default."""

    control: str
    job: TaskType
    window: int
    shown_names: tuple[tuple[str, str], ...]
    sources: tuple[DataTag, ...]


class Transformer:
    def __init__(self, folder: Path, threads: int = 1, weights: str = ONNX_FILE) -> None:
        try:
            config = json.loads((folder / CONFIG).read_bytes())
            own, names = OwnSettings(**config[OWN_KEY]), config["id2label"]
            self._splitter = Splitter(folder, own.window)
            self._network = onnx_network(folder / weights, config, "logits", threads)
        except Exception as error:  # the tokeniser and ONNX Runtime have no common base of errors
            raise LabelthriftError(
                f"{folder} is not a whole model from the command `train` "
                f"({str(error).splitlines()[0]}). Give that command's folder, or run it again."
            ) from None
        job, labels = own.job, [names[str(at)] for at in range(len(names))]
        if job is TaskType.SPANS:
            labels = [each.removeprefix("B-") for each in labels[1::2]]
        exclusive = job is TaskType.CHOICES and config.get("problem_type") != SEVERAL_LABELS
        self.question = Question(
            job, tuple(labels), exclusive, own.control, shown_names=own.shown_names
        )
        self.sources = own.sources

    @property
    def aggregation(self) -> str:
        """The strategy with which Transformers' pipeline finds the same spans."""
        return "first" if self._splitter.word_mark else "simple"

    def answers(self, tasks: Sequence[Task]) -> list[list[Answer]]:
        read = self._spans if self.question.job is TaskType.SPANS else self._classes
        return [read(self._splitter.pieces(it.text.replace(PART_BREAK, "\n"))) for it in tasks]

    def _logits(self, pieces: Pieces, window: slice) -> Floats:
        return np.asarray(self._network.run(np.array([self._splitter.ids(pieces, window)]))[0])

    def _classes(self, pieces: Pieces) -> list[Answer]:
        logits = np.mean([self._logits(pieces, it) for it in self._splitter.windows(pieces)], 0)
        chosen = [logits.argmax()] if self.question.exclusive else np.flatnonzero(logits > 0)
        return [Answer((), self.question.labels[each], self.question.name) for each in chosen]

    def _spans(self, pieces: Pieces) -> list[Answer]:
        """A word gets the best tag of its first piece, as in the card's pipeline."""
        labels, first = self.question.labels, len(self._splitter.before)
        logits = np.zeros((len(pieces.ids), len(bio.names(labels))))
        for window in self._splitter.windows(pieces):
            logits[window] += self._logits(pieces, window)[first : first + len(logits[window])]
        kept = pieces.has_text
        begins = pieces.begins_word[kept] | (np.arange(len(kept)) == 0)
        firsts, lasts = kept[begins], kept[np.roll(begins, -1)]
        starts, ends = pieces.starts[firsts].tolist(), pieces.ends[lasts].tolist()
        found = bio.entities(logits[firsts].argmax(axis=1), np.zeros(len(firsts), np.int64))
        return [
            Answer(((starts[first], ends[last]),), labels[label], self.question.name)
            for _, label, first, last in found
        ]
