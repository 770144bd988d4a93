"""Fit a CRF by our own descent: from nothing, or as a small change to the last model."""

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
from labelthrift.learners.protocol import Examples, Model
from labelthrift.learners.warm_start import WarmStart

# A catch-up looks at this many tokens of the old tasks, drawn at random.
SAMPLED_TOKENS = 5000
# Noisy labels get this share of the margin, because their error rates allow for what is missed.
NOISY_MARGIN = 0.5


class SparseChange:
    """How a change to a CRF's weights scores some tokens, and the way back for their gradient.

    The change has a column for each tag, and a row for each feature that those tokens have.
    """

    def __init__(self, start: Crf, features: Features) -> None:
        """Build the matrix with a row for each token, and a 1 for each feature that it has."""
        self.start = start
        self.keys, numbers = numbered_features(features.index)
        bounds = np.arange(len(numbers) + 1) * numbers.shape[1]
        self.matrix = csr_matrix((np.ones(numbers.size, np.float32), numbers.ravel(), bounds))
        self.rows = len(self.keys)

    def scores(self, change: Floats) -> Floats:
        """Give what this change adds to each token's score of each tag."""
        return np.asarray(self.matrix @ change)

    def gradient(self, errors: Floats) -> Floats:
        """Turn the gradient by the tokens' scores into the gradient by the change."""
        return np.asarray(self.matrix.T @ errors)

    def applied(self, change: Floats) -> Crf:
        """Return the starting model with this change added to its weights."""
        start = self.start
        keys = np.union1d(start.keys, self.keys)
        weights = np.zeros((len(keys) + 1, len(start.tags)), start.weights.dtype)
        weights[keys.searchsorted(start.keys)] = start.weights[:-1]
        weights[keys.searchsorted(self.keys)] += change
        return replace(start, keys=keys, weights=weights)


@dataclass(frozen=True)
class Descent:
    """Fits CRFs by L-BFGS, with one kind of change and the constants that suit it."""

    change: type[SparseChange]
    penalty: float
    noisy_penalty: float
    steps_to_catch_up: int
    miss_margin: float = 0.0

    def from_nothing(self, blank: Crf, examples: Examples, steps: int) -> Crf:
        """Fit a CRF on all the examples.

        Each stage is a change to the last, and only the change is penalised. So a lead's few labels
        overrule a mistake of the whole team, and leave the rest alone.
        """
        model = replace(blank, warm_start=WarmStart.of(examples))
        for stage in examples.stages:
            model = self._changed(model, stage, steps)
        return model

    def caught_up(self, start: Model | None, examples: Examples) -> Crf | None:
        """Learn the tasks that `start` has not seen, in a time that does not grow with the rest.

        `start` fitted the old tasks best, so their gradient is zero, and they only resist a change.
        A sample of them stands in for that resistance. Returns None if a full fit is due instead.
        """
        if not isinstance(start, Crf):
            return None
        knows_tags = all(np.isin(stage.targets, start.tags).all() for stage in examples.stages)
        warm_start = start.warm_start.followed_by(examples)
        if not (knows_tags and warm_start):
            return None
        model = replace(start, trained_on=examples.fingerprint, warm_start=warm_start)
        for stage in examples.stages:
            keys = WarmStart.of(stage).seen if examples.sources else warm_start.seen
            is_new = ~np.isin(keys, start.warm_start.seen)
            if not is_new.any():
                continue
            tasks = stage.features
            old_rows = np.flatnonzero(~is_new)
            sample = tasks.index.sample(old_rows, SAMPLED_TOKENS, str(warm_start.drift))
            rows = np.union1d(sample, np.flatnonzero(is_new))
            tokens, owners = within(tasks.item_bounds, rows)
            sampled = replace(
                stage,
                features=tasks.select(rows),
                targets=start.tags.searchsorted(stage.targets[tokens]),
                observed=None if stage.observed is None else stage.observed[tokens][:, start.tags],
            )
            # Each sampled task stands for as many old ones as were left out for it.
            stands_for = np.float32(len(old_rows) / max(len(sample), 1))
            old_counts = np.where(is_new[rows][owners], 0, stands_for)
            model = self._changed(model, sampled, self.steps_to_catch_up, old_counts)
        return model

    def _changed(
        self, start: Crf, examples: Examples, steps: int, old_counts: Floats | None = None
    ) -> Crf:
        """Minimise the negative log likelihood plus an L2 penalty on the change to `start`.

        `old_counts` says for how many tokens each old one stands, and is 0 for the new ones. The
        old tokens' gradient at `start` is taken off the loss, so that they only resist a change.
        """
        penalty = self.noisy_penalty if examples.is_noisy else self.penalty * examples.stiffness
        margin = self.miss_margin * NOISY_MARGIN if examples.is_noisy else self.miss_margin
        tasks = examples.features
        part = self.change(start, tasks)
        size = len(start.tags)
        scores = start.scores(tasks).astype(np.float32)
        transitions = start.transitions.astype(np.float32)
        bounds = tasks.index.sentence_bounds
        chain = partial(
            Likelihood, examples.targets, size, bounds, margin, observed=examples.observed
        )

        def loss(likelihood: Likelihood, pull: Floats, change: Floats) -> tuple[float, Floats]:
            """Give the loss at this change, less `pull` times the change, and its gradient."""
            of_features, of_transitions = np.split(change, [part.rows])
            total, errors, by_transitions = likelihood(
                scores + part.scores(of_features), transitions + of_transitions
            )
            gradient = np.vstack([part.gradient(errors), by_transitions])
            return total - float(np.vdot(pull, change)), gradient - pull

        zeros = np.zeros((part.rows + size, size), np.float32)
        if old_counts is None:
            objective = partial(loss, chain(), zeros)
        else:
            # What people gave for the old tasks drops out, as it does for certain labels. That part
            # of the loss is bounded, so it could not hold against the pull.
            new_counts = (old_counts == 0).astype(np.float32)
            of_old = chain(old_counts, observed_counts=np.zeros_like(old_counts))
            _, pull = loss(of_old, zeros, zeros)
            of_all = chain(new_counts + old_counts, observed_counts=new_counts)
            objective = partial(loss, of_all, pull)
        change = minimise(objective, zeros, penalty, steps)
        model = part.applied(change[: part.rows])
        return replace(model, transitions=start.transitions + change[part.rows :])


def numbered_features(index: TokenIndex) -> tuple[HashArray, IntArray]:
    """The sorted keys of the features that occur, and a row of their numbers for each token."""
    tables = []
    for offset in WINDOW:
        lexemes, of_token = np.unique(index.neighbours(offset), return_inverse=True)
        tables.append((feature_keys(index.lexicon, offset)[lexemes], of_token))
    keys = np.unique(np.concatenate([table.ravel() for table, _ in tables]))
    return keys, np.hstack([keys.searchsorted(table)[of_token] for table, of_token in tables])
