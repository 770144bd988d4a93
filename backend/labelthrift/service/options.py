"""What a manager chooses for one project."""

from enum import StrEnum
from typing import Final

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from labelthrift.core.errors import LabelthriftError
from labelthrift.core.selections import TaskRanges, WorkFilter, words_of
from labelthrift.core.values import Job
from labelthrift.engine.queues.state import Classes
from labelthrift.engine.strategies.registry import STRATEGIES, chosen, fitting

OFF: Final = "off"
AUTO: Final = "auto"
STRATEGY_NAMES = (*STRATEGIES, OFF)


class QueueMode(StrEnum):
    SHARED = "shared"
    PERSONAL = "personal"


class TimeModelName(StrEnum):
    ROBUST = "robust"
    LEAST_SQUARES = "least-squares"


class ProjectOptions(BaseModel):
    """Stored as JSON, so a new field needs a default."""

    model_config = ConfigDict(frozen=True)

    strategy: str | None = None  # None for the job's default
    per_second: bool = False
    warm_up: int | None = Field(default=None, ge=2, le=1_000_000)
    queues: QueueMode = QueueMode.SHARED
    control_share: float = Field(default=0.1, ge=0, le=1)
    pre_annotate: bool = False
    time_model: TimeModelName = TimeModelName.ROBUST
    language: str = Field(default="en", pattern="^[a-z]{2,3}$")
    control: str | None = None
    job: Job | None = None  # None for what the labelling config suggests
    pre_annotate_from: str = AUTO  # or NONE, or another model's version
    test_tasks: str = ""
    no_training_from: tuple[str, ...] = ()
    no_timing_from: tuple[str, ...] = ()
    re_check: bool | None = None  # None for a tab once a label has been added

    @field_validator("strategy")
    @classmethod
    def _known_strategy(cls, name: str | None) -> str | None:
        if name is not None and name not in STRATEGY_NAMES:
            raise ValueError(f"choose one of {', '.join(STRATEGY_NAMES)}")
        return name

    @field_validator("test_tasks")
    @classmethod
    def _task_ranges(cls, text: str) -> str:
        TaskRanges.parse(text)
        return ",".join(words_of([text]))

    @field_validator("no_training_from", "no_timing_from")
    @classmethod
    def _people_and_days(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        WorkFilter.parse(words := words_of(texts))
        return tuple(words)

    def wants_recheck_tab(self, labels: Classes) -> bool:
        return bool(labels.added_at) if self.re_check is None else self.re_check

    def strategy_for(self, job: Job) -> str:
        return chosen(self.strategy, job)

    @staticmethod
    def choices_for(job: Job) -> list[str]:
        return [*fitting(job), OFF]

    def check_fit(self, job: Job) -> None:
        if self.strategy == OFF:
            return
        if self.strategy_for(job) not in fitting(job):
            raise LabelthriftError(
                f"The strategy {self.strategy} does not fit a {job} project. Give --strategy one "
                f"of {', '.join(fitting(job))}, {OFF}."
            )
        if self.per_second and job is Job.SPANS:
            raise LabelthriftError(
                "--per-second does not fit a spans project, where cost-cause divides by seconds "
                "already. Give --no-per-second."
            )

    def changed(self, **changes: object) -> "ProjectOptions":
        """A copy with every change that is not None."""
        given = {name: value for name, value in changes.items() if value is not None}
        try:
            return ProjectOptions.model_validate(self.model_dump() | given)
        except ValidationError as error:
            problem = error.errors()[0]
            flag = str(problem["loc"][0]).replace("_", "-")
            advice = problem["msg"].removeprefix("Value error, ")
            if flag == "language":
                advice = 'give a code such as "en", "nl" or "zh"'
            value = problem["input"]
            value = ", ".join(value) if isinstance(value, list | tuple) else value
            raise LabelthriftError(f"--{flag} cannot be {value}: {advice}.") from None
