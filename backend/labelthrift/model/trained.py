"""A project's trained model: its weights as plain arrays, and what it says about tasks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO

import numpy as np

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import Answer, Job, Span, Task
from labelthrift.encoders.encoder import Encoder, load_encoder
from labelthrift.engine.features.features import Features
from labelthrift.engine.features.index import TokenIndex
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.features.text_vectors import Vocabulary
from labelthrift.engine.features.vectors import Codes
from labelthrift.engine.learners.answers import answers
from labelthrift.engine.learners.protocol import Model
from labelthrift.engine.learners.registry import learner_for, learner_named
from labelthrift.labelstudio.config import Schema
from labelthrift.labelstudio.results import Result, answered, result_of


@dataclass(frozen=True)
class Prediction:
    spans: tuple[Span, ...]  # from a spans model
    answers: tuple[Answer, ...]  # from any other
    confidence: float  # that of the least certain token or instance


@dataclass(frozen=True)
class About:
    """What is kept beside a model's weights."""

    learner: str
    recipe: Recipe
    schema: Schema
    trained_on: str


@dataclass(frozen=True)
class ProjectModel:
    model: Model
    about: About
    vocabulary: Vocabulary | None  # of the pool that it was trained in

    @classmethod
    def of(cls, model: Model, schema: Schema, pool: Features) -> "ProjectModel":
        about = About(learner_for(model.recipe).name, model.recipe, schema, model.trained_on)
        return cls(model, about, pool.vocabulary)

    @classmethod
    def from_weights(cls, weights: bytes, about: About) -> "ProjectModel":
        about.recipe.check_version()
        if (learner := learner_named(about.learner)) is None:
            raise LabelthriftError(
                f'The model is from the learner "{about.learner}". Install its package here.'
            )
        arrays = dict(np.load(BytesIO(weights), allow_pickle=False))
        model = learner.load(about.schema.question, about.recipe, about.trained_on, arrays)
        vocabulary = Vocabulary(arrays["words"], arrays["idf"]) if "words" in arrays else None
        return cls(model, about, vocabulary)

    @property
    def schema(self) -> Schema:
        return self.about.schema

    def weights(self) -> bytes:
        file, words = BytesIO(), vars(self.vocabulary) if self.vocabulary else {}
        np.savez(file, **{**self.model.arrays(), **words})
        return file.getvalue()

    def features(
        self,
        tasks: Sequence[Task],
        tokenizer: Tokenizer | None = None,
        encoder: Encoder | None = None,
        known: dict[int, Codes] | None = None,
    ) -> Features:
        """By the model's own recipe, whatever a new model would get here."""
        recipe = self.about.recipe
        index = TokenIndex.build(tasks, tokenizer or recipe.tokenizer())
        features = Features.of(index, recipe, self.vocabulary)
        if recipe.encoder is None:
            return features
        encoder = encoder or load_encoder(recipe.encoder)
        return replace(
            features, vectors=encoder.vectors(features, [task.text for task in tasks], known)
        )

    def predict(self, features: Features) -> list[Prediction]:
        confidences = np.ones(len(features.index))
        np.minimum.at(confidences, features.item_rows, self.model.confidence(features))
        found = answers(self.model, features, self.schema.labels)
        return [
            Prediction(tuple(Span(*it.about[0], it.label) for it in own), (), confidence)
            if self.schema.job is Job.SPANS
            else Prediction((), tuple(own), confidence)
            for own, confidence in zip(found, confidences.tolist(), strict=True)
        ]

    def suggest(
        self, tasks: Sequence[Task], given: Mapping[int, Result], features: Features
    ) -> dict[int, tuple[Result, float]]:
        """For each task, a result for the editor and a confidence."""
        return {
            task.id: (
                result_of(each.spans, task.text, self.schema)
                if self.schema.job is Job.SPANS
                else answered(given.get(task.id, []), each.answers, self.schema),
                each.confidence,
            )
            for task, each in zip(tasks, self.predict(features), strict=True)
        }
