"""What one round hands to the next. It is stored, so a new field needs a default."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, field, replace
from enum import StrEnum

from labelthrift.core.questions import Question
from labelthrift.core.values import Answer
from labelthrift.people.rates import TeamRates
from labelthrift.suggestions.records import Suggestions
from labelthrift.training.stop_rule import Stopping

# The owner of the queue behind "Label All Tasks". Other owners are user ids, which start at 1.
DEFAULT_STREAM = 0


class CheckReason(StrEnum):
    """Why a task is served apart from the order, mostly although somebody has worked on it."""

    LEAD = "lead"  # a lead is to check or to audit it, and nobody else may take it
    AUDIT = "audit"  # anybody but its author is to label it blank, for the audit
    MEND = "mend"  # it probably hides errors, so a colleague gets it with its labels filled in
    REDO = "redo"  # the manager wants one more person to label it
    SPOT = "spot"  # a colleague is to label it too, which shows how good its author's work is
    UNFINISHED = "unfinished"  # it was skipped, or lacks an annotation that the project asks for


@dataclass(frozen=True)
class Queue:
    """The tasks that one person, or the whole team, is to be served next."""

    tasks: tuple[int, ...] = ()
    head: int = 0  # how many tasks at the front are in exact order, and may be open in an editor
    basis: str = ""  # a fingerprint of what the order was made from
    idle: bool = False  # its owner is away or has not begun, so it is short and random
    used_at: float = 0.0  # when a task of it was last labelled or skipped


@dataclass(frozen=True)
class Hold:
    """A task that stood in the head of a queue, so its owner may still have it open."""

    owner: int
    since: float
    until: float
    place: int = 0  # the nearest to the front that it has been


@dataclass(frozen=True)
class Control:
    """The record of a task that was drawn at random, to measure the model."""

    drawn_at: float
    served: bool  # False if it was already labelled or skipped when its turn came
    last_task: int = 0  # the project's highest task id when it was drawn


@dataclass(frozen=True)
class Classes:
    """What is known about the labels of one question."""

    pa: dict[str, float] = field(default_factory=dict)  # once a class is here, it never changes
    # The highest annotation id when each class entered the labelling config.
    offered_after: dict[str, int] = field(default_factory=dict)
    added_at: dict[str, float] = field(default_factory=dict)  # for those that came after some work
    has_lost_one: bool = False  # a label has left the config, so another may be its new name


@dataclass(frozen=True)
class RoundState:
    """The queues that a round has planned, and all that the next round must remember."""

    queues: dict[int, Queue] = field(default_factory=dict)
    holds: dict[int, Hold] = field(default_factory=dict)
    controls: dict[int, Control] = field(default_factory=dict)
    checks: dict[int, CheckReason] = field(default_factory=dict)  # of those that are queued
    # The highest annotation id when ordering began. Controls are a share of the work after it.
    joined_after: int | None = None
    plan: str = ""  # a fingerprint of the settings; when it changes, no old order is kept
    ranked_at: float = 0.0
    at_random: bool = False  # the queues are in random order
    random_tasks: tuple[int, ...] = ()  # labelled from such queues
    seen: int | None = None  # the highest annotation id that has been checked against the queues
    last_task: int = 0  # the highest task id at that time
    outside: tuple[int, ...] = ()  # tasks that were labelled although no queue had served them
    # How many in a row each person so labelled.
    strays: dict[int, int] = field(default_factory=dict)
    classes: dict[str, Classes] = field(default_factory=dict)  # by the question's key
    stopping: dict[str, Stopping] = field(default_factory=dict)  # by the facet's key
    rates: dict[str, TeamRates] = field(default_factory=dict)  # by the facet's key
    suggestions: Suggestions = field(default_factory=Suggestions)
    spot_checked: tuple[int, ...] = ()  # every task that was ever queued as a spot check

    prefilled: dict[int, tuple[Answer, ...]] = field(default_factory=dict)  # of each queued mend

    def shown_in(self, task: int) -> Sequence[Answer]:
        """The answers that the editor shows in a queued task."""
        return self.prefilled.get(task) or self.suggestions.shown_in(task)

    @property
    def labels_added(self) -> dict[str, float]:
        """When each label entered the config, for those that came after some work."""
        return {
            label: moment
            for classes in self.classes.values()
            for label, moment in classes.added_at.items()
        }

    def stopping_of(self, question: Question) -> Stopping:
        """Give the stability of the question's facet that is furthest from settled."""
        layers = f"{question.key} layer "
        of_facets = [
            stopping
            for key, stopping in self.stopping.items()
            if key == question.key or key.startswith(layers)
        ]
        return min(of_facets, key=lambda stopping: stopping.stability or 0.0, default=Stopping())

    @property
    def queued(self) -> list[int]:
        return [task for queue in self.queues.values() for task in queue.tasks]

    @property
    def second_opinions(self) -> dict[int, CheckReason]:
        """The checks that ask for an annotation beyond those that the project asks for."""
        return {task: why for task, why in self.checks.items() if why is not CheckReason.UNFINISHED}

    @property
    def must_be_blank(self) -> set[int]:
        """The tasks that never have suggestions, as they measure the model or check work."""
        return {*self.controls, *self.second_opinions}

    def on_the_way_to(self, new: "RoundState") -> "RoundState":
        """What to store before publishing, which may stop half way with either order in place."""
        return replace(
            self,
            controls=new.controls,
            random_tasks=new.random_tasks,
            classes=new.classes,
            seen=new.seen,
            last_task=new.last_task,
            outside=new.outside,
            strays=new.strays,
            at_random=self.at_random and new.at_random,
        )

    def noting_random_tasks(self, labelled: Set[int]) -> "RoundState":
        """Add the `labelled` tasks of the queues to `random_tasks`, if the order is random."""
        if not self.at_random:
            return self
        served = set(self.queued).difference(self.checks) & labelled
        return replace(self, random_tasks=tuple(sorted(served.union(self.random_tasks))))

    def with_only_served(self, labelled: Set[int]) -> "RoundState":
        """Drop the queued tasks that are not `labelled`, for a team that has none of them open."""
        served = (task for task in self.queued if task in labelled and task not in self.checks)
        return replace(self, queues={DEFAULT_STREAM: Queue(tuple(served))})

    def paused(self) -> "RoundState":
        """Keep only what outlasts a time in which the project goes on without us.

        Its controls stay, and owe nothing for the gap.
        """
        return RoundState(
            controls=self.controls,
            random_tasks=self.random_tasks,
            classes=self.classes,
            rates=self.rates,
            spot_checked=self.spot_checked,
            suggestions=replace(self.suggestions, offers={}, active=()),
            seen=self.seen,
            outside=self.outside,
        )
