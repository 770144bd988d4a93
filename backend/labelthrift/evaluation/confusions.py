"""The model's commonest mistakes with each label, and the tasks that show them."""

from collections import Counter, defaultdict

from labelthrift.evaluation.held_out import HeldOut
from labelthrift.evaluation.records import Case, Confusion
from labelthrift.evaluation.scoring import mistaken_labels

# For each label: this many ways of missing it, and as many of giving it wrongly.
MOST_OF_LABEL = 3
MOST_CASES = 8


def confusions(held_out: HeldOut) -> tuple[Confusion, ...]:
    """List the model's commonest mistakes, a few for each label, each with its latest cases."""
    log = held_out.log
    cases = defaultdict(list)
    places = {row: place for place, row in enumerate(log.rows.tolist())}
    for row, missed, wrong in sorted(held_out.differences, key=lambda task: -places[task[0]]):
        for given, predicted, about in mistaken_labels(missed, wrong):
            cases[given, predicted].append(Case(int(log.pool.index.task_ids[row]), about))
    commonest = []
    listed = Counter[tuple[int, str | None]]()
    for labels, of_pair in sorted(cases.items(), key=lambda item: -len(item[1])):
        sides = [(side, label) for side, label in enumerate(labels) if label is not None]
        if any(listed[side] < MOST_OF_LABEL for side in sides):
            listed.update(sides)
            commonest.append(Confusion(*labels, len(of_pair), tuple(of_pair[:MOST_CASES])))
    return tuple(commonest)
