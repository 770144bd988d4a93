"""Every strategy, by the name that users give it."""

from labelthrift.strategies import cause, cost_cause, entropy, random
from labelthrift.strategies.protocol import Strategy

DEFAULT_STRATEGY = "cost-cause"
STRATEGIES: dict[str, Strategy] = {
    "random": random.rank,
    "entropy": entropy.rank,
    "cause": cause.rank,
    "cost-cause": cost_cause.rank,
}
