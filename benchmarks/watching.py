"""How well the dashboard sees people: their quality, who needs help, and which labels are wrong."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from statistics import fmean

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import defaults
from benchmarks.corpora import Corpora
from benchmarks.defaults import CONTROL_SHARE, SEEDS
from benchmarks.kept import kept
from benchmarks.people import BATCH, news, project
from benchmarks.tables import markdown
from labelthrift.core.questions import TaskType
from labelthrift.core.selections import AUTO
from labelthrift.core.values import Judgement
from labelthrift.engine.measures import team
from labelthrift.engine.measures.annotator_quality import with_quality
from labelthrift.engine.measures.held_out import HeldOut
from labelthrift.engine.measures.judged import judged_facets
from labelthrift.engine.measures.recheck import sureness_of, to_recheck
from labelthrift.engine.measures.records import Person
from labelthrift.engine.measures.work_log import WorkLog
from labelthrift.engine.people.rates import TeamRates
from labelthrift.engine.people.unread import noting_unread, unread_spells
from labelthrift.offline.files.reader import read_dataset
from labelthrift.offline.simulation.annotators import ANNOTATORS, STANDARD
from labelthrift.offline.simulation.replay import Replay
from labelthrift.offline.simulation.scenario import Setup
from labelthrift.offline.simulation.team import Member, Team

FIRST_SUSPECTS = 25
# The trouble begins after this many of the person's own tasks.
GOOD_TASKS = 30
# Whether they are named is checked after each so many more of their tasks, up to that many.
LOOK_EVERY = 10
LONGEST_WATCH = 60
# Careful teams give the same gold labels, so those of one seed share their order and their models.
TEAMS_PER_SEED = 25
CAREFUL_SEEDS = 4
LOOKS_AT = (50, 100, 200, 350, 580)
# With these rates, about a fifth of the tasks get a mistake.
SLIPPING = tuple(Member(misses=each, swaps=each / 2) for each in (0.03, 0.06, 0.12, 0.24))


def judged(replay: Replay, annotations: Sequence[Judgement]) -> tuple[WorkLog, list]:
    log = WorkLog(replay.split.pool, list(annotations), replay.settings, replay.state)
    return log, judged_facets(log, [HeldOut(log, each) for each in log.questions])


def people_of(log: WorkLog, facets: list) -> tuple[Person, ...]:
    return with_quality(team.people(log), log, facets)


def f1_between(pairs: Sequence[tuple[Judgement, Judgement]]) -> float:
    marks = [({*one.marks}, {*other.marks}) for one, other in pairs]
    return 2 * sum(len(a & b) for a, b in marks) / sum(len(a) + len(b) for a, b in marks)


def correlation(people: Sequence[Person], truth: dict[int, float]) -> float:
    pairs = [(each.quality.value, truth[each.id]) for each in people if each.quality]
    return float(np.corrcoef(np.transpose(pairs))[0, 1])


def quality_of_workers(corpora: Corpora, seed: int) -> float:
    scenario, split = news(corpora)
    run = project(scenario, split, seed, "workers")
    run.work_for(60)
    pairs = defaultdict(list)
    for each in run.annotations:
        pairs[each.annotator].append((each, split.gold[each.task_id]))
    truth = {person: f1_between(own) for person, own in pairs.items()}
    return correlation(people_of(*judged(run, run.annotations)), truth)


def quality_of_classes(corpora: Corpora, seed: int) -> float:
    """One of the four people for each article, against their agreement with the other three."""
    dataset = read_dataset(corpora.folder / "timed/inflation-classes.json", TaskType.CHOICES)
    scenario = defaults.scenario_with("inflation", dataset, None, Setup(), AUTO)
    split, pairs = scenario.splits[seed % len(scenario.splits)], defaultdict(list)
    for _, own in groupby(
        sorted(dataset.annotations, key=lambda it: it.task_id), lambda it: it.task_id
    ):
        for one in (own := [*own]):
            pairs[one.annotator] += [(one, other) for other in own if other is not one]
    work = ANNOTATORS["recorded"].work(split, seed).values()
    log, facets = judged(Replay(split, scenario.settings, {}), [*work])
    return correlation(people_of(log, facets), {it: f1_between(own) for it, own in pairs.items()})


def _team_run(corpora: Corpora, seed: int, members: Sequence[Member]) -> Replay:
    scenario, _ = news(corpora)
    split = scenario.splits[0]
    settings = replace(scenario.settings, seed=seed, control_share=CONTROL_SHARE)
    work = ANNOTATORS[STANDARD].work(split, seed)
    return Replay(split, settings, work, Team(tuple(members), split, seed))


def _own(run: Replay) -> int:
    return sum(each.annotator == 1 for each in run.annotations)


def _work_until(run: Replay, own: int) -> None:
    while _own(run) < own:
        for task in run.queue()[:BATCH]:
            if _own(run) < own:
                run.submit(task)
        run.run_round()


def tasks_until_named(corpora: Corpora, seed: int, concern: str) -> float:
    """In a team of three who slip now and then. A round looks for unread work after every task."""
    usual = Member(misses=0.03, swaps=0.02)
    run = _team_run(corpora, seed, [usual] * 3)
    _work_until(run, GOOD_TASKS)
    changed = Member(stops_reading=(0, np.inf)) if concern == "unread" else Member(misses=1 / 3)
    run.team = replace(run.team, members=(changed, usual, usual))
    step = 1 if concern == "unread" else LOOK_EVERY
    for count in range(step, LONGEST_WATCH + 1, step):
        _work_until(run, GOOD_TASKS + count)
        if concern == "unread":
            spells = unread_spells(noting_unread(run.split.pool, run.annotations))
        else:
            spells = people_of(*judged(run, run.annotations))[0].spells
        if any((it.annotator, it.concern, it.is_current) == (1, concern, True) for it in spells):
            return count
    return np.inf


def false_alarms(corpora: Corpora, seed: int) -> int:
    """How many teams of two to six, whose speeds differ up to fourfold, ever get a concern."""
    run, accused = _team_run(corpora, seed, [Member()]), set()
    for count in LOOKS_AT:
        _work_until(run, count)
        log = WorkLog(run.split.pool, run.annotations, run.settings, run.state)
        held_out = HeldOut(log, log.questions[0])
        for number, work in enumerate(_careful_teams(run, seed)):
            for size in range(len(work) // 2, len(work) + 1, 5):
                if unread_spells(noting_unread(run.split.pool, work[:size])):
                    accused.add(number)
            # The models are shared, so rates that count as current spare estimating them again.
            rates = {held_out.training_set.question.key: TeamRates(annotations=len(work))}
            log = WorkLog(run.split.pool, work, run.settings, replace(run.state, rates=rates))
            held_out.training_set = log.questions[0]
            if any(each.spells for each in people_of(log, judged_facets(log, [held_out]))):
                accused.add(number)
    return len(accused)


def _careful_teams(run: Replay, seed: int) -> Iterator[list[Judgement]]:
    for number in range(TEAMS_PER_SEED):
        chance = np.random.default_rng([seed, number])
        slowness = 2 ** chance.uniform(-1, 1, chance.integers(2, 7))
        spent, work = np.zeros(len(slowness)), []
        for each in run.annotations:
            person = int(spent.argmin())
            seconds = each.lead_time * slowness[person]
            spent[person] += seconds
            work.append(replace(each, annotator=person + 1, lead_time=seconds))
        yield work


def wrong_among_first(corpora: Corpora, seed: int) -> tuple[float, int, int]:
    """The share of wrong tasks, and how many of our first suspects and of cleanlab's are wrong."""
    from cleanlab.token_classification.rank import get_label_quality_scores

    run = _team_run(corpora, seed, SLIPPING)
    _work_until(run, 75)
    log, (facet,) = judged(run, run.annotations)
    is_wrong = {it.task_id: it.spans != run.split.gold[it.task_id].spans for it in run.annotations}
    ours = [each.task for each in to_recheck(log, [facet], sureness_of(log, [facet]), None)]
    firsts = np.flatnonzero(np.diff(facet.seen.places)) + 1
    tags, probabilities = (np.split(each, firsts) for each in (facet.seen.given, facet.predicted))
    scores, _ = get_label_quality_scores([each.tolist() for each in tags], probabilities)
    theirs = [
        log.work.submitted[at].task_id for at in np.unique(facet.seen.places)[scores.argsort()]
    ]
    hits = (sum(is_wrong[task] for task in each[:FIRST_SUSPECTS]) for each in (ours, theirs))
    return fmean(is_wrong.values()), *hits


def _runs(corpora: Corpora, run: object, *arguments: str, seeds: int = SEEDS) -> list:
    with threadpool_limits(1):
        found = [
            kept(f"{run.__name__} {arguments} {seed}", partial(run, corpora, seed, *arguments))
            for seed in range(seeds)
        ]
    print(run.__name__, arguments, found, flush=True)
    return found


def _spread(values: Sequence[float], form: str) -> str:
    return f"{fmean(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def measure(corpora: Corpora) -> str:
    shares, ours, theirs = zip(*_runs(corpora, wrong_among_first), strict=True)
    rows = {
        "Correlation of estimated and true quality, the news workers after an hour": _spread(
            _runs(corpora, quality_of_workers), ".2f"
        ),
        "Tasks until somebody who stops reading is named": _spread(
            _runs(corpora, tasks_until_named, "unread"), ".0f"
        ),
        "Tasks until somebody who misses a third is named": _spread(
            _runs(corpora, tasks_until_named, "misses"), ".0f"
        ),
        f"Careful teams of {CAREFUL_SEEDS * TEAMS_PER_SEED} that ever get a concern": sum(
            _runs(corpora, false_alarms, seeds=CAREFUL_SEEDS)
        ),
        f"Wrong among the first {FIRST_SUSPECTS} suspects, and {fmean(shares):.0%} of all tasks": (
            _spread(ours, ".1f")
        ),
        "The same for cleanlab, from the same probabilities": _spread(theirs, ".1f"),
        "Correlation for classes, against agreement with the other three people": _spread(
            _runs(corpora, quality_of_classes), ".2f"
        ),
    }
    return markdown(("", "Mean (range)"), rows.items())
