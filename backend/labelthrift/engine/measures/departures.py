"""Where the team departs from a lead, on the tasks that both have labelled."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from labelthrift.core.values import Answer
from labelthrift.engine.measures.records import Case, Departure
from labelthrift.engine.measures.team import marks_of
from labelthrift.engine.measures.work_log import WorkLog

# The commonest so many are shown, each with its latest few tasks.
MOST_SHOWN = 8
MOST_CASES = 3
# Once is a slip, and no gap in the guidelines.
FEWEST = 2


def departures(log: WorkLog) -> tuple[Departure, ...]:
    cases, of_lead, of_team = defaultdict(list), Counter[str | None](), Counter[str | None]()
    for task, annotations in groupby(log.work.submitted, lambda each: each.task_id):
        *others, last = annotations
        for each in (it for it in others if last.by_lead and not (it.by_lead or it.unread)):
            given, right = marks_of(log, each), marks_of(log, last)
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
        rival = next((each for each in given if _is_about_the_same(each, mark)), None)
        yield rival and given.pop(given.index(rival)), mark
    yield from ((each, None) for each in given)


def _is_about_the_same(one: Answer, other: Answer) -> bool:
    extents = zip(one.about, other.about, strict=False)
    overlaps = all(max(start, begin) < min(end, stop) for (start, end), (begin, stop) in extents)
    return one.question == other.question and overlaps
