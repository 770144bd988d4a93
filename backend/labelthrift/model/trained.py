"""A project's trained model: its weights as plain arrays, and what it says about tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np

from labelthrift.core.values import Answer, Job, Span, Task
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.instances import Instances
from labelthrift.engine.features.text_vectors import Vocabulary
from labelthrift.engine.learners.crf.model import Crf
from labelthrift.engine.learners.svm.model import Svm
from labelthrift.engine.settings import Predictor
from labelthrift.labelstudio.config import Schema
from labelthrift.labelstudio.results import Result, answered, result_of

CRF_ARRAYS = ("tags", "keys", "weights", "transitions")
SVM_ARRAYS = ("keys", "weights", "biases")


@dataclass(frozen=True)
class Prediction:
    spans: tuple[Span, ...]  # from a spans model
    answers: tuple[Answer, ...]  # from any other
    confidence: float


@dataclass(frozen=True)
class ProjectModel:
    predictor: Predictor
    schema: Schema
    language: str

    @classmethod
    def from_weights(
        cls, weights: bytes, trained_on: str, schema: Schema, language: str
    ) -> "ProjectModel":
        with np.load(BytesIO(weights), allow_pickle=False) as arrays:
            if schema.job is Job.SPANS:
                crf = Crf(trained_on, schema.labels, **{name: arrays[name] for name in CRF_ARRAYS})
                return cls(crf, schema, language)
            svm = Svm(
                *(trained_on, tuple(arrays["classes"].tolist()), schema.exclusive),
                vocabulary=Vocabulary(arrays["words"], arrays["idf"]),
                **{name: arrays[name] for name in SVM_ARRAYS},
            )
            return cls(svm, schema, language)

    def weights(self) -> bytes:
        predictor, file = self.predictor, BytesIO()
        names = CRF_ARRAYS if isinstance(predictor, Crf) else (*SVM_ARRAYS, "classes")
        arrays: dict[str, Any] = {name: getattr(predictor, name) for name in names}
        np.savez(file, **arrays, **vars(predictor.vocabulary) if isinstance(predictor, Svm) else {})
        return file.getvalue()

    def predict(self, index: TokenIndex) -> list[Prediction]:
        predictor = self.predictor
        if isinstance(predictor, Crf):
            found = zip(predictor.spans(index), predictor.confidence(index).tolist(), strict=True)
            return [Prediction(tuple(spans), (), confidence) for spans, confidence in found]
        instances = Instances.build(index, self.schema.job, predictor.vocabulary)
        confidences = predictor.confidence(instances, len(index)).tolist()
        chosen = zip(predictor.answers(instances, len(index)), confidences, strict=True)
        return [Prediction((), tuple(answers), confidence) for answers, confidence in chosen]

    def suggest(
        self, tasks: Sequence[Task], index: TokenIndex, given: Mapping[int, Result]
    ) -> dict[int, tuple[Result, float]]:
        """A result for the editor and a confidence. `index` holds these tasks, in this order."""
        return {
            task.id: (
                result_of(each.spans, task.text, self.schema)
                if self.schema.job is Job.SPANS
                else answered(given.get(task.id, []), each.answers, self.schema),
                each.confidence,
            )
            for task, each in zip(tasks, self.predict(index), strict=True)
        }
