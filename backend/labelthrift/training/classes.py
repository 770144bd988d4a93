"""Annotators' classes for texts, spans or pairs, to fit models on and to judge them by."""

from collections import Counter
from itertools import pairwise

import numpy as np

from labelthrift.core.questions import TaskType
from labelthrift.core.ranges import within
from labelthrift.core.repairs import Repair
from labelthrift.core.values import BoolArray, IntArray
from labelthrift.features.features import Features
from labelthrift.features.sizes import LONG_ABSTRACT, as_much_text
from labelthrift.features.vectors import Floats
from labelthrift.learners.protocol import Examples
from labelthrift.people.observations import Observations
from labelthrift.people.rates import Outcome
from labelthrift.strategies.registry import STRATEGIES
from labelthrift.training import pa
from labelthrift.training.facets import answers_to
from labelthrift.training.settings import WarmUp
from labelthrift.training.training_set import Item, TrainingSet


class ClassTrainingSet(TrainingSet):
    """The training set of a question that is answered with classes.

    Its private arrays have an entry for each instance of each submitted annotation.
    """

    def _read_work(self) -> WarmUp:
        """Read each annotation's classes into targets, and say how far the random start is."""
        question = self.question
        work = self.work
        self._instances, self._places = within(self.tasks.item_bounds, work.rows)
        ticked, is_judged = self._read_answers()
        # Where one class must apply, a blank was skipped, and is no "no" to all.
        is_blank = is_judged & ~ticked.any(axis=1) & question.exclusive
        is_answered = is_judged & ~is_blank
        is_counting = np.isin(self._places, [*work.examples.values()])
        self._is_example = is_answered & is_counting
        # Marked spans are those of the annotation that counts, so only that one is heard.
        self._is_heard = self._is_example if question.marked_in else is_answered
        # A class that was not offered yet is unknown, and not a "no".
        self._targets = np.where(ticked, 1, np.where(self._offered[self._places], -1, 0))
        self.example_rows = work.rows[self._places[self._is_example]]
        self.blank_rows = work.rows[self._places[is_blank & is_counting]]
        barren = 0 if question.marked_in else int(np.sum(np.diff(self.tasks.item_bounds) == 0))
        self.repairs += Counter({Repair.UNANSWERED: len(self.blank_rows), Repair.NO_PAIR: barren})

        random_start = self._fix_costs()
        # Only the paper's method needs a large random set, for PA. With an encoder, the names of
        # the classes are enough to start from.
        has_encoder = self.tasks.vectors is not None
        if not has_encoder and STRATEGIES[self.settings.strategy_name].needs_pa:
            return random_start
        has_names = has_encoder and bool(question.descriptions)
        needed = self.settings.warm_up or (0 if has_names else pa.LEAST_INITIAL)
        return WarmUp(len(self.example_rows), needed, len(self.example_rows) >= needed)

    def _read_answers(self) -> tuple[BoolArray, BoolArray]:
        """Which labels were ticked for each instance, and whether it was put to the annotator."""
        question = self.question
        work = self.work
        assert self.tasks.instances is not None
        about = self.tasks.instances.about
        ticked = np.zeros((len(self._instances), len(question.labels)), dtype=bool)
        is_judged = np.ones(len(ticked), dtype=bool)
        bounds = self._places.searchsorted(range(len(work.rows) + 1)).tolist()
        counting = {*work.examples.values()}
        for place, (first, stop) in enumerate(pairwise(bounds)):
            annotation = work.submitted[place]
            row_of = {about(int(self._instances[row])): row for row in range(first, stop)}
            left_out = []
            if question.conditions:  # a question that was hidden has no answer, not even "no"
                marks = annotation.marks
                is_judged[[*row_of.values()]] = [
                    question.is_asked(marks, spans) for spans in row_of
                ]
            for answer in answers_to(question, annotation):
                if answer.about not in row_of:
                    left_out.append(Repair.NOT_GIVEN)
                elif answer.label in question.labels:
                    ticked[row_of[answer.about], question.labels.index(answer.label)] = True
            # A pair was not judged if the annotator has moved or deleted one of its spans.
            if question.job is TaskType.RELATIONS and annotation.spans:
                stayed = {(span.start, span.end) for span in annotation.spans}
                changed = [row for pair, row in row_of.items() if not stayed.issuperset(pair)]
                is_judged[changed] = False
                left_out += [Repair.SPAN_CHANGED] * len(changed)
            if left_out and place in counting:
                self.repairs.update(left_out)
        return ticked, is_judged

    def _fix_costs(self) -> WarmUp:
        """Give each class its PA from the random examples, and say how far those have come."""
        labels = self.question.labels
        state = self.state
        places = self._places[self._is_example]
        is_positive = self._targets[self._is_example] > 0
        offered = self._offered[places]

        def samples(among: BoolArray) -> dict[str, BoolArray]:
            """For each label, say which of these examples have it, where it was offered."""
            columns = enumerate(labels)
            return {
                label: is_positive[among & offered[:, column], column] for column, label in columns
            }

        controls = (task for task, control in state.controls.items() if control.served)
        task_ids = self.tasks.index.task_ids[self.example_rows]
        at_random = np.isin(task_ids, [*state.random_tasks, *controls])
        needed = pa.initial_size(len(self.tasks.item_rows) - int((~at_random).sum()))
        if self.question.job is TaskType.CHOICES:
            needed = max(as_much_text(needed, LONG_ABSTRACT, self.tasks), pa.LEAST_INITIAL)
        needed = self.settings.warm_up or needed
        self.classes = pa.fix_pa(self.classes, samples(at_random), needed)
        missing = tuple(label for label in labels if label not in self.classes.pa)

        # Work from before `connect` may be a biased sample, so it gives only a provisional PA.
        joined_after = np.inf if state.joined_after is None else state.joined_after
        is_prior = self.work.ids[places] <= joined_after
        joined_midway = bool(is_prior.sum() >= needed)
        among = at_random | is_prior if joined_midway else at_random
        self.costs = pa.costs(self.classes, samples(among))
        random_examples = int(at_random.sum())
        is_over = joined_midway or pa.is_enough(random_examples, needed, missing, labels)
        return WarmUp(random_examples, needed, is_over, missing)

    def examples(self, rows: IntArray) -> Examples:
        """Make the examples of these labelled rows, with one for each answered instance."""
        chosen = np.flatnonzero(self._is_example)[np.isin(self.example_rows, rows)]
        features = self.tasks.only_instances(self._instances[chosen])
        return Examples(self.question, features, self._targets[chosen], self.costs)

    def observations(self, places: IntArray) -> Observations:
        """Gather the classes that the annotations at these places gave."""
        kept = self._is_heard & np.isin(self._places, places)
        return Observations.of_classes(
            self._places[kept], self._instances[kept], self._targets[kept], self.question.exclusive
        )

    def item(self, seen: Observations, at: int, truth: Floats, likely: int) -> Item:
        """Say what observation `at` is about, which label was given, and which is `likely`."""
        labels = self.question.labels
        item = int(seen.items[at])
        if self.question.exclusive:
            return Item(self.tasks.about(item, item), labels[seen.given[at]], labels[likely])
        # Each label of an instance is an item of its own, and `likely` is 1 for yes and 0 for no.
        instance, label = divmod(item, len(labels))
        answers = (None, labels[label]) if likely else (labels[label], None)
        return Item(self.tasks.about(instance, instance), *answers)

    def _source(self, seen: Observations, given: IntArray, observed: Floats) -> Examples:
        """Make the examples of these observations, with targets of 1, -1, or 0 for unknown."""
        count = len(self.question.labels)
        is_known = seen.by_item((seen.outcomes != Outcome.UNASKED).astype(np.float32)) > 0
        if self.question.exclusive:
            targets = np.where(is_known, 2 * np.eye(count, dtype=np.int64)[given] - 1, 0)
        else:  # each label of an instance is an item, with a column for no and one for yes
            targets = np.where(is_known[:, 1], 2 * given - 1, 0).reshape(-1, count)
            observed = np.diff(observed).reshape(-1, count)
        features = self._features_of(seen)
        return Examples(self.question, features, targets, self.costs, observed=observed)

    def _features_of(self, seen: Observations) -> Features:
        """Select the instances that these observations are about."""
        per_instance = 1 if self.question.exclusive else len(self.question.labels)
        return self.tasks.only_instances(seen.distinct[::per_instance] // per_instance)
