"""What a round is told, and what it learns."""

from collections import Counter
from dataclasses import dataclass, field

from labelthrift.core.questions import Question, TaskType, first_job, label_text
from labelthrift.core.selections import TaskRanges
from labelthrift.core.values import Answer
from labelthrift.features.recipe import Recipe
from labelthrift.learners.inference import Fitted
from labelthrift.learners.time_models.model import TimeModel
from labelthrift.people.rates import TeamRates
from labelthrift.strategies.registry import STRATEGIES, chosen
from labelthrift.suggestions.records import Suggest
from labelthrift.training.state import Classes


@dataclass(frozen=True)
class RoundSettings:
    """All that a round is told, besides the pool, the work and the last round's state."""

    questions: tuple[Question, ...]  # empty if there is nothing to learn
    strategy: str | None = None  # None for the job's default
    per_second: bool = False  # closest-init-pa divides by the predicted seconds
    warm_up: int | None = None  # None for the usual size
    time_model: str = "robust"
    control_share: float = 0.1
    seed: int = 0
    tab_owners: tuple[int, ...] = ()  # the annotators who have a personal queue
    present: tuple[int, ...] = ()  # those of them who may have opened their tab since it was filled
    least_depth: int = 0  # of each queue, where the annotators' pace would make it shallower
    suggest: Suggest = Suggest.NONE
    hidden_answers: tuple[str, ...] = ()  # the questions whose answers show only after a click
    test_tasks: TaskRanges = field(default_factory=TaskRanges)  # they are in no queue
    whole_tasks: bool = True  # False where several tasks are instances of one text
    focus: tuple[str, ...] = ()  # the labels that matter most
    has_lead: bool = False  # F1 and the promise are then about a lead's labels alone
    leads: tuple[int, ...] = ()  # each has a queue of the team's work, and no personal queue
    redo: tuple[int, ...] = ()  # labelled tasks for somebody else to label, the most urgent first
    spot_checks: tuple[int, ...] = ()  # labelled tasks that the last measurement wants compared
    audit: tuple[int, ...] = ()  # the tasks that an audit waits for; a lead's, if there is one
    is_frozen: bool = False  # an audit is open or has passed, so leads get no other work
    # Labelled tasks that probably hide errors, the worst first, with the model's additions to each.
    mends: dict[int, tuple[Answer, ...]] = field(default_factory=dict)
    unfinished: frozenset[int] = frozenset()  # skipped or labelled, and still wanting an annotation
    # The first tasks that each tab serves by itself once its queue has run out.
    beyond: dict[int, list[int]] = field(default_factory=dict)

    @property
    def job(self) -> TaskType:
        return first_job(self.questions)

    @property
    def strategy_name(self) -> str:
        return chosen(self.strategy, self.job)

    @property
    def of_the_order(self) -> tuple[object, ...]:
        """The settings that change somebody's ranking, or what the queued tasks show."""
        return (
            *(self.questions, self.strategy_name, self.per_second, self.warm_up, self.time_model),
            *(self.suggest, self.test_tasks, self.focus, self.hidden_answers),
            *(self.leads, bool(self.tab_owners)),
        )

    @property
    def descriptions(self) -> list[str]:
        """The texts besides the tasks that need a vector."""
        described = (text for question in self.questions for text in question.descriptions)
        return list(dict.fromkeys([*described, *map(label_text, self.focus)]))

    def is_as_published(self, recipe: Recipe) -> bool:
        """Whether the papers' methods are run exactly: their strategy, and no encoder.

        The papers' methods fit each model from nothing, and take each label as it is given.
        """
        strategy = STRATEGIES.get(self.strategy_name)
        return bool(recipe.encoder is None and strategy and strategy.published)


@dataclass(frozen=True)
class WarmUp:
    """How far the random start has come, in tasks for spans and in instances otherwise."""

    done: int
    needed: int
    is_over: bool
    missing: tuple[str, ...] = ()  # classes for which it lacks a positive or a negative


@dataclass(frozen=True)
class Learned:
    """The models and the time model of one round, with counts of the work behind them."""

    models: tuple[Fitted, ...]  # empty until there is enough to train on
    times: TimeModel
    annotations: int
    untimed: int
    marks: int  # the spans and answers in all annotations
    repairs: Counter[str]
    warm_up: WarmUp
    classes: dict[str, Classes] | None = None  # with each PA; None keeps those of the state
    unknown_labels: tuple[str, ...] = ()
    rates: dict[str, TeamRates] | None = None  # None keeps those of the state

    @property
    def can_order(self) -> bool:
        """Whether the models may choose the tasks.

        Evidence gives a model at once, and the order still waits for the warm-up.
        """
        return bool(self.models) and self.warm_up.is_over

    @property
    def labelled_tasks(self) -> int:
        return max((fitted.tasks for fitted in self.models), default=0)
