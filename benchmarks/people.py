"""Real workers' labels: what their errors cost, and what is won back. All times are simulated."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache, partial
from statistics import fmean

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import defaults
from benchmarks.corpora import Corpora
from benchmarks.defaults import CONTROL_SHARE, MINUTES, SEEDS
from benchmarks.kept import kept
from benchmarks.tables import markdown
from labelthrift.core.selections import AUTO
from labelthrift.core.values import Source
from labelthrift.files.reader import read_dataset
from labelthrift.simulation.annotators import ANNOTATORS, STANDARD
from labelthrift.simulation.curves import Curve, alcs
from labelthrift.simulation.replay import Replay
from labelthrift.simulation.scenario import Scenario
from labelthrift.simulation.splits import Split
from labelthrift.training.state import DEFAULT_STREAM

WORKERS = 8
BATCH = 20
# The lead has this id, and works for this share of the time, in turns of so many tasks.
LEAD = 1000
LEAD_SHARE = 15 / MINUTES
LEAD_BATCH = 6


@cache
def news(corpora: Corpora) -> tuple[Scenario, Split]:
    """The gold labels, and the sentences that the busiest workers labelled, with their versions."""
    folder = corpora.folder / "crowd/news"
    export, gold, test = (
        read_dataset(folder / it) for it in ("export.json", "gold.conll", "test.conll")
    )
    busiest = dict(Counter(each.annotator for each in export.annotations).most_common(WORKERS))
    versions = defaultdict(list)
    for each in (it for it in export.annotations if it.annotator in busiest):
        spans = tuple(replace(span, question="") for span in each.spans)
        versions[each.task_id].append(replace(each, spans=spans))
    texts = {task: text for task, text in gold.texts.items() if task in versions}
    gold = replace(
        gold, texts=texts, annotations=[it for it in gold.annotations if it.task_id in texts]
    )
    scenario = defaults.scenario_with("news", gold, test, defaults.setup_of("news"), AUTO)
    (split,) = scenario.splits
    return scenario, replace(split, versions={task: tuple(versions[task]) for task in split.gold})


class Project(Replay):
    """A replay in which a lead may take a turn after each of the team's batches."""

    def work_for(self, minutes: float, lead: str | None = None) -> Curve:
        """The lead labels their `queue`, or random tasks of the `pool`."""
        self.gold = ANNOTATORS[STANDARD].work(replace(self.split, versions={}), self.settings.seed)
        self.end, curve, by_lead = 60 * minutes, [], 0.0
        while self.submit_all(self.state.queues[DEFAULT_STREAM].tasks[:BATCH]):
            self.run_round()
            while lead and by_lead < LEAD_SHARE * self.seconds:
                began = self.seconds
                self.check(self.state.queues[LEAD].tasks if lead == "queue" else self.unchecked())
                by_lead += self.seconds - began or self.end
            curve.append(self.point())
        self.run_round()
        return [*curve, self.point()]

    def submit_all(self, tasks: tuple[int, ...]) -> bool:
        for task in tasks:
            if self.seconds + self.seconds_for(task) > self.end:
                return False
            self.submit(task)
        return bool(tasks)

    def unchecked(self) -> list[int]:
        checked = {each.task_id for each in self.annotations if each.by_lead}
        chance = np.random.default_rng([self.settings.seed, len(checked)])
        return chance.permutation(sorted(self.gold.keys() - checked)).tolist()

    def check(self, tasks: list[int]) -> None:
        for each in (self.gold[task] for task in tasks[:LEAD_BATCH]):
            if self.seconds + each.lead_time <= self.end:
                self.seconds += each.lead_time
                own = {"annotator": LEAD, "source": Source.LEAD, "submitted_at": self.seconds}
                self.annotations.append(replace(each, id=len(self.annotations) + 1, **own))
        self.run_round()


def project(
    scenario: Scenario, split: Split, seed: int, people: str, lead: bool = False
) -> Project:
    """`people` are the `workers`, the same taken `as given`, or one person with `gold` labels.

    Labels are taken as given where all seem to come from one person.
    """
    work = ANNOTATORS[STANDARD].work(split, seed)
    if people != "workers":
        work = {task: replace(each, annotator=1) for task, each in work.items()}
    settings = replace(scenario.settings, seed=seed, control_share=CONTROL_SHARE, least_depth=BATCH)
    if lead:
        settings = replace(settings, has_lead=True, leads=(LEAD,))
    return Project(split, settings, work)


def news_curves(corpora: Corpora, people: str, lead: str | None = None) -> list[Curve]:
    def one(seed: int) -> Curve:
        scenario, crowd = news(corpora)
        split = scenario.splits[0] if people == "gold" else crowd
        with threadpool_limits(1):
            return project(scenario, split, seed, people, bool(lead)).work_for(MINUTES, lead)

    return [kept(f"news {people} {lead} {seed}", partial(one, seed)) for seed in range(SEEDS)]


def crowd(corpora: Corpora) -> str:
    arms = {
        "the workers' labels, taken as given": ("as given",),
        "**through each person's errors**": ("workers",),
        "15 of the minutes by a lead, on random tasks of the pool": ("workers", "pool"),
        "**the same, on the lead's queue**": ("workers", "queue"),
        "gold labels throughout": ("gold",),
    }
    rows = []
    for name, arm in arms.items():
        curves = news_curves(corpora, *arm)
        finals = [curve[-1].f1 for curve in curves]
        spread = f"{fmean(finals):.3f} ({min(finals):.3f} to {max(finals):.3f})"
        rows.append((name, spread, f"{alcs(curves, 60 * MINUTES).mean():.3f}"))
        print(rows[-1], flush=True)
    return markdown(("", f"F1 after {MINUTES} minutes", "ALC"), rows)
