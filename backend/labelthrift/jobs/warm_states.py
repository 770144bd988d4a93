"""The states that a worker keeps between rounds, within a bound."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labelthrift.live.state import ProjectState
from labelthrift.store.projects import ProjectStore

# The states together hold at most this many bytes, or else one project, however large.
MOST_BYTES = 1_000_000_000
# A state goes after this long without a round, so a purged project does not stay in memory.
IDLE_SECONDS = 600

# By the project's cache file. Each has the time of its last round, and the oldest comes first.
_kept: dict[Path, tuple[float, ProjectState]] = {}


@contextmanager
def warm_state(store: ProjectStore, cache: Path) -> Iterator[ProjectState]:
    """Lend the project's state to a round.

    A round that fails may leave its state half changed, so that one is not kept.
    """
    _, state = _kept.pop(cache, (0, None))
    yield (state := state or ProjectState(store, cache))
    _kept[cache] = time.monotonic(), state
    # Drop the states that were used longest ago, until the rest fit.
    while len(_kept) > 1 and sum(kept.size for _, kept in _kept.values()) > MOST_BYTES:
        del _kept[next(iter(_kept))]


def forget_idle() -> None:
    """Drop the states of the projects that have had no round for a while."""
    for cache, (used_at, _) in list(_kept.items()):
        if time.monotonic() - used_at > IDLE_SECONDS:
            del _kept[cache]
