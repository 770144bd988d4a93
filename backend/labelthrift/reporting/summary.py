"""The answers that a manager reads first. The dashboard, `status` and the report show these."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from labelthrift.core.questions import TaskType
from labelthrift.evaluation.forecast import gain_of_next_hour, surest_curve
from labelthrift.evaluation.records import Estimate
from labelthrift.findings import Finding, finding, say
from labelthrift.options import OFF
from labelthrift.reporting.advice import NEGLIGIBLE, advice
from labelthrift.reporting.figures import by_whom, hours_to_come

if TYPE_CHECKING:
    from labelthrift.reporting.status import Status


@dataclass(frozen=True)
class Summary:
    corpus: Finding
    quality: Finding
    next_hour: Finding
    advice: Finding
    hours_spared: dict[str, float]  # by "order", "suggestions", "hand-over", and in all by "corpus"
    spared_reason: str
    rest_reason: str  # how long people will need for the rest

    def by_question(self, job: TaskType | None) -> dict[str, Finding]:
        """Put the manager's questions to their answers. Without a `job`, no model is trained."""
        return {
            "Where do the labels stand?": self.corpus,
            "What should I do now?": self.advice,
            "How good is the model?": self.quality,
            "What will the next hour bring?"
            if job
            else "How long will the rest take?": self.next_hour,
        }


def summary_of(now: "Status") -> Summary:
    """Answer the manager's first questions from the project's status."""
    gain = None if now.is_outdated else gain_of_next_hour(now.measured)
    spared = _hours_spared(now)
    spared_reason = _spared(spared) or say("spared-unknown")
    if now.corpus:
        recorded = sum(person.recorded_hours for person in now.measured.people)
        in_all = max(now.corpus.hours_by_hand - now.corpus.hours_spent, 0)
        spared_reason = say(
            "spared-in-all" if recorded > now.corpus.hours_spent / 2 else "spared-assumed",
            hours=in_all,
            corpus=now.corpus,
            parts=_spared(spared),
        )
        spared["corpus"] = in_all
    return Summary(
        corpus=_corpus(now, spared.get("corpus")),
        quality=_quality(now),
        next_hour=_next_hour(now, gain),
        advice=advice(now, gain),
        hours_spared=spared,
        spared_reason=spared_reason,
        rest_reason=_rest(now),
    )


def _corpus(now: "Status", spared: float | None) -> Finding:
    """Say how good all labels are: as an audit has shown, or else as far as can be estimated."""
    audit = now.audit
    if now.corpus is None:
        return finding(
            "corpus-too-early" if now.questions or not now.is_read else "corpus-no-model",
            needed=now.measured.needed(),
        )
    if audit and audit.state == "done" and audit.f1 is not None:
        whom = say(f"against-{audit.by}")
        return finding("corpus-audited", whom=whom, audit=audit, spared=spared, measure=now.measure)
    return finding(
        "corpus-estimated" if now.measured.unlabelled else "corpus-by-hand",
        corpus=now.corpus,
        spared=spared,
        measure=now.measure,
        tasks=now.measured.unlabelled,
    )


def _about(now: "Status") -> str:
    """Name the first question, which the first screen is about, if there are several."""
    return f'For "{now.questions[0].control}": ' if now.questions[1:] else ""


def _quality(now: "Status") -> Finding:
    """Say how good the model is, by the surest figures that there are."""
    figures = now.measured
    if not now.questions:
        return finding("quality-no-model" if now.is_read else "quality-unread")
    curve = surest_curve(figures)
    audit = now.audit
    if (
        not curve
        and audit
        and audit.state == "done"
        and audit.statement
        and audit.statement.model.f1
    ):
        whom = say(f"against-{audit.by}")
        return finding(
            "quality-audited", model=audit.statement.model, measure=now.measure, whom=whom
        )
    if not curve:
        work_f1 = figures.questions and figures.questions[0].work_f1
        return finding(
            "quality-too-early" if now.control_share else "quality-no-controls",
            about=_about(now),
            controls=figures.controls,
            needed=figures.needed(),
            by=by_whom(figures),
            first_look=say("first-look", f1=work_f1) if work_f1 else "",
        )
    point = curve[-1]
    on_controls = curve is figures.curve
    against_lead = on_controls and figures.against_lead
    code = "means-agreement" if None in (point.precision, point.recall) else "means-found-and-right"
    meaning = say(
        "means-same-answer" if now.questions[0].exclusive else code,
        point=point,
        whom="the lead" if against_lead else "your team",
        tasks=f"{figures.controls:,} random tasks"
        if on_controls
        else f"{figures.test_tasks:,} test tasks",
    )
    code = "quality-against-lead" if against_lead else "quality-as-floor"
    return finding(code, about=_about(now), meaning=meaning, f1=point.f1)


def _next_hour(now: "Status", gain: Estimate | None) -> Finding:
    """Say what the next hour of labelling will bring, where `gain` is its expected F1."""
    if not (now.has_queue and now.is_live) or now.state == OFF:
        return finding("next-nothing")
    if not now.questions:
        return hours_to_come(now.measured)
    if now.is_outdated:
        return finding("figures-outdated")
    if gain is None:
        return finding("next-settled" if now.is_settled else "next-unknown")
    left = now.measured.hours_left
    work = "One more hour of labelling" if left is None or left >= 1 else "Labelling the rest"
    code = "next-gain" if gain.value >= NEGLIGIBLE else "next-little"
    code = "next-flat" if gain.high < NEGLIGIBLE else code
    return finding(code, about=_about(now), work=work, gain=gain.value)


def _rest(now: "Status") -> str:
    """Say how long people will need for the tasks that are theirs to label."""
    figures = now.measured
    if now.deleted:
        return say("rest-deleted")
    if not (now.handed_over and figures.hours_left):
        return hours_to_come(figures).text
    if now.connected and now.state != OFF and not now.has_queue:
        return say("rest-with-model")
    if now.promise.confidence is None:
        return say("rest-with-outdated-model", rest=hours_to_come(figures))
    return say("rest-of-people", hours=max(figures.hours_left - now.promise.hours, 0))


def _hours_spared(now: "Status") -> dict[str, float]:
    """Gather the hours by what has spared them. Each counts once it is clearly a gain or a loss."""
    order = now.measured.saving
    suggested = now.measured.by_suggestions
    spared = {}
    if order.verdict in ("saved", "lost") and order.value is not None and order.hours:
        spared["order"] = order.value * order.hours
    if suggested.share and suggested.hours and suggested.share.low * suggested.share.high > 0:
        spared["suggestions"] = suggested.hours
    if now.handed_over and now.promise.confidence is not None and not now.corpus_f1:
        spared["hand-over"] = now.promise.hours
    return spared


def _spared(hours: dict[str, float]) -> str:
    """Say how many hours each source has spared or lost."""
    return " ".join(
        say("spared" if gain >= 0 else "lost", hours=abs(gain), source=say(f"by-{name}"))
        for name, gain in hours.items()
    )
