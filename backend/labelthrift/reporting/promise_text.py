"""The forecast and the promise of accuracy, in a manager's words."""

from bisect import bisect_left
from dataclasses import replace

from labelthrift.evaluation.forecast import Forecast
from labelthrift.evaluation.promise import Promise, fewest_controls, promise
from labelthrift.evaluation.records import Measurement
from labelthrift.labelstudio.ordering import TRUSTED_VERSION
from labelthrift.reporting.figures import by_whom, hours_text
from labelthrift.store.projects import ProjectStore
from labelthrift.store.records import Handover
from labelthrift.store.tables import Project

OUTDATED = (
    "The labels or the options have changed since the model was measured, so nothing can be "
    "promised of it. Try again once the project is connected and `status` gives an accuracy, or "
    "leave out --accuracy."
)
AWAITING_FIGURES = "The work has changed since it was measured, so this waits for new figures."
MEASURING_AGAIN = "The labels or the options have changed, so the accuracy must be measured again."
DONE = (
    "The work is done: people or the model have labelled every task. Tell the annotators, since "
    "Label Studio goes on to serve the model's tasks."
)
MAY_REOPEN = "No task is queued just now. A newer model may give some of its tasks back to people."


def target_sentence(found: Forecast | None, figures: Measurement, is_outdated: bool = False) -> str:
    if found is None:
        return "Give --target-f1, and the hours to reach it are forecast."
    if is_outdated:
        return AWAITING_FIGURES
    goal = f"An F1 of {found.f1:g}"
    low = hours_text(found.low or 0)
    if found.verdict == "too-early":
        return "Too early to tell: the curve needs more work, and more controls or test tasks."
    if found.verdict == "reached":
        return f"{goal} is reached."
    rest = f"the {hours_text(figures.hours_left or 0)} that all unlabelled tasks would take"
    if found.verdict == "not-within-pool":
        return f"{goal} is not within this pool: it would need more than {rest}."
    if found.high is None:
        return f"{goal} needs at least {low} more, and may need more than {rest}."
    return f"{goal} needs {low} to {hours_text(found.high)} more (90% interval)."


def current_promise(
    store: ProjectStore, figures: Measurement, accuracy: float
) -> tuple[Promise, str]:
    """Say what can be promised at this accuracy, as figures and in words.

    While the model's labels stand, that is the promise under which they were handed over.
    """
    project = store.get()
    done = project.handover
    basis = store.basis()
    promised = promise(figures, accuracy)
    about = "about "
    if done and done.refutes(accuracy):
        return Promise(accuracy), _refutation(done, accuracy)
    if done and done.accuracy == accuracy and project.has_current_handover(basis):
        tasks = store.handed.count()
        hours = done.promise.hours * tasks / max(done.promise.tasks, 1)
        promised = replace(done.promise, tasks=tasks, hours=hours)
        about = ""
    elif promised.confidence is None:
        return promised, why_not_promised(promised, figures, project.options.control_share)
    elif figures.basis != basis:
        return Promise(accuracy), MEASURING_AGAIN
    sentence = (
        f"With 90% certainty, the model is right about at least {_percent(accuracy)} of the tasks "
        f"that it is surest of. Those are {about}{promised.tasks:,} unlabelled tasks, which would "
        f"take {hours_text(promised.hours)}. It was wrong about {promised.wrong:,} of "
        f"{promised.controls:,} such controls"
        f"{', as the lead labelled them' if figures.against_lead else ''}."
    )
    if promised.last_task and promised.last_task + 1 in store.mirror.id_range():
        sentence += (
            f" The tasks after number {promised.last_task} were imported later, and people get "
            "those until enough controls have sampled them."
        )
    return promised, sentence


def why_not_promised(promised: Promise, figures: Measurement, control_share: float) -> str:
    rate = _percent(promised.accuracy)
    known = figures.calibration
    cannot = f"An accuracy of {rate} cannot be promised"
    if promised.accuracy == 1:
        return f"{cannot}: no sample shows that a model is never wrong."
    if len(known.confidences) < (needed := fewest_controls(promised.accuracy)):
        labelled = len(known.confidences) or figures.controls
        advice = "A higher" if control_share else "It needs a"
        return (
            f"{cannot} yet: {labelled:,} of at least {needed:,} controls are labelled"
            f"{by_whom(figures)}. "
            f"{advice} --control-share {'gets there sooner' if control_share else 'above 0'}."
        )
    wrong = bisect_left(known.wrong, needed)
    return (
        f"{cannot} yet: the model was wrong about {wrong:,} of the {needed:,} controls that it is "
        f"surest of, and {len(known.wrong):,} of all {len(known.confidences):,}. Label more, or "
        "ask for a lower --accuracy."
    )


def handover_notes(project: Project, is_current: bool, tasks: int) -> list[str]:
    done = project.handover
    if done is None:
        waiting = "The model will finish the easy tasks once their accuracy can be promised."
        return [waiting] if project.options.hand_over and project.link else []
    if not project.options.hand_over:
        return ["The model's labels are being taken back."]
    if done.refutes(done.accuracy):
        return []  # a warning says so
    if done.written is None:
        return ["The model's labels in Label Studio are being brought up to date."]
    if not is_current:
        return [
            "The project has changed since the model finished its tasks. Its labels carry no "
            "promise until they have been written again or taken back."
        ]
    checks = f"Controls have checked {done.checked:,} of them since, and {done.wrong:,} were wrong."
    if not done.checked:
        checks = "Controls go on checking them." if project.link else ""
    return [
        f"The model has finished {tasks:,} tasks at an accuracy of {_percent(done.accuracy)}. "
        f'Its labels are their predictions "{TRUSTED_VERSION}". {checks}'.rstrip()
    ]


def handover_warnings(project: Project) -> list[str]:
    done = project.handover
    return [_refutation(done, done.accuracy)] if done and done.refutes(done.accuracy) else []


def _refutation(done: Handover, accuracy: float) -> str:
    return (
        f"The model's labels fall short of {_percent(accuracy)}: {done.wrong:,} of "
        f"{done.checked:,} that controls checked were wrong. So their tasks go back to people, and "
        "nothing is handed over before a fifth more work is done."
    )


def _percent(share: float) -> str:
    return f"{100 * share:g}%"
