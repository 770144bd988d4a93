"""Measure a project from our copy of it, and say what can be promised of its stored model."""

import time
from dataclasses import replace

from threadpoolctl import threadpool_limits

from labelthrift.core.errors import LabelthriftError
from labelthrift.evaluation.measure import measure
from labelthrift.evaluation.promise import Promise, next_calibration
from labelthrift.evaluation.records import Calibration, Measurement
from labelthrift.findings import say
from labelthrift.live.state import ProjectState
from labelthrift.options import ProjectOptions
from labelthrift.reporting.promises import current_promise
from labelthrift.reporting.status import project_status, strategy_history
from labelthrift.settings import Settings
from labelthrift.store.models import freeze_model, load_stored
from labelthrift.store.projects import ProjectStore


def measured(
    settings: Settings, store: ProjectStore, only_scores: bool = False
) -> Measurement | None:
    """Measure the project now. None while it is being read, or its work waits for vectors."""
    project = store.get()
    began = time.time()
    state = ProjectState.loaded(store, settings.pool_cache(store.id))
    if state is None or state.waiting:
        return None
    switches = [
        (change.at.timestamp(), change.strategy) for change in strategy_history(store, project.job)
    ]
    pool = state.pool()
    round_state = store.progress().state
    work = state.usable(pool)
    # Our matrices are too narrow to gain by threads, which would only wait for each other.
    with threadpool_limits(1):
        figures = measure(
            pool, work, state.settings, round_state, switches, state.window.beyond, only_scores
        )
    return replace(
        figures,
        measured_at=began,
        model_kind=state.model_kind,
        revision=state.version.revision,
    )


def measure_and_save(settings: Settings, store: ProjectStore) -> Measurement | None:
    """Measure the project, and freeze its model if the promise of accuracy is due for a test."""
    figures = measured(settings, store)
    if figures is None:
        return None
    last = store.history.measurement()
    calibration = next_calibration(last, figures, store.get().options.accuracy)
    if calibration.confidences and calibration.frozen_at != last.calibration.frozen_at:
        stored = load_stored(store)
        if stored and stored.is_measured_by(figures):
            freeze_model(store, "promise", stored)
        else:  # The round that stores that model asks for another measurement.
            calibration = Calibration(failures=calibration.failures)
    figures = replace(figures, calibration=calibration)
    store.history.save_measurement(figures)
    return figures


def current_figures(settings: Settings, store: ProjectStore) -> Measurement:
    """Give the project's figures, after measuring again if they are missing or stale.

    It measures here, because a command should not wait for a worker.
    """
    status = project_status(settings, store)
    is_stale = status.measured.basis != store.basis()
    if status.measuring or is_stale or not status.measured.calibration.confidences:
        measure_and_save(settings, store)
    return store.history.measurement()


def promise_of_model(
    store: ProjectStore, figures: Measurement, accuracy: float | str
) -> tuple[Promise, str]:
    """Say what can be promised of the stored model at this accuracy, as figures and in words.

    The accuracy is as the user gave it. Figures that are not of the stored model are refused.
    """
    rate = ProjectOptions().changed({"accuracy": accuracy}).accuracy
    stored = load_stored(store)
    is_current = figures.basis == store.basis()
    if stored and rate < 1 and not (is_current and stored.is_measured_by(figures)):
        raise LabelthriftError(say("promise-outdated"))
    return current_promise(store, figures, rate)
