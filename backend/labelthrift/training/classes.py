"""Annotators' classes for texts, spans or pairs, to fit models on and to judge them by."""

from collections import Counter
from itertools import zip_longest

import numpy as np

from labelthrift.core.questions import LeftOut, Question, TaskType
from labelthrift.core.scores import score
from labelthrift.core.values import BoolArray, FloatArray, IntArray
from labelthrift.features.features import Features
from labelthrift.features.sizes import LONG_ABSTRACT, as_much_text
from labelthrift.features.vectors import Floats
from labelthrift.learners.protocol import Examples, Model
from labelthrift.people.observations import Observations
from labelthrift.people.rates import Outcome
from labelthrift.strategies.registry import STRATEGIES
from labelthrift.training import pa
from labelthrift.training.class_answers import Answered, answered_instances
from labelthrift.training.settings import RoundSettings, WarmUp
from labelthrift.training.state import Classes, RoundState
from labelthrift.training.training_set import Item, Mistake, TrainingSet
from labelthrift.training.work import Work


class ClassTrainingSet(TrainingSet):
    def __init__(
        self,
        question: Question,
        tasks: Features,
        work: Work,
        settings: RoundSettings,
        state: RoundState,
        known: Classes,
    ) -> None:
        super().__init__(question, tasks, work, known)
        assert tasks.instances is not None
        self.instances = instances = tasks.instances
        standing = work.places(work.labelled_rows)
        self.answered = answered = answered_instances(instances, work, standing, question)
        self.example_rows = instances.rows[answered.instances]
        self.blank_rows = instances.rows[answered.blank]
        barren = 0 if question.marked_in else len(tasks.index) - len(np.unique(instances.rows))
        self.repairs = answered.left_out + Counter[str]({LeftOut.NO_PAIR: barren})
        offered = self._offered[answered.annotations]
        self.targets = self._targets(answered)

        def samples(among: BoolArray) -> dict[str, BoolArray]:
            columns = enumerate(question.labels)
            return {label: answered.table[among & offered[:, at], at] for at, label in columns}

        controls = (task for task, control in state.controls.items() if control.served)
        at_random = np.isin(
            tasks.index.task_ids[self.example_rows], [*state.random_tasks, *controls]
        )
        needed = pa.initial_size(len(instances) - int((~at_random).sum()))
        if question.job is TaskType.CHOICES:
            needed = max(as_much_text(needed, LONG_ABSTRACT, tasks), pa.LEAST_INITIAL)
        needed = settings.warm_up or needed
        self.classes = pa.fix_pa(known, samples(at_random), needed)
        missing = tuple(label for label in question.labels if label not in self.classes.pa)

        # Work from before `connect` may be a biased sample, so it gives only a provisional PA.
        ids = work.ids[answered.annotations]
        prior = ids <= (np.inf if state.joined_after is None else state.joined_after)
        joined_midway = bool(prior.sum() >= needed)
        self.costs = pa.costs(self.classes, samples(at_random | prior & joined_midway))
        done = int(at_random.sum())
        is_over = joined_midway or pa.is_enough(done, needed, missing, question.labels)
        self.warm_up = WarmUp(done, needed, is_over, missing)
        # Only the paper's method needs a large random set, for PA. With an encoder, the names of
        # the classes are enough to start from.
        if tasks.vectors is not None or not STRATEGIES[settings.strategy_name].needs_pa:
            has_names = tasks.vectors is not None and bool(question.descriptions)
            needed = settings.warm_up or (0 if has_names else pa.LEAST_INITIAL)
            self.warm_up = WarmUp(len(self.targets), needed, len(self.targets) >= needed)

    def examples(self, rows: IntArray) -> Examples:
        chosen = np.isin(self.example_rows, rows)
        return Examples(self.question, self._features(chosen), self.targets[chosen], self.costs)

    def match_counts(self, model: Model | None, rows: IntArray) -> IntArray:
        chosen = np.isin(self.example_rows, rows)
        targets = self.targets[chosen]
        is_found = model.decisions(self._features(chosen)) > 0 if model else False
        places = rows.argsort()[np.sort(rows).searchsorted(self.example_rows[chosen])]
        found, marked = (
            {(places[example], label, example) for example, label in np.argwhere(table).tolist()}
            for table in ((targets != 0) & is_found, targets > 0)
        )
        return score(found, marked, len(rows), len(self.question.labels))

    def mistakes(self, model: Model, rows: IntArray) -> list[Mistake]:
        chosen = np.isin(self.example_rows, rows)
        labels = np.array(self.question.labels)
        targets = self.targets[chosen]
        found = model.decisions(self._features(chosen)) > 0
        missed = (targets > 0) & ~found
        wrong = (targets < 0) & found
        instances = self.answered.instances[chosen].tolist()
        return [
            Mistake(
                int(self.instances.rows[instances[at]]), self.instances.about(instances[at]), *pair
            )
            for at in np.flatnonzero((missed | wrong).any(axis=1)).tolist()
            for pair in zip_longest(labels[missed[at]].tolist(), labels[wrong[at]].tolist())
        ]

    def observations(self, places: IntArray) -> Observations:
        """Marked spans are those of the annotation that stands for a task, so only it is heard."""
        others = places[:0] if self.question.marked_in else places
        others = np.setdiff1d(others, self.answered.annotations)
        parts = self.answered, answered_instances(self.instances, self.work, others, self.question)
        owners, instances, targets = (
            np.concatenate(arrays)
            for arrays in zip(
                *((part.annotations, part.instances, self._targets(part)) for part in parts),
                strict=True,
            )
        )
        kept = np.flatnonzero(np.isin(owners, places))
        kept = kept[owners[kept].argsort(kind="stable")]
        return Observations.of_classes(
            owners[kept], instances[kept], targets[kept], self.question.exclusive
        )

    def item(self, seen: Observations, at: int, truth: Floats, likely: int) -> Item:
        labels = self.question.labels
        item = int(seen.items[at])
        if self.question.exclusive:
            return Item(self.instances.about(item), labels[seen.given[at]], labels[likely])
        instance, label = divmod(item, len(labels))
        answers = (None, labels[label]) if likely else (labels[label], None)
        return Item(self.instances.about(instance), *answers)

    def _probabilities(self, seen: Observations, model: Model) -> FloatArray:
        posterior = model.posterior(self._instances_of(seen))
        found = np.zeros((len(posterior.probabilities), len(self.question.labels)))
        found[:, posterior.columns] = posterior.probabilities
        if self.question.exclusive:
            return found
        return np.column_stack([1 - found.ravel(), found.ravel()])

    def _source(self, seen: Observations, given: IntArray, observed: Floats) -> Examples:
        count = len(self.question.labels)
        is_known = seen.by_item((seen.outcomes != Outcome.UNASKED).astype(np.float32)) > 0
        if self.question.exclusive:
            targets = (2 * np.eye(count, dtype=np.int64)[given] - 1) * is_known
        else:
            targets = ((2 * given - 1) * is_known[:, 1]).reshape(-1, count)
            observed = np.diff(observed).reshape(-1, count)
        features = self._instances_of(seen)
        return Examples(self.question, features, targets, self.costs, observed=observed)

    def _instances_of(self, seen: Observations) -> Features:
        per_instance = 1 if self.question.exclusive else len(self.question.labels)
        return self.tasks.only_instances(seen.distinct[::per_instance] // per_instance)

    def _targets(self, answered: Answered) -> IntArray:
        """A class that was not offered yet is unknown, and not a "no"."""
        return np.where(answered.table, 1, np.where(self._offered[answered.annotations], -1, 0))

    def _features(self, examples: BoolArray) -> Features:
        return self.tasks.only_instances(self.answered.instances[examples])
