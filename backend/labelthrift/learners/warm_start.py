"""Which examples a model has seen, and how far it has come from its last full fit."""

from dataclasses import dataclass, replace

import numpy as np

from labelthrift.core.hashing import HashArray, salted
from labelthrift.learners.protocol import Arrays, Examples, Refit

# A full fit is due once this share of the examples has come or gone since the last one.
MOST_DRIFT = 0.1
# New examples wait for their refit until they are this share of all, since fewer hardly move F1.
LEAST_NEW = 0.005


@dataclass(frozen=True, eq=False)
class WarmStart:
    """What a model remembers of its examples, so that a refit can tell which ones are new."""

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
        # Hash each item's answer with its place in the task, and add the hashes up by task.
        answers = examples.targets.astype(np.uint64)
        if answers.ndim > 1:
            answers = answers @ salted(np.arange(answers.shape[1]), "column")
        if examples.versions is not None:
            answers = answers + (examples.versions.astype(np.uint64) << np.uint64(16))
        places = np.arange(len(answers)) - features.item_bounds[features.item_rows]
        items = salted(salted(answers, "target") + places.astype(np.uint64), "item")
        sums = np.diff(np.append(np.uint64(0), items.cumsum())[features.item_bounds])
        # The index of some instances has the unlabelled tasks too.
        is_example = (np.diff(features.item_bounds) > 0) | (features.instances is None)
        texts = features.index.text_hashes.astype(np.uint64)[is_example]
        salt = repr(examples.question.labels) + (" lead" if examples.is_by_lead else "")
        salt += examples.taught.trained_on if examples.taught else ""
        return cls(salted(sums[is_example] + texts, salt), texts)

    @classmethod
    def load(cls, arrays: Arrays) -> "WarmStart":
        """Read it from a model's arrays. The first formats had none, and get an empty one."""
        if "texts" not in arrays:
            return COLD
        return cls(arrays["seen"], arrays["texts"], int(arrays["drift"]))

    @property
    def is_stale(self) -> bool:
        """Whether so many examples have changed since the last full fit that another is due."""
        return self.drift > MOST_DRIFT * len(self.seen)

    def can_wait(self, examples: Examples) -> bool:
        """Whether examples were only added, and too few of them to be worth a refit.

        A correction never waits, and nor does anything while a lead's labels overrule the team's.
        """
        if examples.refit is Refit.FULL or examples.stages[-1].is_by_lead:
            return False
        keys = WarmStart.of(examples).seen
        is_few = 0 < len(keys) - len(self.seen) < LEAST_NEW * len(keys)
        return is_few and bool(np.isin(self.seen, keys).all())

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


COLD = WarmStart(np.zeros(0, np.uint64), np.zeros(0, np.uint64))  # it has seen nothing
