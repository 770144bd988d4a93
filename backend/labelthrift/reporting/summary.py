"""The three answers that a manager reads first. The dashboard and `status` both show these."""

from dataclasses import dataclass
from typing import Literal

from labelthrift.core.questions import Question
from labelthrift.evaluation.forecast import Forecast, gain_of_next_hour, surest_curve
from labelthrift.evaluation.promise import Promise
from labelthrift.evaluation.records import FEWEST_SCORED, CurvePoint, Estimate, Measurement
from labelthrift.options import OFF, ProjectOptions
from labelthrift.reporting.figures import by_whom, forecast_sentence, hours_text
from labelthrift.reporting.promise_text import AWAITING_FIGURES, target_sentence
from labelthrift.store.records import FEWEST_BY_LEAD

Action = Literal["repair", "wait", "talk", "check", "go-on", "lead", "hand-over", "ship"]

# Once predictions have settled, an hour that adds less F1 than this is not worth it.
WORTH_AN_HOUR = 0.02
# An hour that certainly adds less than this is not worth it, whether they have settled or not.
NEGLIGIBLE = 0.005
# A lead is advised from this many annotations on, when the team's habits show.
WORK_BEFORE_LEAD = 100
# A hand-over is advised if it spares at least this many hours.
WORTH_HANDING_OVER = 0.25
NOT_KNOWN = "Not known yet"
AS_LEAD = "Spend a quarter of an hour as the lead"


@dataclass(frozen=True)
class Statement:
    headline: str
    text: str


@dataclass(frozen=True)
class Advice(Statement):
    action: Action


@dataclass(frozen=True)
class Summary:
    quality: Statement
    next_hour: Statement
    advice: Advice
    hours_spared: dict[str, float]  # by "order", "suggestions" and "hand-over", where it is known
    spared_reason: str
    rest_reason: str  # how long people will need for the rest


@dataclass(frozen=True)
class Situation:
    """All that the summary depends on."""

    options: ProjectOptions
    figures: Measurement
    questions: tuple[Question, ...] = ()
    state: str = "ordering"  # as in the status
    is_connected: bool = True
    is_deleted: bool = False
    is_read: bool = True  # False until a round has found its questions, after each connect
    has_queue: bool = True
    annotations: int = 0
    people: int = 1  # who have annotated
    by_lead: int = 0  # annotations
    controls: int = 0  # that anybody has labelled
    has_concerns: bool = False  # about people
    has_warnings: bool = False
    is_settled: bool = False  # the predictions for every question
    is_outdated: bool = False  # the figures are of much less work, or of other labels or options
    forecast: Forecast | None = None
    promise: Promise | None = None  # None unless one can be made
    handed_over: int = 0
    may_reopen: bool = False  # a newer model may give some of the handed-over tasks back


def summary_of(now: Situation) -> Summary:
    gain = None if now.is_outdated else gain_of_next_hour(now.figures)
    spared = _hours_spared(now)
    answers = _quality(now), _next_hour(now, gain), advice(now, gain)
    return Summary(*answers, spared, _spared(spared), _rest(now))


def advice(now: Situation, gain: Estimate | None) -> Advice:
    """The one best thing to do. `gain` is the F1 that the next hour is expected to add."""
    if blocked := _blocked(now):
        return blocked
    if now.has_concerns:
        text = f"The warning above says with whom, and why. {_reason_to_stop(now, gain) or ''}"
        return Advice("Talk to your team", text.rstrip(), "talk")
    if now.has_warnings:
        return Advice(
            "Look into the warning", "It is above, and puts the figures in doubt.", "check"
        )
    if not now.has_queue:
        return _at_the_end(now)
    if not now.questions:
        return Advice(
            "Keep labelling", "No model is trained, so go on until you have enough.", "go-on"
        )
    if reason := _reason_to_stop(now, gain):
        return Advice("You can stop", f"{reason} Take the model and the labels away.", "ship")
    if now.promise and now.promise.hours >= WORTH_HANDING_OVER and not now.options.hand_over:
        text = (
            f"The model can finish about {now.promise.tasks:,} easy tasks at "
            f"{100 * now.promise.accuracy:g}% accuracy, which spares "
            f"{hours_text(now.promise.hours)}. People then do the rest."
        )
        return Advice("Hand the easy tasks over", text, "hand-over")
    if reason := _reason_for_lead(now):
        return Advice(AS_LEAD, reason, "lead")
    if now.forecast and now.forecast.verdict == "not-within-pool":
        text = (
            f"Labelling all the rest would not reach an F1 of {now.forecast.f1:g}. Lower the "
            "target, add more texts, or mend the guidelines where the labels are confused."
        )
        return Advice("Rethink the target", text, "check")
    return Advice("Keep labelling", _reason_to_go_on(now, gain), "go-on")


def _blocked(now: Situation) -> Advice | None:
    if now.is_deleted:
        text = "Label Studio no longer has this project. Download its model, then delete our copy."
        return Advice("Take what you need", text, "ship")
    if now.state == "error":
        return Advice("Repair the connection", "The queue is not being kept in order.", "repair")
    if not now.is_connected:
        text = "The project is disconnected. Its results stay here until you delete them."
        return Advice("Take what you need", text, "ship")
    if now.state == OFF:
        text = "The order is switched off, so nothing is learned. Choose a strategy to go on."
        return Advice("Nothing is being learned", text, "wait")
    if now.state == "starting" or not now.is_read:
        return Advice("Wait a moment", "The project is being read.", "wait")
    return None


def _at_the_end(now: Situation) -> Advice:
    if not (now.annotations or now.handed_over):
        return Advice("Add tasks", "Import texts into the project in Label Studio.", "wait")
    if now.options.lead and (reason := _reason_for_lead(now)):
        return Advice(AS_LEAD, reason, "lead")
    if now.may_reopen:
        return Advice("Wait a moment", "The model's labels are being checked again.", "wait")
    text = "No task is left in the queue. Take the results away, or import more texts."
    return Advice("You can stop", text, "ship")


def _reason_to_stop(now: Situation, gain: Estimate | None) -> str | None:
    """A target decides, if there is one. A lead who has hardly begun may still change much."""
    if _left_for_lead(now):
        return None
    is_single = len(now.questions) == 1
    if now.forecast and now.forecast.verdict == "reached" and (is_single or now.is_settled):
        return f"The target of {now.forecast.f1:g} is reached."
    if now.forecast and (now.options.control_share or surest_curve(now.figures)):
        return None
    if now.is_settled and (gain is None or gain.value < WORTH_AN_HOUR):
        return "More labels would change the model little."
    if is_single and gain and gain.high < NEGLIGIBLE:
        return "More labels would hardly improve the model."
    return None


def _reason_for_lead(now: Situation) -> str | None:
    if now.annotations < WORK_BEFORE_LEAD:
        return None
    if left := _left_for_lead(now):
        return f"{left} Their queue is on the team's page."
    if not now.options.lead and now.people > 1:
        return (
            "Somebody who knows the guidelines best labels a few of the team's tasks again. That "
            "shows the mistakes that everybody makes, and corrects the model."
        )
    return None


def _left_for_lead(now: Situation) -> str | None:
    """With a lead, F1 counts only the controls that they have labelled."""
    if not now.options.lead:
        return None
    if now.by_lead < FEWEST_BY_LEAD:
        return f"The lead has checked {now.by_lead:,} of at least {FEWEST_BY_LEAD} tasks."
    if now.figures.controls < min(FEWEST_SCORED, now.controls):
        return (
            f"The model's score needs {FEWEST_SCORED} random tasks from the lead, who has labelled "
            f"{now.figures.controls}."
        )
    return None


def _reason_to_go_on(now: Situation, gain: Estimate | None) -> str:
    if now.forecast and now.forecast.verdict == "range":
        return target_sentence(now.forecast, now.figures)
    if now.state == "warming-up":
        return "The first tasks are served at random, to give the model a start."
    if now.questions[1:] and not now.is_settled:
        return "The model's answers to some of the questions are still changing."
    if now.forecast:
        return "It is too early to say how far off the target is."
    return (
        "The model is still learning." if gain else "It is too early to say how much more it needs."
    )


def _about(now: Situation) -> str:
    """The figures of the first screen are those of the first question."""
    return f'For "{now.questions[0].name}": ' if now.questions[1:] else ""


def _quality(now: Situation) -> Statement:
    figures = now.figures
    if not now.is_read:
        return Statement(NOT_KNOWN, "The project has not been read yet.")
    if not now.questions:
        return Statement("No model", "The project asks nothing that can be learned.")
    about = _about(now)
    if figures.curve and surest_curve(figures) is figures.curve:
        whom = "the lead" if figures.against_lead else "your team"
        return _measured(figures.curve[-1], now, about, whom, f"{figures.controls:,} random tasks")
    if figures.test_curve:
        tasks = f"{figures.test_tasks:,} test tasks"
        return _measured(figures.test_curve[-1], now, about, "your team", tasks)
    text = (
        f"It is measured on random tasks, of which {figures.controls:,} of {FEWEST_SCORED} are "
        f"labelled{by_whom(figures)} so far."
        if now.options.control_share
        else "It cannot be measured while the control share is 0."
    )
    if first := next((score.work_f1 for score in figures.questions[:1]), None):
        text += f" On the work so far, which is no fair sample, its F1 is about {first.value:.2f}."
    return Statement(NOT_KNOWN, about + text)


def _measured(point: CurvePoint, now: Situation, about: str, whom: str, tasks: str) -> Statement:
    f1 = point.f1
    if now.questions[0].exclusive:
        text = f"The model gives the same answer as {whom} {f1.value:.0%} of the time ({tasks})."
    elif point.precision is None or point.recall is None:
        text = f"That is how well the model agrees with {whom} ({tasks})."
    else:
        text = (
            f"The model finds {point.recall:.0%} of what {whom} marks, and {point.precision:.0%} "
            f"of what it marks is right ({tasks})."
        )
    meaning = f"This score, F1, probably lies between {f1.low:.2f} and {f1.high:.2f}."
    if whom != "the lead":
        meaning = (
            f"This score, F1, is a floor: people's own slips count against the model. Its true "
            f"score is probably at least {f1.low:.2f}, and may be well above {f1.value:.2f}."
        )
    return Statement(f"{f1.value:.2f} out of 1", f"{about}{text} {meaning}")


def _next_hour(now: Situation, gain: Estimate | None) -> Statement:
    left = now.figures.hours_left
    if not (now.has_queue and now.is_connected) or now.is_deleted or now.state == OFF:
        return Statement("Nothing", "No task is waiting in labelthrift's queue.")
    if not now.questions:
        return Statement(
            NOT_KNOWN if left is None else hours_text(left), forecast_sentence(now.figures)
        )
    if now.is_outdated:
        return Statement(NOT_KNOWN, AWAITING_FIGURES)
    if gain is None:
        if now.is_settled:
            return Statement("Little", "The model's answers have stopped changing.")
        return Statement(NOT_KNOWN, "It takes more work, and more random tasks, to see the trend.")
    work = "One more hour of labelling" if left is None or left >= 1 else "Labelling the rest"
    work = _about(now) + work
    if gain.high < NEGLIGIBLE:
        return Statement("Next to nothing", f"{work} should leave F1 as it is.")
    # The gain's range is not shown, because on sentences a curve's bumps often lie outside it.
    text = f"{work} adds about {gain.value:.2f} to F1 by the trend so far, which is a rough guide."
    return Statement(f"About +{gain.value:.2f}" if gain.value >= NEGLIGIBLE else "Little", text)


def _rest(now: Situation) -> str:
    if now.is_deleted:
        return "Nothing more can be labelled."
    if not (now.handed_over and now.figures.hours_left):
        return forecast_sentence(now.figures)
    if now.is_connected and now.state != OFF and not now.has_queue:
        return "The model has the tasks that people have not labelled."
    if now.promise is None:
        return f"{forecast_sentence(now.figures)} That counts the model's tasks too."
    left = hours_text(max(now.figures.hours_left - now.promise.hours, 0))
    return f"At the pace so far, the tasks that the model leaves to people will take about {left}."


def _hours_spared(now: Situation) -> dict[str, float]:
    """Each counts only once it is clearly a gain or a loss."""
    order = now.figures.saving
    suggested = now.figures.by_suggestions
    spared = {}
    if order.verdict in ("saved", "lost") and order.value is not None and order.hours:
        spared["order"] = order.value * order.hours
    if suggested.share and suggested.hours and suggested.share.low * suggested.share.high > 0:
        spared["suggestions"] = suggested.hours
    if now.handed_over and now.promise:
        spared["hand-over"] = now.promise.hours
    return spared


def _spared(hours: dict[str, float]) -> str:
    if not hours:
        return "No saving can be shown yet. It takes some hundreds of tasks to measure one."
    names = {"order": "the order, early on", "hand-over": "the hand-over"}
    parts = ", ".join(
        f"{hours_text(abs(gain))} {'lost ' * (gain < 0)}by {names.get(name, name)}"
        for name, gain in hours.items()
    )
    total = sum(hours.values())
    (first, *others) = hours
    how = f": {parts}" if others else f", by {names.get(first, first)}"
    return f"About {hours_text(abs(total))} {'spared' if total >= 0 else 'lost'} so far{how}."
