"""Where the team departs from a lead, on the tasks that both have labelled."""

from collections import Counter, defaultdict

from labelthrift.core.questions import marks_of
from labelthrift.evaluation.records import Case, Departure
from labelthrift.evaluation.scoring import mistaken_labels
from labelthrift.evaluation.work_log import WorkLog

# The commonest so many are shown, each with its latest few tasks.
MOST_SHOWN = 8
MOST_CASES = 3
# Once is a slip, and no gap in the guidelines.
FEWEST = 2


def departures(log: WorkLog) -> tuple[Departure, ...]:
    """Find the commonest ways in which the team's answers differ from a lead's."""
    cases = defaultdict(list)
    of_lead = Counter[str | None]()
    of_team = Counter[str | None]()
    checked = {task: row for task, row in log.work.table.items() if row.counting.by_lead}
    for judgement in log.work.submitted:
        task = judgement.task_id
        if task in checked and not (judgement.by_lead or judgement.unread):
            given = marks_of(log.settings.questions, judgement)
            right = marks_of(log.settings.questions, checked[task].counting)
            of_team.update(mark.label for mark in given)
            of_lead.update(mark.label for mark in right)
            for lead, team, about in mistaken_labels(right - given, given - right):
                cases[team, lead].append(Case(task, about))
    commonest = sorted(cases.items(), key=lambda item: -len(item[1]))[:MOST_SHOWN]
    return tuple(
        Departure(
            team, lead, len(of_pair), of_lead[lead] or of_team[team], (*of_pair[-MOST_CASES:],)
        )
        for (team, lead), of_pair in commonest
        if len(of_pair) >= FEWEST
    )
