"""What suggestions save, and what they cost where simulated annotators trust them."""

from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean

from threadpoolctl import threadpool_limits

from benchmarks.corpora import Corpora
from benchmarks.defaults import CONTROL_SHARE, SEEDS, scenario_of
from benchmarks.kept import kept
from benchmarks.tables import markdown
from labelthrift.core.selections import AUTO
from labelthrift.core.values import NOTHING_OFFERED, Judgement
from labelthrift.evaluation.records import Estimate
from labelthrift.evaluation.time_spared import time_spared
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.simulation import reactions
from labelthrift.simulation.annotators import ANNOTATORS
from labelthrift.simulation.curves import Curve, time_saved
from labelthrift.simulation.replay import Pace, Replay, played
from labelthrift.simulation.scenario import Scenario
from labelthrift.simulation.splits import Split
from labelthrift.simulation.team import Team
from labelthrift.suggestions.records import Suggest

# With each one's encoder and minutes.
CASES = {"wikigold": (AUTO, 60), "bc5cdr": (AUTO, 60), "banking77": (AUTO, 30)}
POOR_CASE = {"wnut17": (None, 60)}
BATCH = 20


@dataclass(frozen=True)
class Outcome:
    curve: Curve
    label_f1: float  # of the annotations against the gold labels
    assisted: float  # the share of the annotations that started from suggestions
    true_saving: float | None  # on those
    saving: Estimate | None  # as the dashboard has it


def outcome(
    scenario: Scenario, annotator: str, suggest: Suggest, minutes: int, seed: int
) -> Outcome:
    (split,), person = scenario.splits, ANNOTATORS[annotator]
    settings = replace(
        scenario.settings,
        seed=seed,
        control_share=CONTROL_SHARE,
        suggest=suggest,
        least_depth=BATCH,
    )
    team = Team(person.team, split, seed) if person.team else None
    with threadpool_limits(1):
        replay = Replay(split, settings, person.work(split, seed), team, person.habits)
        curve = played(replay, Pace(BATCH, seconds=60 * minutes)).curve
        log = WorkLog(split.pool, replay.annotations, settings, replay.state)
    assisted = [each for each in replay.annotations if each.assisted]
    return Outcome(
        curve,
        _label_f1(split, replay.annotations),
        len(assisted) / len(replay.annotations),
        true_saving(split, assisted) if assisted else None,
        time_spared(log).share,
    )


def outcomes(corpora: Corpora, name: str, annotator: str, suggest: Suggest) -> list[Outcome]:
    encoder, minutes = (CASES | POOR_CASE)[name]

    def one(seed: int) -> Outcome:
        return outcome(scenario_of(corpora, name, encoder), annotator, suggest, minutes, seed)

    key = f"suggestions {name} {annotator} {suggest}"
    return [kept(f"{key} {seed}", partial(one, seed)) for seed in range(SEEDS)]


def study_row(corpora: Corpora, name: str) -> tuple[str, ...]:
    encoder, minutes = (CASES | POOR_CASE)[name]
    blank, aided = (outcomes(corpora, name, "study", it) for it in (Suggest.NONE, Suggest.AUTO))
    saved = time_saved([it.curve for it in aided], [it.curve for it in blank], 60 * minutes)
    measured = [(it.saving, it.true_saving) for it in aided if it.saving]
    return (
        f"{name}{'' if encoder else ', no encoder'}, {minutes} min",
        f"{_final(blank):.3f} → {_final(aided):.3f}",
        "not reached" if saved is None else f"{saved:.0%}",
        " → ".join(f"{fmean(it.label_f1 for it in own):.3f}" for own in (blank, aided)),
        f"{fmean(it.assisted for it in aided):.0%}",
        f"{fmean(it.true_saving or 0 for it in aided):.0%}",
        f"{sum(it.low <= truth <= it.high for it, truth in measured)} of {len(measured)}",
    )


def as_in_the_study(corpora: Corpora) -> str:
    columns = "F1", "**Time saved to the same F1**", "Labels' F1", "Tasks with suggestions"
    rows = [study_row(corpora, name) for name in CASES | POOR_CASE]
    return markdown(("", *columns, "Saved on those", "The dashboard's interval holds that"), rows)


def _final(own: list[Outcome]) -> float:
    return fmean(each.curve[-1].f1 for each in own)


def _label_f1(split: Split, annotations: list[Judgement]) -> float:
    pairs = [({*it.marks}, {*split.gold[it.task_id].marks}) for it in annotations]
    return 2 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs)


def true_saving(split: Split, assisted: list[Judgement]) -> float:
    """By the simulation's own formula, without its noise."""
    blank = (replace(each, offered=NOTHING_OFFERED) for each in assisted)
    seconds = (sum(reactions.seconds_for(it, split) for it in own) for own in (assisted, blank))
    return 1 - next(seconds) / next(seconds)
