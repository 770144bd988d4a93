"""How slow work reports its progress."""

from collections.abc import Callable

# It is told how many steps are done, and how many there are.
OnProgress = Callable[[int, int], object]


def unwatched(done: int, total: int) -> None:
    """Ignore the progress."""
