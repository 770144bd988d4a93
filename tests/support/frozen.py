"""What released versions stored. tests/frozen/freeze.py makes these files."""

import sqlite3
from contextlib import closing
from pathlib import Path

FROZEN = Path(__file__).parents[1] / "frozen"


def restore_sqlite(name, model_dir):
    model_dir.mkdir(exist_ok=True)
    with closing(sqlite3.connect(model_dir / "labelthrift.sqlite3")) as connection:
        connection.executescript((FROZEN / f"database-{name}.sql").read_text())
