"""Results that took long, kept on disk so that an interrupted benchmark goes on."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parents[1] / ".benchmarks"  # delete it to measure changed code


def kept(name: str, compute: Callable[[], Any]) -> Any:
    path = FOLDER / f"{name.replace('/', '-')}.pickle"
    if not path.exists():
        FOLDER.mkdir(exist_ok=True)
        path.with_suffix(".partial").write_bytes(pickle.dumps(compute()))
        path.with_suffix(".partial").replace(path)
    return pickle.loads(path.read_bytes())
