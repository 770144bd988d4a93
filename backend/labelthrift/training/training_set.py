"""What the labelled tasks teach one model, in a form that is the same for every job."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from more_itertools import map_reduce

from labelthrift.core.bio import Entity
from labelthrift.core.questions import Question
from labelthrift.core.scores import score
from labelthrift.core.values import Answer, BoolArray, Extent, FloatArray, IntArray
from labelthrift.features.features import Features
from labelthrift.features.terms import Terms
from labelthrift.features.vectors import Floats
from labelthrift.learners.protocol import Examples, Model, Refit
from labelthrift.learners.registry import learner_for
from labelthrift.learners.scoring import column_count, refitted
from labelthrift.people.lead import team_departs
from labelthrift.people.observations import Observations
from labelthrift.people.rates import CAREFUL, CERTAIN, Outcome, TeamRates
from labelthrift.training.facets import answers_to
from labelthrift.training.late_labels import offered_to
from labelthrift.training.settings import RoundSettings, WarmUp
from labelthrift.training.state import Classes, RoundState
from labelthrift.training.taught import taught_model
from labelthrift.training.work import Work

# The error rates of a careful team are multiplied by this, so that a model cannot overrule them.
BELIEVED = 1e-4
# With fewer of a lead's annotations than this, their change to the team's model is penalised more.
FEW_BY_LEAD = 30
# With fewer than this, they are learned among the team's labels, so that a slip decides nothing.
FEWEST_TO_OVERRULE = 5
# The penalty is this many times as strong while a lead has not checked the team's own tasks.
UNCHECKED = 10


class Item(NamedTuple):
    """Where an item of `Observations` is, and what two of its answers are called."""

    about: tuple[Extent, ...]
    given: str | None
    likely: str | None


# A task's row, people's answers that a model has missed there, and the model's wrong ones.
Difference = tuple[int, set[Answer], set[Answer]]


@dataclass(eq=False)
class TrainingSet(ABC):
    """Turns people's work into examples for one facet, and fits and scores its models.

    Every `rows` argument holds labelled rows of the pool.
    """

    question: Question
    tasks: Features
    work: Work
    settings: RoundSettings
    state: RoundState
    classes: Classes
    terms: Terms  # those of the term list whose labels the question has

    def __post_init__(self) -> None:
        """Work out which labels each annotator was offered, and read their answers."""
        question = self.question
        work = self.work
        self.learner = learner_for(self.tasks.recipe)
        # If it does not, one annotation of each task trains, and is taken as given.
        self.weighs_people = not self.settings.is_as_published(self.tasks.recipe)
        self.rates = self.state.rates.get(question.key, TeamRates())
        # The row of each example: a task for spans, and otherwise an instance.
        self.example_rows = work.labelled_rows
        self.blank_rows = work.rows[:0]  # where people gave no class, and a model must
        self.repairs = Counter[str]()  # what had to be changed or left out, and how often
        self._offered = offered_to(work.submitted, question.labels, self.classes)
        # Texts from elsewhere train every model. A label that none of them has was not offered.
        self.earlier_rows = work.labelled_rows[self.tasks.index.task_ids[work.labelled_rows] < 0]
        earlier = work.submitted[: len(self.earlier_rows)]
        used = {mark.label for judgement in earlier for mark in answers_to(question, judgement)}
        self._offered[: len(earlier)] = [label in used for label in question.labels]
        for place, judgement in enumerate(work.submitted):
            if judgement.unjudged:
                self._offered[place] &= ~np.isin(question.labels, judgement.unjudged)
        self.warm_up = self._read_work()

    @property
    def has_evidence(self) -> bool:
        """Whether the term list or another model gives any of the question's labels."""
        return bool(len(self.terms.keys) or self.tasks.hints.gives(self.question).any())

    @cached_property
    def taught(self) -> Model | None:
        return taught_model(self.question, self.tasks, self.settings)

    def offered(self, rows: IntArray) -> BoolArray:
        """For each task and label: whether the label was in the config when it was annotated."""
        return self._offered[self.work.places(rows)]

    def fit(
        self, rows: IntArray, start: Model | None = None, refit: Refit = Refit.FULL
    ) -> Model | None:
        """A model of these tasks and the earlier texts. None if they teach nothing."""
        examples = self._to_learn(self._with_earlier(rows), refit)
        if self.taught and not len(examples.targets):
            return self.taught
        return refitted(self.learner, examples, start)

    def _to_learn(self, rows: IntArray, refit: Refit) -> Examples:
        """Make the examples, with their sources unless every label can be taken as it is given.

        A lead's labels are learned as a change to the team's model, which lets a few of them undo
        a mistake of everybody's. It would let a slip do so too, so it is not done for a team that
        agrees with the lead.
        """
        work = self.work
        examples = replace(self.examples(rows), refit=refit, taught=self.taught)
        if not self.weighs_people:
            return examples
        places = work.heard_of(rows)
        by_lead = int(work.is_by_lead[places].sum())
        overrules = FEWEST_TO_OVERRULE <= by_lead < len(places) and self._team_departs is not False
        if not (self.rates.are_fallible or overrules or len(places) > len(rows)):
            return examples
        seen = self.observations(places)
        is_change = work.is_by_lead[seen.places] & overrules
        sources = []
        if not is_change.all():
            of_team = self._weighed(seen.only(~is_change))
            sources.append(replace(of_team, is_noisy=self.rates.are_fallible))
        if is_change.any():
            # Nothing else keeps a lead's first tasks from moving the whole model.
            stiffness = max(FEW_BY_LEAD / by_lead, 1) ** 2
            if not self._team_departs:
                stiffness *= UNCHECKED
            of_lead = self._weighed(seen.only(is_change))
            sources.append(replace(of_lead, is_by_lead=True, stiffness=stiffness if sources else 1))
        return replace(
            examples, sources=tuple(replace(source, taught=self.taught) for source in sources)
        )

    @cached_property
    def _team_departs(self) -> bool | None:
        """Whether the team labels otherwise than a lead. None while too few are checked."""
        return team_departs(self.work.table, self.question)

    def _weighed(self, seen: Observations) -> Examples:
        """The examples of these observations, with how likely each is under every true answer."""
        work = self.work
        people, of_person = np.unique(work.voices, return_inverse=True)
        rates = np.array([self.rates.of(voice) for voice in people.tolist()])[of_person]
        if self.rates.are_fallible:
            # Bounds are taken as given. A weak model's own wrong bounds pass for people's, and
            # allowing for those lets it unlearn the spans altogether.
            rates[:, Outcome.MOVED] = CAREFUL.moved
        else:
            # Careful people are believed, and their rates only say who wins a disagreement.
            rates *= BELIEVED
        rates[work.is_certain] = CERTAIN
        observed = seen.by_item(seen.log_likelihoods(rates))
        given = seen.likeliest_given(observed)
        source = self._source(seen, given, observed)
        # This sum changes with what others gave for an item, so a refit learns its task again.
        others = np.bincount(seen.item_numbers, seen.given + 1).astype(np.int64) - given - 1
        return replace(source, versions=others.reshape(len(source.targets), -1).sum(axis=1))

    def _with_earlier(self, rows: IntArray) -> IntArray:
        """Put the rows of the earlier texts before these, since they train every model."""
        return np.concatenate([self.earlier_rows, rows])

    def match_counts(self, model: Model | None, rows: IntArray) -> IntArray:
        """For each task and label: the answers that are right, predicted, and marked by people."""
        _, marked, predicted = self._answers(model, rows)
        return score(predicted, marked, len(rows), len(self.question.labels))

    def differences(self, model: Model, rows: IntArray) -> Iterator[Difference]:
        """Yield each of these tasks in which the model differs from people."""
        tasks, marked, predicted = self._answers(model, rows)
        for place, differing in map_reduce(marked ^ predicted, itemgetter(0)).items():
            missed = set[Answer]()
            wrong = set[Answer]()
            for entity in differing:
                _, label, first, last = entity
                side = missed if entity in marked else wrong
                side.add(Answer(tasks.about(first, last), self.question.labels[label]))
            yield int(rows[place]), missed, wrong

    def _answers(
        self, model: Model | None, rows: IntArray
    ) -> tuple[Features, set[Entity], set[Entity]]:
        """The examples of these rows, people's answers, and the model's.

        Each answer begins with its task's place among the rows. Those with a label that was not
        offered are left out.
        """
        examples = self.examples(rows)
        tasks = examples.features
        offered = self.offered(rows)
        places = {task: place for place, task in enumerate(self.tasks.index.task_ids[rows])}

        def answers(decisions: IntArray) -> set[Entity]:
            """Read these decisions as answers, without those whose label was not offered."""
            placed = (
                (places[tasks.index.task_ids[row]], label, first, last)
                for row, label, first, last in tasks.answers_in(decisions)
            )
            return {answer for answer in placed if offered[answer[:2]]}

        return tasks, answers(examples.targets), answers(model.decisions(tasks)) if model else set()

    @abstractmethod
    def _read_work(self) -> WarmUp:
        """Read the annotations' answers, and say how far the random start has come."""

    @abstractmethod
    def examples(self, rows: IntArray) -> Examples: ...

    @abstractmethod
    def observations(self, places: IntArray) -> Observations:
        """What the annotations at these ascending places gave."""

    def probabilities(
        self, seen: Observations, models: Iterable[tuple[IntArray, Model | None]]
    ) -> Floats:
        """Give the probability of each answer, by item, from the model of that item's rows.

        Where there is no model, all answers are alike.
        """
        table = np.full((len(seen.distinct), len(seen.labels)), 1 / len(seen.labels), np.float32)
        for rows, model in models:
            of_rows = seen.only(np.isin(self.work.rows[seen.places], rows))
            if model and len(of_rows.items):
                items = seen.distinct.searchsorted(of_rows.distinct)
                table[items] = self._probabilities(of_rows, model)
        return table

    @abstractmethod
    def item(self, seen: Observations, at: int, truth: Floats, likely: int) -> Item:
        """Describe observation `at`, whose true column is `likely`. `truth` is by item."""

    def _probabilities(self, seen: Observations, model: Model) -> FloatArray:
        """Give one model's probabilities for these observations' items, in their columns."""
        posterior = model.posterior(self._features_of(seen))
        table = np.zeros((len(posterior.probabilities), column_count(self.question)))
        table[:, posterior.columns] = posterior.probabilities
        if posterior.exclusive:
            return table
        # Each label of an instance is an item of its own, with a column for no and one for yes.
        return np.column_stack([1 - table.ravel(), table.ravel()])

    @abstractmethod
    def _features_of(self, seen: Observations) -> Features:
        """The tokens or instances that these observations are about."""

    @abstractmethod
    def _source(self, seen: Observations, given: IntArray, observed: Floats) -> Examples:
        """The examples of these observations. The arrays are by item."""

    def marked_entities(self) -> list[FloatArray]:
        """The entities of each submitted annotation, in the form of `Pool.time_features`."""
        return []
