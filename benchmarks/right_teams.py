"""What learning through errors, and a lead who slips, cost a team whose labels are all right."""

from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.corpora import Corpora
from benchmarks.kept import kept
from benchmarks.people import LEAD
from benchmarks.tables import markdown
from benchmarks.teams import PROJECTS, scenario_of
from labelthrift.core.values import Judgement, Source
from labelthrift.training.questions import training_sets_of
from labelthrift.training.state import RoundState
from labelthrift.training.work import Work

SEEDS = 3
TASKS = {"news": 300, "posts": 300, "documents": 30, "classes": 400}
# The lead labels this share of as many tasks, and gives wrong labels in one of each ten.
LEAD_SHARE = 0.1


def losses(corpora: Corpora, project: str, seed: int) -> list[float]:
    """F1 with the labels taken as given, and then what is lost in each of the other cases."""
    scenario = scenario_of(corpora, project)
    split = scenario.splits[seed % len(scenario.splits)]
    labels = scenario.settings.questions[0].labels
    chance = np.random.default_rng(seed)
    tasks = chance.permutation([*split.gold]).tolist()
    size = TASKS[project]
    gold = [replace(split.gold[task], id=place, lead_time=None) for place, task in enumerate(tasks)]
    team = gold[:size]

    def f1(people: np.ndarray, lead: list[Judgement] = ()) -> float:
        dealt = [replace(own, annotator=int(who)) for own, who in zip(team, people, strict=True)]
        work = Work(split.pool, [*dealt, *lead])
        (question,) = training_sets_of(split.pool, work, scenario.settings, RoundState())
        question.update_rates()
        return split.test.f1(question.fit(work.labelled_rows))

    def by_lead(place: int, own: Judgement) -> Judgement:
        def slipped(marks: tuple) -> tuple:
            first = (
                replace(mark, label=labels[labels.index(mark.label) - 1]) for mark in marks[:1]
            )
            return (*first, *marks[1:]) if place % 10 == 0 else marks

        own = replace(own, spans=slipped(own.spans), answers=slipped(own.answers))
        return replace(own, id=len(gold) + place, annotator=LEAD, source=Source.LEAD)

    lengths = np.array([len(split.texts[own.task_id]) for own in team])
    marks = np.array([len(own.marks) for own in team])
    deals = (
        chance.integers(3, size=size),
        lengths > np.median(lengths),
        np.argsort(np.argsort(tasks[:size])) * 3 // size,
        marks > marks.min(),
        marks > np.median(marks),
        np.array([any(labels.index(mark.label) % 3 == 0 for mark in own.marks) for own in team]),
    )
    as_given = f1(np.zeros(size))
    count = max(round(LEAD_SHARE * size), 10)
    leads = ([own for own in part if own.marks][:count] for part in (team, gold[size:]))
    with_lead = [f1(deals[0], [by_lead(*pair) for pair in enumerate(own)]) for own in leads]
    return [as_given, *(as_given - figure for figure in (min(map(f1, deals)), *with_lead))]


def measure(corpora: Corpora) -> str:
    rows = []
    for project, name in PROJECTS.items():
        with threadpool_limits(1):
            runs = [
                kept(f"right team {project} {seed}", partial(losses, corpora, project, seed))
                for seed in range(SEEDS)
            ]
        as_given, _, *with_lead = np.mean(runs, axis=0)
        worst = np.max(runs, axis=0)[1]
        rows.append(
            (name, f"{as_given:.3f}", *(f"{-loss + 0:+.3f}" for loss in (worst, *with_lead)))
        )
    columns = (
        "The worst deal of any seed",
        "A lead who checks and slips",
        "One who labels other tasks",
    )
    return markdown(("", "F1, taken as given", *columns), rows)
