"""The hours until all labels of a corpus are good, the proof of it, and how often that holds."""

import json
from collections import Counter
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import fmean

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import defaults, teams
from benchmarks.corpora import Corpora
from benchmarks.defaults import SEEDS
from benchmarks.kept import kept
from benchmarks.people import LEAD, news
from benchmarks.tables import markdown
from benchmarks.teams import FLAWLESS, NEVER_MISLED, Crowd, Watched
from labelthrift.core.scores import MARKED, PREDICTED, f1_of
from labelthrift.core.selections import AUTO, WorkFilter
from labelthrift.core.values import Answer, Judgement, Task
from labelthrift.evaluation import team
from labelthrift.evaluation.audit import Audit, Snapshot, open_audit, updated
from labelthrift.evaluation.audit_plan import cheapest_way, sample_size
from labelthrift.evaluation.held_out import HeldOut
from labelthrift.evaluation.measure import with_rest
from labelthrift.evaluation.proof import risk_after
from labelthrift.evaluation.records import Measurement
from labelthrift.evaluation.statement import share_right
from labelthrift.evaluation.watch import with_team
from labelthrift.labels.decisions import Decisions, Review
from labelthrift.learners.inference import Predictions
from labelthrift.simulation.goal_cost import hours_to_goal, true_counts
from labelthrift.simulation.reactions import Habits
from labelthrift.simulation.scenario import Scenario
from labelthrift.simulation.splits import Split
from labelthrift.simulation.team import Member, Team

GOAL = 0.95
# For each corpus, its file of an LLM's recorded labels and that LLM.
CORPORA = {"news": ("news", "ChatGPT"), "bc5cdr": ("bc5cdr", "UniNER"), "banking77": None}
CROWD_MINUTES = 120
LEAD_MINUTES = 30
# So many projects audit again and again, up to so many times.
PROJECTS = 400
MOST_TRIES = 20


class WithGoal(Watched):
    """A project with a goal for all its labels, whose lead does nothing but audit."""

    is_mending = True

    def __init__(self, *arguments):
        self.reviews = {}
        super().__init__(*arguments)
        self.settings = replace(self.settings, has_lead=True)

    def step(self, until_minutes: float = np.inf) -> None:
        for _ in range(self.batch):
            if self.queue() and self.seconds < 60 * until_minutes:
                self.next_task()
        self.run_round()
        self.estimate()

    def estimate(self) -> None:
        """Measure the team and the corpus, without the curves and the savings."""
        log = self.log()
        seconds = team.task_seconds(log)
        figures = Measurement(
            hours=self.seconds / 3600, hours_left=seconds[log.rest].mean() * log.unlabelled / 3600
        )
        figures = with_team(figures, log, self.state.spot_checked)
        self.follow(with_rest(figures, [HeldOut(log, log.questions[0])], seconds))
        mends = {mend.task: mend.additions for mend in self.figures.mends if self.is_mending}
        self.settings = replace(self.settings, mends=mends)
        self.run_round()

    def waiting_checks(self) -> list[int]:
        counts = Counter(work.task_id for work in self.submitted)
        return [
            task for task in (*super().waiting_checks(), *self.state.prefilled) if counts[task] == 1
        ]

    def answer(self, who: int, task: int, shown: tuple) -> Judgement:
        blank = super().answer(who, task, shown)
        if task not in self.state.prefilled or task in self.figures.spot_checks:
            return blank
        self.reviews[task] = Review(doubted=self.done[task].id)
        habits = self.people[who].habits if self.people else Habits()
        return habits.react(blank, self.state.prefilled[task], self.split, self.settings.seed)

    def follow(self, figures: Measurement) -> None:
        self.figures = figures
        decisions = Decisions(
            LEADS, reviews=self.reviews, unread=set(figures.unread), sureness=figures.sureness
        )
        self.annotations = decisions.applied_to(self.submitted)

    def audit(self, minutes: float, failures: int) -> tuple[Audit, float]:
        """Have the lead work a whole audit. Also gives the true F1 of the labels afterwards."""
        split = self.split

        def model_answers(tasks: list[int]) -> dict:
            found = Predictions(self.models, split.pool.select(split.pool.rows(tasks))).answers()
            return dict(zip(tasks, found, strict=True))

        def snapshot() -> Snapshot:
            return Snapshot(self.annotations, dict.fromkeys(split.gold, 0), split.questions, None)

        size = sample_size(self.figures.corpus, minutes)
        audit = open_audit(snapshot(), [LEAD], size, failures, self.seconds, model_answers)
        unlabelled = audit.sample.keys() - self.done.keys()
        self.state = replace(self.state, random_tasks=(*self.state.random_tasks, *unlabelled))
        for task in audit.waiting:
            given = Team((Member(),), split, LEAD + self.settings.seed).answer(split.gold[task], ())
            self.seconds += given.lead_time
            given = replace(
                given, id=len(self.submitted) + 1, annotator=LEAD, submitted_at=self.seconds
            )
            self.submitted.append(given)
            self.done.setdefault(task, given)
        self.follow(self.figures)
        audit = updated(
            audit, snapshot(), lambda tasks: [Task(task, split.texts[task]) for task in tasks]
        )
        return audit, true_f1(self)


class CrowdWithGoal(WithGoal, Crowd):
    """A mend is another worker's real annotation, changed by simulated reactions to the labels."""


LEADS = WorkFilter.parse([str(LEAD)])


def true_f1(run: Watched) -> float:
    return float(f1_of(true_counts(run).sum(axis=0)))


@cache
def scenario_of(corpora: Corpora, name: str) -> Scenario:
    return (
        teams.scenario_of(corpora, name)
        if name == "news"
        else defaults.scenario_of(corpora, name, AUTO)
    )


def flawless(kind: type[Watched], corpora: Corpora, name: str, seed: int) -> Watched:
    scenario = scenario_of(corpora, name)
    return kind(scenario, scenario.splits[0], (FLAWLESS, FLAWLESS), seed)


def blank_work(split: Split, seed: int) -> dict[int, Judgement]:
    return {
        task: Team((Member(),), split, seed).answer(gold, ()) for task, gold in split.gold.items()
    }


def each_seed(name: str, run) -> list:
    with threadpool_limits(1):
        return [kept(f"{name} {seed}", partial(run, seed)) for seed in range(SEEDS)]


def hours_with_us(corpora: Corpora, name: str, seed: int) -> float:
    run = flawless(Watched, corpora, name, seed)

    def one_batch() -> None:
        for _ in range(run.batch):
            run.next_task()
        run.run_round()
        run.watch()

    return hours_to_goal(run, GOAL, one_batch)


def hours_after_an_llm(corpora: Corpora, name: str, seed: int) -> float:
    """Flawless people correct the LLM's labels in the order of the file."""
    split = scenario_of(corpora, name).splits[0]
    file, llm = CORPORA[name]
    lines = (corpora.folder / f"llm/{file}.jsonl").read_text().splitlines()
    counts, seconds = [], []
    for (task, blank), row in zip(
        blank_work(split, seed).items(), map(json.loads, lines), strict=True
    ):
        shown = spans_of_tags(split.texts[task], row["tokens"], row["llm"].get(llm) or ())
        assert spans_of_tags(split.texts[task], row["tokens"], row["gold"]) == blank.said
        counts.append((len(shown & blank.said), len(shown), len(blank.said)))
        seconds.append(
            (NEVER_MISLED.react(blank, shown, split, seed) if shown else blank).lead_time
        )
    counts = np.array(counts)
    corrected = counts.sum(axis=0) + (counts[:, [MARKED]] - counts).cumsum(axis=0)
    return np.cumsum(seconds)[(f1_of(corrected) >= GOAL).argmax()] / 3600


def spans_of_tags(text: str, tokens: list[str], tags: list[str]) -> set[Answer]:
    spans, end, last = [], 0, "O"
    for token, tag in zip(tokens, tags, strict=False):
        start = text.index(token, end)
        end = start + len(token)
        if tag[0] == "I" and tag[2:] == last[2:]:
            start = spans.pop().about[0][0]
        if tag != "O":
            spans.append(Answer(((start, end),), tag[2:]))
        last = tag
    return set(spans)


def hours_by_hand(corpora: Corpora, name: str) -> float:
    split = scenario_of(corpora, name).splits[0]
    return (
        fmean(
            sum(work.lead_time for work in blank_work(split, seed).values())
            for seed in range(SEEDS)
        )
        / 3600
    )


def hours_table(corpora: Corpora) -> str:
    rows = []
    for name, llm in CORPORA.items():
        by_hand = hours_by_hand(corpora, name)
        ours = each_seed(f"hours to goal {name}", partial(hours_with_us, corpora, name))
        theirs = llm and fmean(hours_after_an_llm(corpora, name, seed) for seed in range(SEEDS))
        rows.append(
            (
                f"{name}, {len(scenario_of(corpora, name).splits[0].gold):,} tasks",
                f"{by_hand:.1f}",
                f"{theirs:.1f} ({llm[1]})" if llm else "",
                f"{fmean(ours):.1f} ({min(ours):.1f} to {max(ours):.1f})",
                f"{fmean(ours) / by_hand:.0%}",
                f"{theirs / fmean(ours):.1f}" if llm else "",
            )
        )
        print(rows[-1], flush=True)
    columns = (
        "By hand",
        "Correcting an LLM",
        "**labelthrift**",
        "Of those by hand",
        "Times as fast as the LLM's",
    )
    return markdown((f"Hours to {GOAL}", *columns), rows)


@dataclass(frozen=True)
class Proof:
    hours: float
    audit_hours: float
    audits: int
    true_f1: float
    holds: list[bool]  # for each audit, whether its range held the truth
    foretold: float | None  # the hours in all, as they were forecast after the first hour


def proven(corpora: Corpora, seed: int) -> Proof:
    """The team follows the advice: it labels until an audit is advised, and again if that fails."""
    run = flawless(WithGoal, corpora, "news", seed)
    holds, audit_seconds, foretold = [], 0.0, None
    while True:
        run.step()
        way = run.figures.corpus and cheapest_way(run.figures.corpus, GOAL, len(holds))
        if way and foretold is None and run.seconds >= 3600:
            foretold = run.seconds / 3600 + way.hours + way.audit_hours
        if way and not way.hours:
            began = run.seconds
            audit, truth = run.audit(60 * way.audit_hours, len(holds))
            audit_seconds += run.seconds - began
            f1 = audit.statement.whole.f1
            holds.append(f1.low <= truth <= f1.high)
            if audit.shows(GOAL):
                return Proof(
                    run.seconds / 3600, audit_seconds / 3600, len(holds), truth, holds, foretold
                )
            run.run_round()


def audited_table(corpora: Corpora) -> str:
    runs = each_seed("audited news", partial(proven, corpora))
    hours = [run.hours for run in runs]
    truths = [run.true_f1 for run in runs]
    holds = [held for run in runs for held in run.holds]
    rows = {
        "Hours in all": f"{fmean(hours):.1f} ({min(hours):.1f} to {max(hours):.1f})",
        "Of those by hand": f"{fmean(hours) / hours_by_hand(corpora, 'news'):.0%}",
        "As foretold after an hour": f"{fmean(run.foretold for run in runs):.1f}",
        "Hours of audits": f"{fmean(run.audit_hours for run in runs):.1f}",
        "Audits in each run": ", ".join(str(run.audits) for run in runs),
        "Their ranges that hold": f"{sum(holds)} of {len(holds)}",
        "True F1 of the delivered labels": f"{min(truths):.3f} to {max(truths):.3f}",
    }
    return markdown((f"To an audited {GOAL} on news", "Measured"), rows.items())


def crowd_run(corpora: Corpora, is_mending: bool, seed: int) -> tuple:
    run = CrowdWithGoal(*news(corpora), (), seed)
    run.is_mending = is_mending
    while run.seconds < 60 * CROWD_MINUTES:
        run.step(CROWD_MINUTES)
    before = true_f1(run)
    audit, truth = run.audit(LEAD_MINUTES, 0)
    return before, truth, audit.statement.whole.f1, len(run.reviews)


def crowd_table(corpora: Corpora) -> str:
    rows = []
    for is_mending in (False, True):
        runs = each_seed(f"crowd audited {is_mending}", partial(crowd_run, corpora, is_mending))
        before, truths, ranges, mended = zip(*runs, strict=True)
        holding = sum(f1.low <= truth <= f1.high for f1, truth in zip(ranges, truths, strict=True))
        rows.append(
            (
                "with mends" if is_mending else "without",
                f"{fmean(mended):.0f}",
                f"{fmean(before):.3f} ({min(before):.3f} to {max(before):.3f})",
                f"{fmean(truths):.3f}",
                f"{holding} of {SEEDS}",
                f"{fmean(f1.high - f1.low for f1 in ranges):.3f}",
            )
        )
        print(rows[-1], flush=True)
    columns = "Tasks mended", "F1 of all labels", "After the audit", "Its range holds", "Its width"
    return markdown(("", *columns), rows)


def repeated_audits(corpora: Corpora) -> str:
    """An endless project has a real one's errors after an hour, and a goal just above its F1."""
    rows = []
    for name in ("news", "banking77"):
        run = flawless(Watched, corpora, name, 0)
        with threadpool_limits(1):
            run.work_until(60, is_watched=False)
        counts = true_counts(run)
        truth = float(f1_of(counts.sum(axis=0)))
        chance = np.random.default_rng(0)
        for size in (50, 200):
            passed, holds = 0, []
            for _ in range(PROJECTS):
                samples = (
                    counts[chance.integers(len(counts), size=size)] for _ in range(MOST_TRIES)
                )
                found = [
                    share_right(
                        sample, np.zeros(3), (PREDICTED, MARKED), 10**9, 0, risk_after(failures)
                    )
                    for failures, sample in enumerate(samples)
                ]
                passed += any(f1.low > truth for f1 in found)
                holds.append(found[0].low <= truth <= found[0].high)
            rows.append(
                (f"{name}, at {truth:.3f}", size, f"{passed / PROJECTS:.1%}", f"{fmean(holds):.0%}")
            )
    return markdown(
        ("", "Tasks in an audit", "Projects ever told that they passed", "The first range holds"),
        rows,
    )
