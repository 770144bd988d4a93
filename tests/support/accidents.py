"""A database put back to an earlier copy, and a disk that is small enough to fill."""

import sqlite3
import subprocess
from contextlib import closing, contextmanager


@contextmanager
def restored_afterwards(path):
    """Whatever is done inside is then undone in this SQLite file, whose ids come round again."""
    with (
        closing(sqlite3.connect(path, timeout=60)) as live,
        closing(sqlite3.connect(":memory:")) as copy,
    ):
        live.backup(copy)
        yield
        copy.backup(live)


@contextmanager
def small_disk(folder, size):
    """Yields whether it could be mounted there, which takes root."""
    folder.mkdir(exist_ok=True)
    mounting = ["mount", "-t", "tmpfs", "-o", f"size={size}", "small", folder]
    is_mounted = not subprocess.run(mounting, capture_output=True).returncode
    try:
        yield is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)
