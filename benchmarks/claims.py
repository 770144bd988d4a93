"""Whether each range, chance and concern is as true as it says, over a grid of simulated teams."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from statistics import fmean

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.corpora import Corpora
from benchmarks.kept import kept
from benchmarks.suggestions import true_saving
from benchmarks.tables import markdown
from benchmarks.teams import CAREFUL_TEAMS, CROWD, GOOD_TASKS, PROJECTS, TEAMS, Watched
from labelthrift.core.scores import f1_of
from labelthrift.core.values import Judgement
from labelthrift.evaluation.forecast import gain_of_next_hour
from labelthrift.evaluation.records import Estimate, Measurement
from labelthrift.evaluation.saving import Race
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.labels.resolve import resolve
from labelthrift.simulation.goal_cost import true_counts
from labelthrift.simulation.scores import Scorer

# A run is looked at after these minutes. The last costs most, so only two teams a project have it.
MINUTES = 15, 60, 240
LONG_RUNS = {"news": (0, 10), "posts": (2, 8), "documents": (6, 8), "classes": (1, 9)}
FIGURES = (
    "all labels",
    "F1, as a floor",
    "quality",
    "the order's saving",
    "suggestions' saving",
    "the next hour",
)
SURE = 0.9
# A truth that lies this near to a range is inside it, as the pages round to two digits.
ROUNDING = 0.005
# For each kind of trouble, the project and the team in which it is watched for.
NAMING = {
    "stops reading": ("news", "one of three stops reading"),
    "misses a third": ("news", "one of three misses a third"),
    "swaps two fifths of the classes": ("classes", "one of four swaps labels"),
}
NAMING_SEEDS = 6
LONGEST_WATCH = 100


@dataclass
class Look:
    project: str
    team: str
    minutes: int
    # For each figure, its ranges with their truths. A range is None where it was withheld.
    ranges: dict[str, list[tuple[Estimate | None, float]]] = field(default_factory=dict)
    sure_rows: list[bool] = field(default_factory=list)  # whether each was really wrong
    has_concern: bool = False  # at any time so far
    right_left_out: int = 0
    wrong_left_out: int = 0
    checking_share: float = 0.0


def f1_against_gold(run: Watched, work: Iterable[Judgement]) -> float:
    pairs = [(own.said, run.split.gold[own.task_id].said) for own in work]
    answers = sum(len(given) + len(gold) for given, gold in pairs)
    return 2 * sum(len(given & gold) for given, gold in pairs) / answers if answers else 1.0


def true_saving_of_order(log: WorkLog, test: Scorer) -> float:
    """The truth is interpolated, so that it does not share the estimate's smoothing."""
    race = Race(log)
    at_random, chosen = race.models()
    goal = fmean(test.f1(model) for model in at_random)
    curve = np.maximum.accumulate([test.f1(model) for model in chosen])
    seconds = np.exp(np.interp(goal, curve, np.log(race.chosen_seconds), right=np.inf))
    return float(1 - seconds / race.random_seconds)


def look_at(run: Watched, figures: Measurement, look: Look) -> None:
    f1 = figures.f1 and replace(figures.f1, high=1)
    look.ranges["F1, as a floor"] = [(f1, run.point().f1)]
    corpus = figures.corpus and Estimate(figures.corpus.f1, figures.corpus.low, figures.corpus.high)
    look.ranges["all labels"] = [(corpus, float(f1_of(true_counts(run).sum(axis=0))))]
    look.ranges["quality"] = [
        (
            person.quality,
            f1_against_gold(run, (own for own in run.submitted if own.owner == person.id)),
        )
        for person in figures.people
    ]
    saving = figures.saving
    look.ranges["the order's saving"] = [(None, 0)]
    if saving.verdict != "too-early":
        low, high = (-float("inf") if end is None else end for end in (saving.low, saving.high))
        truth = true_saving_of_order(run.log(), run.split.test)
        look.ranges["the order's saving"] = [(Estimate(0, low, high), truth)]
    share = figures.by_suggestions.share
    assisted = [
        own
        for own in run.submitted
        if own.assisted and (own.owner, own.task_id) not in run.not_read
    ]
    # The formula of the truth does not know of people who take a fixed time for some tasks.
    if not any(person.seconds_to_accept for person in run.people.values()):
        look.ranges["suggestions' saving"] = [
            (share, true_saving(run.split, assisted) if share else 0)
        ]

    table = resolve(run.annotations)
    is_right = {task: row.counting.said == run.split.gold[task].said for task, row in table.items()}
    look.sure_rows = [not is_right[row.task] for row in figures.recheck if row.chance >= SURE]
    left_out = [is_right[task] for task, row in table.items() if not row.is_usable]
    look.right_left_out = sum(left_out)
    look.wrong_left_out = len(left_out) - sum(left_out)
    look.checking_share = run.checking_seconds / run.seconds


def looks_at(corpora: Corpora, project: str, team: str, seed: int, is_long: bool) -> list[Look]:
    run = Watched.of(corpora, project, team, seed)
    looks = {minutes: Look(project, team, minutes) for minutes in MINUTES[: 3 if is_long else 2]}
    gains = {}
    for minutes in sorted({*looks, *(minutes + 60 for minutes in looks)}):
        if (
            minutes in looks
            or any(start + 60 == minutes for start in gains)
            or minutes < max(looks)
        ):
            run.work_until(minutes, is_watched=minutes <= max(looks))
        if minutes - 60 in gains:
            gain, before = gains[minutes - 60]
            looks[minutes - 60].ranges["the next hour"] = [(gain, run.point().f1 - before)]
        if minutes in looks:
            figures = run.measure()
            look_at(run, figures, looks[minutes])
            looks[minutes].has_concern = run.has_named_somebody
            looks[minutes].ranges["the next hour"] = [(None, 0)]
            if gain := gain_of_next_hour(figures):
                gains[minutes] = gain, run.point().f1
    return [*looks.values()]


def all_looks(corpora: Corpora) -> list[Look]:
    """Every team works on every project, each time with another seed. The crowd has only news."""
    runs = [("news", CROWD, 0, False), ("news", CROWD, 1, False)]
    for place, project in enumerate(PROJECTS):
        for number, team in enumerate(TEAMS):
            runs.append((project, team, 20 * place + number, number in LONG_RUNS[project]))
    found = []
    for run in sorted(runs, key=lambda run: run[-1]):
        with threadpool_limits(1):
            found += kept(f"claims {run}", partial(looks_at, corpora, *run))
    return found


def holds(ranges: Iterable[tuple[Estimate | None, float]]) -> list[bool]:
    return [
        shown.low - ROUNDING <= truth <= shown.high + ROUNDING for shown, truth in ranges if shown
    ]


def _of(hits: list[bool]) -> str:
    return f"{sum(hits)} of {len(hits)}" + (f" ({fmean(hits):.0%})" if hits else "")


def figure_row(looks: list[Look], figure: str) -> tuple[str, ...]:
    def ranges(some: Iterable[Look]) -> list[tuple[Estimate | None, float]]:
        return [pair for look in some for pair in look.ranges.get(figure, ())]

    def shown(some: Iterable[Look]) -> str:
        return f"{fmean(estimate is not None for estimate, _ in ranges(some)):.0%}"

    by_team = defaultdict(list)
    for look in looks:
        by_team[look.team] += holds(ranges([look]))
    worst = min(filter(by_team.get, by_team), key=lambda team: fmean(by_team[team]), default=None)
    sentences = [look for look in looks if look.minutes == 60 and look.project in ("news", "posts")]
    return (
        figure,
        _of(holds(ranges(looks))),
        f"{_of(by_team[worst])}: {worst}" if worst else "",
        " / ".join(shown(look for look in looks if look.minutes == minutes) for minutes in MINUTES),
        shown(look for look in sentences if look.team != "one person alone" or figure != "quality"),
    )


def ranges_table(corpora: Corpora) -> str:
    looks = all_looks(corpora)
    columns = (
        "Holds",
        "In the worst team",
        "Shown after 15 / 60 / 240 min",
        "After an hour on sentences",
    )
    return markdown(("90% range", *columns), [figure_row(looks, figure) for figure in FIGURES])


def tasks_until_named(corpora: Corpora, project: str, team: str, seed: int) -> float:
    """The team is looked at after every five tasks of the person in trouble."""
    run = Watched.of(corpora, project, team, seed)
    start = 0 if run.people[1].misreads else GOOD_TASKS
    for count in range(5, start + LONGEST_WATCH + 1, 5):
        while run.counts[1] < count:
            run.next_task()
        run.run_round()
        run.watch()
        if run.figures.people[0].spells:
            return count - start
    return float("inf")


def people_table(corpora: Corpora) -> str:
    looks = all_looks(corpora)
    # Each run's last look, since a concern at any time before it counts there too.
    lasts = [
        look
        for look, later in zip(looks, [*looks[1:], looks[0]], strict=True)
        if later.minutes <= look.minutes
    ]
    rows = {
        "Rows that are called 90% likely to be wrong, and are": _of(
            [is_wrong for look in looks for is_wrong in look.sure_rows]
        ),
        "Runs without a careless member that ever get a concern": _of(
            [look.has_concern for look in lasts if look.team in CAREFUL_TEAMS]
        ),
        "Labels that a training set leaves out: right ones; wrong ones": (
            f"{sum(look.right_left_out for look in lasts)}; "
            f"{sum(look.wrong_left_out for look in lasts)}"
        ),
        "Share of the time in spot checks: mean; most": (
            f"{fmean(look.checking_share for look in lasts):.1%}; "
            f"{max(look.checking_share for look in looks):.1%}"
        ),
    }
    for trouble, case in NAMING.items():
        with threadpool_limits(1):
            counts = [
                kept(f"named {trouble} {seed}", partial(tasks_until_named, corpora, *case, seed))
                for seed in range(NAMING_SEEDS)
            ]
        listed = ", ".join(
            f"{count:.0f}".replace("inf", f"over {LONGEST_WATCH}") for count in sorted(counts)
        )
        rows[f"Own tasks until somebody who {trouble} is named"] = listed
    return markdown(("", "Measured"), rows.items())
