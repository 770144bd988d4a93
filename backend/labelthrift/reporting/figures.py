"""What a measurement says of the model's F1, the order's saving and the hours to come."""

from labelthrift.core.thresholds import FEWEST_CONTROLS
from labelthrift.evaluation.forecast import Forecast
from labelthrift.evaluation.records import Measurement
from labelthrift.findings import Finding, finding, say


def f1_reason(figures: Measurement, control_share: float) -> str:
    """Say what F1 is on the controls and on the test tasks, or why it is not known."""
    sentences = []
    if figures.f1:
        code = "f1-against-lead" if figures.against_lead else "f1-as-floor"
        sentences.append(say(code, figures=figures))
    elif not figures.test_curve:
        sentences.append(
            _too_few(figures.controls, figures.needed(), control_share, by_whom(figures))
        )
    if figures.assisted_controls:
        sentences.append(say("assisted-controls", figures=figures))
    if figures.assisted_f1:
        sentences.append(say("assisted-f1", figures=figures))
    if figures.test_curve:
        sentences.append(say("f1-on-tests", f1=figures.test_curve[-1].f1, tasks=figures.test_tasks))
        if figures.assisted_tests:
            sentences.append(say("assisted-tests", figures=figures))
    return " ".join(sentences)


def by_whom(figures: Measurement) -> str:
    """What to add to "labelled", where only a lead's labels count."""
    return " by the lead" if figures.against_lead else ""


def saving_reason(figures: Measurement, control_share: float) -> str:
    """Say how much sooner the chosen work taught what random order does."""
    saving = figures.saving
    controls = max(figures.controls, figures.team_controls)
    needed = figures.needed(FEWEST_CONTROLS)
    if saving.hours is None and controls < needed:
        return _too_few(controls, needed, control_share)
    if saving.hours is None:
        return say("saving-too-early")
    verdict = say(f"saving-{saving.verdict}")
    if saving.value is None or saving.high is None:
        return say("saving-not-reached", verdict=verdict, hours=saving.hours)
    shares = {end: _less_or_more(getattr(saving, end)) for end in ("value", "low", "high")}
    return say("saving-measured", verdict=verdict, hours=saving.hours, **shares)


def forecast_reason(forecast: Forecast | None, figures: Measurement) -> str:
    """Say how many more hours the target F1 needs."""
    if forecast is None:
        return say("target-unset")
    is_open = forecast.verdict == "range" and forecast.high is None
    code = "target-open-range" if is_open else f"target-{forecast.verdict}"
    return say(code, forecast=forecast, rest=figures.hours_left)


def hours_to_come(figures: Measurement) -> Finding:
    """Say how long people would need for all the unlabelled tasks."""
    if figures.hours_left is None:
        return finding("rest-unknown")
    is_done = not (figures.unlabelled or figures.hours_left)
    return finding("rest-none" if is_done else "rest", hours=figures.hours_left)


def _too_few(controls: int, needed: int, control_share: float, by: str = "") -> str:
    """Say that a figure needs more controls, or that none are being drawn."""
    code = "few-controls" if control_share else "no-controls"
    return say(code, controls=controls, needed=needed, by=by)


def _less_or_more(saved_share: float | None) -> str:
    """Put a saved share into words, as less time or more. None is an open end of its range."""
    if saved_share is None:
        return say("saving-unbounded")
    return say("saving-less" if saved_share >= 0 else "saving-more", share=abs(saved_share))
