"""Everything that is measured of a project, free of HTTP and storage."""

from collections.abc import Sequence

import numpy as np

from labelthrift.core.values import Annotation
from labelthrift.engine.measures import team
from labelthrift.engine.measures.quality import on_controls, on_test_set
from labelthrift.engine.measures.recheck import to_recheck
from labelthrift.engine.measures.records import Measurement, Switch
from labelthrift.engine.measures.saving import saving
from labelthrift.engine.measures.work_log import WorkLog
from labelthrift.engine.pool import Pool
from labelthrift.engine.queues.state import RoundState
from labelthrift.engine.settings import RoundSettings


def measure(
    pool: Pool,
    annotations: list[Annotation],
    settings: RoundSettings,
    state: RoundState,
    switches: Sequence[tuple[float, str]] = (),
    recheck_since: float | None = None,
) -> Measurement:
    """`switches` says when each strategy was chosen. Annotations must be of tasks in the pool."""
    if all(each.skipped for each in annotations):
        return Measurement()
    log = WorkLog(pool, annotations, settings, state)
    submitted_at = np.array([each.submitted_at for each in log.work.submitted])
    curve, labels = on_controls(log)
    test_curve, test_labels = on_test_set(log)
    disagreements = team.disagreements(log)
    return Measurement(
        annotations=len(submitted_at),
        hours=float(log.seconds.sum()) / 3600,
        controls=len(log.controls),
        curve=curve,
        labels=labels,
        saving=saving(log),
        switches=tuple(
            Switch(float(log.seconds[submitted_at <= at].sum()) / 3600, strategy)
            for at, strategy in switches
        ),
        people=team.people(log),
        agreement_on_chosen=team.agreement(log, log.chosen),
        agreement_on_controls=team.agreement(log, log.controls),
        test_tasks=len(log.test_rows),
        test_curve=test_curve,
        test_labels=test_labels,
        disputed_tasks=len(disagreements),
        disagreements=tuple(disagreements[: team.LATEST]),
        recheck=to_recheck(log, recheck_since),
    )
