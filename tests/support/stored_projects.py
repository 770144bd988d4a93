"""A project that exists only in a database, for what is said of it."""

from labelthrift.core.questions import TaskType
from labelthrift.demo.samples import SAMPLES
from labelthrift.evaluation.records import CurvePoint, Estimate, Measurement
from labelthrift.labelstudio.config import parse_config
from labelthrift.settings import Settings
from labelthrift.store import server
from labelthrift.store.database import Database
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Bookmark, Link, Report
from tests.support.rows import set_columns

SCHEMA = parse_config(SAMPLES[TaskType.SPANS].config, 1)
LINK = Link(1, "")


def stored_project(folder):
    """Its settings and its store. It is connected, read and being ordered."""
    settings = Settings(
        label_studio_url="http://studio.invalid", model_dir=folder, database_url=None
    )
    store = ProjectStore(Database.migrated(settings), 1)
    store.ensure()
    report = Report(phase="ordering", queued=40, tasks=1000)
    set_columns(
        store, link=LINK, created_at="long ago", report=report, bookmark=Bookmark(0, SCHEMA)
    )
    server.beat(store.database, problem=None)
    return settings, store


def measured(values, hours=1.0, left=20.0):
    """Figures whose curve has these F1s, each after twice the hours of the one before."""
    curve = tuple(
        CurvePoint(hours / 2**halvings, 100, Estimate(f1, f1 - 0.04, f1 + 0.04), 0.66, 0.68)
        for halvings, f1 in zip(range(len(values) - 1, -1, -1), values, strict=True)
    )
    return Measurement(curve=curve, controls=77, hours_left=left, hours=hours)
