"""The one best thing for a manager to do now."""

from typing import TYPE_CHECKING

from labelthrift.core.thresholds import checks_needed
from labelthrift.evaluation.audit_plan import cheapest_way
from labelthrift.evaluation.forecast import surest_curve
from labelthrift.evaluation.records import Corpus, Estimate
from labelthrift.findings import Finding, finding, say
from labelthrift.options import OFF

if TYPE_CHECKING:
    from labelthrift.reporting.status import Status

# Once predictions have settled, an hour that adds less F1 than this is not worth it.
WORTH_AN_HOUR = 0.02
# An hour that certainly adds less than this is not worth it, whether they have settled or not.
NEGLIGIBLE = 0.005
# A lead is advised from this many annotations on, when the team's habits show.
WORK_BEFORE_LEAD = 100
# A hand-over is advised if it spares at least this many hours.
WORTH_HANDING_OVER = 0.25


def advice(now: "Status", gain: Estimate | None) -> Finding:
    """Choose the one best thing to do. If that is to label long texts, passages are better.

    `now` is the project's status, and `gain` is the F1 that the next hour is expected to add.
    """
    advised = _most_urgent(now, gain)
    if advised.action == "go-on" and now.passages:
        return finding("label-passages", project=now.passages)
    is_early = 2 * now.annotations < now.tasks
    return finding("split") if advised.action == "go-on" and now.may_split and is_early else advised


def _most_urgent(now: "Status", gain: Estimate | None) -> Finding:
    """Try the cases from the most urgent on."""
    if code := _obstacle(now):
        return finding(code, project=now.project)
    if now.audit and now.audit.passed:
        return finding("ship-audited", goal=now.corpus_f1)
    if now.audit and now.audit.state == "open":
        return finding("finish-audit", progress=now.audit.sentences[0])
    reason_to_stop = "" if now.corpus_f1 else _reason_to_stop(now, gain)
    if now.concerns:
        return finding("talk", besides=reason_to_stop)
    if warnings := now.found("warning"):
        return finding("check-warning", warning=warnings[0])
    if now.corpus_f1 and now.corpus:
        return _towards_the_goal(now, now.corpus, now.corpus_f1)
    if not now.has_queue:
        return _at_the_end(now)
    if not now.questions:
        return finding("go-on", reason=say("because-no-model"))
    if reason_to_stop:
        return finding("stop", reason=reason_to_stop)
    if now.promise.hours >= WORTH_HANDING_OVER and not (now.hand_over or now.corpus_f1):
        return finding("hand-over", promise=now.promise)
    if reason := _reason_for_lead(now):
        return finding("lead", reason=reason)
    if now.forecast and now.forecast.verdict == "not-within-pool":
        return finding("rethink-target", f1=now.forecast.f1)
    return finding("go-on", reason=_reason_to_go_on(now, gain))


def _obstacle(now: "Status") -> str | None:
    """Give the code of the advice for a project in which no labelling is being guided."""
    if now.deleted:
        return "take-deleted"
    if now.state == "error":
        return "repair"
    if not now.connected:
        return "take-disconnected"
    if now.state == OFF:
        return "choose-strategy"
    return "wait-for-reading" if now.state == "starting" or not now.is_read else None


def _towards_the_goal(now: "Status", corpus: Corpus, goal: float) -> Finding:
    """Advise on the cheapest way to labels that an audit shows to have this F1."""
    if now.is_outdated:
        return finding("go-on", reason=say("figures-outdated"))
    llm = now.llm
    if llm and llm.f1 and llm.f1.low >= goal and llm.texts - llm.failed >= now.measured.unlabelled:
        return finding("audit-llm", goal=goal, f1=llm.f1)
    way = cheapest_way(corpus, goal, now.failed_audits)
    best = max(stage.f1 for stage in corpus.stages)
    if way and not way.hours:
        return finding("audit-now", goal=goal, way=way)
    if corpus.at_best < goal:
        return finding("goal-out-of-reach", goal=goal, best=best)
    if not now.has_queue:
        return finding("goal-needs-checks", goal=goal, corpus=corpus)
    if way is None and best >= goal and not corpus.is_corrected:
        return finding("lead", reason=say("because-agreement", goal=goal))
    code = "because-goal-ahead" if way else "because-goal-unclear"
    return finding("go-on", reason=say(code, goal=goal, way=way, best=best))


def _at_the_end(now: "Status") -> Finding:
    """Advise on a project that has no task left in its queues."""
    if not (now.annotations or now.handed_over):
        return finding("add-tasks")
    if now.lead and (reason := _reason_for_lead(now)):
        return finding("lead", reason=reason)
    return finding("wait-for-handover" if now.may_reopen else "stop-at-end")


def _reason_to_stop(now: "Status", gain: Estimate | None) -> str:
    """Say why labelling can stop, or give "" if it should go on.

    A target decides, if there is one. A lead who has hardly begun may still change much.
    """
    if _left_for_lead(now):
        return ""
    is_single = len(now.questions) == 1
    if now.forecast and now.forecast.verdict == "reached" and (is_single or now.is_settled):
        return say("because-target", f1=now.forecast.f1)
    if now.forecast and (now.control_share or surest_curve(now.measured)):
        return ""
    if now.is_settled and (gain is None or gain.value < WORTH_AN_HOUR):
        return say("because-settled")
    return say("because-flat") if is_single and gain and gain.high < NEGLIGIBLE else ""


def _reason_for_lead(now: "Status") -> str:
    """Say why a lead should check the team's work now, or give "" if there is no need."""
    if now.annotations < now.measured.needed(WORK_BEFORE_LEAD):
        return ""
    people = sum(annotator.annotations > 0 for annotator in now.annotators)
    return say("because-no-lead") if people > 1 and not now.lead else _left_for_lead(now)


def _left_for_lead(now: "Status") -> str:
    """Say what a lead must still do. With one, F1 counts only the controls that they labelled."""
    if not now.lead:
        return ""
    by_lead = sum(annotator.annotations for annotator in now.annotators if annotator.lead)
    figures = now.measured
    if by_lead < (needed := checks_needed(figures.task_worth)):
        return say("because-few-checks", tasks=by_lead, needed=needed)
    if figures.controls < min(figures.needed(), now.controls):
        return say("because-few-controls", controls=figures.controls, needed=figures.needed())
    return ""


def _reason_to_go_on(now: "Status", gain: Estimate | None) -> str:
    """Say why more labelling is worthwhile, or why that cannot be told yet."""
    if now.forecast and now.forecast.verdict == "range":
        return now.forecast_reason
    if now.forecast or now.corpus_f1:
        return say("because-target-unknown")
    return say("because-learning" if gain else "because-unknown")
