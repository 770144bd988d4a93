"""Simulated teams, flawless and odd, who work on a project while it is watched and checked."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache
from math import inf

import numpy as np

from benchmarks import defaults
from benchmarks.corpora import Corpora
from benchmarks.defaults import CONTROL_SHARE
from benchmarks.people import news
from labelthrift.core.questions import TaskType
from labelthrift.core.selections import AUTO
from labelthrift.core.values import Judgement
from labelthrift.evaluation.measure import measure
from labelthrift.evaluation.records import Measurement
from labelthrift.evaluation.watch import with_team
from labelthrift.evaluation.work_log import WorkLog
from labelthrift.files.reader import read_dataset
from labelthrift.labels.decisions import Decisions
from labelthrift.simulation.reactions import TRUSTING, Habits
from labelthrift.simulation.replay import Replay
from labelthrift.simulation.scenario import Scenario
from labelthrift.simulation.splits import Split
from labelthrift.simulation.team import REALISTIC, Member, Team
from labelthrift.suggestions.records import Suggest

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
PROJECTS = {
    "news": "sentences of news, RoBERTa",
    "posts": "posts of wnut17, MiniLM",
    "documents": "articles of FiNER-ORD, RoBERTa",
    "classes": "Banking77, MiniLM",
}
# A round and a look at the team come after this many tasks, or after this share more of them.
LEAST_BATCH = 20
BATCH_SHARE = 0.15
# A batch is never larger than this, and the queue is as deep.
DEPTH = 120
# Somebody who misreads the guidelines swaps this share of the labels in pairs, as 2 pairs of 10.
SWAPPED_SHARE = 0.4
# Trouble begins after this many of the person's own tasks.
GOOD_TASKS = 30
NEVER_MISLED = Habits(rescued=0, keeps=0, keeps_invented=0, overlooks=0)


@dataclass(frozen=True)
class Person:
    member: Member = field(default_factory=Member)
    habits: Habits = field(default_factory=Habits)
    later: Member | None = None  # how they work after their good tasks
    misreads: bool = False
    seconds_to_accept: float | None = None  # for a task whose suggestions are all right
    joins_after: int = 0  # of the team's tasks


FLAWLESS = Person(habits=NEVER_MISLED)
CAREFUL = Person(Member(misses=0.03, swaps=0.02))
STOPS_READING = replace(CAREFUL, later=Member(stops_reading=(0, inf)))
# No suggestion saves them from a miss, or they would miss far less than a third.
MISSES_A_THIRD = replace(CAREFUL, later=Member(misses=1 / 3), habits=Habits(rescued=0))
CAREFUL_TEAMS = {
    "two flawless people": (FLAWLESS, FLAWLESS),
    "four who slip": (CAREFUL,) * 4,
    "one person alone": (Person(Member(misses=0.08, swaps=0.055)),),
    "a quick expert, then a slow newcomer": (
        replace(FLAWLESS, member=Member(slowness=0.2)),
        Person(Member(slowness=1.6, misses=0.08, swaps=0.055), joins_after=120),
    ),
    "a quick person who slips, and a colleague": (
        Person(Member(slowness=0.2, misses=0.03, swaps=0.02)),
        CAREFUL,
    ),
    "two who accept right suggestions at once": (replace(FLAWLESS, seconds_to_accept=1.2),) * 2,
}
CARELESS_TEAMS = {
    "two who keep half of the wrong suggestions": (Person(habits=TRUSTING),) * 2,
    "one of three stops reading": (STOPS_READING, CAREFUL, CAREFUL),
    "one of three misses a third": (MISSES_A_THIRD, CAREFUL, CAREFUL),
    "one of four swaps labels": (replace(CAREFUL, misreads=True), *(CAREFUL,) * 3),
    "the demo's team": tuple(Person(member) for member in REALISTIC),
}
CROWD = "the real crowd"
TEAMS = CAREFUL_TEAMS | CARELESS_TEAMS


@cache
def scenario_of(corpora: Corpora, project: str) -> Scenario:
    if project == "news":
        folder = corpora.folder / "crowd/news"
        files = read_dataset(folder / "gold.conll"), read_dataset(folder / "test.conll")
        return defaults.scenario_with("news", *files, defaults.setup_of("news"), AUTO)
    if project == "documents":
        articles = read_dataset(corpora.folder / "documents/finer-ord.jsonl")
        return defaults.scenario_with("finer-ord", articles, None, defaults.setup_of(project), AUTO)
    if project == "posts":  # its own test file is from other sites, and was chosen to be unlike it
        posts, _ = defaults.datasets(corpora, "wnut17")
        return defaults.scenario_with("wnut17", posts, None, defaults.setup_of(project), MINILM)
    return defaults.scenario_of(corpora, "banking77", AUTO)


class Watched(Replay):
    """A project with the default settings. Whoever has worked the least takes the next task."""

    def __init__(self, scenario: Scenario, split: Split, people: tuple[Person, ...], seed: int):
        settings = replace(
            scenario.settings,
            seed=seed,
            control_share=CONTROL_SHARE,
            suggest=Suggest.AUTO,
            least_depth=DEPTH,
        )
        self.people = dict(enumerate(people, 1))
        self.figures = Measurement()
        self.submitted: list[Judgement] = []
        self.checking_seconds = 0.0
        self.has_named_somebody = False
        self.not_read: set[tuple[int, int]] = set()  # each is a person and a task
        self.clocks = Counter()
        self.counts = Counter()
        super().__init__(split, settings, split.gold)

    @classmethod
    def of(cls, corpora: Corpora, project: str, team: str, seed: int) -> "Watched":
        if team == CROWD:
            return Crowd(*news(corpora), (), seed)
        scenario = scenario_of(corpora, project)
        return cls(scenario, scenario.splits[seed % len(scenario.splits)], TEAMS[team], seed)

    def work_until(self, minutes: float, is_watched: bool = True) -> None:
        while self.seconds < 60 * minutes and self.queue():
            for _ in range(self.batch):
                if self.seconds < 60 * minutes and self.queue():
                    self.next_task()
            self.run_round()
            if is_watched and len(self.counts) > 1:
                self.watch()

    @property
    def batch(self) -> int:
        """Documents take so long that a smaller batch stands for as much work."""
        least = LEAST_BATCH if self.is_short else 3
        return min(max(round(BATCH_SHARE * len(self.done)), least), DEPTH)

    @property
    def is_short(self) -> bool:
        return self.split.pool.index.lengths.mean() < 100

    def next_task(self) -> None:
        person, task = self.turn()
        is_check = task in self.done
        given = self.answer(person, task, () if is_check else self.state.suggestions.shown_in(task))
        self.seconds += given.lead_time
        self.clocks[given.annotator] += given.lead_time
        self.counts[given.annotator] += 1
        given = replace(given, id=len(self.submitted) + 1, submitted_at=self.seconds)
        self.submitted.append(given)
        self.annotations.append(given)
        self.done.setdefault(task, given)
        if is_check:
            self.checking_seconds += given.lead_time
            self.state = replace(self.state, spot_checked=(*self.state.spot_checked, task))

    def turn(self) -> tuple[int, int]:
        present = [
            who for who, person in self.people.items() if person.joins_after <= len(self.done)
        ]
        for who in present:  # a newcomer does not catch up on the time before they came
            self.clocks.setdefault(who, min(self.clocks.values(), default=0.0))
        person = min(present, key=self.clocks.__getitem__)
        checks = (task for task in self.waiting_checks() if self.done[task].annotator != person)
        return person, next(checks, self.queue()[0])

    def waiting_checks(self) -> list[int]:
        return [task for task in self.figures.spot_checks if task not in self.state.spot_checked]

    def answer(self, who: int, task: int, shown: tuple) -> Judgement:
        person = self.people[who]
        member = person.later if person.later and self.counts[who] >= GOOD_TASKS else person.member
        first, stop = member.stops_reading
        is_unread = first <= self.counts[who] < stop
        if is_unread:
            self.not_read.add((who, task))
        tired = 1 + member.fatigue * self.clocks[who] / 3600
        member = replace(
            member,
            misses=member.misses * tired,
            swaps=member.swaps * tired,
            stops_reading=(0, inf) if is_unread else (inf, inf),
        )
        seed = 100 * self.settings.seed + who
        given = Team((member,), self.split, seed).answer(self.split.gold[task], ())
        given = replace(self.misread(given) if person.misreads else given, annotator=who)
        if not shown:
            return given
        habits = Habits(0, 1, 1, 1) if is_unread else person.habits
        if person.misreads:  # they put a right suggestion into their own wrong label
            habits = replace(habits, rescued=0)
        aided = habits.react(given, shown, self.split, seed)
        if person.seconds_to_accept and set(aided.offered.accepted) == aided.said == set(shown):
            return replace(aided, lead_time=person.seconds_to_accept)
        return replace(aided, lead_time=given.lead_time) if is_unread else aided

    def misread(self, given: Judgement) -> Judgement:
        labels = self.settings.questions[0].labels
        count = 2 * max(round(SWAPPED_SHARE * len(labels) / 2), 1)
        other = {labels[place]: labels[place ^ 1] for place in range(count)}
        field = "spans" if self.settings.job is TaskType.SPANS else "answers"
        marks = (
            replace(mark, label=other.get(mark.label, mark.label)) for mark in getattr(given, field)
        )
        return replace(given, **{field: tuple(marks)})

    def log(self) -> WorkLog:
        return WorkLog(self.split.pool, self.annotations, self.settings, self.state)

    def watch(self) -> None:
        self.follow(with_team(Measurement(), self.log(), self.state.spot_checked))

    def measure(self) -> Measurement:
        self.follow(measure(self.split.pool, self.annotations, self.settings, self.state))
        return self.figures

    def follow(self, figures: Measurement) -> None:
        self.figures = figures
        self.has_named_somebody |= any(person.spells for person in figures.people)
        decisions = Decisions(unread=set(figures.unread), sureness=figures.sureness)
        self.annotations = decisions.applied_to(self.submitted)


class Crowd(Watched):
    """Each task gets the labels of one of its real workers, and a check those of another."""

    def turn(self) -> tuple[int, int]:
        checks = (task for task in self.waiting_checks() if self.others(task))
        task = next(checks, self.queue()[0])
        chance = np.random.default_rng([self.settings.seed, task])
        return int(chance.choice(self.others(task))), task

    def others(self, task: int) -> list[int]:
        author = self.done[task].annotator if task in self.done else None
        return [work.annotator for work in self.split.versions[task] if work.annotator != author]

    def answer(self, who: int, task: int, shown: tuple) -> Judgement:
        """The workers saw no suggestions. Their times are simulated."""
        given = next(work for work in self.split.versions[task] if work.annotator == who)
        timed = Team((Member(),), self.split, self.settings.seed).answer(given, ())
        return replace(timed, annotator=who, ground_truth=False)
