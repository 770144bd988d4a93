"""Every strategy, by the name that users give it, and the jobs that it fits."""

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

RANDOM = "random"
# The first of each is the default.
FOR_CRF: dict[str, Strategy] = {
    "cost-cause": cost_cause.rank,
    "coverage": coverage.rank,
    "cause": cause.rank,
    "entropy": entropy.rank,
    RANDOM: random.rank,
}
FOR_SVM: dict[str, Strategy] = {"closest-init-pa": closest_init_pa.rank, RANDOM: random.rank}
STRATEGIES = FOR_CRF | FOR_SVM


def chosen(name: str | None, job: Job) -> str:
    return name or fitting(job)[0]


def fitting(job: Job) -> list[str]:
    return list(FOR_CRF if job is Job.SPANS else FOR_SVM)
