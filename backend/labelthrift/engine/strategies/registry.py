"""Every strategy: ours, and those that other packages offer as `labelthrift.strategies`."""

from importlib.metadata import entry_points

from labelthrift.core.questions import TaskType
from labelthrift.engine.strategies import (
    cause,
    closest_init_pa,
    cost_cause,
    coverage,
    entropy,
    margin,
    random,
)
from labelthrift.engine.strategies.protocol import Strategy

# A job's default is the first that fits it.
_IN_ORDER: list[Strategy] = [
    coverage.STRATEGY,
    cost_cause.STRATEGY,
    cause.STRATEGY,
    closest_init_pa.STRATEGY,
    margin.STRATEGY,
    entropy.STRATEGY,
    *(each.load() for each in entry_points(group="labelthrift.strategies")),
    random.STRATEGY,
]
STRATEGIES = {strategy.name: strategy for strategy in _IN_ORDER}
RANDOM = random.STRATEGY.name
# Stands for the published method that fits the job. Projects from before `coverage` was the
# default have this, and so keep their strategy.
PAPERS = "papers"


def fitting(job: TaskType) -> list[str]:
    return [name for name, strategy in STRATEGIES.items() if job in strategy.jobs]


def chosen(name: str | None, job: TaskType) -> str:
    if name == PAPERS:
        return (cost_cause.STRATEGY if job is TaskType.SPANS else closest_init_pa.STRATEGY).name
    return name or fitting(job)[0]
