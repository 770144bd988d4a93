"""Everything that is measured of a project, free of HTTP and storage."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from labelthrift.core.values import FloatArray, Judgement
from labelthrift.evaluation import team
from labelthrift.evaluation.calibration import calibration
from labelthrift.evaluation.confusions import confusions
from labelthrift.evaluation.corpus import corpus_of
from labelthrift.evaluation.departures import departures
from labelthrift.evaluation.held_out import FOLDS, HeldOut
from labelthrift.evaluation.quality import (
    on_all_work,
    on_assisted_controls,
    on_controls,
    on_test_set,
)
from labelthrift.evaluation.records import (
    CurvePoint,
    LabelScore,
    Measurement,
    QuestionScore,
    Saving,
    Switch,
)
from labelthrift.evaluation.saving import saving
from labelthrift.evaluation.time_spared import time_spared
from labelthrift.evaluation.watch import with_team
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.features.pool import Pool
from labelthrift.learners.inference import Predictions
from labelthrift.training.settings import RoundSettings
from labelthrift.training.state import RoundState


def measure(
    pool: Pool,
    annotations: list[Judgement],
    settings: RoundSettings,
    state: RoundState,
    switches: Sequence[tuple[float, str]] = (),
    beyond: int = 0,
    only_scores: bool = False,
) -> Measurement:
    """Measure the model's F1, the order's saving, the team and the corpus.

    `switches` says when each strategy was chosen. Annotations must be of tasks in the pool. The
    project has `beyond` more unlabelled tasks than the pool has. With `only_scores`, all that takes
    more models than the present F1 is left out.
    """
    if all(judgement.skipped for judgement in annotations):
        return Measurement(against_lead=settings.has_lead, task_worth=pool.task_worth)
    log = WorkLog(pool, annotations, settings, state, beyond)
    submitted_at = log.work.column("submitted_at", float)
    on_curve = log.seconds * np.isin(log.work.rows, log.rows)  # without work that is left out
    held_out = [HeldOut(log, question) for question in log.questions]
    # Only the first question gets a curve, since each point takes more models.
    qualities = [
        (
            *on_controls(question, with_curve=place == 0 and not only_scores),
            *on_test_set(question, tests, with_curve=place == 0 and not only_scores),
        )
        for place, (question, tests) in enumerate(zip(held_out, log.tests, strict=True))
    ]
    seconds = team.task_seconds(log)
    curve, labels, test_curve, test_labels = qualities[0] if qualities else ((), (), (), ())
    disagreements = team.disagreements(log.work.table, settings.questions)
    figures = Measurement(
        annotations=len({*log.work.ids}),
        hours=float(log.seconds.sum()) / 3600,
        controls=len(log.controls),
        curve=curve,
        labels=labels,
        saving=Saving() if only_scores else saving(log),
        switches=tuple(
            Switch(float(on_curve[submitted_at <= moment].sum()) / 3600, strategy)
            for moment, strategy in switches
        ),
        agreement_on_chosen=team.agreement(log, log.chosen),
        agreement_on_controls=team.agreement(log, log.sample),
        test_tasks=len(log.test_rows),
        test_curve=test_curve,
        test_labels=test_labels,
        disputed_tasks=len(disagreements),
        disagreements=tuple(disagreements[: team.LATEST]),
        questions=tuple(
            _score(question, *quality)
            for question, quality in zip(held_out, qualities, strict=True)
        ),
        hours_left=float(seconds[log.rest].sum()) / max(len(log.rest), 1) * log.unlabelled / 3600,
        unlabelled=log.unlabelled,
        trained_share=log.trained_share(FOLDS),
        against_lead=settings.has_lead,
        task_worth=pool.task_worth,
        team_controls=len(log.sample),
        departures=departures(log),
        by_suggestions=time_spared(log),
        assisted_controls=len(log.assisted_controls),
        assisted_tests=log.assisted_tests,
        assisted_f1=on_assisted_controls(held_out[0]) if held_out else None,
    )
    if only_scores:
        return figures
    figures = with_team(figures, log, state.spot_checked)
    return with_rest(figures, held_out, seconds) if held_out else figures


def with_rest(
    figures: Measurement, held_out: Sequence[HeldOut], seconds: FloatArray
) -> Measurement:
    """Add what the model could do with the unlabelled tasks. `seconds` are of the whole pool."""
    log = held_out[0].log
    models = [fitted for question in log.questions for fitted in question.fit(log.rows)]
    rest = Predictions(models, log.pool.select(log.rest[log.pool.is_readable[log.rest]]))
    corpus = corpus_of(held_out, rest, seconds, figures) if models else None
    worthwhile = (
        mend for mend in figures.mends if corpus and mend.errors_per_second > corpus.new_task_worth
    )
    return replace(
        figures,
        calibration=calibration(held_out, rest, seconds),
        corpus=corpus,
        mends=tuple(worthwhile),
    )


def _score(
    held_out: HeldOut,
    curve: tuple[CurvePoint, ...],
    labels: tuple[LabelScore, ...],
    test_curve: tuple[CurvePoint, ...],
    test_labels: tuple[LabelScore, ...],
) -> QuestionScore:
    """Sum up one question. Without controls or test tasks, it gets a first look at all work."""
    f1, test_f1 = (points[-1].f1 if points else None for points in (curve, test_curve))
    name = held_out.training_set.question.name
    scores = f1, labels, test_f1, test_labels
    first_look = (None, ()) if curve or test_curve else on_all_work(held_out)
    return QuestionScore(
        name, *scores, held_out.is_guessing(), confusions(held_out), *first_look, held_out.sources
    )
