"""Run a folder from `labelthrift train` on ONNX Runtime, which needs no PyTorch."""

import json
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple
from unicodedata import category

import numpy as np
from pydantic import BaseModel
from scipy.special import softmax
from tokenizers import Encoding

from labelthrift.core import bio
from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import Question, TaskType
from labelthrift.core.values import PART_BREAK, Answer, Task
from labelthrift.encoders.files import CONFIG, ONNX_WEIGHTS
from labelthrift.encoders.runtimes import onnx_network
from labelthrift.features.vectors import Floats
from labelthrift.labelstudio.schema import AnswerTag, DataTag, Schema
from labelthrift.transformer.pieces import Splitter

ONNX_FILE = ONNX_WEIGHTS[0]
# The same with 8-bit weights, under the name that is usual on the hub.
QUANTISED_FILE = "onnx/model_quantized.onnx"
SEVERAL_LABELS = "multi_label_classification"
# Our own settings stand under this key of the model's config.
OWN_KEY = "labelthrift"


class OwnSettings(BaseModel):
    """What we keep in a trained model's config. It is stored, so a new field needs a default."""

    control: str
    job: TaskType
    window: int
    shown_names: tuple[tuple[str, str], ...]
    sources: tuple[DataTag, ...]


class _Found(NamedTuple):
    start: int
    end: int
    label: str
    score: float  # the mean chance of its words' tags


class Transformer:
    def __init__(self, folder: Path, threads: int = 1, weights: str = ONNX_FILE) -> None:
        """Load the model, and read its question back from its config."""
        try:
            config = json.loads((folder / CONFIG).read_bytes())
            settings = OwnSettings(**config[OWN_KEY])
            names = config["id2label"]
            self.splitter = Splitter(folder, settings.window)
            self._network = onnx_network(folder / weights, config, "logits", threads)
        except Exception as error:  # the tokeniser and ONNX Runtime have no common base of errors
            raise LabelthriftError(
                f"{folder} is not a whole model from the command `train` "
                f"({str(error).splitlines()[0]}). Give that command's folder, or run it again."
            ) from None
        job = settings.job
        labels = [names[str(number)] for number in range(len(names))]
        if job is TaskType.SPANS:
            # The tags are O, and then B and I of each label in turn.
            labels = [tag.removeprefix("B-") for tag in labels[1::2]]
        exclusive = job is TaskType.CHOICES and config.get("problem_type") != SEVERAL_LABELS
        self.question = Question(
            job, tuple(labels), exclusive, settings.control, shown_names=settings.shown_names
        )
        self.schema = Schema(settings.sources, (AnswerTag(self.question, "", ""),))

    def answers(self, tasks: Sequence[Task]) -> list[list[Answer]]:
        """Label each task, in the same way as the code in the model's card does."""
        read = self._spans if self.question.job is TaskType.SPANS else self._classes
        return [read(task.text.replace(PART_BREAK, "\n")) for task in tasks]

    def _logits(self, window: Encoding) -> Floats:
        return np.asarray(self._network(np.array([window.ids]))[0])

    def _classes(self, text: str) -> list[Answer]:
        """The classes by the mean of the logits over the text's windows."""
        logits = np.mean([*map(self._logits, self.splitter.windows(text))], axis=0)
        chosen = [logits.argmax()] if self.question.exclusive else np.flatnonzero(logits > 0)
        return [Answer((), self.question.labels[label], self.question.name) for label in chosen]

    def _spans(self, text: str) -> list[Answer]:
        """The spans of all windows, joined by the rule of Transformers' pipeline.

        Of two that overlap, it keeps the longer one, and then the one with the higher score.
        """
        windows = self.splitter.windows(text)
        candidates = [span for window in windows for span in self._spans_in(window, text)]
        kept: list[_Found] = []
        for span in sorted(candidates, key=attrgetter("start")):
            if len(windows) > 1 and kept and span.start < kept[-1].end:
                span = max(kept.pop(), span, key=lambda one: (one.end - one.start, one.score))
            kept.append(span)
        return [Answer(((span.start, span.end),), span.label, self.question.name) for span in kept]

    def _spans_in(self, window: Encoding, text: str) -> Iterator[_Found]:
        """The spans of one window. A word gets the best tag of its first piece."""
        mark = self.splitter.word_mark
        first_pieces: list[int] = []
        ends: list[int] = []
        offsets = window.offsets
        for piece, (token, (start, end)) in enumerate(zip(window.tokens, offsets, strict=True)):
            # A tokeniser that strips accents leaves a word's last one out of its offsets.
            while start < end < len(text) and category(text[end]) == "Mn":
                end += 1
            if not text[start:end].strip():
                continue
            if ends and mark and token.startswith(mark):
                ends[-1] = end
            else:
                first_pieces.append(piece)
                ends.append(end)
        chances = softmax(self._logits(window), axis=1)[first_pieces]
        for _, label, first, last in bio.entities(chances.argmax(1), np.zeros(len(ends), np.int64)):
            score = chances[first : last + 1].max(axis=1).mean()
            start = offsets[first_pieces[first]][0]
            yield _Found(start, ends[last], self.question.labels[label], score)
