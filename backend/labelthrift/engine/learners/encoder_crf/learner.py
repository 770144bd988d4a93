"""Fit the CRF on sparse features and vectors. docs/benchmarks.md says how it was tuned."""

from typing import Any, cast

import numpy as np
from scipy.sparse import csr_matrix

from labelthrift.core import bio
from labelthrift.core.hashing import fingerprint
from labelthrift.core.questions import Job, Question
from labelthrift.engine.features.recipe import Recipe
from labelthrift.engine.features.vectors import Floats
from labelthrift.engine.learners.crf.learner import numbered_features
from labelthrift.engine.learners.descent import minimise
from labelthrift.engine.learners.encoder_crf.likelihood import Likelihood
from labelthrift.engine.learners.encoder_crf.model import (
    OFFSETS,
    EncoderCrf,
    from_neighbours,
    to_neighbours,
)
from labelthrift.engine.learners.protocol import Arrays, Examples, Model

PENALTY = 0.05
# Standardised vectors are scaled to this length for each of their dimensions, where a sparse
# feature is 1. So a larger encoder, which knows more, also counts for more.
LENGTH_PER_DIMENSION = 1 / 110
NEIGHBOUR_WEIGHT = 0.5
# Some dimensions hardly vary. They are scaled as if they had this share of the mean deviation.
LEAST_DEVIATION = 0.2
FORBIDDEN = -12.0  # the score of an I tag that continues no entity of its label
# A fit starts from the last model, and takes fewer steps, if the examples are nearly as many.
STEPS, STEPS_FROM_LAST, NEARLY = 30, 12, 0.25


class EncoderCrfLearner:
    name = "encoder-crf"

    def suits(self, recipe: Recipe) -> bool:
        return recipe.job is Job.SPANS and recipe.encoder is not None

    def fit(self, examples: Examples, start: Model | None) -> Model:
        features, tags, labels = examples.features, examples.targets, examples.question.labels
        texts = features.index.text_hashes.tobytes()
        # The labels come first, so that a model of other labels is never started from.
        trained_on = f"{fingerprint(labels)} {fingerprint(features.recipe, texts, tags.tobytes())}"
        if start is not None and start.trained_on == trained_on:
            return start
        is_near = (
            isinstance(start, EncoderCrf)
            and start.trained_on.split()[0] == trained_on.split()[0]
            and abs(int(start.tokens) - len(tags)) <= NEARLY * len(tags)
        )
        problem = _Problem(examples)
        weights = problem.weights_of(cast(EncoderCrf, start) if is_near else None)
        steps = STEPS_FROM_LAST if is_near else STEPS
        return problem.model(minimise(problem.loss, weights, PENALTY, steps), trained_on)

    def load(self, question: Question, recipe: Recipe, trained_on: str, arrays: Arrays) -> Model:
        return EncoderCrf(recipe, trained_on, **arrays)


class _Problem:
    """The weights are one matrix with a column per tag: sparse rows, dense rows, transitions."""

    def __init__(self, examples: Examples) -> None:
        self.features, index = examples.features, examples.features.index
        self.tags = np.arange(len(bio.names(examples.question.labels)))
        self.likelihood = Likelihood(examples.targets, len(self.tags), index.sentence_bounds)
        self.keys, numbers = numbered_features(index)
        bounds = np.arange(len(numbers) + 1) * numbers.shape[1]
        self.sparse = csr_matrix((np.ones(numbers.size, np.float32), numbers.ravel(), bounds))

        self.vectors = self.features.dense.codes().astype(np.float32)
        self.mean = self.vectors.mean(axis=0)
        self.vectors -= self.mean
        deviations = np.sqrt(np.einsum("ij,ij->j", self.vectors, self.vectors) / len(self.vectors))
        deviations = deviations.clip(min=max(LEAST_DEVIATION * deviations.mean(), 1e-3))
        scale = LENGTH_PER_DIMENSION * len(deviations) ** 0.5 / deviations
        shares = np.array([NEIGHBOUR_WEIGHT if offset else 1 for offset in OFFSETS], np.float32)
        self.scale = np.outer(scale, shares).reshape(-1, 1)

        # What is learned about a tag also counts for its label's other tag, and less so for every
        # entity. The weights are mixed by the square root of that likeness.
        label, inside = bio.label_of(self.tags), self.tags != bio.OUTSIDE
        same_label = label[:, None] == label
        likeness = (np.eye(len(label)) + same_label + (inside[:, None] == inside)) / 3
        values, axes = np.linalg.eigh(likeness)
        self.mixing = (axes * np.sqrt(values) @ axes.T).astype(np.float32)
        self.rules = (FORBIDDEN * (bio.is_inner(self.tags) & ~same_label)).astype(np.float32)

    def loss(self, weights: Floats) -> tuple[float, Floats]:
        sparse, dense, transitions = self._parts(weights)
        opens = self.features.index.opens_sentence
        emissions = self.sparse @ sparse + from_neighbours(self.vectors @ dense, opens)
        loss, errors, by_transitions = self.likelihood(emissions, transitions)
        errors = errors @ self.mixing
        by_dense = (to_neighbours(errors, opens).T @ self.vectors).T.reshape(-1, len(self.tags))
        return loss, np.vstack([self.sparse.T @ errors, by_dense * self.scale, by_transitions])

    def weights_of(self, model: EncoderCrf | None) -> Floats:
        """The inverse of `model`. Without one, zeros."""
        sparse = np.zeros((len(self.keys), len(self.tags)), np.float32)
        if model is None:
            return np.pad(sparse, ((0, len(self.scale) + len(self.tags)), (0, 0)))
        _, ours, theirs = np.intersect1d(self.keys, model.keys, True, return_indices=True)
        sparse[ours] = model.weights[theirs]
        mixed = np.vstack([sparse, model.dense.reshape(-1, len(self.tags)) / self.scale])
        unmixed = mixed @ np.linalg.inv(self.mixing)
        return np.vstack([unmixed, model.transitions - self.rules], dtype=np.float32)

    def model(self, weights: Floats, trained_on: str) -> EncoderCrf:
        sparse, dense, transitions = self._parts(weights)
        chain = self.tags, self.keys, np.pad(sparse, ((0, 1), (0, 0))), transitions
        tokens = np.array(len(self.vectors))
        return EncoderCrf(self.features.recipe, trained_on, *chain, self.mean, dense, tokens)

    def _parts(self, weights: Floats) -> tuple[Any, Any, Any]:
        sparse, dense, transitions = np.split(weights, [len(self.keys), -len(self.tags)])
        dense = (dense * self.scale @ self.mixing).reshape(len(self.mean), -1)
        return sparse @ self.mixing, dense, transitions + self.rules
