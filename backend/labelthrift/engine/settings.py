"""What a round is told, and what it learns."""

from collections import Counter
from dataclasses import dataclass, field

from labelthrift.core.selections import TaskRanges
from labelthrift.core.values import Job, Question
from labelthrift.engine.learners.protocol import Model
from labelthrift.engine.queues.state import Classes
from labelthrift.engine.strategies.registry import chosen
from labelthrift.engine.time_models.model import TimeModel


@dataclass(frozen=True)
class RoundSettings:
    labels: tuple[str, ...]
    job: Job = Job.SPANS
    from_name: str = ""  # of the tag in the labelling config; another tag starts the labels afresh
    exclusive: bool = False  # each instance has exactly one class
    strategy: str | None = None  # None for the job's default
    per_second: bool = False  # closest-init-pa divides by the predicted seconds
    warm_up: int | None = None  # None for the usual size
    time_model: str = "robust"
    control_share: float = 0.1
    seed: int = 0
    tab_owners: tuple[int, ...] = ()  # the annotators who have a personal queue
    least_depth: int = 0  # of each queue, where the annotators' pace would make it shallower
    assisted: bool = False  # the editor shows pre-annotations
    test_tasks: TaskRanges = field(default_factory=TaskRanges)  # they are in no queue
    whole_tasks: bool = True  # False where several tasks are instances of one text

    @property
    def question(self) -> Question:
        return Question(self.job, self.labels, self.exclusive)

    @property
    def strategy_name(self) -> str:
        return chosen(self.strategy, self.job)


@dataclass(frozen=True)
class WarmUp:
    """How far the random start has come, in tasks for spans and in instances otherwise."""

    done: int
    needed: int
    is_over: bool
    missing: tuple[str, ...] = ()  # classes for which it lacks a positive or a negative


@dataclass(frozen=True)
class Learned:
    model: Model | None  # None until there is enough to train on
    times: TimeModel
    annotations: int
    labelled_tasks: int  # those that gave an example
    examples: int  # instances, or else tasks
    untimed: int
    repairs: Counter[str]
    warm_up: WarmUp
    classes: Classes | None = None  # with each PA; None keeps those of the state
