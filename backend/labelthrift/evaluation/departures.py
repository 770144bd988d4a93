"""Where the team departs from a lead, on the tasks that both have labelled."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from labelthrift.core.questions import marks_of
from labelthrift.core.values import Answer
from labelthrift.evaluation.records import Case, Departure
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
            for team, lead in _pairs(sorted(given - right), sorted(right - given)):
                about = (lead or team or Answer((), "")).about
                labels = team.label if team else None, lead.label if lead else None
                cases[labels].append(Case(task, about))
    commonest = sorted(cases.items(), key=lambda item: -len(item[1]))[:MOST_SHOWN]
    return tuple(
        Departure(team, lead, len(own), of_lead[lead] or of_team[team], (*own[-MOST_CASES:],))
        for (team, lead), own in commonest
        if len(own) >= FEWEST
    )


def _pairs(
    given: list[Answer], right: list[Answer]
) -> Iterator[tuple[Answer | None, Answer | None]]:
    """Each of the lead's answers with what the team gave in its place, and then the rest."""
    for mark in right:
        rival = next(filter(mark.rivals, given), None)
        yield rival and given.pop(given.index(rival)), mark
    yield from ((extra, None) for extra in given)
