"""Every strategy: ours, and those that other packages offer as `labelthrift.strategies`."""

from importlib.metadata import entry_points

from labelthrift.core.values import Job
from labelthrift.engine.strategies import (
    cause,
    closest_init_pa,
    cost_cause,
    coverage,
    entropy,
    random,
)
from labelthrift.engine.strategies.protocol import Strategy

# A job's default is the first that fits it.
_IN_ORDER: list[Strategy] = [
    cost_cause.STRATEGY,
    coverage.STRATEGY,
    cause.STRATEGY,
    entropy.STRATEGY,
    closest_init_pa.STRATEGY,
    *(each.load() for each in entry_points(group="labelthrift.strategies")),
    random.STRATEGY,
]
STRATEGIES = {strategy.name: strategy for strategy in _IN_ORDER}
RANDOM = random.STRATEGY.name


def fitting(job: Job) -> list[str]:
    return [name for name, strategy in STRATEGIES.items() if job in strategy.jobs]


def chosen(name: str | None, job: Job) -> str:
    return name or fitting(job)[0]
