"""Set labelled tasks aside to test on, together with every task that would give them away."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from math import ceil

import numpy as np

from labelthrift.core.hashing import salted
from labelthrift.core.values import IntArray
from labelthrift.labels.resolve import LabelTable

# With fewer tasks to test on, a score says nothing.
FEWEST_TESTS = 10
# Apart from the controls, a test takes this share of people's work away from training.
USUAL_SHARE = 0.2
# It takes up to this share where it would otherwise be too small.
LARGEST_SHARE = 0.5
# Tasks that follow each other are often sentences of one document, whose names a model memorises.
# So up to this many of them make a group.
LONGEST_RUN = 100
# The labelled tasks make at least this many runs, however close together they lie.
FEWEST_RUNS = 32
NAMED = "test tasks"
AIDED = "labelled tasks that had suggestions"


@dataclass(frozen=True)
class HoldOut:
    kind: str = ""  # what the tests are, such as "controls"
    tests: Set[int] = frozenset()
    hidden: Set[int] = frozenset()  # the tests and the rest of their groups, which train nothing


def runs_of(task_ids: IntArray, labelled: IntArray) -> IntArray:
    """Number the run of neighbouring ids that each task is in.

    `labelled` are the ids of the labelled tasks. A new run begins after each equal share of them,
    and at each multiple of `LONGEST_RUN`.
    """
    labelled = np.unique(labelled)
    starts_by_work = labelled[:: max(ceil(len(labelled) / FEWEST_RUNS), 1)][1:]
    starts_by_length = np.unique(task_ids // LONGEST_RUN) * LONGEST_RUN
    return np.union1d(starts_by_work, starts_by_length).searchsorted(task_ids, side="right")


def hold_out(
    table: LabelTable,
    groups: Mapping[int, int],
    named: Set[int],
    controls: Set[int],
    aided: Set[int],
) -> HoldOut:
    """Choose the tasks to test on: the first kind of which there are enough.

    `groups` has the group of each task that could be trained on. The manager has `named` some
    labelled tasks for testing. `aided` are the ids of judgements that could have had suggestions.
    """
    work = {task: table[task].counting for task in groups.keys() & table.keys()}
    blank = {task for task, judgement in work.items() if judgement.id not in aided}
    by_lead = {task for task in blank if work[task].by_lead}
    nothing = set[int]()
    # Each row has a kind of test, its tasks, and the tasks whose loss to training does not count.
    for kind, candidates, free in (
        (NAMED, nothing, nothing),
        ("controls of the lead", by_lead & controls, controls),
        ("controls", blank & controls, controls),
        ("labelled tasks", blank, nothing),
        (AIDED, work.keys(), nothing),
    ):
        costs = Counter(groups[task] for task in work if task not in free)
        taken = _affordable((groups[task] for task in candidates), costs, len(work), len(named))
        tests = {*named, *(task for task in candidates if groups[task] in taken)}
        hidden = {*named, *(task for task, group in groups.items() if group in taken)}
        # There must be enough to test on, and something left to train on.
        if len(tests) >= FEWEST_TESTS and groups.keys() - hidden:
            return HoldOut(f"{NAMED} and {kind}" if named and taken else kind, tests, hidden)
    return HoldOut(NAMED, named, named) if named else HoldOut()


def _affordable(
    candidates: Iterable[int], costs: Mapping[int, int], labelled: int, tests: int
) -> set[int]:
    """Take groups in a random order, while training can spare the work that goes with each.

    `candidates` has the group of each task that may be a test, and there are some `tests` already.
    """
    sizes = Counter(candidates)
    groups = np.array([*sizes], dtype=np.int64)
    taken = set()
    spent = 0
    for group in groups[salted(groups, "hold-out").argsort()].tolist():
        share = USUAL_SHARE if tests >= FEWEST_TESTS else LARGEST_SHARE
        if not costs[group] or spent + costs[group] <= share * labelled:
            taken.add(group)
            spent += costs[group]
            tests += sizes[group]
    return taken
