"""Every strategy: ours, and those that other packages offer as `labelthrift.strategies`."""

from importlib.metadata import entry_points

from labelthrift.core.questions import TaskType
from labelthrift.strategies import coverage
from labelthrift.strategies.baselines import ENTROPY, MARGIN, RANDOM_ORDER
from labelthrift.strategies.papers import CAUSE, CLOSEST_INIT_PA, COST_CAUSE
from labelthrift.strategies.protocol import Strategy

# A job's default is the first that fits it.
_IN_ORDER: list[Strategy] = [
    coverage.STRATEGY,
    COST_CAUSE,
    CAUSE,
    CLOSEST_INIT_PA,
    MARGIN,
    ENTROPY,
    *(plugin.load() for plugin in entry_points(group="labelthrift.strategies")),
    RANDOM_ORDER,
]
STRATEGIES = {strategy.name: strategy for strategy in _IN_ORDER}
RANDOM = RANDOM_ORDER.name
# Stands for the published method that fits the job. Projects from before `coverage` was the
# default have this, and so keep their strategy.
PAPERS = "papers"


def fitting(job: TaskType) -> list[str]:
    """Name the strategies that can order this job. The first is its default."""
    return [name for name, strategy in STRATEGIES.items() if job in strategy.jobs]


def chosen(name: str | None, job: TaskType) -> str:
    """Name the strategy that an option means for this job. None stands for the default."""
    if name == PAPERS:
        return (COST_CAUSE if job is TaskType.SPANS else CLOSEST_INIT_PA).name
    return name or fitting(job)[0]
