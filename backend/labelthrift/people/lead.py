"""Whether a lead's labels correct the team, or only differ from it by a slip here and there."""

from collections import Counter

from labelthrift.core.questions import Question
from labelthrift.labels.resolve import LabelTable

# With fewer of the team's tasks checked than this, nothing is known.
FEWEST_CHECKED = 5
# The team departs from a lead if this share of all their answers on those tasks differs,
SHARE_OF_ALL = 0.2
# or this share of the answers with one label. It takes this many, since anybody slips.
SHARE_OF_ONE_LABEL = 0.4
FEWEST_DIFFERENT = 3


def team_departs(table: LabelTable, question: Question) -> bool | None:
    """Compare the team with a lead on the tasks that both have labelled. None if those are few."""
    checked = 0
    answers = Counter[str]()
    different = Counter[str]()
    for resolved in (row for row in table.values() if row.counting.by_lead):
        right = question.marks_of(resolved.counting)
        team = [work for work in resolved.submitted if not work.by_lead]
        if resolved.counting.uncorrected:
            team.append(resolved.counting.as_submitted)
        checked += min(len(team), 1)
        for given in map(question.marks_of, team):
            answers.update(mark.label for mark in (*given, *right))
            different.update(mark.label for mark in given ^ right)
    if checked < FEWEST_CHECKED:
        return None
    return different.total() > max(SHARE_OF_ALL * answers.total(), FEWEST_DIFFERENT) or any(
        count >= max(SHARE_OF_ONE_LABEL * answers[label], FEWEST_DIFFERENT)
        for label, count in different.items()
    )
