"""Results that took long, kept on disk so that an interrupted benchmark goes on.

Each is filed under a hash of the source that made it, so changed code is always measured again.
"""

import hashlib
import os
import pickle
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / ".benchmarks"
# The source includes any other checkout that is timed beside this one.
OTHER_CHECKOUT = os.environ.get("BENCHMARK_AGAINST")
ALL_SOURCE = ("backend", "benchmarks", *filter(None, [OTHER_CHECKOUT]))
# Vectors take longest of all, and depend only on how texts are cut into items and encoded.
SOURCE_OF_VECTORS = tuple(
    f"backend/labelthrift/{package}" for package in ("core", "encoders", "features")
)


def kept(name: str, compute: Callable[[], Any], source: tuple[str, ...] = ALL_SOURCE) -> Any:
    path = FOLDER / _hash_of(source) / f"{name.replace('/', '-')}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".partial").write_bytes(pickle.dumps(compute()))
        path.with_suffix(".partial").replace(path)
    return pickle.loads(path.read_bytes())


@cache
def _hash_of(folders: tuple[str, ...]) -> str:
    files = sorted(file for folder in folders for file in (ROOT / folder).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:12]
