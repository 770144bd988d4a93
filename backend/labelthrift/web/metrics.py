"""Prometheus metrics. They come from the database, so any server gives those of every worker."""

from collections.abc import Iterator
from dataclasses import dataclass

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    Metric,
    SummaryMetricFamily,
)

from labelthrift.reporting.health import queue_age
from labelthrift.reporting.status import project_status
from labelthrift.settings import Settings
from labelthrift.store.database import Database, JobKind
from labelthrift.store.projects import ProjectStore, known_projects

BY_PROJECT = ["project"]


@dataclass(frozen=True)
class Metrics:
    settings: Settings
    database: Database

    def collect(self) -> Iterator[Metric]:
        """Yield the metrics of every connected project. Prometheus's client calls this."""
        rounds = SummaryMetricFamily(
            "labelthrift_round_seconds", "Rounds that had something to do.", labels=BY_PROJECT
        )
        failures = CounterMetricFamily(
            "labelthrift_failures", "Jobs that failed or were killed.", labels=["project", "job"]
        )
        age, queued, error = (
            GaugeMetricFamily(f"labelthrift_{name}", meaning, labels=BY_PROJECT)
            for name, meaning in (
                ("queue_age_seconds", "Since a round last refreshed or confirmed the queue."),
                ("queued_tasks", "Tasks in the published queues."),
                ("project_error", "1 while the project's state is error."),
            )
        )
        for project in (project for project in known_projects(self.database) if project.link):
            store = ProjectStore(self.database, project.id)
            label = [str(project.id)]
            rounds.add_metric(label, *store.history.round_totals())
            counts = store.history.failure_counts()
            for kind in JobKind:
                failures.add_metric([*label, kind.value], counts.get(kind, 0))
            if (seconds := queue_age(project)) is not None:
                age.add_metric(label, seconds)
            queued.add_metric(label, project.report.queued)
            error.add_metric(label, project_status(self.settings, store).state == "error")
        yield from (rounds, failures, age, queued, error)
