"""Which examples a model has seen, and how far it has come from its last full fit."""

from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any, ClassVar, Self

import numpy as np

from labelthrift.core.hashing import HashArray, salted
from labelthrift.learners.protocol import Arrays, Examples, Learner, Model, Refit

# A full fit is due once this share of the examples has come or gone since the last one.
MOST_DRIFT = 0.1
NO_HASHES = np.zeros(0, np.uint64)


@dataclass(frozen=True, eq=False)
class WarmStart:
    seen: HashArray  # a key for each task
    texts: HashArray  # the hash of each one's text
    drift: int = 0  # tasks that have come, gone or changed since the last full fit

    @classmethod
    def of(cls, examples: Examples) -> "WarmStart":
        """The state after a full fit. A task's key changes with its text, targets and labels."""
        if examples.sources:
            parts = [cls.of(source) for source in examples.sources]
            return cls(
                np.hstack([part.seen for part in parts]), np.hstack([part.texts for part in parts])
            )
        features = examples.features
        targets = examples.targets.astype(np.uint64)
        if targets.ndim > 1:
            targets = targets @ salted(np.arange(targets.shape[1]), "column")
        if examples.versions is not None:
            targets = targets + (examples.versions.astype(np.uint64) << np.uint64(16))
        places = np.arange(len(targets)) - features.item_bounds[features.item_rows]
        items = salted(salted(targets, "target") + places.astype(np.uint64), "item")
        sums = np.append(np.uint64(0), items.cumsum())[features.item_bounds]
        has_items = np.diff(features.item_bounds) > 0  # the index may have unlabelled tasks too
        kept = has_items | (features.instances is None)
        texts = features.index.text_hashes.astype(np.uint64)[kept]
        salt = repr(examples.question.labels) + (" lead" if examples.is_by_lead else "")
        return cls(salted(np.diff(sums)[kept] + texts, salt), texts)

    @classmethod
    def load(cls, arrays: Arrays) -> "WarmStart":
        """Read it from a model's arrays. The first formats had none, and get an empty one."""
        if "texts" not in arrays:
            return COLD
        return cls(arrays["seen"], arrays["texts"], int(arrays["drift"]))

    @property
    def is_stale(self) -> bool:
        return self.drift > MOST_DRIFT * len(self.seen)

    def followed_by(self, examples: Examples) -> "WarmStart | None":
        """The state after a refit on these examples, or None if they call for a full fit."""
        if examples.refit is Refit.FULL or not len(self.seen):
            return None
        now = WarmStart.of(examples)
        changes = len(np.setxor1d(now.seen, self.seen))
        size = len(now.seen)
        # Only a full fit forgets, so one is due as soon as examples are taken away.
        has_lost = size < len(self.seen) or not np.isin(self.texts, now.texts).all()
        after = replace(now, drift=self.drift + (size if has_lost else changes))
        is_near = 2 * changes < size if examples.refit is Refit.QUICK else not after.is_stale
        return after if is_near else None


COLD = WarmStart(NO_HASHES, NO_HASHES)


@dataclass(frozen=True, eq=False)
class WithWarmStart:
    """A model that a refit can build on."""

    # The names of its last fields, which are the arrays that are saved.
    ARRAYS: ClassVar[tuple[str, ...]] = ()
    warm_start: WarmStart = field(default=COLD, kw_only=True)

    @classmethod
    def from_arrays(cls, arrays: Arrays, *first_fields: Any) -> Self:
        return cls(
            *first_fields, *itemgetter(*cls.ARRAYS)(arrays), warm_start=WarmStart.load(arrays)
        )

    def arrays(self) -> Arrays:
        values = {name: getattr(self, name) for name in self.ARRAYS} | vars(self.warm_start)
        return {name: np.asarray(value) for name, value in values.items()}

    @property
    def is_stale(self) -> bool:
        return self.warm_start.is_stale


def is_stale(model: Model | None) -> bool:
    """Whether a full fit is due."""
    return isinstance(model, WithWarmStart) and model.is_stale


def refitted(learner: Learner, examples: Examples, last: Model | None) -> Model | None:
    """Fit a model, unless the `last` one has learned these very examples and owes no full fit."""
    has_drifted = isinstance(last, WithWarmStart) and last.warm_start.drift > 0
    owes_full_fit = {Refit.FULL: has_drifted, Refit.USUAL: is_stale(last), Refit.QUICK: False}
    if last and last.trained_on == examples.fingerprint and not owes_full_fit[examples.refit]:
        return last
    return learner.fit(examples, last)
