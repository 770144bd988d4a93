"""Fit a CRF by our own descent: from nothing, or as a small change to the last model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse import csr_matrix

from labelthrift.core.hashing import HashArray
from labelthrift.core.ranges import within
from labelthrift.core.values import IntArray
from labelthrift.features.features import Features
from labelthrift.features.index import TokenIndex
from labelthrift.features.token_features import WINDOW, feature_keys
from labelthrift.features.vectors import Floats
from labelthrift.learners.crf.likelihood import Likelihood
from labelthrift.learners.crf.model import Crf
from labelthrift.learners.descent import minimise
from labelthrift.learners.protocol import Examples
from labelthrift.learners.warm_start import WarmStart

# A catch-up looks at this many tokens of the old tasks, drawn at random.
SAMPLED_TOKENS = 5000
# Noisy labels get this share of the margin, because their error rates allow for what is missed.
NOISY_MARGIN = 0.5


class SparsePart:
    """How weights score the tokens of some examples, and the way back for their gradient."""

    def __init__(self, features: Features, mixing: Floats) -> None:
        """The weights of the tags are mixed by this symmetric matrix."""
        self.features = features
        self.mixing = mixing
        self.keys, numbers = numbered_features(features.index)
        bounds = np.arange(len(numbers) + 1) * numbers.shape[1]
        self.matrix = csr_matrix((np.ones(numbers.size, np.float32), numbers.ravel(), bounds))
        self.rows = len(self.keys)  # of the weights, which have a column per tag

    def scores(self, weights: Floats) -> Floats:
        return np.asarray(self.matrix @ weights[: len(self.keys)] @ self.mixing)

    def gradient(self, errors: Floats) -> Floats:
        return np.asarray(self.matrix.T @ (errors @ self.mixing))

    def added_to(self, model: Crf, weights: Floats) -> Crf:
        keys = np.union1d(model.keys, self.keys)
        sums = np.zeros((len(keys) + 1, len(model.tags)), model.weights.dtype)
        sums[keys.searchsorted(model.keys)] = model.weights[:-1]
        sums[keys.searchsorted(self.keys)] += weights[: len(self.keys)] @ self.mixing
        return replace(model, keys=keys, weights=sums)


@dataclass(frozen=True)
class Descent:
    part: Callable[[Features], SparsePart]
    penalty: float
    steps_to_catch_up: int
    miss_margin: float = 0.0
    noisy_penalty: float = 0.3  # it is stronger, so that a word's weight does not learn each slip

    def from_nothing(self, model: Crf, examples: Examples, steps: int) -> Crf:
        """Fit a CRF on all the examples.

        `model` is blank. Each stage is a change to the last, and only the change is penalised. So a
        lead's few labels overrule a mistake of the whole team, and leave the rest alone.
        """
        for stage in examples.stages:
            descent = self._for(stage)
            model = descent.fitted(model, stage.features, stage.targets, steps, stage.observed)
        return model

    def caught_up(self, start: Crf, examples: Examples, warm_start: WarmStart) -> Crf:
        """Learn the tasks that `start` has not seen, in a time that does not grow with the rest.

        `start` fitted the old tasks best, so their gradient is zero, and they only resist a change.
        A sample of them stands in for that resistance.
        """
        model = start
        for stage in examples.stages:
            keys = WarmStart.of(stage).seen if examples.sources else warm_start.seen
            tasks = stage.features
            is_new = ~np.isin(keys, start.warm_start.seen)
            if not is_new.any():
                continue
            old_rows = np.flatnonzero(~is_new)
            sample = tasks.index.sample(old_rows, SAMPLED_TOKENS, str(warm_start.drift))
            rows = np.union1d(sample, np.flatnonzero(is_new))
            items, owners = within(tasks.item_bounds, rows)
            tags = start.tags.searchsorted(stage.targets[items])
            observed = None if stage.observed is None else stage.observed[items][:, start.tags]
            new = is_new[rows][owners].astype(np.float32)
            # Each sampled task stands for as many old ones as were left out for it.
            old = (1 - new) * np.float32(len(old_rows) / max(len(sample), 1))
            model = self._for(stage).fitted(
                model, tasks.select(rows), tags, self.steps_to_catch_up, observed, new, old
            )
        return model

    def _for(self, examples: Examples) -> "Descent":
        if not examples.is_noisy:
            return replace(self, penalty=self.penalty * examples.stiffness)
        return replace(
            self, penalty=self.noisy_penalty, miss_margin=self.miss_margin * NOISY_MARGIN
        )

    def fitted(
        self,
        start: Crf,
        tasks: Features,
        tags: IntArray,
        steps: int,
        observed: Floats | None = None,
        new: Floats | None = None,
        old: Floats | None = None,
    ) -> Crf:
        """Find the change to `start` that best fits these tags, with an L2 penalty on the change.

        `new` and `old` weigh each token. Without them, all are new.
        """
        part = self.part(tasks)
        size = len(start.tags)
        scores, transitions = (
            array.astype(np.float32) for array in (start.scores(tasks), start.transitions)
        )
        bounds = tasks.index.sentence_bounds
        chain = partial(Likelihood, tags, size, bounds, self.miss_margin)
        zeros = np.zeros((part.rows + size, size), np.float32)

        def loss(likelihood: Likelihood, change: Floats) -> tuple[float, Floats]:
            total, errors, by_transitions = likelihood(
                scores + part.scores(change), transitions + change[part.rows :]
            )
            return total, np.vstack([part.gradient(errors), by_transitions])

        likelihood = chain(None, observed)
        pull = zeros
        if new is not None and old is not None:
            # What people gave for the old tasks drops out, as it does for certain labels. That part
            # of the loss is bounded, so it could not hold against the pull.
            likelihood = chain(new + old, observed, new)
            pull = loss(chain(old, observed, 0 * new), zeros)[1]

        def without_pull(change: Floats) -> tuple[float, Floats]:
            total, gradient = loss(likelihood, change)
            return total - float(np.vdot(pull, change)), gradient - pull

        change = minimise(without_pull, zeros, self.penalty, steps)
        model = part.added_to(start, change)
        return replace(model, transitions=start.transitions + change[part.rows :])


def numbered_features(index: TokenIndex) -> tuple[HashArray, IntArray]:
    """The sorted keys of the features that occur, and a row of their numbers for each token."""
    tables = []
    for offset in WINDOW:
        lexemes, of_token = np.unique(index.neighbours(offset), return_inverse=True)
        tables.append((feature_keys(index.lexicon, offset)[lexemes], of_token))
    keys = np.unique(np.concatenate([table.ravel() for table, _ in tables]))
    return keys, np.hstack([keys.searchsorted(table)[of_token] for table, of_token in tables])
