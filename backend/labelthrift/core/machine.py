"""What labelthrift must know of the machine that it runs on."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

# Forking a process that has used system libraries can crash on macOS. The variable is for tests.
MAY_FORK = sys.platform != "darwin" and not os.environ.get("LABELTHRIFT_NO_FORK")
LEAST_FREE_BYTES = 1_000_000


def full_disk(folder: Path) -> str | None:
    """Return advice if the folder's disk is full, and otherwise None.

    The free space is looked up, since libraries report a full disk in many ways or not at all.
    """
    with suppress(OSError):
        if shutil.disk_usage(folder).free < LEAST_FREE_BYTES:
            return disk_advice(folder)
    return None


def disk_advice(folder: Path) -> str:
    return (
        f"The disk that holds {folder} is full, so the queue is not refreshed. Free some space, "
        "and rounds go on by themselves."
    )
