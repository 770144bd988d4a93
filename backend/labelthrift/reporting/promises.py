"""What can be promised of the model's labels, and how a hand-over of them stands."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

from labelthrift.evaluation.promise import Promise, fewest_controls, promise
from labelthrift.evaluation.records import Measurement
from labelthrift.findings import Finding, finding, say
from labelthrift.labelstudio.ordering import TRUSTED_VERSION
from labelthrift.reporting.figures import by_whom
from labelthrift.store.projects import ProjectStore
from labelthrift.store.tables import Project


def current_promise(
    store: ProjectStore, figures: Measurement, accuracy: float
) -> tuple[Promise, str]:
    """Say what can be promised at this accuracy, as figures and in words.

    While the model's labels stand, that is the promise under which they were handed over.
    """
    project = store.get()
    handover = project.handover
    basis = store.basis()
    promised = promise(figures, accuracy)
    about = "about "
    if handover and handover.refutes(accuracy):
        return Promise(accuracy), say("promise-refuted", accuracy=accuracy, handover=handover)
    is_same = handover and (handover.accuracy, handover.frozen_at) == (
        accuracy,
        figures.calibration.frozen_at,
    )
    if handover and is_same and project.has_current_handover(basis):
        tasks = store.handed.count()
        hours = handover.promise.hours * tasks / max(handover.promise.tasks, 1)
        promised = replace(handover.promise, tasks=tasks, hours=hours)
        about = ""
    elif promised.confidence is None:
        return promised, why_not_promised(accuracy, figures, project.options.control_share)
    elif figures.basis != basis:
        return Promise(accuracy), say("promise-measuring")
    by = ", as the lead labelled them" if figures.against_lead else ""
    sentence = say("promise", promise=promised, about=about, by=by)
    if promised.last_task and promised.last_task + 1 in store.mirror.id_range():
        sentence = say("promise-before-import", promise=sentence, last_task=promised.last_task)
    return promised, sentence


def why_not_promised(accuracy: float, figures: Measurement, control_share: float) -> str:
    """Say why this accuracy cannot be promised: too few controls, or too many mistakes."""
    if accuracy == 1:
        return say("promise-impossible")
    calibration = figures.calibration
    needed = fewest_controls(accuracy)
    code = "promise-few-controls" if control_share else "promise-no-controls"
    return say(
        code if len(calibration.confidences) < needed else "promise-too-wrong",
        accuracy=accuracy,
        controls=len(calibration.confidences) or figures.controls,
        needed=needed,
        by=by_whom(figures),
        wrong=bisect_left(calibration.wrong, needed),
        all_wrong=len(calibration.wrong),
    )


def handover_findings(project: Project, is_current: bool, tasks: int) -> Iterator[Finding]:
    """Say how the hand-over of this many tasks stands."""
    handover = project.handover
    if handover is None:
        if project.options.hand_over and project.link and not project.passed_audit:
            yield finding(
                "handover-awaits-audit" if project.options.corpus_f1 else "handover-waiting"
            )
    elif handover.refutes(handover.accuracy):
        yield finding("promise-refuted", accuracy=handover.accuracy, handover=handover)
    elif not project.options.hand_over:
        yield finding("handover-taking-back")
    elif handover.written is None:
        yield finding("handover-writing")
    elif not is_current:
        yield finding("handover-outdated")
    elif project.options.corpus_f1:
        yield finding("handover-audited", tasks=tasks, version=TRUSTED_VERSION)
    else:
        checks = say("handover-checking") if project.link else ""
        if handover.checked:
            checks = say("handover-checked", handover=handover)
        yield finding(
            "handover", tasks=tasks, handover=handover, version=TRUSTED_VERSION, checks=checks
        )
