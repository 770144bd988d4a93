"""A project's trained models: their weights as plain arrays, and what they say about tasks."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.questions import Facet
from labelthrift.core.tokens import Tokenizer
from labelthrift.core.values import Answer, Codes, Task
from labelthrift.encoders.encoder import Encoder, load_encoder
from labelthrift.features.features import Features
from labelthrift.features.index import TokenIndex
from labelthrift.features.recipe import Recipe
from labelthrift.features.text_vectors import Vocabulary
from labelthrift.labelstudio.documents import Document, Result
from labelthrift.labelstudio.schema import Schema
from labelthrift.labelstudio.suggestions import result_of
from labelthrift.learners.evidence.weighed import load_weighed
from labelthrift.learners.inference import Fitted, Predictions
from labelthrift.learners.registry import learner_for, learner_named


@dataclass(frozen=True)
class About:
    recipe: Recipe
    schema: Schema
    facets: tuple[Facet, ...]


@dataclass(frozen=True)
class ProjectModel:
    models: tuple[Fitted, ...]
    about: About
    vocabulary: Vocabulary | None  # of the pool that they were trained in
    # An export brings its own tokeniser and encoder. Otherwise the recipe says which to load.
    tokenizer: Tokenizer | None = None
    encoder: Encoder | None = None

    @classmethod
    def of(cls, models: Sequence[Fitted], schema: Schema, pool: Features) -> "ProjectModel":
        """Bundle a round's models with all that is needed to run them outside their pool."""
        facets = tuple(
            Facet(
                fitted.question,
                learner_for(fitted.model.recipe).name,
                fitted.model.trained_on,
                fitted.tasks,
                fitted.examples,
            )
            for fitted in models
        )
        return cls(tuple(models), About(pool.recipe, schema, facets), pool.vocabulary)

    @classmethod
    def from_weights(cls, weights: bytes, about: About) -> "ProjectModel":
        """Rebuild the models from the bytes that `weights` gave."""
        arrays = dict(np.load(BytesIO(weights), allow_pickle=False))
        vocabulary = (
            Vocabulary(arrays.pop("words"), arrays.pop("idf")) if "words" in arrays else None
        )
        by_place: dict[int, dict[str, Any]] = defaultdict(dict)
        for path, array in arrays.items():
            # An array's folder is the place of its model, and the first model's arrays have none.
            folder, _, name = path.rpartition("/")
            by_place[int(folder or 0)][name] = array
        models = []
        for place, facet in enumerate(about.facets):
            if (learner := learner_named(facet.learner)) is None:
                raise LabelthriftError(
                    f'The model is from the learner "{facet.learner}". Install its package here.'
                )
            recipe = replace(about.recipe, job=facet.question.job)
            model = load_weighed(learner, facet.question, recipe, facet.trained_on, by_place[place])
            models.append(Fitted(facet.question, model, facet.tasks, facet.examples))
        return cls(tuple(models), about, vocabulary)

    @property
    def schema(self) -> Schema:
        return self.about.schema

    def weights(self) -> bytes:
        """Pack the vocabulary and every model's arrays into the bytes of one .npz file."""
        arrays = dict(vars(self.vocabulary) if self.vocabulary else {})
        for place, fitted in enumerate(self.models):
            # The first model's arrays are in no folder, as in the formats that held only one.
            folder = f"{place}/" if place else ""
            arrays |= {folder + name: array for name, array in fitted.model.arrays().items()}
        np.savez(file := BytesIO(), **arrays)
        return file.getvalue()

    def features(self, tasks: Sequence[Task], known: dict[int, Codes] | None = None) -> Features:
        """Make the tasks' features by the models' own recipe, and not by today's default.

        `known` has the encoder's codes so far, by text hash, and gets the new ones.
        """
        recipe = self.about.recipe
        index = TokenIndex.build(tasks, self.tokenizer or recipe.tokenizer())
        features = Features.of(index, recipe, self.vocabulary)
        if recipe.encoder is None:
            return features
        encoder = self.encoder or load_encoder(recipe.encoder)
        return encoder.added_to(features, [task.text for task in tasks], known=known)

    def predicted(self, tasks: Sequence[Task]) -> Predictions:
        return Predictions(self.models, self.features(tasks))

    def answers(self, tasks: Sequence[Task]) -> list[list[Answer]]:
        return self.predicted(tasks).answers()

    def speed(self, tasks: Sequence[Task]) -> float | None:
        """Words a second on one core, from plain text to answers."""
        # The model's own encoder may run on several threads.
        return words_per_second(replace(self, encoder=None).answers, tasks)

    def suggest(
        self, documents: Mapping[int, Document], features: Features
    ) -> dict[int, tuple[Result, float]]:
        """For each task of the features, a result for the editor and a confidence."""
        predicted = Predictions(self.models, features)
        columns = (
            features.index.task_ids.tolist(),
            predicted.answers(),
            predicted.confidence().tolist(),
        )
        return {
            task: (result_of(answers, documents[task], self.schema), confidence)
            for task, answers, confidence in zip(*columns, strict=True)
        }


# It is timed on about this many words.
TIMED_WORDS = 600


def words_per_second(
    run: Callable[[Sequence[Task]], object], tasks: Sequence[Task]
) -> float | None:
    """How many words `run` reads in a second, on the one thread that it must keep to.

    Its first call, which loads it, is not timed.
    """
    timed = []
    words = 0
    for task in tasks:
        if words < TIMED_WORDS:
            timed.append(task)
            words += len(task.text.split())
    if not words:
        return None
    with threadpool_limits(1):
        run([min(timed, key=lambda task: len(task.text))])
        started = time.thread_time()
        run(timed)
        return words / max(time.thread_time() - started, 1e-6)
